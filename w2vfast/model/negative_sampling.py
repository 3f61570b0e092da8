"""Negative sampling, and noise-contrastive estimation."""

import math
from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.jit import inline, inline_methods
from w2vfast.compiler.rng import random_bits
from w2vfast.compiler.rows import Rows, aligned_zeros
from w2vfast.model.architectures import hidden_rows
from w2vfast.model.hyperparameters import Hyperparameters
from w2vfast.model.logistic import Logistic, new_logistic
from w2vfast.model.protocols import MatrixView, ObjectiveSpec, Window
from w2vfast.model.sampling import alias_table, draw, log_noise_probabilities, log_target_probabilities

#: Rows of `NegativeSampling.drawn`: a power of two, and more than the windows that are prepared at once.
DRAWN_WINDOWS = 256
_MAX_REDRAWS = 64


@inline
def _in_window(window: Window, word: int) -> bool:
    found = False
    for position in range(window.first, window.stop):
        found |= window.words[position] == word
    return found


@inline_methods
class NegativeSampling(NamedTuple):
    """Tell the centre word w from k words n drawn from a noise distribution q.

    ns:   loss = −log σ(h·u_w) − Σ log σ(−h·u_n), skipping any n that is w
    nce:  the same with log p(x) − log(k·q(x)) added to the score of each word x, and no draw skipped
    """

    outputs: MatrixView
    logistic: Logistic  # its labels are 1, 0, 0, ...
    noise: Array  # the alias table of q
    drawn: Array  # room for the k draws of each prepared window
    nce_offsets: Array  # per word; empty for ns
    independent: bool  # draw afresh for each pair
    exclude_window: bool

    def prepare(self, words: Array, first: int, stop: int, key: np.uint64) -> None:
        negatives = self.drawn.shape[1]
        for centre in range(first, stop):
            for j in range(negatives):
                word = draw(self.noise, random_bits(key, centre * negatives + j))
                self.drawn[centre % DRAWN_WINDOWS, j] = word
                self.outputs.prefetch_lookup(word)
            self.outputs.prefetch_lookup(words[centre])

    def prefetch(self, words: Array, centre: int) -> None:
        self.logistic.upcoming[0] = self.outputs.prefetch_address(words[centre])
        for j in range(self.drawn.shape[1]):
            self.logistic.upcoming[1 + j] = self.outputs.prefetch_address(self.drawn[centre % DRAWN_WINDOWS, j])

    def redraw(self, window: Window, pair: int) -> None:
        """Replace the prepared draws that the options rule out. A draw that keeps hitting the window is skipped."""
        drawn = self.drawn[window.centre % DRAWN_WINDOWS]
        key = random_bits(random_bits(window.key, -1 - window.centre), pair)
        for j in range(len(drawn)):
            stale = self.independent and pair > 0
            for attempt in range(_MAX_REDRAWS):
                if not (stale or (self.exclude_window and _in_window(window, drawn[j]))):
                    break
                drawn[j], stale = draw(self.noise, random_bits(key, j * _MAX_REDRAWS + attempt)), False
            else:
                drawn[j] = window.words[window.centre]

    def step(self, window: Window, pair: int, hidden: Rows, gradient: Rows) -> float:
        if self.independent or self.exclude_window:
            self.redraw(window, pair)
        target, nce, size = window.words[window.centre], len(self.nce_offsets) > 0, 0
        for j in range(-1, self.drawn.shape[1]):
            word = target if j < 0 else self.drawn[window.centre % DRAWN_WINDOWS, j]
            self.logistic.outputs.addresses[size] = self.outputs.row(word)
            if nce:
                self.logistic.offsets[size] = self.nce_offsets[word]
            size += (j < 0) | nce | (word != target)
        return self.logistic.learn(window, hidden, gradient, size)

    def merge(self, batch_index: int) -> None:
        self.outputs.merge(batch_index)


def negative_sampling(counts: Array, hyper: Hyperparameters, nce: bool) -> ObjectiveSpec:
    k, log_q = hyper.negative, log_noise_probabilities(counts, hyper.noise_exponent)
    noise, offsets, loss = alias_table(np.exp(log_q)), np.zeros(0, np.float32), (1 + k) * math.log(2)
    if nce:
        # The model is P(w | h) = p(w) · exp(h·u_w). With u = 0 it starts out normalised, as NCE assumes.
        log_p = log_target_probabilities(counts, hyper.sample)
        offsets = (log_p - log_q - math.log(k)).astype(np.float32)
        loss = (np.exp(log_p) * np.logaddexp(0, -offsets) + k * np.exp(log_q) * np.logaddexp(0, offsets)).sum()

    def build(outputs: MatrixView) -> NegativeSampling:
        logistic = new_logistic(hidden_rows(hyper), 1 + k, 1 + k, hyper.dim)
        logistic.labels[0] = 1
        drawn = aligned_zeros(DRAWN_WINDOWS * k, np.uint32).reshape(DRAWN_WINDOWS, k)
        return NegativeSampling(
            outputs, logistic, noise, drawn, offsets, hyper.independent_negatives, hyper.exclude_window
        )

    return ObjectiveSpec(len(counts), 1 + k, loss, build)
