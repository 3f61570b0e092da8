"""Rows of weights: their layout in memory, and arithmetic on one row at a time.

A matrix is a 1-D array of records. The record's type holds the row's width, so a kernel is compiled for that
width and its loops over columns have a constant length. Rows fill whole cache lines, and the padding stays zero.

A kernel also takes that memory as a 2-D array of floats. Then it reads the width as it runs, and serves them all.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from w2vfast.arrays import Array
from w2vfast.compiler.intrinsics import from_place, prefetch_to_write
from w2vfast.compiler.jit import inline, inline_methods, is_compiled, kernel, specialised
from w2vfast.compiler.rng import random_bits, uniform_u32
from w2vfast.compiler.simd import VECTOR_BYTES, load, store
from w2vfast.compiler.target import CACHE_LINE, LANES

#: Only a row's start is prefetched. The CPU foresees the rest of a longer one by itself.
PREFETCHED_BYTES = 2048


@inline
def round_up(number: int, step: int) -> int:
    return -(-number // step) * step


@cache
def row_type(dim: int) -> np.dtype[np.void]:
    width = round_up(dim, LANES)
    return np.dtype({"names": ["values"], "formats": [("f4", (width,))], "itemsize": round_up(4 * width, CACHE_LINE)})


def aligned_zeros(length: int, dtype: Any) -> Array:
    """Return zeros on cache lines of their own. A page is placed when first touched; NumPy asks for huge pages."""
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
        return Rows(from_place(self.addresses, first), int(size), self.layout)


def scratch_rows(size: int, dim: int) -> Rows:
    """Return rows of zeros in new memory."""
    memory = aligned_zeros(size, row_type(dim))
    addresses = aligned_zeros(size, np.int64)
    addresses[:] = memory.ctypes.data + memory.itemsize * np.arange(size)
    return Rows(addresses, size, memory)


def address_list(size: int, dim: int) -> Rows:
    """Return room for addresses of rows. Until they are set, all point at one spare row."""
    spare = scratch_rows(1, dim)
    addresses = aligned_zeros(size, np.int64)
    addresses[:] = spare.addresses[0]
    return Rows(addresses, size, spare.layout)


def of_any_width(value: Any) -> Any:
    """Return the value with each matrix in its tuples viewed as a 2-D array."""
    if isinstance(value, tuple):
        members = map(of_any_width, value)
        return type(value)(*members) if hasattr(value, "_fields") else tuple(members)
    if isinstance(value, np.ndarray) and value.dtype.names == ("values",):
        return value.view(np.float32).reshape(len(value), value.itemsize // 4)
    return value


def fitted_to_width(function: Any, examples: tuple[Any, ...], is_long: bool) -> tuple[Any, Callable[[Any], Any]]:
    """Return a compiled kernel, and the function that its arguments must pass through.

    Only a long job waits for code for its own width. Both forms give the same bytes.
    """
    if is_long or is_compiled(function, *examples):
        return specialised(function, *examples), lambda argument: argument
    return specialised(function, *of_any_width(examples)), of_any_width


def emit_vectors_per_row(context: Any, builder: Any, kind: Any, matrix: Any) -> Any:
    """Emit the number of vectors in a row. It is a constant if the matrix's type has the width."""
    if kind.ndim == 1:
        return context.get_constant(types.int64, kind.dtype.typeof("values").shape[0] // LANES)
    width = builder.extract_value(context.make_array(kind)(context, builder, matrix).shape, 1)
    vectors = builder.udiv(width, width.type(LANES))
    builder.assume(builder.icmp_signed(">", vectors, width.type(0)))
    return vectors


@intrinsic
def row_bytes(_: Any, layout: Any) -> Any:
    """Return the bytes in use in a row."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vectors = emit_vectors_per_row(context, builder, layout, arguments[0])
        return builder.mul(vectors, vectors.type(VECTOR_BYTES))

    return types.int64(layout), emit


@inline
def prefetch_row(row: int, layout: Array) -> None:
    for column in range(0, min(row_bytes(layout), PREFETCHED_BYTES), CACHE_LINE):
        prefetch_to_write(row + column)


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
    """Return rows of int64 zeros, each on a cache line of its own."""
    return aligned_zeros(count * CACHE_LINE, np.uint8).view(np.int64).reshape(count, CACHE_LINE // 8)
