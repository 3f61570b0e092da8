"""The two models. Each turns a window's context words into hidden vectors, from which an objective predicts the
centre word, and passes the objective's gradient back to the input matrix."""

from typing import Any, NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.gemm import add_product
from w2vfast.compiler.intrinsics import address_of
from w2vfast.compiler.jit import inline, inline_methods
from w2vfast.compiler.rows import Rows, add_row, address_list, aligned_zeros, clear_row, copy_row, scratch_rows
from w2vfast.model.chunks import CHUNK_TOKENS
from w2vfast.model.hyperparameters import Hyperparameters
from w2vfast.model.protocols import MatrixView, Model, Objective, Window

#: The rate times the scores of one step, at most. In a small vocabulary they fall on the same few rows, and overshoot.
_MAX_STEP, _SAFE_HIDDEN = 10, 4
#: Hidden vectors in one step, at most. More gradients from the same weights, on one output row, can overshoot.
MAX_HIDDEN = 16


@inline
def _context_word(window: Window, index: int) -> Any:
    position = window.first + index
    return window.words[position + (position >= window.centre)]


@inline
def _is_frozen(frozen: Array, word: int) -> Any:
    return len(frozen) > 0 and frozen[word]


@inline_methods
class SkipGram(NamedTuple):
    """Each context word's vector predicts the centre word."""

    inputs: MatrixView
    frozen: Array  # per word, or empty
    hidden: Rows  # room for the hidden vectors of one step
    destinations: Rows  # room for where their gradients go

    def train(self, objective: Objective, window: Window) -> tuple[float, int]:
        """Returns the summed loss and the number of predictions."""
        pairs, loss = window.stop - window.first - 1, 0.0
        discarded = address_of(self.destinations.layout, 0)
        for done in range(0, pairs, self.hidden.size):
            size = min(self.hidden.size, pairs - done)
            for i in range(size):
                word = _context_word(window, done + i)
                row = self.inputs.row(word)
                copy_row(self.hidden.addresses[i], row, self.hidden.layout)
                self.destinations.addresses[i] = discarded if _is_frozen(self.frozen, word) else row
            loss += objective.step(window, done, self.hidden.head(size), self.destinations.head(size))
        return loss, pairs


@inline_methods
class Cbow(NamedTuple):
    """The mean of the context words' vectors predicts the centre word.

    As in word2vec.c, each context word gets the mean's whole gradient: its exact share times the context's size.
    """

    inputs: MatrixView
    frozen: Array
    context: Rows  # room for the context words' addresses
    shares: Array  # room for their weights in the mean
    mean: Rows
    gradient: Rows

    def train(self, objective: Objective, window: Window) -> tuple[float, int]:
        size, layout = window.stop - window.first - 1, self.mean.layout
        for i in range(size):
            self.context.addresses[i] = self.inputs.row(_context_word(window, i))
            self.shares[0, i] = np.float32(1) / np.float32(size)
        clear_row(self.mean.addresses[0], layout)
        clear_row(self.gradient.addresses[0], layout)
        add_product(self.mean.head(1), self.shares, self.context.head(size))
        loss = objective.step(window, 0, self.mean.head(1), self.gradient.head(1))
        for i in range(size):
            if not _is_frozen(self.frozen, _context_word(window, i)):
                add_row(self.context.addresses[i], self.gradient.addresses[0], layout)
        return loss, 1


def hidden_rows(hyper: Hyperparameters) -> int:
    """The most hidden vectors in one step. They share its noise words."""
    if hyper.model == "cbow" or hyper.independent_negatives:
        return 1
    most = min(MAX_HIDDEN, 2 * hyper.window)
    if {"ns", "nce"} & set(hyper.objectives):
        return min(most, max(_SAFE_HIDDEN, int(_MAX_STEP / hyper.learning_rate / (1 + hyper.negative))))
    return most


def new_model(inputs: MatrixView, frozen: Array, hyper: Hyperparameters) -> Model:
    dim, hidden, context = hyper.dim, hidden_rows(hyper), min(2 * hyper.window, CHUNK_TOKENS)
    if hyper.model == "skipgram":
        return SkipGram(inputs, frozen, scratch_rows(hidden, dim), address_list(hidden, dim))
    shares = aligned_zeros(context, np.float32).reshape(1, context)
    return Cbow(inputs, frozen, address_list(context, dim), shares, scratch_rows(1, dim), scratch_rows(1, dim))
