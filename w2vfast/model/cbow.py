"""CBOW: the mean of a window's vectors predicts its centre."""

from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.gemm import set_mean
from w2vfast.compiler.intrinsics import get
from w2vfast.compiler.jit import inline, inline_methods
from w2vfast.compiler.lists import GROUP, copy_entries
from w2vfast.compiler.products import RowQueue, new_row_queue
from w2vfast.compiler.rows import Rows, address_list, aligned_zeros, scratch_rows
from w2vfast.compiler.scores import new_table, put_cell
from w2vfast.model.chunks import CHUNK_TOKENS
from w2vfast.model.protocols import (
    BLOCK_POSITIONS,
    SLACK,
    STEPS_AHEAD,
    WINDOW,
    Batch,
    MatrixView,
    Model,
    Objective,
    Outcome,
    Predictions,
    Step,
    windows_at_once,
)
from w2vfast.model.windows import POSITIONS_PER_RADIUS, Windows, context_position, new_windows, span
from w2vfast.settings.hyperparameters import Hyperparameters


@inline
def _centres(batch: Batch, position: int) -> tuple[int, int]:
    """Return the first centre of a block, and the gap to the next.

    Its windows lie far apart, so that they do not overlap.
    """
    blocks = (batch.stop - batch.first + BLOCK_POSITIONS - 1) // BLOCK_POSITIONS
    return batch.first + (position - batch.first) // BLOCK_POSITIONS, blocks


@inline_methods
class Cbow(NamedTuple):
    """As in word2vec.c, each context word gets the mean's whole gradient: its exact share times the context's size."""

    inputs: MatrixView
    windows: Windows
    scales: Array  # per word, or empty: the share of its gradient that a word's vector takes
    upcoming: RowQueue
    stride: int
    mean: bool  # or else the sum, whose gradient is then divided among the words
    rows: Rows
    reach: int
    room: Predictions
    at_once: int  # windows in one step

    def train(self, objective: Objective, batch: Batch, position: int, step: Step) -> Outcome:
        radius = self.windows.radius(batch, position // POSITIONS_PER_RADIUS)
        centre, gap = _centres(batch, position)
        loss = 0.0
        windows = 0.0
        while centre < batch.stop:
            count = 0
            while centre < batch.stop and count < self.at_once:
                self.upcoming.push(self.rows.address(min(centre + STEPS_AHEAD + self.reach, batch.size)))
                objective.prefetch(batch, centre + STEPS_AHEAD, 1, self.upcoming)
                first, stop = span(batch, centre, centre, radius, radius)
                if stop - first > 1:
                    self.set_window(count, batch, first, centre, stop - first - 1)
                    count += 1
                centre += gap
            room = self.room
            predictions = Predictions(
                count, room.windows, batch.words, room.hidden, room.contexts, room.scales, room.stride
            )
            loss += objective.update_windows(predictions, step)
            windows += count
        return Outcome(loss, windows)

    def set_window(self, i: int, batch: Batch, first: int, centre: int, size: int) -> None:
        """List the context's rows, and work out their mean."""
        window = get(self.room.windows, i)
        window.first = first
        window.centre = centre
        window.size = size
        context = self.room.context(i)
        copy_entries(context.addresses, 0, self.rows.addresses, first, centre - first)
        copy_entries(context.addresses, centre - first, self.rows.addresses, centre + 1, first + size - centre)
        if self.room.scales.size:
            for at in range(size):
                word = get(batch.words, context_position(first, centre, at))
                scale = get(self.scales, word) if len(self.scales) else 1.0
                put_cell(self.room.scales, i, at, scale if self.mean else scale / size)
        set_mean(get(self.room.hidden.addresses, i), size if self.mean else 1, context)


def new_cbow(inputs: MatrixView, scales: Array, hyper: Hyperparameters) -> Model:
    kind = inputs.shared.dtype
    longest = min(2 * hyper.window, CHUNK_TOKENS) + GROUP
    room = Predictions(
        size=0,
        windows=aligned_zeros(BLOCK_POSITIONS, WINDOW),
        words=np.zeros(0, np.uint32),
        hidden=scratch_rows(BLOCK_POSITIONS, kind),
        contexts=address_list(BLOCK_POSITIONS * longest, kind),
        scales=new_table(BLOCK_POSITIONS, longest if len(scales) or not hyper.cbow_mean else 0),
        stride=longest,
    )
    rows = address_list(CHUNK_TOKENS + SLACK, kind)
    windows = new_windows(hyper)
    queue = new_row_queue(kind)
    at_once = windows_at_once(hyper)
    return Cbow(inputs, windows, scales, queue, BLOCK_POSITIONS, hyper.cbow_mean, rows, hyper.window, room, at_once)
