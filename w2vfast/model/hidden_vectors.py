"""The input vectors, as skip-gram reads and moves them."""

from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.intrinsics import get
from w2vfast.compiler.jit import inline, inline_methods
from w2vfast.compiler.products import RowQueue
from w2vfast.compiler.rows import Rows, add_row, address_list, aligned_zeros, copy_row, scratch_rows
from w2vfast.model.protocols import MAX_HIDDEN, MAX_TARGETS, Batch, Block, MatrixView, Objective

#: How many steps ahead rows are prefetched.
STEPS_AHEAD = 2
_LOOKUPS_AHEAD = 8


@inline_methods
class HiddenVectors(NamedTuple):
    """Room for a block's hidden vectors."""

    words: Array  # one for each
    rows: Rows  # their addresses, if they are rows of the input matrix
    copies: Rows  # or else they are these
    starts: Rows  # the copies as they were before the step
    scales: Array  # per word, or empty: the share of its gradient that a word's vector takes

    def note_start(self, i: int) -> None:
        copy_row(self.starts.addresses[i], self.copies.addresses[i], self.copies.layout)

    def change(self, i: int) -> int:
        """Turn copy i into how far the step has moved it."""
        add_row(self.copies.addresses[i], -1.0, self.starts.addresses[i], self.copies.layout)
        return self.copies.addresses[i]

    def move(self, word: int, row: int, change: int) -> None:
        """Add the word's share of the change to its row."""
        if self.scales[word]:
            add_row(row, self.scales[word], change, self.copies.layout)


def new_hidden_vectors(dim: int, scales: Array) -> HiddenVectors:
    words = aligned_zeros(MAX_TARGETS, np.uint32)
    rows = address_list(MAX_HIDDEN, dim)
    return HiddenVectors(words, rows, scratch_rows(MAX_HIDDEN, dim), scratch_rows(MAX_HIDDEN, dim), scales)


@inline
def step_from_words(inputs: MatrixView, hidden: HiddenVectors, objective: Objective, block: Block) -> float:
    """Take a step whose hidden vectors are the input rows of hidden.words.

    It moves those in place, unless some are scaled.
    """
    is_scaled = len(hidden.scales) > 0
    for i in range(block.hidden.size):
        row = inputs.row(hidden.words[i])
        if is_scaled:
            copy_row(hidden.copies.addresses[i], row, inputs.shared)
            hidden.note_start(i)
            row = hidden.copies.addresses[i]
        block.hidden.addresses[i] = row
    loss = objective.step(block)
    if is_scaled:
        for i in range(block.hidden.size):
            hidden.move(hidden.words[i], inputs.row(hidden.words[i]), hidden.change(i))
    return loss


@inline
def prefetch_words(
    inputs: MatrixView, objective: Objective, batch: Batch, as_input: int, as_target: int, upcoming: RowQueue
) -> None:
    """Queue the rows of the words at two positions."""
    last = batch.size - 1
    inputs.prefetch_lookup(get(batch.words, min(as_input + _LOOKUPS_AHEAD, last)))
    upcoming.push(inputs.prefetch_address(get(batch.words, min(as_input, last))))
    objective.prefetch(get(batch.words, min(as_target, last)), upcoming)
