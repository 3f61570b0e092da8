"""CBOW: the mean of a window's vectors predicts its centre."""

from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.gemm import set_sum
from w2vfast.compiler.intrinsics import get, put
from w2vfast.compiler.jit import inline_methods
from w2vfast.compiler.products import RowQueue, new_row_queue
from w2vfast.compiler.rows import Rows, address_list, aligned_zeros
from w2vfast.compiler.scores import new_table
from w2vfast.model.chunks import CHUNK_TOKENS
from w2vfast.model.inputs import STEPS_AHEAD, HiddenVectors, new_hidden_vectors, prefetch_words
from w2vfast.model.protocols import BLOCK_POSITIONS, MAX_TARGETS, Batch, Block, MatrixView, Model, Objective, Outcome
from w2vfast.model.windows import Windows, context_word, new_windows, span
from w2vfast.settings.hyperparameters import Hyperparameters


@inline_methods
class Cbow(NamedTuple):
    """As in word2vec.c, each context word gets the mean's whole gradient: its exact share times the context's size."""

    inputs: MatrixView
    windows: Windows
    hidden: HiddenVectors
    weights: Array  # the identity: each window predicts its own centre
    upcoming: RowQueue
    stride: int  # windows in a block: 1 or BLOCK_POSITIONS
    mean: bool  # or else the sum, whose gradient is then divided among the words
    context: Rows  # room for the rows of the context words, window after window
    context_words: Array
    ends: Array  # room for where each window's context ends in those two

    def train(self, objective: Objective, batch: Batch, position: int, rate: float, measured: bool) -> Outcome:
        size = 0
        window = batch.words[:0]
        centre, gap = self.centres(batch, position)
        radius = self.windows.radius(batch, position)  # one for all, so that the CPU can foresee the loops' ends
        while centre < batch.stop:
            first, stop = span(batch, centre, centre, radius, radius)
            window = batch.words[first:stop]
            if stop - first > 1:
                self.average_context(size, batch, first, centre, stop)
                self.hidden.words[size] = get(batch.words, centre)
                size += 1
            centre += gap
        if not size:
            return Outcome(0.0, 0.0)
        means = self.hidden.copies.head(min(size, BLOCK_POSITIONS))  # it is no more, so taller tiles are not compiled
        loss = objective.step(
            Block(means, self.hidden.words, size, self.weights, window, rate, measured, self.upcoming)
        )
        for i in range(size):
            self.move_context(i)
        return Outcome(loss, float(size))

    def average_context(self, i: int, batch: Batch, first: int, centre: int, stop: int) -> None:
        """Into hidden vector i."""
        start = self.ends[i]
        size = stop - first - 1
        for at in range(size):
            word = context_word(batch, first, centre, at)
            put(self.context_words, start + at, word)
            put(self.context.addresses, start + at, self.inputs.row(word))
        self.ends[i + 1] = start + size
        set_sum(self.hidden.copies.addresses[i], size if self.mean else 1, self.context.part(start, size))
        self.hidden.note_start(i)

    def move_context(self, i: int) -> None:
        """As the step has moved hidden vector i."""
        change = self.hidden.change(i)
        factor = 1.0 if self.mean else 1 / (self.ends[i + 1] - self.ends[i])
        for at in range(self.ends[i], self.ends[i + 1]):
            self.hidden.move(get(self.context_words, at), get(self.context.addresses, at), factor, change)

    def centres(self, batch: Batch, position: int) -> tuple[int, int]:
        """The first, and the gap to the next. A block's windows lie far apart in the batch, so as not to overlap."""
        if self.stride == 1:
            return position, batch.stop
        blocks = (batch.stop - batch.first + BLOCK_POSITIONS - 1) // BLOCK_POSITIONS
        return batch.first + (position - batch.first) // BLOCK_POSITIONS, blocks

    def prefetch_ahead(self, objective: Objective, batch: Batch, position: int) -> None:
        centre, gap = self.centres(batch, position)
        while centre < batch.stop:
            later = centre + STEPS_AHEAD
            prefetch_words(self.inputs, objective, batch, later + self.windows.window, later, self.upcoming)
            centre += gap


def new_cbow(inputs: MatrixView, scales: Array, hyper: Hyperparameters) -> Model:
    weights = new_table(BLOCK_POSITIONS, MAX_TARGETS)
    np.fill_diagonal(weights, 1)
    room = BLOCK_POSITIONS * min(2 * hyper.window, CHUNK_TOKENS)
    return Cbow(
        inputs,
        new_windows(hyper),
        new_hidden_vectors(hyper.dim, scales),
        weights,
        new_row_queue(hyper.dim),
        stride=BLOCK_POSITIONS if hyper.in_blocks else 1,
        mean=hyper.cbow_mean,
        context=address_list(room, hyper.dim),
        context_words=aligned_zeros(room, np.uint32),
        ends=aligned_zeros(1 + BLOCK_POSITIONS, np.int64),
    )
