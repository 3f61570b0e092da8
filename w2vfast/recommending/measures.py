"""How good lists are."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np

from w2vfast.arrays import Array, ranges


def keys_of(lists: Sequence[Iterable[int]]) -> Array:
    """Return each list's number times 2³², plus each of its rows, sorted and without repeats."""
    sets = [list(rows) for rows in lists]
    rows = np.fromiter(chain.from_iterable(sets), np.int64)
    return np.unique((np.repeat(np.arange(len(sets)) << 32, list(map(len, sets))) | rows)[rows >= 0])


def are_among(rows: Array, keys: Array, owners: Array | None = None) -> Array:
    """Return whether each entry of a matrix of lists is among the keys. By default its lists are numbered from 0."""
    asked = (np.arange(len(rows)) if owners is None else owners)[:, None] << 32 | rows
    return (rows >= 0) & (np.append(keys, -1)[keys.searchsorted(asked)] == asked)


class Truths(NamedTuple):
    """The held-out items that lists are scored against."""

    keys: Array
    sizes: Array  # of each list's, with the items that the model does not know

    @classmethod
    def of(cls, lists: Sequence[Iterable[int]], sizes: Iterable[int]) -> Self:
        return cls(keys_of(lists), np.fromiter(sizes, np.int64))

    def only(self, is_kept: Array, keeps_unknown: bool) -> "Truths":
        """Return those of the keys that are kept."""
        known = np.bincount(self.keys >> 32, minlength=len(self.sizes))
        kept = np.bincount(self.keys[is_kept] >> 32, minlength=len(self.sizes))
        return Truths(self.keys[is_kept], kept + keeps_unknown * (self.sizes - known))

    def figures(self, lists: Array, top: int, owners: Array | None = None) -> dict[str, float]:
        """Return the means of the lists: whether one has a hit, the share of the truth that it finds, and its NDCG.

        Lists with nothing to find are left out. `owners` has their numbers, if they are only some.
        """
        sizes = self.sizes if owners is None else self.sizes[owners]
        hits = are_among(lists, self.keys, owners)[sizes > 0]
        sizes = sizes[sizes > 0]
        gains = 1 / np.log2(np.arange(max(lists.shape[1], min(top, sizes.max(initial=1)))) + 2)
        values = {
            "hit_rate": hits.any(axis=1),
            "recall": hits.sum(axis=1) / sizes,
            "ndcg": hits @ gains[: lists.shape[1]] / np.cumsum(gains)[np.minimum(top, sizes) - 1],
        }
        return {name: float(value.sum() / max(1, len(sizes))) for name, value in values.items()}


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

    def sparse(self, columns: int) -> Any:
        """Return the matrix of ones as SciPy's."""
        from scipy import sparse

        return sparse.csr_array(
            (np.ones(len(self.rows), np.float32), self.rows, self.starts), (len(self.starts) - 1, columns)
        )
