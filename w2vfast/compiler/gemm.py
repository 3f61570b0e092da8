"""The matrix products of a training step, each worked in tiles whose sums stay in registers.

One side has at most TILE_HEIGHT rows, which is far too small for BLAS. The functions here write LLVM instructions:
their Python loops run during compilation and unroll a tile, and each `for_range` is a loop of the compiled code.
"""

import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from w2vfast.compiler.intrinsics import emit_pointer, emit_prefetch
from w2vfast.compiler.rows import PREFETCHED_BYTES, emit_vectors_per_row
from w2vfast.compiler.simd import (
    DOT_LANES,
    VECTOR_BYTES,
    Vector,
    emit_fold,
    emit_load,
    emit_multiply_add,
    emit_shuffle,
    emit_splat,
    emit_store,
    llvm_vector,
)
from w2vfast.compiler.target import CACHE_LINE, LANES, REGISTERS

TILE_HEIGHT = 6 if REGISTERS >= 32 else 4
#: Lists of rows and of scores need this much slack at their end.
TILE_WIDTH = 4
#: Beside four rows or more, the registers may hold the sums of only this many.
FULL_TILE_WIDTH = min(TILE_WIDTH, (REGISTERS - 1) // (TILE_HEIGHT + 1))
#: The products of one row with others that are summed in one tree: a target and the usual five noise words.
DOTS_AT_ONCE = 6
#: The vectors in a strip if the width is not known while compiling. Each narrower strip needs code of its own.
_WIDEST_OF_ANY_ROW = 4
_I64 = ir.IntType(64)


class _Rows:
    """A `Rows` argument, during compilation."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        addresses, self.size, layout = cgutils.unpack_tuple(builder, value)
        self.vectors = emit_vectors_per_row(context, builder, kind[2], layout)
        self._builder = builder
        self._addresses = context.make_array(kind[0])(context, builder, addresses).data

    def addresses(self, first: Any, count: int) -> list[Any]:
        builder = self._builder
        return [builder.load(builder.gep(self._addresses, [builder.add(first, _I64(at))])) for at in range(count)]


class _Numbers:
    """A 2-D float32 argument, during compilation."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        array = context.make_array(kind)(context, builder, value)
        self._builder = builder
        self._start = builder.ptrtoint(array.data, _I64)
        self._strides = cgutils.unpack_tuple(builder, array.strides)
        if kind.layout in "CF":  # a constant stride saves a register
            self._strides[kind.layout == "C"] = _I64(4)

    def address(self, row: Any, column: Any) -> Any:
        builder = self._builder
        down, across = map(builder.mul, (row, column), self._strides)
        return builder.add(self._start, builder.add(down, across))

    def load(self, row: Any, column: Any) -> Any:
        return self._builder.load(emit_pointer(self._builder, self.address(row, column), ir.FloatType()))


class _Sums:
    """Running sums, which LLVM keeps in registers."""

    def __init__(self, builder: Any, height: int, width: int) -> None:
        zero = llvm_vector(LANES)(None)
        self._builder = builder
        self._cells = [[cgutils.alloca_once_value(builder, zero) for _ in range(width)] for _ in range(height)]

    def add(self, row: int, column: int, x: Any, y: Any) -> None:
        cell = self._cells[row][column]
        self._builder.store(emit_multiply_add(self._builder, x, y, self._builder.load(cell)), cell)

    def row(self, index: int) -> list[Any]:
        return [self._builder.load(cell) for cell in self._cells[index]]


class _Prefetcher:
    """Fetches a row at each tile. A core can await only a few cache lines, and would stall if asked for all."""

    def __init__(self, builder: Any, rows: _Rows, first: Any) -> None:
        self._builder = builder
        self._rows = rows
        self.next = cgutils.alloca_once_value(builder, first)

    def fetch_one(self) -> None:
        builder = self._builder
        index = self._builder.load(self.next)
        with builder.if_then(builder.icmp_signed("<", index, self._rows.size)):
            (row,) = self._rows.addresses(index, 1)
            size = builder.mul(self._rows.vectors, _I64(VECTOR_BYTES))
            size = builder.select(builder.icmp_signed("<", size, _I64(PREFETCHED_BYTES)), size, _I64(PREFETCHED_BYTES))
            with cgutils.for_range_slice(builder, _I64(0), size, _I64(CACHE_LINE)) as (column, _):
                emit_prefetch(builder, builder.add(row, column), for_writing=True)
            builder.store(builder.add(index, _I64(1)), self.next)


def _for_height(builder: Any, size: Any, emit_rows: Callable[[int], None]) -> None:
    """Emit separate code for each number of rows."""
    for height in range(TILE_HEIGHT, 0, -1):
        with builder.if_then(builder.icmp_signed("==", size, _I64(height))):
            emit_rows(height)


def _for_strips(builder: Any, vectors: Any, widest: int, emit_strip: Callable[[list[Any]], None]) -> None:
    """Cover a row's vectors a few at a time. `emit_strip` gets their offsets in bytes."""

    def emit_from(first: Any, count: int) -> None:
        start = builder.mul(first, _I64(VECTOR_BYTES))
        emit_strip([builder.add(start, _I64(at * VECTOR_BYTES)) for at in range(count)])

    if isinstance(vectors, ir.Constant):
        strips = math.ceil(vectors.constant / widest)
        width = math.ceil(vectors.constant / strips)
        possible_rests = {vectors.constant % width} - {0}
    else:
        width = min(widest, _WIDEST_OF_ANY_ROW)
        possible_rests = set(range(1, width))
    with cgutils.for_range(builder, builder.udiv(vectors, _I64(width))) as loop:
        emit_from(builder.mul(loop.index, _I64(width)), width)
    rest = builder.urem(vectors, _I64(width))
    for count in sorted(possible_rests):
        with builder.if_then(builder.icmp_signed("==", rest, _I64(count))):
            emit_from(builder.sub(vectors, rest), count)


def _lane_sums(builder: Any, vectors: list[Any]) -> Any:
    """Return four lanes, of which lane j is the sum of all lanes of vectors[j]. One tree of additions serves all."""
    lanes = vectors[0].type.count
    # Shuffles within groups of four lanes are the cheapest, so they come first.
    for pattern in (0, lanes, 1, lanes + 1), (0, 1, lanes, lanes + 1):
        vectors = vectors + vectors[-1:] * (len(vectors) % 2)
        low, high = ([group + half + at for group in range(0, lanes, 4) for at in pattern] for half in (0, 2))
        vectors = [
            builder.fadd(emit_shuffle(builder, x, y, low), emit_shuffle(builder, x, y, high))
            for x, y in zip(vectors[::2], vectors[1::2], strict=True)
        ]
    return emit_fold(builder, vectors[0], 4)


def _dot_tile(builder: Any, down: list[Any], across: list[Any], vectors: Any) -> _Sums:
    """Multiply each row of `down` with each of `across`. The lanes of each sum remain to be added."""
    sums = _Sums(builder, len(down), len(across))
    with cgutils.for_range(builder, vectors) as loop:
        column = builder.mul(loop.index, _I64(VECTOR_BYTES))
        loaded = [emit_load(builder, builder.add(row, column)) for row in across]
        for i, row in enumerate(down):
            x = emit_load(builder, builder.add(row, column))
            for j, y in enumerate(loaded):
                sums.add(i, j, x, y)
    return sums


@intrinsic
def set_dot_products(_: Any, scores: Any, left: Any, right: Any, upcoming: Any, prefetched: Any) -> Any:
    """Set scores = left · rightᵀ. Scores past right.size mean nothing.

    It also prefetches upcoming rows, and returns how far it has come.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = _Numbers(context, builder, scores, arguments[0])
        xs, ys, later = (_Rows(context, builder, signature.args[at], arguments[at]) for at in (1, 2, 3))
        prefetcher = _Prefetcher(builder, later, arguments[4])

        def emit_rows(height: int) -> None:
            down = xs.addresses(_I64(0), height)
            width = FULL_TILE_WIDTH if height >= 4 else TILE_WIDTH
            with cgutils.for_range_slice(builder, _I64(0), ys.size, _I64(width)) as (j, _):
                if height > 1:  # one row's tiles wait on their own loads
                    prefetcher.fetch_one()
                sums = _dot_tile(builder, down, ys.addresses(j, width), xs.vectors)
                for i in range(height):
                    emit_store(builder, result.address(_I64(i), j), _lane_sums(builder, sums.row(i)))

        _for_height(builder, xs.size, emit_rows)
        return builder.load(prefetcher.next)

    return types.int64(scores, left, right, upcoming, types.int64), emit


@intrinsic
def add_products(_: Any, result: Any, weights: Any, left: Any, right: Any, upcoming: Any, prefetched: Any) -> Any:
    """Do result += weights · right, and right += weightsᵀ · left, in one pass over `right`. `result` may be `left`.

    A row that is listed twice gets both sums. It prefetches as `set_dot_products` does.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        numbers = _Numbers(context, builder, weights, arguments[1])
        zs, xs, ys, later = (_Rows(context, builder, signature.args[at], arguments[at]) for at in (0, 2, 3, 4))
        prefetcher = _Prefetcher(builder, later, arguments[5])

        def emit_rows(height: int) -> None:
            lefts = xs.addresses(_I64(0), height)
            results = zs.addresses(_I64(0), height)

            def emit_strip(columns: list[Any]) -> None:
                prefetcher.fetch_one()
                held = [[emit_load(builder, builder.add(row, column)) for column in columns] for row in lefts]
                sums = _Sums(builder, height, len(columns))
                with cgutils.for_range(builder, ys.size) as loop:
                    (row,) = ys.addresses(loop.index, 1)
                    factors = [emit_splat(builder, numbers.load(_I64(i), loop.index)) for i in range(height)]
                    for at, column in enumerate(columns):
                        old = new = emit_load(builder, builder.add(row, column))
                        for i, factor in enumerate(factors):
                            sums.add(i, at, factor, old)
                            new = emit_multiply_add(builder, factor, held[i][at], new)
                        emit_store(builder, builder.add(row, column), new)
                for i, row in enumerate(results):
                    for column, change in zip(columns, sums.row(i), strict=True):
                        place = builder.add(row, column)
                        emit_store(builder, place, builder.fadd(emit_load(builder, place), change))

            _for_strips(builder, xs.vectors, (REGISTERS - 2 - height) // (2 * height), emit_strip)

        _for_height(builder, xs.size, emit_rows)
        return builder.load(prefetcher.next)

    return types.int64(result, weights, left, right, upcoming, types.int64), emit


@intrinsic
def set_sum(_: Any, target: Any, divisor: Any, sources: Any) -> Any:
    """Set target = the sum of the sources / divisor."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        rows = _Rows(context, builder, sources, arguments[2])
        scale = emit_splat(builder, builder.fdiv(ir.FloatType()(1), arguments[1]))

        def emit_strip(columns: list[Any]) -> None:
            sums = _Sums(builder, 1, len(columns))
            with cgutils.for_range(builder, rows.size) as loop:
                (row,) = rows.addresses(loop.index, 1)
                for at, column in enumerate(columns):
                    sums.add(0, at, scale, emit_load(builder, builder.add(row, column)))
            for column, total in zip(columns, sums.row(0), strict=True):
                emit_store(builder, builder.add(arguments[0], column), total)

        _for_strips(builder, rows.vectors, REGISTERS - 2, emit_strip)

    return types.void(types.int64, types.float32, sources), emit


@intrinsic
def dot_products(_: Any, row: Any, others: Any, first: Any) -> Any:
    """Return a vector of DOT_LANES: the row's products with DOTS_AT_ONCE others from `first` on.

    The rest mean nothing.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        ys = _Rows(context, builder, others, arguments[1])
        across = ys.addresses(arguments[2], DOTS_AT_ONCE)
        products = _dot_tile(builder, [arguments[0]], across, ys.vectors).row(0)
        low, high = _lane_sums(builder, products[:4]), _lane_sums(builder, products[4:])
        return emit_shuffle(builder, low, high, range(DOT_LANES))

    return Vector(DOT_LANES)(types.int64, others, types.int64), emit


@intrinsic
def add_outer_products(_: Any, row: Any, weights: Any, others: Any, share: Any, scales: Any, results: Any) -> Any:
    """Do g = share · weights[0] · others; others[j] += weights[0, j] · row; results[i] += scales[i] · g.

    A strip of the row and of g stays in registers throughout. Without scales, each is 1. With a scale of 0, the
    result is not written.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        numbers = _Numbers(context, builder, weights, arguments[1])
        ys, zs = (_Rows(context, builder, signature.args[at], arguments[at]) for at in (2, 5))
        factors = context.make_array(scales)(context, builder, arguments[4])

        def add_to_result(index: Any, columns: list[Any], changes: list[Any]) -> None:
            (result,) = zs.addresses(index, 1)
            for column, change in zip(columns, changes, strict=True):
                place = builder.add(result, column)
                emit_store(builder, place, builder.fadd(emit_load(builder, place), change))

        def times(number: Any, vectors: list[Any]) -> list[Any]:
            factor = emit_splat(builder, number)
            return [builder.fmul(factor, vector) for vector in vectors]

        def emit_strip(columns: list[Any]) -> None:
            held = [emit_load(builder, builder.add(arguments[0], column)) for column in columns]
            sums = _Sums(builder, 1, len(columns))
            with cgutils.for_range(builder, ys.size) as loop:
                (other,) = ys.addresses(loop.index, 1)
                weight = emit_splat(builder, numbers.load(_I64(0), loop.index))
                for at, column in enumerate(columns):
                    old = emit_load(builder, builder.add(other, column))
                    sums.add(0, at, weight, old)
                    emit_store(builder, builder.add(other, column), emit_multiply_add(builder, weight, held[at], old))
            gradient = times(arguments[3], sums.row(0))
            with builder.if_else(builder.icmp_signed("==", factors.nitems, _I64(0))) as (plain, scaled):
                with plain, cgutils.for_range(builder, zs.size) as loop:
                    add_to_result(loop.index, columns, gradient)
                with scaled, cgutils.for_range(builder, zs.size) as loop:
                    scale = builder.load(builder.gep(factors.data, [loop.index]))
                    with builder.if_then(builder.fcmp_ordered("!=", scale, scale.type(0))):
                        add_to_result(loop.index, columns, times(scale, gradient))

        _for_strips(builder, ys.vectors, (REGISTERS - 2) // 2, emit_strip)

    return types.void(types.int64, weights, others, types.float32, scales, results), emit
