"""Weighted logistic regression of a few hidden vectors on a few output rows: the step that ns, nce and hs share."""

import math
from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.gemm import DOTS_AT_ONCE, add_outer_products, dot_products
from w2vfast.compiler.intrinsics import address_of, from_place, get
from w2vfast.compiler.jit import inline, inline_methods
from w2vfast.compiler.lists import GROUP
from w2vfast.compiler.numbers import Rounding, as_factors
from w2vfast.compiler.products import add_products, set_dot_products
from w2vfast.compiler.rows import Rows, address_list, aligned_zeros
from w2vfast.compiler.scores import cells, entries, new_table, set_cells
from w2vfast.compiler.simd import SCORE_LANES, sigmoid, store
from w2vfast.model.protocols import BLOCK_POSITIONS, MAX_HIDDEN, Block, Predictions, Step

#: Output rows of one hidden vector in one step, at most.
MAX_OUTPUTS = 48
#: The rows that are prefetched at each stage of a window.
_ROWS_PER_STAGE = 2
_OTHER_BITS = 0x9E3779B9  # so that the windows of a step round differently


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
    starts: Array  # the outputs of CBOW's window i are those from starts[i] up to starts[i + 1]
    score_scale: np.float32  # from a product of two rows to a score

    def learn(self, block: Block, size: int, step: Step) -> float:
        """Do E = rate · W ⊙ (y − σ(H·Uᵀ + b)), then H += E·U and U += Eᵀ·H. Return the loss, if it is measured."""
        hidden = block.hidden
        outputs = self.outputs.head(size)
        set_dot_products(self.scores, hidden, outputs, step.upcoming)
        self.set_errors(hidden.size, size, step.rate)
        add_products(hidden, self.errors, hidden, outputs, step.rounding, step.upcoming)
        return self.loss(hidden.size, size) if step.measured else 0.0

    def learn_windows(self, predictions: Predictions, step: Step) -> float:
        """Take the same step for hidden vectors that each have outputs of their own. The tables have one row for all.

        Every window is scored before any is moved, so that the CPU can overlap their waits.
        """
        for i in range(predictions.size):
            step.upcoming.fetch(_ROWS_PER_STAGE)
            for j in range(get(self.starts, i), get(self.starts, i + 1), DOTS_AT_ONCE):
                store(address_of(self.scores, 0) + 4 * j, dot_products(predictions.hidden.address(i), self.outputs, j))
        size = get(self.starts, predictions.size)
        self.set_errors(1, size, step.rate)
        for i in range(predictions.size):
            step.upcoming.fetch(_ROWS_PER_STAGE)
            first = get(self.starts, i)
            add_outer_products(
                predictions.hidden.address(i),
                address_of(self.errors, 0) + 4 * first,
                self.outputs.part(first, get(self.starts, i + 1) - first),
                Rounding(step.rounding.shift, step.rounding.bits + i * _OTHER_BITS),
                from_place(predictions.scales, i),
                predictions.context(i),
            )
        return self.loss(1, size) if step.measured else 0.0

    def set_errors(self, height: int, size: int, rate: float) -> None:
        for j in range(0, size, SCORE_LANES):
            labels = entries(self.labels, j)
            offsets = entries(self.offsets, j)
            for i in range(height):
                predicted = sigmoid(self.score_scale * cells(self.scores, i, j) + offsets)
                errors = rate * cells(self.weights, i, j) * (labels - predicted)
                set_cells(self.errors, i, j, as_factors(errors, self.outputs.layout))

    def loss(self, height: int, size: int) -> float:
        loss = 0.0
        for i in range(height):
            for j in range(size):
                if self.weights[i, j]:
                    score = self.score_scale * self.scores[i, j] + self.offsets[j]
                    loss += self.weights[i, j] * _log_loss(score, self.labels[j])
        return loss


def new_logistic(kind: np.dtype[np.void], one: float) -> Logistic:
    """Make a Logistic for rows of this kind, in which `one` stands for 1."""
    width = BLOCK_POSITIONS * MAX_OUTPUTS + GROUP
    weights = new_table(MAX_HIDDEN, width)
    weights[:] = 1
    return Logistic(
        outputs=address_list(width, kind),
        labels=aligned_zeros(width, np.float32),
        offsets=aligned_zeros(width, np.float32),
        weights=weights,
        scores=new_table(MAX_HIDDEN, width),
        errors=new_table(MAX_HIDDEN, width),
        starts=aligned_zeros(BLOCK_POSITIONS + 1, np.int64),
        score_scale=np.float32(one**-2),
    )
