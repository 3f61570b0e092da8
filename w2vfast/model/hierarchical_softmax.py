"""Hierarchical softmax."""

import math
from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.intrinsics import put
from w2vfast.compiler.jit import inline_methods
from w2vfast.compiler.products import RowQueue
from w2vfast.compiler.scores import fill_cells
from w2vfast.model.huffman import Paths
from w2vfast.model.logistic import MAX_OUTPUTS, Logistic, new_logistic
from w2vfast.model.protocols import Batch, Block, MatrixView, ObjectiveSpec, Prediction
from w2vfast.settings.hyperparameters import Hyperparameters

#: The last nodes of a path are prefetched. The others are cached, and a fixed number spares the CPU a wrong guess.
_PREFETCHED_NODES = {"skipgram": 6, "cbow": 4}
_ALL = (1 << MAX_OUTPUTS) - 1


@inline_methods
class HierarchicalSoftmax(NamedTuple):
    """Predict each branch on the target's path down the Huffman tree: loss = −Σ log σ(±h·u_node)."""

    outputs: MatrixView
    logistic: Logistic
    paths: Paths
    prefetched_nodes: int

    def step(self, block: Block) -> float:
        logistic = self.logistic
        loss = 0.0
        for target in range(block.size):
            start, stop = self.paths.of_word(block.targets[target])
            for first in range(start, stop, MAX_OUTPUTS):
                size = min(MAX_OUTPUTS, stop - first)
                for j in range(size):
                    logistic.outputs.addresses[j] = self.outputs.row(self.paths.node(first + j))
                    logistic.labels[j] = self.paths.branch(first + j)
                for i in range(block.hidden.size):
                    fill_cells(logistic.weights, i, 0, size, block.weights[i, target])
                loss += logistic.learn(block, size)
        return loss

    def predict(self, prediction: Prediction) -> float:
        start, stop = self.paths.of_word(prediction.target)
        loss = 0.0
        for first in range(start, stop, MAX_OUTPUTS):
            size = min(MAX_OUTPUTS, stop - first)
            labels = 0
            for j in range(size):
                put(self.logistic.outputs.addresses, j, self.outputs.row(self.paths.node(first + j)))
                labels |= self.paths.branch(first + j) << j
            loss += self.logistic.learn_one(prediction, 0, size, labels, _ALL)
        return loss

    def begin(self, key: np.uint64) -> None:
        """Do nothing: this objective draws no random numbers."""

    def prepare(self, batch: Batch) -> None:
        for position in range(batch.first, batch.stop):
            self.paths.prefetch_path(batch.words[position])

    def prefetch(self, word: int, upcoming: RowQueue) -> None:
        _, stop = self.paths.of_word(word)
        for back in range(1, self.prefetched_nodes + 1):
            upcoming.push(self.outputs.prefetch_address(self.paths.node(max(0, stop - back))))

    def merge(self, cumulative_rate: float, everything: bool) -> None:
        self.outputs.merge(cumulative_rate, everything)


def hierarchical_softmax(paths: Paths, hyper: Hyperparameters) -> ObjectiveSpec:
    depth = int(np.diff(paths.starts).max())

    def build(outputs: MatrixView) -> HierarchicalSoftmax:
        return HierarchicalSoftmax(outputs, new_logistic(hyper.dim), paths, _PREFETCHED_NODES[hyper.model])

    def uses(chances: Array) -> Array:
        return np.bincount(paths.steps >> 1, np.repeat(chances, np.diff(paths.starts)))

    return ObjectiveSpec(depth, depth, depth * math.log(2), build, uses)
