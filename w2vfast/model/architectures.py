"""Skip-gram and CBOW. Each turns words into hidden vectors, and lets an objective predict their neighbours."""

from typing import Any, NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.gemm import set_sum
from w2vfast.compiler.intrinsics import address_of
from w2vfast.compiler.jit import inline, inline_methods
from w2vfast.compiler.rows import RowQueue, Rows, add_row, address_list, aligned_zeros, copy_row, scratch_rows
from w2vfast.model.chunks import CHUNK_TOKENS
from w2vfast.model.hyperparameters import Hyperparameters
from w2vfast.model.protocols import MAX_HIDDEN, MAX_TARGETS, Batch, Block, MatrixView, Model, Objective
from w2vfast.model.windows import Windows, new_windows, span

#: How many calls ahead rows are prefetched.
_AHEAD = 2
_QUEUED_ROWS = 64


class _Parts(NamedTuple):
    """What every model works with."""

    windows: Windows
    scales: Array  # per word, or empty: the share of its gradient that a word's vector takes
    words: Array  # room for a word for each hidden vector
    hidden: Rows  # room for their addresses
    copies: Rows  # room for two copies of each
    weights: Array
    upcoming: RowQueue


@inline
def _prefetch(model: Any, objective: Objective, batch: Batch, as_input: int, as_target: int) -> None:
    """The rows of the words at two positions."""
    words, last = batch.words, batch.size - 1
    model.inputs.prefetch_lookup(words[np.uint64(min(as_input + 8, last))])
    model.parts.upcoming.push(model.inputs.prefetch_address(words[np.uint64(min(as_input, last))]))
    objective.prefetch(words[np.uint64(min(as_target, last))], model.parts.upcoming)


@inline
def _step_from_words(model: Any, objective: Objective, block: Block) -> float:
    """Skip-gram's hidden vectors are the input rows of parts.words, which the step moves in place."""
    parts, layout = model.parts, model.inputs.shared
    for i in range(block.hidden.size):
        block.hidden.addresses[i] = row = model.inputs.row(parts.words[i])
        if len(parts.scales):
            block.hidden.addresses[i] = parts.copies.addresses[i]
            copy_row(parts.copies.addresses[i], row, layout)
            copy_row(parts.copies.addresses[MAX_HIDDEN + i], row, layout)
    loss = objective.step(block)
    for i in range(block.hidden.size if len(parts.scales) else 0):
        _add_change(model, parts.words[i], model.inputs.row(parts.words[i]), 1.0, _change(parts, i))
    return loss


@inline
def _change(parts: _Parts, i: int) -> Any:
    """Turn the first copy of hidden vector i into how far it has moved from the second."""
    add_row(parts.copies.addresses[i], -1.0, parts.copies.addresses[MAX_HIDDEN + i], parts.copies.layout)
    return parts.copies.addresses[i]


@inline
def _add_change(model: Any, word: int, row: int, factor: float, change: int) -> None:
    if len(model.parts.scales):
        factor *= model.parts.scales[word]
    if factor:
        add_row(row, factor, change, model.inputs.shared)


@inline_methods
class SkipGram(NamedTuple):
    """Each word's vector predicts the words around it. A block is a few consecutive words, and all their neighbours."""

    inputs: MatrixView
    parts: _Parts
    stride: int

    def train(
        self, objective: Objective, batch: Batch, position: int, rate: float, measured: bool
    ) -> tuple[float, float]:
        parts, size, loss, predictions = self.parts, min(MAX_HIDDEN, batch.stop - position), 0.0, 0.0
        for i in range(size):
            parts.words[i], later = batch.words[position + i], position + i + _AHEAD * MAX_HIDDEN
            _prefetch(self, objective, batch, later, later + parts.windows.window)
        radius = max(parts.windows.near, parts.windows.radius(batch, position))
        first, stop = span(batch, position, position + size - 1, radius)
        for start in range(first, stop, MAX_TARGETS):
            end, pairs = min(start + MAX_TARGETS, stop), 0.0
            for i in range(size):
                pairs += parts.windows.weigh(address_of(parts.weights, i), batch, position + i, start, end, radius)
            if pairs:
                targets, hidden = batch.words[start:end], parts.hidden.head(size)
                block = Block(hidden, targets, end - start, parts.weights, targets, rate, measured, parts.upcoming)
                loss, predictions = loss + _step_from_words(self, objective, block), predictions + pairs
        return loss, predictions


@inline_methods
class SkipGramByWindow(NamedTuple):
    """The same pairs, for objectives that take one target at a time: a window's words predict its centre."""

    inputs: MatrixView
    parts: _Parts
    stride: int
    at_once: int  # hidden vectors in a block

    def train(
        self, objective: Objective, batch: Batch, position: int, rate: float, measured: bool
    ) -> tuple[float, float]:
        parts, loss = self.parts, 0.0
        _prefetch(self, objective, batch, position + _AHEAD + parts.windows.window, position + _AHEAD)
        first, stop = span(batch, position, position, parts.windows.radius(batch, position))
        target, window = batch.words[position:], batch.words[first:stop]
        for start in range(first, stop - 1, self.at_once):
            hidden = parts.hidden.head(min(self.at_once, stop - 1 - start))
            for i in range(hidden.size):
                parts.words[i] = batch.words[np.uint64(start + i + (start + i >= position))]
            block = Block(hidden, target, 1, parts.weights, window, rate, measured, parts.upcoming)
            loss += _step_from_words(self, objective, block)
        return loss, float(stop - first - 1)


@inline_methods
class Cbow(NamedTuple):
    """The mean of a window's vectors predicts its centre. A block's windows lie far apart in the batch.

    As in word2vec.c, each context word gets the mean's whole gradient: its exact share times the context's size.
    """

    inputs: MatrixView
    parts: _Parts
    stride: int  # windows in a block
    mean: bool  # or else the sum, whose gradient is then divided among the words
    context: Rows  # room for the context words' addresses
    context_words: Array
    ends: Array  # room for where each window's context ends in those two

    def train(
        self, objective: Objective, batch: Batch, position: int, rate: float, measured: bool
    ) -> tuple[float, float]:
        parts, size, first, stop = self.parts, 0, 0, 0
        gap = (batch.stop - batch.first + self.stride - 1) // self.stride
        for centre in range(batch.first + (position - batch.first) // self.stride, batch.stop, gap):
            _prefetch(self, objective, batch, centre + _AHEAD + parts.windows.window, centre + _AHEAD)
            first, stop = span(batch, centre, centre, parts.windows.radius(batch, centre))
            if stop - first > 1:
                self.set_hidden(size, batch, first, centre, stop)
                parts.words[size], size = batch.words[np.uint64(centre)], size + 1
        if not size:
            return 0.0, 0.0
        hidden, window = parts.copies.head(size), batch.words[first:stop]
        loss = objective.step(Block(hidden, parts.words, size, parts.weights, window, rate, measured, parts.upcoming))
        for i in range(size):
            change, factor = _change(parts, i), 1.0 if self.mean else 1 / (self.ends[i + 1] - self.ends[i])
            for at in range(np.uint64(self.ends[i]), np.uint64(self.ends[i + 1])):
                _add_change(self, self.context_words[at], self.context.addresses[at], factor, change)
        return loss, float(size)

    def set_hidden(self, i: int, batch: Batch, first: int, centre: int, stop: int) -> None:
        start, size, copies = self.ends[i], stop - first - 1, self.parts.copies
        for at in range(size):
            word = batch.words[np.uint64(first + at + (first + at >= centre))]
            self.context_words[np.uint64(start + at)] = word
            self.context.addresses[np.uint64(start + at)] = self.inputs.row(word)
        self.ends[i + 1] = start + size
        factor = np.float32(1) / np.float32(size if self.mean else 1)
        set_sum(copies.addresses[i], factor, Rows(self.context.addresses[start:], size, self.context.layout))
        copy_row(copies.addresses[MAX_HIDDEN + i], copies.addresses[i], copies.layout)


def new_model(inputs: MatrixView, scales: Array, hyper: Hyperparameters) -> Model:
    dim, weights = hyper.dim, aligned_zeros(MAX_HIDDEN * MAX_TARGETS, np.float32).reshape(MAX_HIDDEN, MAX_TARGETS)
    words, upcoming = (
        aligned_zeros(MAX_TARGETS, np.uint32),
        RowQueue(address_list(_QUEUED_ROWS, dim), aligned_zeros(1, np.int64)),
    )
    hidden, copies = address_list(MAX_HIDDEN, dim), scratch_rows(2 * MAX_HIDDEN, dim)
    parts = _Parts(new_windows(hyper), scales, words, hidden, copies, weights, upcoming)
    if hyper.model == "cbow":
        np.fill_diagonal(weights, 1)
        room, ends = MAX_HIDDEN * min(2 * hyper.window, CHUNK_TOKENS), aligned_zeros(1 + MAX_HIDDEN, np.int64)
        stride = MAX_HIDDEN if hyper.in_blocks else 1
        return Cbow(
            inputs, parts, stride, hyper.cbow_mean, address_list(room, dim), aligned_zeros(room, np.uint32), ends
        )
    if hyper.in_blocks:
        return SkipGram(inputs, parts, MAX_HIDDEN)
    weights[:, 0] = 1
    return SkipGramByWindow(inputs, parts, 1, 1 if hyper.independent_negatives else MAX_HIDDEN)
