"""Hierarchical softmax."""

import math
from typing import Any, NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.intrinsics import address_of, prefetch
from w2vfast.compiler.jit import inline_methods
from w2vfast.compiler.rows import RowQueue
from w2vfast.model.huffman import Paths
from w2vfast.model.hyperparameters import Hyperparameters
from w2vfast.model.logistic import MAX_OUTPUTS, Logistic, fill, new_logistic
from w2vfast.model.protocols import Batch, Block, MatrixView, ObjectiveSpec

#: Of a path, from its end. The others are in the cache, and a fixed number spares the CPU a wrong guess.
_PREFETCHED_NODES = 6


@inline_methods
class HierarchicalSoftmax(NamedTuple):
    """Predict each branch on the target's path down the Huffman tree: loss = −Σ log σ(±h·u_node)."""

    outputs: MatrixView
    logistic: Logistic
    paths: Paths

    def begin(self, key: np.uint64) -> None:
        """Nothing is drawn."""

    def prepare(self, batch: Batch) -> None:
        for position in range(batch.first, batch.stop):
            prefetch(address_of(self.paths.steps, self.paths.starts[batch.words[position]]))
            prefetch(address_of(self.paths.steps, self.paths.starts[batch.words[position] + 1] - 1))

    def prefetch(self, word: int, upcoming: RowQueue) -> None:
        last = self.paths.starts[word + 1] - 1
        for back in range(_PREFETCHED_NODES):
            upcoming.push(self.outputs.prefetch_address(self.step_at(max(0, last - back)) >> 1))

    def step_at(self, place: int) -> Any:
        return np.int64(self.paths.steps[np.uint64(place)])  # signed: with both kinds, Numba would use floats

    def step(self, block: Block) -> float:
        logistic, loss = self.logistic, 0.0
        for target in range(block.size):
            word = block.targets[target]
            for first in range(self.paths.starts[word], self.paths.starts[word + 1], MAX_OUTPUTS):
                size = min(MAX_OUTPUTS, self.paths.starts[word + 1] - first)
                for j in range(size):
                    step = self.step_at(first + j)
                    logistic.outputs.addresses[j] = self.outputs.row(step >> 1)
                    logistic.labels[j] = np.int32(step & 1)
                for i in range(block.hidden.size):
                    fill(address_of(logistic.weights, i), size, block.weights[i, target])
                loss += logistic.learn(block, size)
        return loss

    def merge(self, cumulative_rate: float, everything: bool) -> None:
        self.outputs.merge(cumulative_rate, everything)


def hierarchical_softmax(paths: Paths, hyper: Hyperparameters) -> ObjectiveSpec:
    depth = int(np.diff(paths.starts).max())

    def build(outputs: MatrixView) -> HierarchicalSoftmax:
        return HierarchicalSoftmax(outputs, new_logistic(hyper.dim), paths)

    def uses(chances: Array) -> Array:
        return np.bincount(paths.steps >> 1, np.repeat(chances, np.diff(paths.starts)))

    return ObjectiveSpec(depth, depth, depth * math.log(2), build, uses)
