"""Cosines with the rows of a matrix, and the exact nearest rows of many at once."""

from collections.abc import Iterator

import numpy as np

from w2vfast.arrays import Array, batches, unit
from w2vfast.vectors.ranking import QUERIES_PER_TILE, Ranking, in_batches, top_k


def cosines_with(matrix: Array, directions: Array) -> Array:
    """Return each row's cosines, or −∞ for a row of zeros.

    The lengths are never cached, since the matrix may be edited.
    """
    units = unit(directions)
    with np.errstate(all="ignore"):
        lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
        cosines = units @ matrix.T
        cosines /= lengths
    extreme = np.flatnonzero(~((lengths > 1e-15) & (lengths < 1e15)))  # beyond the squares that float32 holds
    cosines[..., extreme] = units @ unit(matrix[extreme]).T
    cosines.clip(-1, 1, out=cosines)
    cosines[..., extreme[~matrix[extreme].any(axis=1)]] = -np.inf
    return cosines


def nearest(matrix: Array, queries: Array, own_rows: Array, top: int) -> Iterator[Ranking]:
    """Return rows and cosines, for one batch of queries after another. A query's own row (-1 for none) is left out.

    So are rows of zeros. Where too few are left, and for a query of zeros, the rest have row -1 and cosine 0.
    """
    has_many = len(queries) > QUERIES_PER_TILE  # for few, a copy of the matrix would not pay
    if has_many:
        units = np.empty(matrix.shape, np.float32)
        for rows in batches(matrix):
            units[rows] = unit(matrix[rows])
        is_zero = np.count_nonzero(units, axis=1) == 0

    def rank(numbers: list[int]) -> Ranking:
        directions = unit(queries[numbers])
        own = own_rows[numbers]

        def tiles(part: slice) -> Array:
            if has_many:
                scores = units[part] @ directions.T
                scores[is_zero[part]] = -np.inf
            else:
                scores = cosines_with(matrix[part], directions).T
            is_here = (own >= part.start) & (own < part.stop)
            scores[own[is_here] - part.start, is_here] = -np.inf
            return scores

        found, cosines = top_k(tiles, len(numbers), len(matrix), top)
        is_found = (cosines > -np.inf) & directions.any(axis=1, keepdims=True)
        return np.where(is_found, found, -1), np.where(is_found, cosines.clip(-1, 1), 0)

    return in_batches(rank, range(len(queries)), top)
