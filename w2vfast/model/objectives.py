"""The objectives by name, and the sum of two."""

from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.jit import inline_methods
from w2vfast.compiler.rows import Rows
from w2vfast.model.hierarchical_softmax import hierarchical_softmax
from w2vfast.model.huffman import Paths, huffman_paths
from w2vfast.model.hyperparameters import Hyperparameters
from w2vfast.model.negative_sampling import negative_sampling
from w2vfast.model.protocols import Objective, ObjectiveSpec, Window
from w2vfast.model.softmax import softmax


def objective_spec(name: str, counts: Array, hyper: Hyperparameters, tree: Paths | None = None) -> ObjectiveSpec:
    if name == "hs":
        return hierarchical_softmax(tree or huffman_paths(counts), hyper)
    if name == "softmax":
        return softmax(len(counts), hyper)
    return negative_sampling(counts, hyper, nce=name == "nce")


@inline_methods
class SumObjective(NamedTuple):
    """The sum of two objectives, as word2vec.c trains with `-hs 1 -negative 5`."""

    one: Objective
    other: Objective

    def prepare(self, words: Array, first: int, stop: int, key: np.uint64) -> None:
        self.one.prepare(words, first, stop, key)
        self.other.prepare(words, first, stop, key)

    def prefetch(self, words: Array, centre: int) -> None:
        self.one.prefetch(words, centre)
        self.other.prefetch(words, centre)

    def step(self, window: Window, pair: int, hidden: Rows, gradient: Rows) -> float:
        loss: float = self.one.step(window, pair, hidden, gradient) + self.other.step(window, pair, hidden, gradient)
        return loss

    def merge(self, batch_index: int) -> None:
        self.one.merge(batch_index)
        self.other.merge(batch_index)
