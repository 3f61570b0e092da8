"""The type of a NumPy array, and operations that NumPy lacks."""

import math
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

_BATCH_ELEMENTS = 1 << 17


def batches(array: Array) -> Iterator[slice]:
    """Ranges of rows, small enough that a copy of one costs little memory, and a signal is soon answered."""
    step = max(1, _BATCH_ELEMENTS // max(1, math.prod(array.shape[1:])))
    return (slice(first, min(first + step, len(array))) for first in range(0, len(array), step))


def weighted_sums(matrix: Array, rows: Array, weights: Array, sizes: Array) -> Array:
    """The rows and their weights are lists of these sizes, end to end. Lists of one size make a stack of products."""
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
    """The numbers of several ranges, end to end."""
    return np.repeat(starts - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum())
