"""Cosines with the rows of a matrix, and the exact nearest rows of many at once."""

from collections.abc import Iterator

import numpy as np

from w2vfast.arrays import Array, batches
from w2vfast.vectors.ranking import QUERIES_PER_TILE, Ranking, in_batches, top_k


def unit(vectors: Array) -> Array:
    """Scaled to length 1 along the last axis. Zeros stay zeros."""
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors, dtype=np.float64))[..., None]
    return np.divide(vectors, np.where(lengths > 0, lengths, 1), out=np.empty(vectors.shape, np.float32))


def cosines_with(matrix: Array, directions: Array) -> Array:
    """The lengths are never cached, since the matrix may be edited in place."""
    units = unit(directions)
    with np.errstate(all="ignore"):
        lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
        cosines = units @ matrix.T
        cosines /= lengths
    extreme = np.flatnonzero(~((lengths > 1e-15) & (lengths < 1e15)))  # beyond the squares that float32 holds
    cosines[..., extreme] = units @ unit(matrix[extreme]).T
    return cosines.clip(-1, 1, out=cosines)


def nearest(matrix: Array, queries: Array, own_rows: Array, top: int) -> Iterator[Ranking]:
    """Rows and cosines, for one batch of queries after another. A query's own row (-1 for none) is left out."""
    has_many = len(queries) > QUERIES_PER_TILE  # for few, a copy of the matrix would not pay
    if has_many:
        units = np.empty(matrix.shape, np.float32)
        for rows in batches(matrix):
            units[rows] = unit(matrix[rows])

    def rank(numbers: list[int]) -> Ranking:
        directions = unit(queries[numbers])
        own = own_rows[numbers]

        def tiles(part: slice) -> Array:
            scores = units[part] @ directions.T if has_many else cosines_with(matrix[part], directions).T
            is_here = (own >= part.start) & (own < part.stop)
            scores[own[is_here] - part.start, is_here] = -np.inf
            return scores

        found, cosines = top_k(tiles, len(numbers), len(matrix), top)
        return found, np.where(cosines > -np.inf, cosines.clip(-1, 1), cosines)

    return in_batches(rank, range(len(queries)))
