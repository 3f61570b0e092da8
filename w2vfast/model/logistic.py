"""Weighted logistic regression of a few hidden vectors on a few output rows: the step that ns, nce and hs share."""

import math
from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.gemm import add_products, set_dot_products
from w2vfast.compiler.intrinsics import address_of
from w2vfast.compiler.jit import inline, inline_methods
from w2vfast.compiler.rows import Rows, address_list, aligned_zeros, prefetch_row
from w2vfast.compiler.simd import SCORE_LANES, load_scores, sigmoid, splat, store
from w2vfast.model.protocols import MAX_HIDDEN, Block

#: Output rows in one step, at most.
MAX_OUTPUTS = 48
_ROWS_DURING_SIGMOID = 5


@inline
def _prefetch_rows(rows: Rows, first: int, most: int) -> int:
    stop = min(first + most, rows.size)
    for j in range(first, stop):
        prefetch_row(rows.addresses[np.uint64(j)], rows.layout)
    return stop


@inline
def fill(address: int, count: int, value: float) -> None:
    """Set so many floats, and up to a vector's worth after them."""
    for j in range(0, count, SCORE_LANES):
        store(address + 4 * j, splat(value))


@inline_methods
class Logistic(NamedTuple):
    """An objective fills in the output rows U, their labels y and offsets b, and the weights W, and calls `learn`."""

    outputs: Rows
    labels: Array
    offsets: Array
    weights: Array  # these three have a row for each hidden vector
    scores: Array
    errors: Array

    def learn(self, block: Block, size: int) -> float:
        """E = rate · W ⊙ (y − σ(H·Uᵀ + b)), then H += E·U and U += Eᵀ·H. Returns the loss, if it is measured."""
        hidden, outputs, upcoming = block.hidden, self.outputs.head(size), block.upcoming.pop_all()
        fetched = set_dot_products(self.scores, hidden, outputs, upcoming)
        fetched = _prefetch_rows(upcoming, fetched, _ROWS_DURING_SIGMOID)
        for j in range(0, size, SCORE_LANES):
            labels, offsets = load_scores(address_of(self.labels, j)), load_scores(address_of(self.offsets, j))
            for i in range(hidden.size):
                scores = load_scores(address_of(self.scores, i) + 4 * j)
                weights = load_scores(address_of(self.weights, i) + 4 * j)
                store(address_of(self.errors, i) + 4 * j, block.rate * weights * (labels - sigmoid(scores + offsets)))
        fetched = add_products(hidden, self.errors, hidden, outputs, upcoming, fetched)
        _prefetch_rows(upcoming, fetched, upcoming.size)
        return self.loss(hidden.size, size) if block.measured else 0.0

    def loss(self, hidden_size: int, size: int) -> float:
        """−Σ W · log σ(z), with z = ±(score + offset) by the label. −log σ(z) = max(−z, 0) + log(1 + e^−|z|)."""
        loss = 0.0
        for i in range(hidden_size):
            for j in range(size):
                if self.weights[i, j]:
                    z = (self.scores[i, j] + self.offsets[j]) * np.float32(2 * self.labels[j] - 1)
                    loss += self.weights[i, j] * (max(-z, 0.0) + math.log1p(math.exp(-abs(z))))
        return loss


def new_logistic(dim: int) -> Logistic:
    width = MAX_OUTPUTS + 2 * SCORE_LANES
    labels, offsets = aligned_zeros(2 * width, np.float32).reshape(2, width)
    tables = aligned_zeros(3 * MAX_HIDDEN * width, np.float32).reshape(3, MAX_HIDDEN, width)
    return Logistic(address_list(width, dim), labels, offsets, *tables)
