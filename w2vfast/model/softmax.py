"""Exact softmax."""

import math
from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.intrinsics import address_of
from w2vfast.compiler.jit import inline_methods
from w2vfast.compiler.products import RowQueue, add_products, set_dot_products
from w2vfast.compiler.rows import Rows, add_scaled_row, address_list, copy_row, round_up, scratch_rows, subtract_row
from w2vfast.compiler.scores import new_table
from w2vfast.compiler.simd import SCORE_LANES, exp, load, store, total, zeros
from w2vfast.compiler.target import LANES
from w2vfast.model.protocols import MAX_HIDDEN, Batch, Block, MatrixView, ObjectiveSpec, Predictions, Step

#: Output rows that softmax updates at once, few enough to stay in the first-level cache.
_ROWS_AT_ONCE = 24


@inline_methods
class Softmax(NamedTuple):
    """Score every word: loss = log Σ exp(h·u_x) − h·u_w."""

    outputs: MatrixView
    rows: Rows  # room for every word's address
    errors: Array  # room for a score per hidden vector and word, padded to whole vectors
    before: Rows  # room for the hidden vectors as they were scored
    change: Rows  # room for a copy of a window's hidden vector
    target: Array  # and for its target
    weight: Array  # a table with a single 1

    def begin(self, key: np.uint64) -> None:
        """Do nothing: this objective draws no random numbers."""

    def prepare(self, batch: Batch) -> None:
        for word in range(self.rows.size):
            self.rows.addresses[word] = self.outputs.row(word)

    def prefetch(self, batch: Batch, position: int, count: int, upcoming: RowQueue) -> None:
        """Do nothing: rows are read in order, which the CPU foresees by itself."""

    def to_errors(self, block: Block, i: int, rate: float) -> float:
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
        scale = -rate * predictions / total(sums)
        for word in range(0, len(scores), LANES):
            store(address_of(scores, word), load(address_of(scores, word)) * scale)
        for j in range(block.size):
            scores[block.targets[j]] += rate * block.weights[i, j]
        return predictions * (math.log(total(sums)) + highest) - target_scores  # type: ignore[no-any-return]

    def update_block(self, block: Block, step: Step) -> float:
        before = self.before.head(block.hidden.size)
        loss = 0.0
        for j in range(block.size):
            self.outputs.row(block.targets[j])  # replicas weigh their changes to a row by its uses
        set_dot_products(self.errors, block.hidden, self.rows, step.upcoming)
        for i in range(block.hidden.size):
            copy_row(before.addresses[i], block.hidden.addresses[i], before.layout)
            loss += self.to_errors(block, i, step.rate)
        for first in range(0, self.rows.size, _ROWS_AT_ONCE):
            rows = self.rows.part(first, min(_ROWS_AT_ONCE, self.rows.size - first))
            add_products(block.hidden, self.errors[:, first:], before, rows, step.rounding, step.upcoming)
        return loss

    def update_windows(self, predictions: Predictions, step: Step) -> float:
        """Learn a block of each hidden vector, and pass its change on."""
        change = self.change.addresses[0]
        layout = self.change.layout
        loss = 0.0
        for i in range(predictions.size):
            hidden = predictions.hidden.addresses[i]
            copy_row(change, hidden, layout)
            self.target[0] = predictions.target(i)
            loss += self.update_block(
                Block(self.change, 0, self.target, 1, self.weight, self.weight[0], self.target), step
            )
            subtract_row(change, hidden, layout)
            context = predictions.context(i)
            scales = predictions.scales[i]
            for at in range(context.size):
                scale = scales[at] if len(scales) else 1
                if scale:
                    add_scaled_row(context.addresses[at], scale, change, layout)
        return loss

    def merge(self, cumulative_rate: float, everything: bool) -> None:
        self.outputs.merge(cumulative_rate, everything)


def softmax(words: int) -> ObjectiveSpec:
    width = round_up(words + SCORE_LANES, LANES)

    def build(outputs: MatrixView, one: float) -> Softmax:
        kind = outputs.shared.dtype
        errors = new_table(MAX_HIDDEN, width)
        rows = address_list(width, kind).head(words)
        before = scratch_rows(MAX_HIDDEN, kind)
        change = scratch_rows(1, kind)
        return Softmax(outputs, rows, errors, before, change, np.zeros(1, np.uint32), np.ones((1, 1), np.float32))

    return ObjectiveSpec(words, words, math.log(words), build, lambda p: 2 * p)
