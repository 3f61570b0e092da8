"""Exact softmax."""

import math
from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.gemm import add_product, set_dot_products
from w2vfast.compiler.intrinsics import address_of
from w2vfast.compiler.jit import inline_methods
from w2vfast.compiler.rows import Rows, address_list, aligned_zeros, round_up
from w2vfast.compiler.simd import SCORE_LANES, exp, load, store, total, zeros
from w2vfast.compiler.target import LANES
from w2vfast.model.architectures import hidden_rows
from w2vfast.model.hyperparameters import Hyperparameters
from w2vfast.model.protocols import MatrixView, ObjectiveSpec, Window

#: Output rows that softmax updates at once, few enough to stay in the first-level cache for both products.
SOFTMAX_BLOCK = 24


@inline_methods
class Softmax(NamedTuple):
    """Score every word: loss = log Σ exp(h·u_x) − h·u_w."""

    outputs: MatrixView
    rows: Rows  # room for every word's address
    errors: Array  # room for a score per hidden vector and word, padded to whole vectors

    def prepare(self, words: Array, first: int, stop: int, key: np.uint64) -> None:
        for word in range(self.rows.size):
            self.rows.addresses[word] = self.outputs.row(word)

    def prefetch(self, words: Array, centre: int) -> None:
        """Rows are read in order, which the CPU foresees by itself."""

    def to_errors(self, scores: Array, target: int, rate: float) -> float:
        """Turn scores into rate · (onehot(target) − softmax(scores)), and return the loss."""
        highest, target_score, sums = scores[0], scores[target], zeros()
        for word in range(self.rows.size):
            highest = max(highest, scores[word])
        for word in range(self.rows.size, len(scores)):
            scores[word] = -np.inf
        for word in range(0, len(scores), LANES):
            weights = exp(load(address_of(scores, word)) - highest)
            store(address_of(scores, word), weights)
            sums = sums + weights
        scale = -rate / total(sums)
        for word in range(0, len(scores), LANES):
            store(address_of(scores, word), load(address_of(scores, word)) * scale)
        scores[target] += rate
        return math.log(total(sums)) + highest - target_score  # type: ignore[no-any-return]

    def step(self, window: Window, pair: int, hidden: Rows, gradient: Rows) -> float:
        self.outputs.row(window.words[window.centre])  # replicas weigh their changes to a row by its uses
        set_dot_products(self.errors, hidden, self.rows)
        loss = 0.0
        for i in range(hidden.size):
            loss += self.to_errors(self.errors[i], window.words[window.centre], window.rate)
        for first in range(0, self.rows.size, SOFTMAX_BLOCK):
            block = Rows(self.rows.addresses[first:], min(SOFTMAX_BLOCK, self.rows.size - first), self.rows.layout)
            add_product(gradient, self.errors[:, first:], block)
            add_product(block, self.errors[:, first:].T, hidden)
        return loss

    def merge(self, batch_index: int) -> None:
        self.outputs.merge(batch_index)


def softmax(words: int, hyper: Hyperparameters) -> ObjectiveSpec:
    width = round_up(words + SCORE_LANES, LANES)

    def build(outputs: MatrixView) -> Softmax:
        errors = aligned_zeros(hidden_rows(hyper) * width, np.float32).reshape(-1, width)
        return Softmax(outputs, address_list(width, hyper.dim).head(words), errors)

    return ObjectiveSpec(words, words, math.log(words), build)
