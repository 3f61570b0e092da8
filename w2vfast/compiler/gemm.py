"""The matrix products of a training step, each worked in tiles whose sums stay in registers.

One side has at most TILE_HEIGHT rows, which is far too small for BLAS. The functions here write LLVM instructions:
their Python loops run during compilation and unroll a tile, and each `for_range` is a loop of the compiled code.
"""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from w2vfast.compiler.intrinsics import emit_pointer, emit_prefetch
from w2vfast.compiler.numbers import FixedPoint, Floats, arithmetic_of
from w2vfast.compiler.rows import PREFETCHED_BYTES, emit_vectors_per_row
from w2vfast.compiler.simd import DOT_LANES, VECTOR_BYTES, Vector, emit_shuffle, emit_splat, emit_store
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
        self.arithmetic = arithmetic_of(kind[2])(builder)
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

    def __init__(self, builder: Any, height: int, width: int, start: Any, add: Callable[[Any, Any, Any], Any]) -> None:
        self._builder = builder
        self._add = add
        self._cells = [[cgutils.alloca_once_value(builder, start) for _ in range(width)] for _ in range(height)]

    def add(self, row: int, column: int, x: Any, y: Any) -> None:
        cell = self._cells[row][column]
        self._builder.store(self._add(self._builder.load(cell), x, y), cell)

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


def _lane_sums(builder: Any, arithmetic: Floats, rows: list[list[Any]]) -> list[Any]:
    """Return four floats for each row of up to four vectors. Float j is the sum of all lanes of the row's vector j.

    One tree of additions serves all: at each level, two vectors become one with half as many lanes for each sum.
    """

    def merged(vectors: list[Any], low: list[int], high: list[int]) -> list[Any]:
        vectors = vectors + vectors[-1:] * (len(vectors) % 2)
        return [
            arithmetic.add_sums(emit_shuffle(builder, x, y, low), emit_shuffle(builder, x, y, high))
            for x, y in zip(vectors[::2], vectors[1::2], strict=True)
        ]

    # Shuffles within groups of four lanes are the cheapest, so they come first.
    for pattern in (0, LANES, 1, LANES + 1), (0, 1, LANES, LANES + 1):
        low, high = ([group + half + at for group in range(0, LANES, 4) for at in pattern] for half in (0, 2))
        rows = [merged(vectors, low, high) for vectors in rows]
    vectors = [vector for (vector,) in rows]
    low, high = ([group + half + at for group in range(0, 2 * LANES, 8) for at in range(4)] for half in (0, 4))
    for _ in range((LANES // 4).bit_length() - 1):
        vectors = merged(vectors, low, high)
    floats = map(arithmetic.to_floats, vectors)
    return [emit_shuffle(builder, x, x, range(at, at + 4)) for x in floats for at in range(0, LANES, 4)][: len(rows)]


def _dot_tile(builder: Any, arithmetic: Floats, down: list[Any], across: list[Any], vectors: Any) -> _Sums:
    """Multiply each row of `down` with each of `across`. The lanes of each sum remain to be added."""
    sums = _Sums(builder, len(down), len(across), arithmetic.products(None), arithmetic.add_products)
    with cgutils.for_range(builder, vectors) as loop:
        column = builder.mul(loop.index, _I64(VECTOR_BYTES))
        loaded = [arithmetic.load(builder.add(row, column)) for row in across]
        for i, row in enumerate(down):
            x = arithmetic.load(builder.add(row, column))
            for j, y in enumerate(loaded):
                sums.add(i, j, x, y)
    return sums


def _add_to_row(builder: Any, arithmetic: Floats, row: Any, columns: list[Any], changes: list[Any]) -> None:
    for column, change in zip(columns, changes, strict=True):
        place = builder.add(row, column)
        emit_store(builder, place, arithmetic.add(arithmetic.load(place), change))


def _update_strip(
    builder: Any, factor_at: Callable[[Any, Any], Any], lefts: list[Any], right: _Rows, columns: list[Any]
) -> list[list[Any]]:
    """Do right += factorsᵀ · left, and return factors · right as it was before, for a strip of columns."""
    arithmetic = right.arithmetic
    held = [[arithmetic.load(builder.add(row, column)) for column in columns] for row in lefts]
    sums = _Sums(builder, len(lefts), len(columns), arithmetic.no_change(), arithmetic.multiply_add)
    with cgutils.for_range(builder, right.size) as loop:
        (row,) = right.addresses(loop.index, 1)
        own = [arithmetic.factor(factor_at(_I64(i), loop.index)) for i in range(len(lefts))]
        for at, column in enumerate(columns):
            old = arithmetic.load(builder.add(row, column))
            for i, factor in enumerate(own):
                sums.add(i, at, factor, old)
            terms = [(factor, held[i][at]) for i, factor in enumerate(own)]
            emit_store(builder, builder.add(row, column), arithmetic.moved(old, terms))
    return [list(map(arithmetic.rounded, sums.row(i))) for i in range(len(lefts))]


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
                sums = _dot_tile(builder, xs.arithmetic, down, ys.addresses(j, width), xs.vectors)
                for i, four in enumerate(_lane_sums(builder, xs.arithmetic, list(map(sums.row, range(height))))):
                    emit_store(builder, result.address(_I64(i), j), four)

        _for_height(builder, xs.size, emit_rows)
        return builder.load(prefetcher.next)

    return types.int64(scores, left, right, upcoming, types.int64), emit


@intrinsic
def add_products(
    _: Any, result: Any, factors: Any, left: Any, right: Any, rounding: Any, upcoming: Any, prefetched: Any
) -> Any:
    """Do result += factors · right, and right += factorsᵀ · left, in one pass over `right`. `result` may be `left`.

    A row that is listed twice gets both sums. It prefetches as `set_dot_products` does.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        numbers = _Numbers(context, builder, factors, arguments[1])
        zs, xs, ys, later = (_Rows(context, builder, signature.args[at], arguments[at]) for at in (0, 2, 3, 5))
        ys.arithmetic.rounding_by(arguments[4])
        prefetcher = _Prefetcher(builder, later, arguments[6])

        def emit_rows(height: int) -> None:
            lefts = xs.addresses(_I64(0), height)
            results = zs.addresses(_I64(0), height)

            def emit_strip(columns: list[Any]) -> None:
                prefetcher.fetch_one()
                for row, changes in zip(results, _update_strip(builder, numbers.load, lefts, ys, columns), strict=True):
                    _add_to_row(builder, zs.arithmetic, row, columns, changes)

            spare = ys.arithmetic.spare_registers + height
            _for_strips(builder, xs.vectors, max(1, (REGISTERS - spare) // (2 * height)), emit_strip)

        _for_height(builder, xs.size, emit_rows)
        return builder.load(prefetcher.next)

    return types.int64(result, factors, left, right, rounding, upcoming, types.int64), emit


@intrinsic
def set_mean(_: Any, target: Any, divisor: Any, sources: Any) -> Any:
    """Set target = the sum of the sources / divisor."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        rows = _Rows(context, builder, sources, arguments[2])
        arithmetic = rows.arithmetic
        shares = arithmetic.to_factors(emit_splat(builder, builder.fdiv(ir.FloatType()(1), arguments[1]), 4))
        share = arithmetic.factor(builder.extract_element(shares, _I64(0)))

        def emit_strip(columns: list[Any]) -> None:
            sums = _Sums(builder, 1, len(columns), arithmetic.vector(None), arithmetic.multiply_add)
            with cgutils.for_range(builder, rows.size) as loop:
                (row,) = rows.addresses(loop.index, 1)
                for at, column in enumerate(columns):
                    sums.add(0, at, share, arithmetic.load(builder.add(row, column)))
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
        products = _dot_tile(builder, ys.arithmetic, [arguments[0]], across, ys.vectors).row(0)
        low, high = _lane_sums(builder, ys.arithmetic, [products[:4], products[4:]])
        return emit_shuffle(builder, low, high, range(DOT_LANES))

    return Vector(DOT_LANES)(types.int64, others, types.int64), emit


@intrinsic
def add_outer_products(_: Any, row: Any, factors: Any, others: Any, rounding: Any, scales: Any, results: Any) -> Any:
    """Do g = factors · others; others[j] += factors[j] · row; results[i] += scales[0, i] · g.

    The row and the factors are addresses. A strip of the row and of g stays in registers throughout. Without scales,
    each is 1. With a scale of 0, the result is not written. In fixed point, any other scale is 1.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        first_factor = emit_pointer(builder, arguments[1], ir.FloatType())
        ys, zs = (_Rows(context, builder, signature.args[at], arguments[at]) for at in (2, 5))
        ys.arithmetic.rounding_by(arguments[3])
        shares = context.make_array(scales)(context, builder, arguments[4])

        def factor_at(_: Any, j: Any) -> Any:
            return builder.load(builder.gep(first_factor, [j]))

        def times(scale: Any, vectors: list[Any]) -> list[Any]:
            if isinstance(ys.arithmetic, FixedPoint):
                return vectors
            return [builder.fmul(emit_splat(builder, scale), vector) for vector in vectors]

        def emit_strip(columns: list[Any]) -> None:
            (gradient,) = _update_strip(builder, factor_at, [arguments[0]], ys, columns)
            with builder.if_else(builder.icmp_signed("==", shares.nitems, _I64(0))) as (plain, scaled):
                with plain, cgutils.for_range(builder, zs.size) as loop:
                    _add_to_row(builder, zs.arithmetic, zs.addresses(loop.index, 1)[0], columns, gradient)
                with scaled, cgutils.for_range(builder, zs.size) as loop:
                    scale = builder.load(builder.gep(shares.data, [loop.index]))
                    with builder.if_then(builder.fcmp_ordered("!=", scale, scale.type(0))):
                        _add_to_row(
                            builder, zs.arithmetic, zs.addresses(loop.index, 1)[0], columns, times(scale, gradient)
                        )

        _for_strips(builder, ys.vectors, (REGISTERS - ys.arithmetic.spare_registers) // 2, emit_strip)

    return types.void(types.int64, types.int64, others, rounding, scales, results), emit


@intrinsic
def set_row_sums(_: Any, sums: Any, table: Any) -> Any:
    """Set sums[i] to the sum of table[i, :16], for the first four rows."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        numbers = _Numbers(context, builder, table, arguments[1])
        floats = Floats(builder)
        rows = ([floats.load(numbers.address(_I64(i), _I64(j))) for j in range(0, 16, LANES)] for i in range(4))
        (four,) = _lane_sums(builder, floats, [[reduce(floats.add, row) for row in rows]])
        emit_store(builder, builder.ptrtoint(context.make_array(sums)(context, builder, arguments[0]).data, _I64), four)

    return types.void(sums, table), emit
