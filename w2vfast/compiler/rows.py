"""Rows of weights: their layout in memory, and arithmetic on one row at a time.

A matrix is a 1-D array of records. The record's type holds the row's width, so a kernel is compiled for that
width and its loops over columns have a constant length. Rows fill whole cache lines, and the padding stays zero.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from w2vfast.arrays import Array
from w2vfast.compiler.intrinsics import prefetch
from w2vfast.compiler.jit import inline, inline_methods, kernel
from w2vfast.compiler.rng import random_bits, uniform_u32
from w2vfast.compiler.simd import VECTOR_BYTES, load, store
from w2vfast.compiler.target import CACHE_LINE, LANES

#: Of a row. The CPU foresees the rest of a longer one by itself.
PREFETCHED_BYTES = 2048


@inline
def round_up(number: int, step: int) -> int:
    return -(-number // step) * step


@cache
def row_type(dim: int) -> np.dtype[np.void]:
    width = round_up(dim, LANES)
    return np.dtype({"names": ["values"], "formats": [("f4", (width,))], "itemsize": round_up(4 * width, CACHE_LINE)})


def aligned_zeros(length: int, dtype: Any) -> Array:
    """Zeros on cache lines of their own. A page is placed when first touched; NumPy asks for huge pages."""
    size = length * np.dtype(dtype).itemsize
    memory = np.zeros(size + 2 * CACHE_LINE, np.uint8)
    return np.ndarray(length, dtype, memory, -memory.ctypes.data % CACHE_LINE)


@inline_methods
class Rows(NamedTuple):
    """A small matrix whose rows may lie anywhere: the first `size` of the addresses."""

    addresses: Array
    size: int
    layout: Array  # any array of such rows

    def head(self, size: int) -> "Rows":
        return Rows(self.addresses, int(size), self.layout)

    def part(self, first: int, size: int) -> "Rows":
        return Rows(self.addresses[first:], int(size), self.layout)


def scratch_rows(size: int, dim: int) -> Rows:
    """Rows of zeros in new memory."""
    memory = aligned_zeros(size, row_type(dim))
    addresses = aligned_zeros(size, np.int64)
    addresses[:] = memory.ctypes.data + memory.itemsize * np.arange(size)
    return Rows(addresses, size, memory)


def address_list(size: int, dim: int) -> Rows:
    """Room for addresses of rows. Until they are set, all point at one spare row."""
    spare = scratch_rows(1, dim)
    addresses = aligned_zeros(size, np.int64)
    addresses[:] = spare.addresses[0]
    return Rows(addresses, size, spare.layout)


def vectors_per_row(layout: Any) -> int:
    """From the Numba type of a matrix."""
    return int(layout.dtype.typeof("values").shape[0]) // LANES


@intrinsic
def row_bytes(_: Any, layout: Any) -> Any:
    """The bytes in use in a row, as a constant."""
    size = vectors_per_row(layout) * VECTOR_BYTES
    return types.int64(layout), lambda context, *_: context.get_constant(types.int64, size)


@inline
def prefetch_row(row: int, layout: Array) -> None:
    for column in range(0, min(row_bytes(layout), PREFETCHED_BYTES), CACHE_LINE):
        prefetch(row + column)


@inline
def copy_row(row: int, source: int, layout: Array) -> None:
    for column in range(0, row_bytes(layout), VECTOR_BYTES):
        store(row + column, load(source + column))


@inline
def add_row(row: int, factor: float, change: int, layout: Array) -> None:
    for column in range(0, row_bytes(layout), VECTOR_BYTES):
        store(row + column, load(row + column) + factor * load(change + column))


@kernel
def fill_uniformly(matrix: Array, first: int, stop: int, dim: int, limit: float, key: np.uint64) -> None:
    """Draw the values of some rows from ±limit. Each depends on the key and its place alone."""
    for row in range(first, stop):
        for column in range(dim):
            matrix[row, column] = limit * uniform_u32(random_bits(key, row * dim + column)) * 2.0**-31 - limit


def counters(count: int) -> Array:
    """Rows of int64 zeros, each on a cache line of its own."""
    return aligned_zeros(count * CACHE_LINE, np.uint8).view(np.int64).reshape(count, CACHE_LINE // 8)
