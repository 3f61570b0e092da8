"""The terms of an item's score, and their weights. docs/recommenders.md gives the formula."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from w2vfast.arrays import Array

#: The decays of the history's means beside the short one, whose decay is --history-decay.
_LONGER_DECAYS = 0.8, 1.0
#: The decays of the sums over an item's own events in a history.
_REPEAT_DECAYS = 0.7, 0.99
#: An item that counts less than this beside the latest counts nothing.
_LEAST_WEIGHT = 1e-6


class ScoreWeights(NamedTuple):
    means: Array  # the weights of the history's short, longer and whole mean
    items: Array  # of the terms of `item_terms`
    seen: Array  # of those of `Histories.seen_terms`
    repeats: bool  # whether a seen item may come again

    def to_array(self) -> Array:
        """Return the weights as files store them."""
        return np.concatenate([self.means, self.items, self.seen, [self.repeats]])

    @classmethod
    def from_array(cls, array: Array) -> Self:
        means, items, seen, (repeats,) = np.split(array, [3, 5, 9])
        return cls(means, items, seen, bool(repeats))


#: A model without a mix uses the short mean alone.
PLAIN = ScoreWeights(np.array([1.0, 0, 0]), np.zeros(2), np.zeros(4), False)
#: A log that is too small to fit on gets these weights. A fit starts from them, and is drawn towards them.
USUAL = ScoreWeights(np.array([0.4, 0.4, 0.4]), np.array([0.0, 0.5]), np.array([0.7, 0.5, 0.0, 0.8]), True)


def item_terms(counts: Array, recent: Array) -> Array:
    """Return two columns: the log of each item's count, and of its recent share over its whole share.

    One made-up event for each item draws the recent shares towards the whole ones.
    """
    counts = np.maximum(counts, 1)
    shares = counts / counts.sum()
    recent_shares = (recent + len(counts) * shares) / (recent.sum() + len(counts))
    return np.column_stack([np.log(counts), np.log(recent_shares / shares)])


class Histories:
    """The events of some histories, end to end."""

    def __init__(self, histories: Sequence[Sequence[int]] | Sequence[Array]) -> None:
        self.sizes = np.array(list(map(len, histories)), np.int64)
        self.rows = np.fromiter(chain.from_iterable(histories), np.int64)
        self.owners = np.repeat(np.arange(len(histories)), self.sizes)
        self._ages = np.cumsum(self.sizes)[self.owners] - 1 - np.arange(len(self.rows))

    def _decayed(self, decay: float) -> Array:
        powers = decay ** np.arange(self.sizes.max(initial=0))
        return np.where(powers < _LEAST_WEIGHT, 0, powers)[self._ages]

    def mean_weights(self, short_decay: float) -> Array:
        """Return each event's weight in each of the three means."""
        decayed = map(self._decayed, (short_decay, *_LONGER_DECAYS))
        return np.array([weights / np.bincount(self.owners, weights)[self.owners] for weights in decayed])

    def seen_terms(self) -> tuple[Array, Array, Array]:
        """Return the history, the row and the four terms of each history's distinct items."""
        keys, places, times = np.unique(self.owners << 32 | self.rows, return_inverse=True, return_counts=True)
        decayed = (np.sqrt(np.bincount(places, self._decayed(decay))) for decay in _REPEAT_DECAYS)
        return keys >> 32, keys & 0xFFFFFFFF, np.column_stack([np.ones(len(keys)), np.log1p(times), *decayed])
