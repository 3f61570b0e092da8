"""CBOW: the mean of a window's vectors predicts its centre."""

from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.intrinsics import get, put
from w2vfast.compiler.jit import inline, inline_methods
from w2vfast.compiler.products import RowQueue, new_row_queue
from w2vfast.compiler.rows import Rows, address_list
from w2vfast.model.chunks import CHUNK_TOKENS
from w2vfast.model.hidden_vectors import STEPS_AHEAD, prefetch_words
from w2vfast.model.protocols import BLOCK_POSITIONS, Batch, MatrixView, Model, Objective, Outcome, Prediction
from w2vfast.model.windows import Windows, new_windows, span
from w2vfast.settings.hyperparameters import Hyperparameters

#: This many windows have one radius, so that the CPU can foresee where the loops over a context end.
_WINDOWS_PER_RADIUS = 16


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
    rows: Rows  # the input row of the word at each position of the chunk
    context_scales: Array  # room for those of a context's words, if there are scales

    def train(self, objective: Objective, batch: Batch, position: int, rate: float, measured: bool) -> Outcome:
        reach = self.windows.window
        radius = self.windows.radius(batch, position // _WINDOWS_PER_RADIUS)
        centre, gap = _centres(batch, position)
        loss = 0.0
        trained = 0
        while centre < batch.stop:
            # Each window slides on by one word, so only at a batch's start are all of its words new.
            self.look_up(batch, centre - reach if position == batch.first else centre + reach, centre + reach + 1)
            later = centre + STEPS_AHEAD
            prefetch_words(self.inputs, objective, batch, later + reach, later, self.upcoming)
            first, stop = span(batch, centre, centre, radius, radius)
            if stop - first > 1:
                centre_row = get(self.rows.addresses, centre)
                prediction = Prediction(
                    self.context(batch, first, centre, stop),
                    stop - first - 1 if self.mean else 1,
                    1.0 if self.mean else 1 / (stop - first - 1),
                    self.context_scales,
                    get(batch.words, centre),
                    batch.words[first:stop],
                    trained == 0,
                    rate,
                    measured,
                    self.upcoming,
                )
                loss += objective.predict(prediction)
                put(self.rows.addresses, centre, centre_row)
                trained += 1
            centre += gap
        return Outcome(loss, float(trained))

    def look_up(self, batch: Batch, first: int, stop: int) -> None:
        for position in range(max(0, first), min(stop, batch.size)):
            put(self.rows.addresses, position, self.inputs.row(get(batch.words, position)))

    def context(self, batch: Batch, first: int, centre: int, stop: int) -> Rows:
        """Return the context's rows.

        The window's first word takes the centre's place in `rows`, so no other list is needed.
        """
        put(self.rows.addresses, centre, get(self.rows.addresses, first))
        if len(self.scales):
            for position in range(first + 1, stop):
                word = get(batch.words, first if position == centre else position)
                put(self.context_scales, position - first - 1, get(self.scales, word))
        return self.rows.part(first + 1, stop - first - 1)


def new_cbow(inputs: MatrixView, scales: Array, hyper: Hyperparameters) -> Model:
    return Cbow(
        inputs,
        new_windows(hyper),
        scales,
        new_row_queue(hyper.dim),
        stride=BLOCK_POSITIONS,
        mean=hyper.cbow_mean,
        rows=address_list(CHUNK_TOKENS, hyper.dim),
        context_scales=np.zeros(CHUNK_TOKENS if len(scales) else 0, np.float32),
    )
