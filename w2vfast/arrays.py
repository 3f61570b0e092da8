"""The type of a NumPy array, and operations that NumPy lacks."""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

_BATCH_ELEMENTS = 1 << 17


@dataclass(frozen=True)
class ScaledMatrix:
    """A matrix of float32 that is stored as smaller numbers times a scale. Only the rows that are read are expanded."""

    numbers: Array
    scales: Any  # one for all, or a column with one for each row

    dtype = np.dtype(np.float32)
    ndim = 2

    @property
    def shape(self) -> tuple[int, ...]:
        return self.numbers.shape

    @property
    def nbytes(self) -> int:
        """Return the size that it would have as floats."""
        return 4 * self.numbers.size

    def __len__(self) -> int:
        return len(self.numbers)

    def head(self, rows: int | None) -> "ScaledMatrix":
        return ScaledMatrix(self.numbers[:rows], self.scales[:rows] if np.ndim(self.scales) else self.scales)

    def __getitem__(self, rows: Any) -> Array:
        return np.multiply(
            self.numbers[rows], self.scales[rows] if np.ndim(self.scales) else self.scales, dtype=np.float32
        )

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        whole = np.empty(self.shape, dtype or np.float32)
        for rows in batches(self):
            whole[rows] = self[rows]
        return whole


Matrix: TypeAlias = Array | ScaledMatrix


def batches(array: Matrix) -> Iterator[slice]:
    """Return ranges of rows, small enough that a copy of one costs little memory, and a signal is soon answered."""
    step = max(1, _BATCH_ELEMENTS // max(1, math.prod(array.shape[1:])))
    return (slice(first, min(first + step, len(array))) for first in range(0, len(array), step))


def unit(vectors: Array) -> Array:
    """Scale to length 1 along the last axis. Zeros stay zeros."""
    if vectors.size == vectors.shape[-1]:  # one query, for which every call of NumPy counts
        wide = vectors.astype(np.float64)
        return (wide / (math.sqrt(np.vdot(wide, wide)) or 1)).astype(np.float32)
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors, dtype=np.float64))[..., None]
    return np.divide(vectors, np.where(lengths > 0, lengths, 1), out=np.empty(vectors.shape, np.float32))


def weighted_sums(matrix: Array, rows: Array, weights: Array, sizes: Array) -> Array:
    """Return a weighted sum of rows for each list. The lists have these sizes, and lie end to end."""
    if len(sizes) == 1 and len(rows) * matrix.shape[1] <= _BATCH_ELEMENTS:
        return (weights[None, None] @ matrix[rows][None])[0]
    sums = np.zeros((len(sizes), matrix.shape[1]), np.float32)
    starts = np.cumsum(sizes) - sizes
    by_size = np.argsort(sizes)
    for alike in np.split(by_size, np.flatnonzero(np.diff(sizes[by_size])) + 1):
        size = sizes[alike].max(initial=0)
        for part in batches(np.broadcast_to(0, (len(alike), size, matrix.shape[1]))):
            entries = starts[alike[part], None] + np.arange(size)
            sums[alike[part]] = (weights[entries][:, None] @ matrix[rows[entries]])[:, 0]
    return sums


def ranges(starts: Array, sizes: Array) -> Array:
    """Return the numbers of several ranges, end to end."""
    return np.repeat(starts - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum())


def digest(*arrays: Array) -> str:
    hashed = hashlib.sha256()
    for array in arrays:
        for rows in batches(array):
            hashed.update(np.ascontiguousarray(array[rows]).data)
    return hashed.hexdigest()
