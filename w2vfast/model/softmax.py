"""Exact softmax."""

import math
from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.gemm import set_sum
from w2vfast.compiler.intrinsics import address_of
from w2vfast.compiler.jit import inline_methods
from w2vfast.compiler.products import RowQueue, add_products, set_dot_products
from w2vfast.compiler.rows import Rows, add_row, address_list, copy_row, round_up, scratch_rows
from w2vfast.compiler.scores import new_table
from w2vfast.compiler.simd import SCORE_LANES, exp, load, store, total, zeros
from w2vfast.compiler.target import LANES
from w2vfast.model.protocols import MAX_HIDDEN, Batch, Block, MatrixView, ObjectiveSpec, Prediction
from w2vfast.settings.hyperparameters import Hyperparameters

#: Output rows that softmax updates at once, few enough to stay in the first-level cache.
_ROWS_AT_ONCE = 24


@inline_methods
class Softmax(NamedTuple):
    """Score every word: loss = log Σ exp(h·u_x) − h·u_w."""

    outputs: MatrixView
    rows: Rows  # room for every word's address
    errors: Array  # room for a score per hidden vector and word, padded to whole vectors
    before: Rows  # room for the hidden vectors as they were scored
    mean: Rows  # room for a prediction's hidden vector, and for a copy
    target: Array  # and for its target
    weight: Array  # a table with a single 1

    def begin(self, key: np.uint64) -> None:
        """Do nothing: this objective draws no random numbers."""

    def prepare(self, batch: Batch) -> None:
        for word in range(self.rows.size):
            self.rows.addresses[word] = self.outputs.row(word)

    def prefetch(self, word: int, upcoming: RowQueue) -> None:
        """Do nothing: rows are read in order, which the CPU foresees by itself."""

    def to_errors(self, block: Block, i: int) -> float:
        """Turn hidden vector i's scores into rate · Σ weight · (onehot(target) − softmax(scores)). Returns its loss."""
        scores = self.errors[i]
        sums = zeros()
        predictions = 0.0
        target_scores = 0.0
        for j in range(block.size):
            predictions += block.weights[i, j]
            target_scores += block.weights[i, j] * scores[block.targets[j]]
        highest = scores[0]
        for word in range(self.rows.size):
            highest = max(highest, scores[word])
        for word in range(self.rows.size, len(scores)):
            scores[word] = -np.inf
        for word in range(0, len(scores), LANES):
            powers = exp(load(address_of(scores, word)) - highest)
            store(address_of(scores, word), powers)
            sums = sums + powers
        scale = -block.rate * predictions / total(sums)
        for word in range(0, len(scores), LANES):
            store(address_of(scores, word), load(address_of(scores, word)) * scale)
        for j in range(block.size):
            scores[block.targets[j]] += block.rate * block.weights[i, j]
        return predictions * (math.log(total(sums)) + highest) - target_scores  # type: ignore[no-any-return]

    def step(self, block: Block) -> float:
        before = self.before.head(block.hidden.size)
        loss = 0.0
        for j in range(block.size):
            self.outputs.row(block.targets[j])  # replicas weigh their changes to a row by its uses
        set_dot_products(self.errors, block.hidden, self.rows, block.upcoming)
        for i in range(block.hidden.size):
            copy_row(before.addresses[i], block.hidden.addresses[i], before.layout)
            loss += self.to_errors(block, i)
        for first in range(0, self.rows.size, _ROWS_AT_ONCE):
            rows = self.rows.part(first, min(_ROWS_AT_ONCE, self.rows.size - first))
            add_products(block.hidden, self.errors[:, first:], before, rows, block.upcoming)
        return loss

    def predict(self, prediction: Prediction) -> float:
        """Learn a block of one hidden vector, and pass its change on."""
        hidden = self.mean.addresses[0]
        set_sum(hidden, prediction.divisor, prediction.context)
        copy_row(self.mean.addresses[1], hidden, self.mean.layout)
        self.target[0] = prediction.target
        loss = self.step(
            Block(
                self.mean.head(1), self.target, 1, self.weight, self.target, prediction.rate, True, prediction.upcoming
            )
        )
        add_row(hidden, -1.0, self.mean.addresses[1], self.mean.layout)
        for at in range(prediction.context.size):
            factor = prediction.share * (prediction.scales[at] if len(prediction.scales) else 1)
            if factor:
                add_row(prediction.context.addresses[at], factor, hidden, self.mean.layout)
        return loss

    def merge(self, cumulative_rate: float, everything: bool) -> None:
        self.outputs.merge(cumulative_rate, everything)


def softmax(words: int, hyper: Hyperparameters) -> ObjectiveSpec:
    width = round_up(words + SCORE_LANES, LANES)

    def build(outputs: MatrixView) -> Softmax:
        errors = new_table(MAX_HIDDEN, width)
        rows = address_list(width, hyper.dim).head(words)
        before = scratch_rows(MAX_HIDDEN, hyper.dim)
        mean = scratch_rows(2, hyper.dim)
        return Softmax(outputs, rows, errors, before, mean, np.zeros(1, np.uint32), np.ones((1, 1), np.float32))

    return ObjectiveSpec(words, words, math.log(words), build, lambda p: 2 * p)
