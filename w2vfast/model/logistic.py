"""Weighted logistic regression of a few hidden vectors on a few output rows: the step that ns, nce and hs share."""

import math
from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.gemm import DOTS_AT_ONCE, add_outer_products, dot_products, set_sum
from w2vfast.compiler.intrinsics import address_of
from w2vfast.compiler.jit import inline, inline_methods
from w2vfast.compiler.products import add_products, set_dot_products
from w2vfast.compiler.rows import Rows, address_list, aligned_zeros, scratch_rows
from w2vfast.compiler.scores import cells, entries, new_table, set_cells
from w2vfast.compiler.simd import SCORE_LANES, load_dots, sigmoid, where_set
from w2vfast.model.protocols import MAX_HIDDEN, Block, Prediction

#: Output rows in one step, at most.
MAX_OUTPUTS = 48
#: The rows that are prefetched while a prediction waits for its sigmoid.
_ROWS_PER_PREDICTION = 3


@inline
def _log_loss(score: float, label: float) -> float:
    """Return −log σ(z), with z = ±score by the label. It is max(−z, 0) + log(1 + e^−|z|), which cannot overflow."""
    z = score if label else -score
    return max(-z, 0.0) + math.log1p(math.exp(-abs(z)))


@inline_methods
class Logistic(NamedTuple):
    """An objective fills in the output rows U, their labels y and offsets b, and the weights W, and calls `learn`."""

    outputs: Rows
    labels: Array
    offsets: Array
    weights: Array  # these three have a row for each hidden vector
    scores: Array
    errors: Array
    hidden: Rows  # room for the hidden vector of a prediction

    def learn(self, block: Block, size: int) -> float:
        """Do E = rate · W ⊙ (y − σ(H·Uᵀ + b)), then H += E·U and U += Eᵀ·H. Return the loss, if it is measured."""
        hidden = block.hidden
        outputs = self.outputs.head(size)
        set_dot_products(self.scores, hidden, outputs, block.upcoming)
        for j in range(0, size, SCORE_LANES):
            labels = entries(self.labels, j)
            offsets = entries(self.offsets, j)
            for i in range(hidden.size):
                predicted = sigmoid(cells(self.scores, i, j) + offsets)
                set_cells(self.errors, i, j, block.rate * cells(self.weights, i, j) * (labels - predicted))
        add_products(hidden, self.errors, hidden, outputs, block.upcoming)
        return self.loss(hidden.size, size) if block.measured else 0.0

    def loss(self, hidden_size: int, size: int) -> float:
        loss = 0.0
        for i in range(hidden_size):
            for j in range(size):
                if self.weights[i, j]:
                    loss += self.weights[i, j] * _log_loss(self.scores[i, j] + self.offsets[j], self.labels[j])
        return loss

    def learn_one(self, prediction: Prediction, first: int, size: int, labels: int, counted: int) -> float:
        """Take the same step for one hidden vector, and `size` outputs from `first` on.

        Bit j of `labels` is the label of the j-th of those, and bit j of `counted` its weight.
        """
        hidden = self.hidden.addresses[0]
        outputs = self.outputs.part(first, size)
        set_sum(hidden, prediction.divisor, prediction.context)
        for j in range(0, size, DOTS_AT_ONCE):
            scores = dot_products(hidden, outputs, j) + load_dots(address_of(self.offsets, first + j))
            errors = where_set(counted >> j, prediction.rate) * (where_set(labels >> j, 1) - sigmoid(scores))
            set_cells(self.scores, 0, j, scores)
            set_cells(self.errors, 0, j, errors)
        prediction.upcoming.fetch(_ROWS_PER_PREDICTION)
        add_outer_products(hidden, self.errors, outputs, prediction.share, prediction.scales, prediction.context)
        loss = 0.0
        if prediction.measured:
            for j in range(size):
                loss += (counted >> j & 1) * _log_loss(self.scores[0, j], labels >> j & 1)
        return loss


def new_logistic(dim: int, outputs: int = MAX_OUTPUTS) -> Logistic:
    """Make a Logistic that has room to list `outputs` rows."""
    width = MAX_OUTPUTS + 2 * SCORE_LANES
    listed = max(outputs, MAX_OUTPUTS) + 2 * SCORE_LANES
    return Logistic(
        outputs=address_list(listed, dim),
        labels=aligned_zeros(width, np.float32),
        offsets=aligned_zeros(listed, np.float32),
        weights=new_table(MAX_HIDDEN, width),
        scores=new_table(MAX_HIDDEN, width),
        errors=new_table(MAX_HIDDEN, width),
        hidden=scratch_rows(1, dim),
    )
