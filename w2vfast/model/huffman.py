"""The Huffman tree of hierarchical softmax, as each word's path from the root."""

from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.jit import kernel


class Paths(NamedTuple):
    """Word w's path is steps[starts[w]:starts[w + 1]]. A step is 2 · node + the branch taken there.

    Inner nodes are numbered by falling weight: the root is node 0, and the busiest nodes are the first rows.
    """

    starts: Array
    steps: Array


def huffman_paths(counts: Array) -> Paths:
    words, by_count = len(counts), np.argsort(-counts, kind="stable")
    arrivals, depths = np.zeros(2 * words - 1, np.int64), np.zeros(2 * words - 1, np.int64)
    _join_lightest(np.concatenate([counts[by_count], np.zeros(words - 1, np.int64)]), arrivals, depths, words)
    arrivals[by_count], depths[by_count] = arrivals[:words].copy(), depths[:words].copy()
    starts = np.concatenate([[0], np.cumsum(depths[:words])])
    paths = Paths(starts, np.empty(starts[-1], np.uint32))
    _write_paths(paths, arrivals, words)
    return paths


@kernel
def _join_lightest(weights: Array, arrivals: Array, depths: Array, words: int) -> None:
    """Index the leaves first, and inner node n at words + n. arrivals[i] becomes the step that leads to i.

    Leaves and new nodes each come in order of weight, so the lightest of all is at the end of one of two queues.
    """
    leaf, inner = words - 1, 2 * words - 2
    for node in range(words - 2, -1, -1):
        for branch in range(2):
            if leaf >= 0 and (inner == words + node or weights[leaf] <= weights[inner]):
                child, leaf = leaf, leaf - 1
            else:
                child, inner = inner, inner - 1
            weights[words + node] += weights[child]
            arrivals[child] = 2 * node + branch
    for child in range(words + 1, 2 * words - 1):
        depths[child] = depths[words + arrivals[child] // 2] + 1
    for child in range(words):
        depths[child] = depths[words + arrivals[child] // 2] + 1


@kernel
def _write_paths(paths: Paths, arrivals: Array, words: int) -> None:
    for word in range(words):
        child = word
        for position in range(paths.starts[word + 1] - 1, paths.starts[word] - 1, -1):
            paths.steps[position] = arrivals[child]
            child = words + arrivals[child] // 2
