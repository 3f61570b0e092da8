"""The Huffman tree of hierarchical softmax, as each word's path from the root."""

from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.intrinsics import address_of, get, prefetch
from w2vfast.compiler.jit import inline_methods, kernel


@inline_methods
class Paths(NamedTuple):
    """Word w's path is steps[starts[w]:starts[w + 1]]. A step is 2 · node + the branch taken there.

    Inner nodes are numbered by falling weight: the root is node 0, and the busiest nodes are the first rows.
    """

    starts: Array
    steps: Array

    def of_word(self, word: int) -> tuple[int, int]:
        """Return where the word's steps start and stop."""
        return get(self.starts, word), get(self.starts, word + 1)

    def node(self, place: int) -> int:
        return get(self.steps, place) >> 1

    def prefetch_path(self, word: int) -> None:
        start, stop = self.of_word(word)
        prefetch(address_of(self.steps, start))
        prefetch(address_of(self.steps, stop - 1))


def huffman_paths(counts: Array) -> Paths:
    words = len(counts)
    by_count = np.argsort(-counts, kind="stable")
    arrivals = np.zeros(2 * words - 1, np.int64)
    depths = np.zeros(2 * words - 1, np.int64)
    _join_lightest(np.concatenate([counts[by_count], np.zeros(words - 1, np.int64)]), arrivals, depths, words)
    arrivals[by_count] = arrivals[:words].copy()
    depths[by_count] = depths[:words].copy()
    starts = np.concatenate([[0], np.cumsum(depths[:words])])
    paths = Paths(starts, np.empty(starts[-1], np.uint32))
    _write_paths(paths, arrivals, words)
    return paths


@kernel
def _join_lightest(weights: Array, arrivals: Array, depths: Array, words: int) -> None:
    """Index the leaves first, and inner node n at words + n. arrivals[i] becomes the step that leads to i.

    Leaves and new nodes each come in order of weight, so the lightest of all is at the end of one of two queues.
    """
    leaf = words - 1
    inner = 2 * words - 2
    for node in range(words - 2, -1, -1):
        for branch in range(2):
            if leaf >= 0 and (inner == words + node or weights[leaf] <= weights[inner]):
                child = leaf
                leaf = leaf - 1
            else:
                child = inner
                inner = inner - 1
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
