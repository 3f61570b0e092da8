"""The terms of an item's score, and their weights. docs/recommenders.md gives the formula."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from w2vfast.arrays import Array, weighted_sums

#: The decays of the history's means beside the short one, whose decay is --history-decay.
_LONGER_DECAYS = 0.8, 1.0
#: The decays of the sums over an item's own events in a history.
_REPEAT_DECAYS = 0.7, 0.99
#: An item that counts less than this beside the latest counts nothing.
_LEAST_WEIGHT = 1e-6
#: An event's weight in a trend halves in these shares of the log's time.
HALF_LIVES = np.array([1 / 5, 1 / 20, 1 / 80, 1 / 320])
#: It is added to each recent count, so that one or two events are no trend.
_SMOOTHING = 1.0


class ScoreWeights(NamedTuple):
    means: Array  # the weights of the history's short, longer and whole mean
    items: Array  # of the terms of `item_terms`
    seen: Array  # of those of `Histories.seen_terms`
    repeats: bool  # whether a seen item may come again

    def arrays(self) -> dict[str, Array]:
        """Return the weights as files store them. The fifth number of `mix` weighted the one trend of version 0.4."""
        mix = np.concatenate([self.means, [self.items[0], 0], self.seen, [self.repeats]])
        return {"mix": mix, "trend_weights": self.items[1:]}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        means, (count, trend), seen, (repeats,) = np.split(arrays["mix"], [3, 5, 9])
        trends = arrays.get("trend_weights", [0, trend, 0, 0, 0])
        return cls(means, np.append(count, trends), seen, bool(repeats))


#: A model without fitted weights uses the short mean alone.
PLAIN = ScoreWeights(np.array([1.0, 0, 0]), np.zeros(6), np.zeros(4), False)
#: A log that is too small to fit on gets these weights. A fit starts from them, and is drawn towards them.
USUAL = ScoreWeights(np.array([0.4, 0.4, 0.4]), np.array([0, 0.2, 0.2, 0, 0, 0]), np.array([0.7, 0.5, 0.0, 0.8]), True)


def own_share(counts: Array) -> Array:
    """Return how far an item with so many events relies on its own vector, and not on its attributes."""
    return (counts / (counts + 10)).astype(np.float32)


def item_terms(counts: Array, recent: Array) -> Array:
    """Return each item's log count, its trend at each half-life, and whether it has no event.

    A trend is the log of its recent count, over what that would be if its share of the events never changed.
    """
    steady = counts[:, None] * (recent.sum(axis=0) / max(1, counts.sum()))
    trends = np.log((recent + _SMOOTHING) / (steady + _SMOOTHING))
    return np.column_stack([np.log(np.maximum(counts, 1)), trends, counts == 0])


@lru_cache(64)
def _powers(decays: tuple[float, ...], length: int) -> tuple[Array, Array]:
    """Return a row for each decay, with the weight at each age, and one with the sums of the first 0, 1, 2 of those."""
    powers = np.array(decays)[:, None] ** np.arange(length)
    powers[powers < _LEAST_WEIGHT] = 0
    return powers, np.pad(powers.cumsum(axis=1), ((0, 0), (1, 0)))


class Histories:
    """The events of some histories, end to end."""

    def __init__(self, histories: Sequence[Sequence[int]] | Sequence[Array]) -> None:
        self.sizes = np.array(list(map(len, histories)), np.int64)
        self.rows = np.fromiter(chain.from_iterable(histories), np.int64)
        self.owners = np.arange(len(histories)).repeat(self.sizes)
        self._ages = self.sizes.cumsum()[self.owners] - np.arange(1, len(self.rows) + 1)
        self._longest = 1 << max(map(len, histories), default=0).bit_length()

    def decayed(self, decay: float) -> Array:
        return _powers((decay,), self._longest)[0][0, self._ages]

    def mean_weights(self, short_decay: float) -> Array:
        """Return each event's weight in each of the three means."""
        powers, sums = _powers((short_decay, *_LONGER_DECAYS), self._longest)
        return powers.take(self._ages, axis=1) / sums.take(self.sizes[self.owners], axis=1)

    def means(self, matrix: Array, weights: Array) -> Array:
        """Return each history's sum of rows, given each event's weight."""
        return weighted_sums(matrix, self.rows, weights.astype(np.float32), self.sizes)

    def seen_terms(self) -> tuple[Array, Array, Array]:
        """Return the history, the row and the four terms of each history's distinct items."""
        events = self.owners << 32 | self.rows
        order = events.argsort(kind="stable")
        events = events[order]
        is_first = np.ones(len(events), np.bool_)
        is_first[1:] = events[1:] != events[:-1]
        (firsts,) = is_first.nonzero()
        sums = np.add.reduceat(_powers((1, 1, *_REPEAT_DECAYS), self._longest)[0].take(self._ages[order], 1), firsts, 1)
        terms = np.sqrt(sums)
        terms[0] = 1
        terms[1] = np.log1p(sums[1])
        keys = events[firsts]
        return keys >> 32, keys & 0xFFFFFFFF, terms.T
