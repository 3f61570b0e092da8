"""Cosines with the rows of a matrix, and the exact nearest rows of many at once."""

from collections.abc import Iterator

import numpy as np

from w2vfast.arrays import Array, batches
from w2vfast.vectors.ranking import queries_at_once, ranking_pool, top_k_in_parts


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


def nearest(matrix: Array, queries: Array, own_rows: Array, top: int) -> Iterator[tuple[Array, Array]]:
    """Rows and cosines, for one batch of queries after another. A query's own row (-1 for none) is left out."""
    step = queries_at_once(len(matrix))
    has_many = len(queries) > step  # for few, a copy of the matrix would not pay
    if has_many:
        room = np.empty((step, len(matrix)), np.float32)
        units = np.empty(matrix.shape, np.float32)
        for rows in batches(matrix):
            units[rows] = unit(matrix[rows])
    with ranking_pool() as pool:
        for first in range(0, len(queries), step):
            batch = queries[first : first + step]
            own = own_rows[first : first + step]
            if has_many:
                scores = np.matmul(unit(batch), units.T, out=room[: len(batch)])
            else:
                scores = cosines_with(matrix, batch)
            scores[own >= 0, own[own >= 0]] = -np.inf
            found, cosines = top_k_in_parts(scores, top, pool)
            yield found, np.where(cosines > -np.inf, cosines.clip(-1, 1), cosines)
