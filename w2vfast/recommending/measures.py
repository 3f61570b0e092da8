"""How good lists are, and the lists of simple methods to compare them with."""

from collections.abc import Collection, Iterable, Sequence
from itertools import islice
from typing import NamedTuple, Self

import numpy as np

from w2vfast.arrays import Array, ranges


class Truth(NamedTuple):
    """The held-out items that one list is scored against."""

    rows: set[int]
    size: int  # with the items that the model does not know


def figures(lists: Iterable[Sequence[int]], truths: list[Truth], top: int) -> dict[str, float]:
    """Return the means of the lists: whether one has a hit, the share of the truth that it finds, and its NDCG."""
    hits = recall = ndcg = 0.0
    for found, truth in zip(lists, truths, strict=True):
        places = np.flatnonzero([row in truth.rows for row in found])
        hits += bool(len(places))
        recall += len(places) / truth.size
        ndcg += float(np.sum(1 / np.log2(places + 2)) / np.sum(1 / np.log2(np.arange(min(top, truth.size)) + 2)))
    return {"hit_rate": hits / len(truths), "recall": recall / len(truths), "ndcg": ndcg / len(truths)}


def filled_list(rows: Array, scores: Array, barred: Collection[int], popular: list[int], top: int) -> list[int]:
    """Return the best of a few scored items, and then the popular ones. A row's scores add up."""
    distinct, places = np.unique(rows, return_inverse=True)
    best = distinct[np.argsort(-np.bincount(places, scores), kind="stable")[: top + len(barred)]]
    ranked = dict.fromkeys([*best.tolist(), *popular[: 2 * top + len(barred)]])
    return list(islice((row for row in ranked if row not in barred), top))


class Lists(NamedTuple):
    """A sparse matrix: list n has the entries starts[n]..starts[n + 1] − 1."""

    starts: Array
    rows: Array

    @classmethod
    def of(cls, keys: Array, count: int) -> Self:
        """Build the lists from sorted keys, each of which is a list's number times 2³², plus a row."""
        return cls((keys >> 32).searchsorted(np.arange(count + 1)), (keys & 0xFFFFFFFF).astype(np.int32))

    def sizes(self, numbers: Array) -> Array:
        return self.starts[numbers + 1] - self.starts[numbers]

    def entries(self, numbers: Array) -> Array:
        """Return the entries of these lists, end to end."""
        return ranges(self.starts[numbers], self.sizes(numbers))

    def one(self, number: int) -> Array:
        return self.rows[self.starts[number] : self.starts[number + 1]]
