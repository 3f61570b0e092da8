"""Cosines with the rows of a matrix, and the exact nearest rows of many at once."""

from collections.abc import Iterator

import numpy as np

from w2vfast.arrays import Array, Matrix, ScaledMatrix, batches, unit
from w2vfast.vectors.ranking import QUERIES_PER_TILE, Ranking, in_batches, top_k

_NUMBERS_IN_A_BLOCK = 50_000


def cosines_with(matrix: Array, directions: Array) -> Array:
    """Return each row's cosines, or −∞ for a row of zeros."""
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


def _cosines_of_rows(matrix: Matrix, part: slice, directions: Array) -> Array:
    """Return the cosines of some rows. Those of a small file are expanded a few at a time."""
    if not isinstance(matrix, ScaledMatrix):
        return cosines_with(matrix[part], directions)
    numbers = matrix.numbers[part]  # a row's scale changes no cosine
    return np.hstack([cosines_with(numbers[rows].astype(np.float32), directions) for rows in batches(numbers)])


class Cosines:
    """The cosines of one query at a time, with lengths that are kept from one to the next.

    The matrix may be edited at any time. So each block of rows is also multiplied by a fixed random vector while it is
    in the cache, and a row for which that product has changed is measured again.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape = shape
        self._probe = np.random.default_rng(0).standard_normal(shape[1], np.float32)
        self._block = max(1, _NUMBERS_IN_A_BLOCK // shape[1])
        #: Each row's product with the probe, 1 / its length, and the rows for which float32 cannot hold that.
        self._known = np.full(shape[0], np.nan, np.float32), np.zeros(shape[0], np.float32), np.zeros(0, np.int64)

    def _products(self, matrix: Array, direction: Array) -> tuple[Array, Array]:
        both = np.array([direction, self._probe])[:, :, None]
        whole = len(matrix) - len(matrix) % self._block
        products = np.empty((2, len(matrix), 1), np.float32)
        blocks = matrix[:whole].reshape(-1, 1, self._block, self.shape[1])
        products[:, :whole].reshape(2, -1, self._block, 1)[...] = (blocks @ both).swapaxes(0, 1)
        products[:, whole:] = matrix[whole:] @ both
        return products[0, :, 0], products[1, :, 0]

    def _measured(self, matrix: Array, probed: Array, changed: Array) -> tuple[Array, Array, Array]:
        inverses = self._known[1].copy()  # another thread may be reading the old ones
        for part in batches(np.broadcast_to(0, (len(changed), self.shape[1]))):
            rows = matrix[changed[part]]
            inverses[changed[part]] = 1 / np.sqrt(np.einsum("ij,ij->i", rows, rows))
        return probed.copy(), inverses, np.flatnonzero(~((inverses > 1e-15) & (inverses < 1e15)))

    def __call__(self, matrix: Matrix, direction: Array) -> Array:
        """Return what `cosines_with` would for a direction of length 1, except that rounding may pass ±1."""
        if isinstance(matrix, ScaledMatrix):
            return _cosines_of_rows(matrix, slice(None), direction)
        with np.errstate(all="ignore"):
            cosines, probed = self._products(matrix, direction)
            known = self._known
            if (is_changed := probed != known[0]).any():
                known = self._known = self._measured(matrix, probed, np.flatnonzero(is_changed))
            _, inverses, extreme = known
            cosines *= inverses
        if len(extreme):
            cosines[extreme] = cosines_with(matrix[extreme], direction)
        return cosines


def nearest(
    matrix: Array, queries: Array, own_rows: Array, top: int, is_barred: Array | None = None
) -> Iterator[Ranking]:
    """Return rows and cosines, for one batch of queries after another. A query's own row (-1 for none) is left out.

    So are rows of zeros. Where too few are left, and for a query of zeros, the rest have row -1 and cosine 0.
    """
    has_many = len(queries) > QUERIES_PER_TILE and not isinstance(
        matrix, ScaledMatrix
    )  # for few, a copy of the matrix would not pay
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
                scores = _cosines_of_rows(matrix, part, directions).T
            if is_barred is not None:
                scores[is_barred[part]] = -np.inf
            is_here = (own >= part.start) & (own < part.stop)
            scores[own[is_here] - part.start, is_here] = -np.inf
            return scores

        found, cosines = top_k(tiles, len(numbers), len(matrix), top)
        is_found = (cosines > -np.inf) & directions.any(axis=1, keepdims=True)
        return np.where(is_found, found, -1), np.where(is_found, cosines.clip(-1, 1), 0)

    return in_batches(rank, range(len(queries)), top)
