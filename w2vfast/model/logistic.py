"""Logistic regression on a few output rows: the step that ns, nce and hs share."""

import math
from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.gemm import add_product, set_dot_products
from w2vfast.compiler.intrinsics import address_of
from w2vfast.compiler.jit import inline_methods
from w2vfast.compiler.rows import Rows, address_list, aligned_zeros, prefetch_row, round_up
from w2vfast.compiler.simd import SCORE_LANES, load_scores, sigmoid, store
from w2vfast.model.protocols import Window


@inline_methods
class Logistic(NamedTuple):
    """An objective fills in the output rows U, their labels y and offsets b, and calls `learn`."""

    outputs: Rows
    upcoming: Array  # addresses of output rows that a later window will need
    labels: Array
    offsets: Array
    scores: Array
    errors: Array

    def learn(self, window: Window, hidden: Rows, gradient: Rows, size: int) -> float:
        """E = rate · (y − σ(H·Uᵀ + b)), then gradient += E·U and U += Eᵀ·H. Returns the loss, if it is measured."""
        outputs = self.outputs.head(size)
        set_dot_products(self.scores, hidden, outputs)
        self.prefetch_third(0)
        for j in range(0, size, SCORE_LANES):
            labels, offsets = load_scores(address_of(self.labels, j)), load_scores(address_of(self.offsets, j))
            for i in range(hidden.size):
                scores = load_scores(address_of(self.scores, i) + 4 * j)
                store(address_of(self.errors, i) + 4 * j, window.rate * (labels - sigmoid(scores + offsets)))
        add_product(gradient, self.errors, outputs)
        self.prefetch_third(1)
        add_product(outputs, self.errors.T, hidden)
        self.prefetch_third(2)
        return self.loss(hidden.size, size) if window.measured else 0.0

    def prefetch_third(self, third: int) -> None:
        """A core can await only so many cache lines. Asked for all at once, it would stall."""
        for j in range(third, len(self.upcoming), 3):
            prefetch_row(self.upcoming[np.uint64(j)], self.outputs.layout)

    def loss(self, hidden_size: int, size: int) -> float:
        """−Σ log σ(z), with z = ±(score + offset) by the label. −log σ(z) = max(−z, 0) + log(1 + e^−|z|)."""
        loss, product = 0.0, 1.0  # one logarithm of a product does for many terms
        for i in range(hidden_size):
            for j in range(size):
                z = (self.scores[i, j] + self.offsets[j]) * (2 * self.labels[j] - 1)
                loss += max(-z, 0.0)
                product *= 1 + math.exp(-abs(z))
                if product > 1e300:
                    loss, product = loss + math.log(product), 1.0
        return loss + math.log(product)


def new_logistic(hidden: int, outputs: int, upcoming: int, dim: int) -> Logistic:
    """With room for so many hidden vectors, output rows and rows to prefetch."""
    width = round_up(outputs + SCORE_LANES, SCORE_LANES)
    labels, offsets = aligned_zeros(width, np.float32), aligned_zeros(width, np.float32)
    scores, errors = aligned_zeros(2 * hidden * width, np.float32).reshape(2, hidden, width)
    return Logistic(address_list(width, dim), aligned_zeros(upcoming, np.int64), labels, offsets, scores, errors)
