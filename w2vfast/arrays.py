"""The type of a NumPy array, and operations that NumPy lacks."""

import math
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

_BATCH_ELEMENTS = 1 << 17


def batches(array: Array) -> Iterator[slice]:
    """Return ranges of rows, small enough that a copy of one costs little memory, and a signal is soon answered."""
    step = max(1, _BATCH_ELEMENTS // max(1, math.prod(array.shape[1:])))
    return (slice(first, min(first + step, len(array))) for first in range(0, len(array), step))


def unit(vectors: Array) -> Array:
    """Scale to length 1 along the last axis. Zeros stay zeros."""
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors, dtype=np.float64))[..., None]
    return np.divide(vectors, np.where(lengths > 0, lengths, 1), out=np.empty(vectors.shape, np.float32))


def weighted_sums(matrix: Array, rows: Array, weights: Array, sizes: Array) -> Array:
    """Return a weighted sum of rows for each list. The lists have these sizes, and lie end to end."""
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
