"""Weighted logistic regression of a few hidden vectors on a few output rows: the step that ns, nce and hs share."""

import math
from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.jit import inline_methods
from w2vfast.compiler.products import add_products, set_dot_products
from w2vfast.compiler.rows import Rows, address_list, aligned_zeros
from w2vfast.compiler.scores import cells, entries, new_table, set_cells
from w2vfast.compiler.simd import SCORE_LANES, sigmoid
from w2vfast.model.protocols import MAX_HIDDEN, Block

#: Output rows in one step, at most.
MAX_OUTPUTS = 48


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
        """−Σ W · log σ(z), with z = ±(score + offset) by the label. −log σ(z) = max(−z, 0) + log(1 + e^−|z|)."""
        loss = 0.0
        for i in range(hidden_size):
            for j in range(size):
                if self.weights[i, j]:
                    z = self.scores[i, j] + self.offsets[j]
                    if not self.labels[j]:
                        z = -z
                    loss += self.weights[i, j] * (max(-z, 0.0) + math.log1p(math.exp(-abs(z))))
        return loss


def new_logistic(dim: int) -> Logistic:
    width = MAX_OUTPUTS + 2 * SCORE_LANES
    return Logistic(
        outputs=address_list(width, dim),
        labels=aligned_zeros(width, np.float32),
        offsets=aligned_zeros(width, np.float32),
        weights=new_table(MAX_HIDDEN, width),
        scores=new_table(MAX_HIDDEN, width),
        errors=new_table(MAX_HIDDEN, width),
    )
