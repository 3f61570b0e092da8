"""Skip-gram: each word's vector predicts the words around it."""

from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.gemm import set_row_sums
from w2vfast.compiler.intrinsics import from_place, get, put
from w2vfast.compiler.jit import inline_methods
from w2vfast.compiler.products import RowQueue, new_row_queue
from w2vfast.compiler.rows import Rows, address_list, aligned_zeros
from w2vfast.compiler.scores import new_table, put_cell
from w2vfast.model.chunks import CHUNK_TOKENS
from w2vfast.model.hidden_vectors import HiddenVectors, new_hidden_vectors
from w2vfast.model.protocols import (
    BLOCK_POSITIONS,
    MAX_HIDDEN,
    MAX_TARGETS,
    SLACK,
    STEPS_AHEAD,
    Batch,
    Block,
    MatrixView,
    Model,
    Objective,
    Outcome,
    Step,
)
from w2vfast.model.windows import POSITIONS_PER_RADIUS, Windows, context_position, new_windows, span
from w2vfast.settings.hyperparameters import Hyperparameters


@inline_methods
class SkipGramByWindow(NamedTuple):
    """The words of one window each predict its centre. It serves objectives that take one target at a time."""

    inputs: MatrixView
    rows: Rows
    windows: Windows
    hidden: HiddenVectors
    weights: Array
    pairs: Array
    upcoming: RowQueue
    reach: int
    stride: int
    context: Rows  # room for the hidden vectors of one block
    context_words: Array
    is_symmetric: bool  # needed where the noise depends on the whole window. Else each pair's chance is all that counts

    def train(self, objective: Objective, batch: Batch, position: int, step: Step) -> Outcome:
        self.upcoming.push(self.rows.address(min(position + STEPS_AHEAD + self.reach, batch.size)))
        objective.prefetch(batch, position + STEPS_AHEAD, 1, self.upcoming)
        radius = self.windows.radius(batch, position)
        after = radius if self.is_symmetric else self.windows.opposite(radius)
        first, stop = span(batch, position, position, radius, after)
        window = from_place(batch.words, first)[: stop - first]
        loss = 0.0
        done = 0
        while done < len(window) - 1:
            hidden = self.context.head(min(self.context.size, len(window) - 1 - done))
            for i in range(hidden.size):
                source = context_position(first, position, done + i)
                weight = self.windows.forward if source < position else self.windows.backward
                put(hidden.addresses, i, self.rows.address(source))
                put(self.context_words, i, get(batch.words, source))
                put_cell(self.weights, i, 0, weight)
                put(self.pairs, i, weight)
            block = Block(hidden, position, from_place(batch.words, position), 1, self.weights, self.pairs, window)
            loss += self.hidden.update(objective, block, self.context_words, step)
            done += hidden.size
        predictions = self.windows.forward * (position - first) + self.windows.backward * (stop - position - 1)
        return Outcome(loss, predictions)


@inline_methods
class SkipGram(NamedTuple):
    """The same pairs in larger blocks: a few consecutive words predict all their neighbours."""

    inputs: MatrixView
    rows: Rows
    windows: Windows
    hidden: HiddenVectors
    weights: Array
    pairs: Array
    upcoming: RowQueue
    reach: int
    stride: int

    def train(self, objective: Objective, batch: Batch, position: int, step: Step) -> Outcome:
        later = position + STEPS_AHEAD * BLOCK_POSITIONS
        self.upcoming.extend(self.rows.addresses, later, BLOCK_POSITIONS)
        objective.prefetch(batch, min(later + self.reach, batch.size), BLOCK_POSITIONS, self.upcoming)
        hidden = self.rows.part(position, BLOCK_POSITIONS)
        radius = max(self.windows.near, self.windows.radius(batch, position // POSITIONS_PER_RADIUS))
        first, stop = span(batch, position, min(position + BLOCK_POSITIONS, batch.stop) - 1, radius, radius)
        loss = 0.0
        predictions = 0.0
        for start in range(first, stop, MAX_TARGETS):
            self.windows.weigh(self.weights, batch, position, start, radius)
            set_row_sums(self.pairs, self.weights)
            pairs = get(self.pairs, 0) + get(self.pairs, 1) + get(self.pairs, 2) + get(self.pairs, 3)
            if pairs:
                targets = from_place(batch.words, start)
                block = Block(hidden, start, targets, min(MAX_TARGETS, stop - start), self.weights, self.pairs, targets)
                loss += self.hidden.update(objective, block, from_place(batch.words, position), step)
                predictions += pairs
        return Outcome(loss, predictions)


def new_skipgram(inputs: MatrixView, scales: Array, hyper: Hyperparameters) -> Model:
    kind = inputs.shared.dtype
    rows = address_list(CHUNK_TOKENS + SLACK, kind)
    hidden = new_hidden_vectors(kind, scales)
    weights = new_table(MAX_HIDDEN, MAX_TARGETS)
    pairs = aligned_zeros(MAX_HIDDEN, np.float32)
    common = inputs, rows, new_windows(hyper), hidden, weights, pairs, new_row_queue(kind), hyper.window
    if hyper.in_blocks:
        return SkipGram(*common, stride=BLOCK_POSITIONS)
    context = address_list(MAX_HIDDEN, kind).head(1 if hyper.independent_negatives else MAX_HIDDEN)
    words = aligned_zeros(MAX_HIDDEN, np.uint32)
    return SkipGramByWindow(*common, stride=1, context=context, context_words=words, is_symmetric=hyper.exclude_window)
