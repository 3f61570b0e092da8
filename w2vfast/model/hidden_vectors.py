"""The input vectors, as skip-gram reads and moves them."""

from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.intrinsics import get
from w2vfast.compiler.jit import inline_methods
from w2vfast.compiler.rows import Rows, add_scaled_row, copy_row, scratch_rows, subtract_row
from w2vfast.model.protocols import MAX_HIDDEN, Block, Objective, Step


@inline_methods
class HiddenVectors(NamedTuple):
    """Moves a block's input rows: in place, or by a share of what copies of them have learnt."""

    scales: Array  # per word, or empty: the share of its gradient that a word's vector takes
    copies: Rows
    starts: Rows  # the copies as they were before the step

    def update(self, objective: Objective, block: Block, words: Array, step: Step) -> float:
        """Take a step whose hidden vectors are the rows of these words."""
        rows = block.hidden
        layout = rows.layout
        scaled = rows.size if len(self.scales) else 0
        for i in range(scaled):
            copy_row(self.copies.address(i), rows.address(i), layout)
            copy_row(self.starts.address(i), self.copies.address(i), layout)
        hidden = Rows(self.copies.addresses if len(self.scales) else rows.addresses, rows.size, layout)
        loss = objective.update_block(
            Block(hidden, block.first, block.targets, block.size, block.weights, block.pairs, block.context), step
        )
        for i in range(scaled):
            scale = get(self.scales, get(words, i))
            if scale:
                subtract_row(self.copies.address(i), self.starts.address(i), layout)
                add_scaled_row(rows.address(i), scale, self.copies.address(i), layout)
        return loss


def new_hidden_vectors(kind: np.dtype[np.void], scales: Array) -> HiddenVectors:
    return HiddenVectors(scales, scratch_rows(MAX_HIDDEN, kind), scratch_rows(MAX_HIDDEN, kind))
