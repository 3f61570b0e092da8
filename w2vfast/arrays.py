"""The type of a NumPy array, and a way through a large one."""

import math
from collections.abc import Iterator
from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

_BATCH_ELEMENTS = 1 << 17


def batches(array: Array) -> Iterator[slice]:
    """Ranges of rows, small enough that a copy of one costs little memory, and a signal is soon answered."""
    step = max(1, _BATCH_ELEMENTS // max(1, math.prod(array.shape[1:])))
    return (slice(first, min(first + step, len(array))) for first in range(0, len(array), step))
