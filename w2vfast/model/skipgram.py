"""Skip-gram: each word's vector predicts the words around it."""

from typing import NamedTuple

from w2vfast.arrays import Array
from w2vfast.compiler.intrinsics import get
from w2vfast.compiler.jit import inline_methods
from w2vfast.compiler.products import RowQueue, new_row_queue
from w2vfast.compiler.scores import new_table
from w2vfast.model.hidden_vectors import STEPS_AHEAD, HiddenVectors, new_hidden_vectors, prefetch_words, step_from_words
from w2vfast.model.protocols import (
    BLOCK_POSITIONS,
    MAX_HIDDEN,
    MAX_TARGETS,
    Batch,
    Block,
    MatrixView,
    Model,
    Objective,
    Outcome,
)
from w2vfast.model.windows import Windows, context_word, new_windows, span
from w2vfast.settings.hyperparameters import Hyperparameters


@inline_methods
class SkipGramByWindow(NamedTuple):
    """The words of one window each predict its centre. It serves objectives that take one target at a time."""

    inputs: MatrixView
    windows: Windows
    hidden: HiddenVectors
    weights: Array
    upcoming: RowQueue
    stride: int
    at_once: int  # hidden vectors in a block
    is_symmetric: bool  # needed where the noise depends on the whole window. Else each pair's chance is all that counts

    def train(self, objective: Objective, batch: Batch, position: int, rate: float, measured: bool) -> Outcome:
        self.prefetch_ahead(objective, batch, position)
        radius = self.windows.radius(batch, position)
        after = radius if self.is_symmetric else self.windows.opposite(radius)
        first, stop = span(batch, position, position, radius, after)
        context_size = stop - first - 1
        target = batch.words[position:]
        loss = 0.0
        done = 0
        while done < context_size:
            hidden = self.hidden.rows.head(min(self.at_once, context_size - done))
            for i in range(hidden.size):
                self.hidden.words[i] = context_word(batch, first, position, done + i)
                self.weights[i, 0] = self.windows.forward if first + done + i < position else self.windows.backward
            block = Block(hidden, target, 1, self.weights, batch.words[first:stop], rate, measured, self.upcoming)
            loss += step_from_words(self.inputs, self.hidden, objective, block)
            done += hidden.size
        predictions = self.windows.forward * (position - first) + self.windows.backward * (stop - position - 1)
        return Outcome(loss, predictions)

    def prefetch_ahead(self, objective: Objective, batch: Batch, position: int) -> None:
        centre = position + STEPS_AHEAD
        prefetch_words(self.inputs, objective, batch, centre + self.windows.window, centre, self.upcoming)


@inline_methods
class SkipGram(NamedTuple):
    """The same pairs in larger blocks: a few consecutive words predict all their neighbours."""

    inputs: MatrixView
    windows: Windows
    hidden: HiddenVectors
    weights: Array
    upcoming: RowQueue
    stride: int

    def train(self, objective: Objective, batch: Batch, position: int, rate: float, measured: bool) -> Outcome:
        self.prefetch_ahead(objective, batch, position)
        hidden = self.hidden.rows.head(min(BLOCK_POSITIONS, batch.stop - position))
        for i in range(hidden.size):
            self.hidden.words[i] = get(batch.words, position + i)
        radius = max(self.windows.near, self.windows.radius(batch, position))
        first, stop = span(batch, position, position + hidden.size - 1, radius, radius)
        loss = 0.0
        predictions = 0.0
        for start in range(first, stop, MAX_TARGETS):
            end = min(start + MAX_TARGETS, stop)
            pairs = 0.0
            for i in range(hidden.size):
                pairs += self.windows.weigh(self.weights, i, batch, position + i, start, end, radius)
            if pairs:
                targets = batch.words[start:end]
                block = Block(hidden, targets, end - start, self.weights, targets, rate, measured, self.upcoming)
                loss += step_from_words(self.inputs, self.hidden, objective, block)
                predictions += pairs
        return Outcome(loss, predictions)

    def prefetch_ahead(self, objective: Objective, batch: Batch, position: int) -> None:
        first = position + STEPS_AHEAD * BLOCK_POSITIONS
        for later in range(first, first + BLOCK_POSITIONS):
            prefetch_words(self.inputs, objective, batch, later, later + self.windows.window, self.upcoming)


def new_skipgram(inputs: MatrixView, scales: Array, hyper: Hyperparameters) -> Model:
    windows = new_windows(hyper)
    hidden = new_hidden_vectors(hyper.dim, scales)
    weights = new_table(MAX_HIDDEN, MAX_TARGETS)
    upcoming = new_row_queue(hyper.dim)
    if hyper.in_blocks:
        return SkipGram(inputs, windows, hidden, weights, upcoming, stride=BLOCK_POSITIONS)
    at_once = 1 if hyper.independent_negatives else MAX_HIDDEN
    return SkipGramByWindow(
        inputs, windows, hidden, weights, upcoming, stride=1, at_once=at_once, is_symmetric=hyper.exclude_window
    )
