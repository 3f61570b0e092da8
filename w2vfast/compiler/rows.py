"""Rows of weights: their layout in memory, and arithmetic on one row at a time.

A matrix is a 1-D array of records. The record's type holds the row's width, so a kernel is compiled for that
width and its loops over columns have a constant length. Rows fill whole cache lines, and the padding stays zero.

A kernel also takes that memory as a 2-D array of numbers. Then it reads the width as it runs, and serves them all.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from w2vfast.arrays import Array
from w2vfast.compiler.intrinsics import address_of, from_place, get, prefetch_to_write
from w2vfast.compiler.jit import inline, inline_methods, is_compiled, kernel, specialised
from w2vfast.compiler.numbers import (
    add_vector,
    arithmetic_of,
    is_fixed_point,
    load_floats,
    store_floats,
    subtract_vector,
)
from w2vfast.compiler.rng import random_bits, uniform_u32
from w2vfast.compiler.simd import VECTOR_BYTES, larger, largest, load, store, total, zeros
from w2vfast.compiler.target import CACHE_LINE, LANES

#: Only a row's start is prefetched. The CPU foresees the rest of a longer one by itself.
PREFETCHED_BYTES = 2048


@inline
def round_up(number: int, step: int) -> int:
    return -(-number // step) * step


@cache
def row_type(dim: int, precision: str = "float32") -> np.dtype[np.void]:
    size = np.dtype(precision).itemsize
    width = round_up(dim, VECTOR_BYTES // size)
    itemsize = round_up(size * width, CACHE_LINE)
    return np.dtype({"names": ["values"], "formats": [(precision, (width,))], "itemsize": itemsize})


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

    def address(self, index: int) -> int:
        return get(self.addresses, index)

    def head(self, size: int) -> "Rows":
        return Rows(self.addresses, int(size), self.layout)

    def part(self, first: int, size: int) -> "Rows":
        return Rows(from_place(self.addresses, first), int(size), self.layout)


def scratch_rows(size: int, kind: np.dtype[np.void]) -> Rows:
    """Return rows of zeros in new memory."""
    memory = aligned_zeros(size, kind)
    addresses = aligned_zeros(size, np.int64)
    addresses[:] = memory.ctypes.data + memory.itemsize * np.arange(size)
    return Rows(addresses, size, memory)


def address_list(size: int, kind: np.dtype[np.void]) -> Rows:
    """Return room for addresses of rows. Until they are set, all point at one spare row."""
    spare = scratch_rows(1, kind)
    addresses = aligned_zeros(size, np.int64)
    addresses[:] = spare.addresses[0]
    return Rows(addresses, size, spare.layout)


def of_any_width(value: Any) -> Any:
    """Return the value with each matrix in its tuples viewed as a 2-D array."""
    if isinstance(value, tuple):
        members = map(of_any_width, value)
        return type(value)(*members) if hasattr(value, "_fields") else tuple(members)
    if isinstance(value, np.ndarray) and value.dtype.names == ("values",):
        number = value.dtype[0].base
        return value.view(number).reshape(len(value), value.itemsize // number.itemsize)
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
    numbers = VECTOR_BYTES // arithmetic_of(kind).size
    if kind.ndim == 1:
        return context.get_constant(types.int64, kind.dtype.typeof("values").shape[0] // numbers)
    width = builder.extract_value(context.make_array(kind)(context, builder, matrix).shape, 1)
    vectors = builder.udiv(width, width.type(numbers))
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
def add_row(row: int, change: int, layout: Array) -> None:
    for column in range(0, row_bytes(layout), VECTOR_BYTES):
        add_vector(row + column, change + column, layout)


@inline
def subtract_row(row: int, other: int, layout: Array) -> None:
    for column in range(0, row_bytes(layout), VECTOR_BYTES):
        subtract_vector(row + column, other + column, layout)


@inline
def row_width(layout: Array) -> int:
    """Return the numbers in a row, with the padding of its last vector."""
    return row_bytes(layout) // (2 if is_fixed_point(layout) else 4)


@inline
def add_scaled_row(row: int, factor: float, change: int, layout: Array) -> None:
    """Do row += factor · change. In fixed point, only a whole factor has no bias."""
    for column in range(0, row_width(layout), LANES):
        moved = load_floats(row, column, layout) + factor * load_floats(change, column, layout)
        store_floats(row, column, moved, 0, layout)


@kernel
def fill_uniformly(matrix: Array, first: int, stop: int, dim: int, limit: float, key: np.uint64) -> None:
    """Draw the values of some rows from ±limit. Each depends on the key and its place alone."""
    for row in range(first, stop):
        for column in range(dim):
            value = limit * uniform_u32(random_bits(key, row * dim + column)) * 2.0**-31 - limit
            matrix[row, column] = np.rint(value) if is_fixed_point(matrix) else value


@kernel
def extremes(matrix: Array, first: int, stop: int) -> tuple[float, float]:
    """Return the largest square of a number in these rows, and their largest squared length."""
    squares = zeros()
    longest = 0.0
    for row in range(first, stop):
        sums = zeros()
        for column in range(0, row_width(matrix), LANES):
            values = load_floats(address_of(matrix, row), column, matrix)
            squares = larger(squares, values * values)
            sums = sums + values * values
        longest = max(longest, total(sums))
    return largest(squares), longest


def counters(count: int) -> Array:
    """Return rows of int64 zeros, each on a cache line of its own."""
    return aligned_zeros(count * CACHE_LINE, np.uint8).view(np.int64).reshape(count, CACHE_LINE // 8)
