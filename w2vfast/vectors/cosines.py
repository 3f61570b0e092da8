"""Cosines with the rows of a matrix, and the exact nearest rows of many at once."""

from collections.abc import Iterator

import numpy as np

from w2vfast.arrays import Array, batches
from w2vfast.system.resources import usable_cpus
from w2vfast.system.threads import ThreadPool

_SCORES_AT_ONCE, _FEWEST_QUERIES = 3 << 24, 32
#: Scores whose maximum stands for them in a first selection.
_GROUP = 48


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


def _largest(scores: Array, top: int) -> tuple[Array, Array]:
    """The columns and values of each row's largest scores. They lie in the groups that have the largest maxima."""
    groups, candidates = scores.shape[1] // _GROUP, np.broadcast_to(np.arange(scores.shape[1]), scores.shape)
    if groups > 2 * top:
        maxima = scores[:, : groups * _GROUP].reshape(len(scores), _GROUP, groups).max(axis=1)
        best = np.argpartition(maxima, -top)[:, None, -top:] + groups * np.arange(_GROUP)[:, None]
        candidates = np.hstack([best.reshape(len(scores), -1), candidates[:, groups * _GROUP :]])
        scores = scores.ravel().take(candidates + scores.shape[1] * np.arange(len(scores))[:, None])
    chosen = np.argpartition(scores, -top)[:, -top:]
    columns, values = np.take_along_axis(candidates, chosen, 1), np.take_along_axis(scores, chosen, 1)
    order = np.lexsort((columns, -values))
    return np.take_along_axis(columns, order, 1), np.take_along_axis(values, order, 1).clip(-1, 1)


def nearest(matrix: Array, queries: Array, own_rows: Array, top: int) -> Iterator[tuple[Array, Array]]:
    """Rows and cosines, for one batch of queries after another. A query's own row (-1 for none) is left out."""
    step = max(_FEWEST_QUERIES, _SCORES_AT_ONCE // len(matrix))
    units = np.empty(matrix.shape, np.float32) if len(queries) > step else None  # for few, the copy would not pay
    if units is not None:
        room = np.empty((step, len(matrix)), np.float32)
        for rows in batches(matrix):
            units[rows] = unit(matrix[rows])
    with ThreadPool(min(usable_cpus(), 8)) as pool:
        for first in range(0, len(queries), step):
            batch, own = queries[first : first + step], own_rows[first : first + step]
            if units is None:
                scores = cosines_with(matrix, batch)
            else:
                scores = np.matmul(unit(batch), units.T, out=room[: len(batch)])
            scores[own >= 0, own[own >= 0]] = -np.inf
            yield from pool.each(lambda part: _largest(part, top), np.array_split(scores, min(len(batch), 8)))
