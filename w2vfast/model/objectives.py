"""The objectives by name, and the sum of two."""

from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.jit import inline_methods
from w2vfast.compiler.products import RowQueue
from w2vfast.model.hierarchical_softmax import hierarchical_softmax
from w2vfast.model.huffman import Paths, huffman_paths
from w2vfast.model.negative_sampling import negative_sampling
from w2vfast.model.protocols import Batch, Block, Objective, ObjectiveSpec, Predictions, Step
from w2vfast.model.sampling import log_noise_probabilities, log_target_probabilities
from w2vfast.model.softmax import softmax
from w2vfast.settings.hyperparameters import Hyperparameters


def objective_spec(name: str, counts: Array, hyper: Hyperparameters, tree: Paths | None = None) -> ObjectiveSpec:
    if name == "hs":
        return hierarchical_softmax(tree or huffman_paths(counts), hyper)
    if name == "softmax":
        return softmax(len(counts))
    return negative_sampling(counts, hyper, nce=name == "nce")


def score_offsets(hyper: Hyperparameters, counts: Array) -> Array:
    """Return log P(w | h) − h·u_w, up to a constant. ns learns log P(w | h) − log(k·q(w))."""
    if hyper.objective == "ns":
        return log_noise_probabilities(counts, hyper.noise_exponent)
    if hyper.objective == "nce":
        return log_target_probabilities(counts, hyper.sample)
    return np.zeros(len(counts))


@inline_methods
class SumObjective(NamedTuple):
    """The sum of two objectives, as word2vec.c trains with `-hs 1 -negative 5`."""

    one: Objective
    other: Objective

    def begin(self, key: np.uint64) -> None:
        self.one.begin(key)
        self.other.begin(key)

    def prepare(self, batch: Batch) -> None:
        self.one.prepare(batch)
        self.other.prepare(batch)

    def prefetch(self, batch: Batch, position: int, count: int, upcoming: RowQueue) -> None:
        self.one.prefetch(batch, position, count, upcoming)
        self.other.prefetch(batch, position, count, upcoming)

    def update_block(self, block: Block, step: Step) -> float:
        return self.one.update_block(block, step) + self.other.update_block(block, step)

    def update_windows(self, predictions: Predictions, step: Step) -> float:
        return self.one.update_windows(predictions, step) + self.other.update_windows(predictions, step)

    def merge(self, cumulative_rate: float, everything: bool) -> None:
        self.one.merge(cumulative_rate, everything)
        self.other.merge(cumulative_rate, everything)
