"""Small tables of float32, such as scores and their weights, worked SCORE_LANES columns at a time.

Reads and writes cover whole vectors, so a table needs that much slack at the end of each row.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from w2vfast.arrays import Array
from w2vfast.compiler.intrinsics import address_of
from w2vfast.compiler.jit import inline
from w2vfast.compiler.rows import aligned_zeros
from w2vfast.compiler.simd import SCORE_LANES, Vector, emit_load, emit_store, load_scores, splat, store


def new_table(rows: int, columns: int) -> Array:
    return aligned_zeros(rows * columns, np.float32).reshape(rows, columns)


def _emit_address(context: Any, builder: Any, kind: Any, arguments: Any) -> Any:
    table = context.make_array(kind)(context, builder, arguments[0])
    cell = cgutils.get_item_pointer(context, builder, kind, table, arguments[1:3])
    return builder.ptrtoint(cell, ir.IntType(64))


@intrinsic
def cells(_: Any, table: Any, row: Any, column: Any) -> Any:
    """Return table[row, column : column + SCORE_LANES]."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return emit_load(builder, _emit_address(context, builder, table, arguments), SCORE_LANES)

    return Vector(SCORE_LANES)(table, types.int64, types.int64), emit


@intrinsic
def set_cells(_: Any, table: Any, row: Any, column: Any, vector: Any) -> Any:
    """Set table[row, column : column + SCORE_LANES] = vector."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        emit_store(builder, _emit_address(context, builder, table, arguments), arguments[3])

    return types.void(table, types.int64, types.int64, vector), emit


@inline
def put_cell(table: Array, row: int, column: int, value: float) -> None:
    table[np.uint64(row), np.uint64(column)] = value


@inline
def entries(array: Array, start: int) -> Any:
    """Return array[start : start + SCORE_LANES]."""
    return load_scores(address_of(array, start))


@inline
def fill(array: Array, start: int, count: int, value: float) -> None:
    """Set array[start : start + count] = value."""
    for at in range(start, start + count, SCORE_LANES):
        store(address_of(array, at), splat(value))


@inline
def fill_cells(table: Array, row: int, start: int, count: int, value: float) -> None:
    """Set table[row, start : start + count] = value."""
    for column in range(start, start + count, SCORE_LANES):
        set_cells(table, row, column, splat(value))
