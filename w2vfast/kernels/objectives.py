"""The objectives: how hidden vectors predict the centre word. Each owns an output matrix, and has four methods.

    prepare(words, first, stop, key)       before a batch of windows, with centres words[first:stop]
    prefetch(words, centre)                a few windows ahead of the step
    step(window, pair, hidden, gradient)   update the outputs, add rate · (−∂loss/∂hidden) to gradient, return the loss
    merge(tick)                            exchange changes with other threads

`pair` counts the window's hidden vectors that earlier steps have taken.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.kernels.alias import draw
from w2vfast.kernels.huffman import Paths
from w2vfast.kernels.jit import inline, inline_methods
from w2vfast.kernels.logistic import Logistic
from w2vfast.kernels.memory import address_of, prefetch
from w2vfast.kernels.rng import random_bits
from w2vfast.kernels.rows import Rows
from w2vfast.kernels.simd import exp, load, store, total, zeros
from w2vfast.kernels.target import LANES
from w2vfast.kernels.tiles import add_product, set_dot_products
from w2vfast.kernels.windows import Window

#: Rows of `Sampled.drawn`: a power of two, and more than the windows that are prepared at once.
DRAWN_WINDOWS = 256
#: Output rows that softmax updates at once, few enough to stay in the first-level cache for both products.
SOFTMAX_BLOCK = 24
#: Nodes prefetched, from the leaf up. Those nearer the root are in the cache anyway.
PREFETCHED_NODES = 6
_MAX_REDRAWS = 64


@inline
def _in_window(window: Window, word: int) -> bool:
    found = False
    for position in range(window.first, window.stop):
        found |= window.words[position] == word
    return found


@inline_methods
class Sampled(NamedTuple):
    """Tell the centre word w from k words n drawn from a noise distribution q.

    ns:   loss = −log σ(h·u_w) − Σ log σ(−h·u_n), skipping any n that is w
    nce:  the same with log p(x) − log(k·q(x)) added to the score of each word x, and no draw skipped
    """

    outputs: Any  # a HogwildMatrix or a Replica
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
                self.outputs.expect(word)
            self.outputs.expect(words[centre])

    def prefetch(self, words: Array, centre: int) -> None:
        self.logistic.upcoming[0] = self.outputs.whereabouts(words[centre])
        for j in range(self.drawn.shape[1]):
            self.logistic.upcoming[1 + j] = self.outputs.whereabouts(self.drawn[centre % DRAWN_WINDOWS, j])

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

    def merge(self, tick: int) -> None:
        self.outputs.merge(tick)


@inline_methods
class Hierarchical(NamedTuple):
    """Predict each branch on the centre word's path down the Huffman tree: loss = −Σ log σ(±h·u_node)."""

    outputs: Any
    logistic: Logistic
    paths: Paths

    def prepare(self, words: Array, first: int, stop: int, key: np.uint64) -> None:
        for centre in range(first, stop):
            prefetch(address_of(self.paths.steps, self.paths.starts[words[centre]]))
            prefetch(address_of(self.paths.steps, self.paths.starts[words[centre] + 1] - 1))

    def prefetch(self, words: Array, centre: int) -> None:
        last = self.paths.starts[words[centre] + 1] - 1
        for j in range(PREFETCHED_NODES):
            self.logistic.upcoming[j] = self.outputs.whereabouts(np.int64(self.paths.steps[max(0, last - j)]) >> 1)

    def step(self, window: Window, pair: int, hidden: Rows, gradient: Rows) -> float:
        target = window.words[window.centre]
        start = self.paths.starts[target]
        depth = self.paths.starts[target + 1] - start
        for j in range(depth):
            step = np.int64(self.paths.steps[start + j])
            self.logistic.outputs.addresses[j] = self.outputs.row(step >> 1)
            self.logistic.labels[j] = step & 1
        return self.logistic.learn(window, hidden, gradient, depth)

    def merge(self, tick: int) -> None:
        self.outputs.merge(tick)


@inline_methods
class Softmax(NamedTuple):
    """Score every word: loss = log Σ exp(h·u_x) − h·u_w."""

    outputs: Any
    rows: Rows  # room for every word's address
    errors: Array  # room for a score per hidden vector and word, padded to whole vectors

    def prepare(self, words: Array, first: int, stop: int, key: np.uint64) -> None:
        for word in range(self.rows.size):
            self.rows.addresses[word] = self.outputs.row(word)

    def prefetch(self, words: Array, centre: int) -> None:
        """Rows are read in order, which the CPU foresees by itself."""

    def to_errors(self, scores: Array, target: int, rate: float) -> float:
        """Turn scores into rate · (onehot(target) − softmax(scores)), and return the loss."""
        highest, target_score, sums = scores[0], scores[target], zeros()
        for word in range(self.rows.size):
            highest = max(highest, scores[word])
        for word in range(self.rows.size, len(scores)):
            scores[word] = -np.inf
        for word in range(0, len(scores), LANES):
            weights = exp(load(address_of(scores, word)) - highest)
            store(address_of(scores, word), weights)
            sums = sums + weights
        scale = -rate / total(sums)
        for word in range(0, len(scores), LANES):
            store(address_of(scores, word), load(address_of(scores, word)) * scale)
        scores[target] += rate
        return math.log(total(sums)) + highest - target_score  # type: ignore[no-any-return]

    def step(self, window: Window, pair: int, hidden: Rows, gradient: Rows) -> float:
        self.outputs.row(window.words[window.centre])  # replicas weigh their changes to a row by its uses
        set_dot_products(self.errors, hidden, self.rows)
        loss = 0.0
        for i in range(hidden.size):
            loss += self.to_errors(self.errors[i], window.words[window.centre], window.rate)
        for first in range(0, self.rows.size, SOFTMAX_BLOCK):
            block = Rows(self.rows.addresses[first:], min(SOFTMAX_BLOCK, self.rows.size - first), self.rows.layout)
            add_product(gradient, self.errors[:, first:], block)
            add_product(block, self.errors[:, first:].T, hidden)
        return loss

    def merge(self, tick: int) -> None:
        self.outputs.merge(tick)


@inline_methods
class Both(NamedTuple):
    """The sum of two objectives, as word2vec.c trains with `-hs 1 -negative 5`."""

    one: Any
    other: Any

    def prepare(self, words: Array, first: int, stop: int, key: np.uint64) -> None:
        self.one.prepare(words, first, stop, key)
        self.other.prepare(words, first, stop, key)

    def prefetch(self, words: Array, centre: int) -> None:
        self.one.prefetch(words, centre)
        self.other.prefetch(words, centre)

    def step(self, window: Window, pair: int, hidden: Rows, gradient: Rows) -> float:
        loss: float = self.one.step(window, pair, hidden, gradient) + self.other.step(window, pair, hidden, gradient)
        return loss

    def merge(self, tick: int) -> None:
        self.one.merge(tick)
        self.other.merge(tick)
