"""Hierarchical softmax."""

import math
from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.intrinsics import address_of, from_place, get, put
from w2vfast.compiler.jit import inline_methods
from w2vfast.compiler.lists import GROUP, split_lowest_bits
from w2vfast.compiler.products import RowQueue
from w2vfast.compiler.rows import aligned_zeros
from w2vfast.compiler.scores import fill_cells
from w2vfast.model.huffman import Paths
from w2vfast.model.logistic import MAX_OUTPUTS, Logistic, new_logistic
from w2vfast.model.protocols import Batch, Block, MatrixView, ObjectiveSpec, Predictions, Step
from w2vfast.settings.hyperparameters import Hyperparameters

#: The last nodes of a path are prefetched. The others are cached, and a fixed number spares the CPU a wrong guess.
_PREFETCHED_NODES = {"skipgram": 6, "cbow": 4}


@inline_methods
class HierarchicalSoftmax(NamedTuple):
    """Predict each branch on the target's path down the Huffman tree: loss = −Σ log σ(±h·u_node)."""

    outputs: MatrixView
    logistic: Logistic
    paths: Paths
    nodes: Array  # room for those of a path
    depth: int  # of the longest path
    prefetched_nodes: int

    def update_block(self, block: Block, step: Step) -> float:
        loss = 0.0
        for target in range(block.size):
            start, stop = self.paths.of_word(get(block.targets, target))
            for first in range(start, stop, MAX_OUTPUTS):
                size = self.list_nodes(first, stop, 0)
                for i in range(block.hidden.size):
                    fill_cells(self.logistic.weights, i, 0, size, block.weights[i, target])
                loss += self.logistic.learn(block, size, step)
        return loss

    def update_windows(self, predictions: Predictions, step: Step) -> float:
        starts = self.logistic.starts
        loss = 0.0
        for done in range(0, self.depth, MAX_OUTPUTS):
            for i in range(predictions.size):
                start, stop = self.paths.of_word(predictions.target(i))
                put(starts, i + 1, get(starts, i) + self.list_nodes(min(start + done, stop), stop, get(starts, i)))
            loss += self.logistic.learn_windows(predictions, step)
        return loss

    def list_nodes(self, first: int, stop: int, place: int) -> int:
        """List some steps of a path as the outputs from that place on, with their branches as labels. Count them."""
        size = min(MAX_OUTPUTS, stop - first)
        for at in range(0, size, GROUP):
            labels = address_of(self.logistic.labels, place + at)
            split_lowest_bits(address_of(self.nodes, at), labels, address_of(self.paths.steps, first + at))
        self.outputs.list_rows(self.nodes, size, 1, from_place(self.logistic.outputs.addresses, place))
        return size

    def begin(self, key: np.uint64) -> None:
        """Do nothing: this objective draws no random numbers."""

    def prepare(self, batch: Batch) -> None:
        for position in range(batch.first, batch.stop):
            self.paths.prefetch_path(get(batch.words, position))

    def prefetch(self, batch: Batch, position: int, count: int, upcoming: RowQueue) -> None:
        _, stop = self.paths.of_word(get(batch.words, position))
        for place in range(max(0, stop - self.prefetched_nodes), stop):
            upcoming.push(self.outputs.prefetch_address(self.paths.node(place)))

    def merge(self, cumulative_rate: float, everything: bool) -> None:
        self.outputs.merge(cumulative_rate, everything)


def hierarchical_softmax(paths: Paths, hyper: Hyperparameters) -> ObjectiveSpec:
    depth = int(np.diff(paths.starts).max())
    padded = Paths(paths.starts, np.pad(paths.steps, (0, GROUP)))

    def build(outputs: MatrixView, one: float) -> HierarchicalSoftmax:
        logistic = new_logistic(outputs.shared.dtype, one)
        return HierarchicalSoftmax(
            outputs, logistic, padded, aligned_zeros(MAX_OUTPUTS, np.uint32), depth, _PREFETCHED_NODES[hyper.model]
        )

    def uses(chances: Array) -> Array:
        return np.bincount(padded.steps[:-GROUP] >> 1, np.repeat(chances, np.diff(padded.starts)))

    return ObjectiveSpec(depth, depth, depth * math.log(2), build, uses)
