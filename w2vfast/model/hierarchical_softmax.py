"""Hierarchical softmax."""

import math
from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.intrinsics import address_of, prefetch
from w2vfast.compiler.jit import inline_methods
from w2vfast.compiler.rows import Rows
from w2vfast.model.architectures import hidden_rows
from w2vfast.model.huffman import Paths
from w2vfast.model.hyperparameters import Hyperparameters
from w2vfast.model.logistic import Logistic, new_logistic
from w2vfast.model.protocols import MatrixView, ObjectiveSpec, Window

#: Nodes prefetched, from the leaf up. Those nearer the root are in the cache anyway.
PREFETCHED_NODES = 6


@inline_methods
class HierarchicalSoftmax(NamedTuple):
    """Predict each branch on the centre word's path down the Huffman tree: loss = −Σ log σ(±h·u_node)."""

    outputs: MatrixView
    logistic: Logistic
    paths: Paths

    def prepare(self, words: Array, first: int, stop: int, key: np.uint64) -> None:
        for centre in range(first, stop):
            prefetch(address_of(self.paths.steps, self.paths.starts[words[centre]]))
            prefetch(address_of(self.paths.steps, self.paths.starts[words[centre] + 1] - 1))

    def prefetch(self, words: Array, centre: int) -> None:
        last = self.paths.starts[words[centre] + 1] - 1
        for j in range(PREFETCHED_NODES):
            self.logistic.upcoming[j] = self.outputs.prefetch_address(int(self.paths.steps[max(0, last - j)]) >> 1)

    def step(self, window: Window, pair: int, hidden: Rows, gradient: Rows) -> float:
        target = window.words[window.centre]
        start = self.paths.starts[target]
        depth = self.paths.starts[target + 1] - start
        for j in range(depth):
            step = int(self.paths.steps[start + j])
            self.logistic.outputs.addresses[j] = self.outputs.row(step >> 1)
            self.logistic.labels[j] = step & 1
        return self.logistic.learn(window, hidden, gradient, depth)

    def merge(self, batch_index: int) -> None:
        self.outputs.merge(batch_index)


def hierarchical_softmax(paths: Paths, hyper: Hyperparameters) -> ObjectiveSpec:
    depth = int(np.diff(paths.starts).max())

    def build(outputs: MatrixView) -> HierarchicalSoftmax:
        return HierarchicalSoftmax(outputs, new_logistic(hidden_rows(hyper), depth, PREFETCHED_NODES, hyper.dim), paths)

    return ObjectiveSpec(len(paths.starts) - 2, depth, depth * math.log(2), build)
