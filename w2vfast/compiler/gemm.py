"""The two matrix products of a training step, each worked in tiles whose sums stay in registers.

The matrices are far too small for BLAS. The functions here write LLVM instructions: their Python loops run during
compilation and unroll a tile, and each `for_range` is a loop of the compiled code.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from w2vfast.compiler.rows import vectors_per_row
from w2vfast.compiler.simd import (
    SCORE_LANES,
    VECTOR_BYTES,
    emit_fold,
    emit_load,
    emit_multiply_add,
    emit_shuffle,
    emit_splat,
    emit_store,
    llvm_vector,
)
from w2vfast.compiler.target import LANES, REGISTERS

#: Output rows scored at once: a target and five negatives. Lists of rows and of scores need this much slack.
TILE_OUTPUTS = 6
_I64 = ir.IntType(64)


class _Rows:
    """A `Rows` argument, during compilation."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        addresses, self.size, _ = cgutils.unpack_tuple(builder, value)
        self.vectors = vectors_per_row(kind[2])
        self._builder, self._addresses = builder, context.make_array(kind[0])(context, builder, addresses).data

    def addresses(self, first: Any, count: int) -> list[Any]:
        builder = self._builder
        return [builder.load(builder.gep(self._addresses, [builder.add(first, _I64(at))])) for at in range(count)]


class _Numbers:
    """A 2-D float32 argument, during compilation."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        array = context.make_array(kind)(context, builder, value)
        self._builder, self._start = builder, builder.ptrtoint(array.data, _I64)
        self._strides = cgutils.unpack_tuple(builder, array.strides)
        if kind.layout in "CF":  # a constant stride saves a register
            self._strides[kind.layout == "C"] = _I64(4)

    def address(self, row: Any, column: Any) -> Any:
        builder = self._builder
        down, across = map(builder.mul, (row, column), self._strides)
        return builder.add(self._start, builder.add(down, across))


class _Tile:
    """Running sums, which LLVM keeps in registers."""

    def __init__(self, builder: Any, height: int, width: int) -> None:
        zero = llvm_vector(LANES)(None)
        self._builder = builder
        self._sums = [[cgutils.alloca_once_value(builder, zero) for _ in range(width)] for _ in range(height)]

    def add_outer_product(self, down: list[Any], across: list[Any]) -> None:
        builder = self._builder
        for j, y in enumerate(across):
            for x, sums in zip(down, self._sums, strict=True):
                builder.store(emit_multiply_add(builder, x, y, builder.load(sums[j])), sums[j])

    def row(self, index: int) -> list[Any]:
        return [self._builder.load(cell) for cell in self._sums[index]]


def _in_pairs(builder: Any, size: Any, emit_rows: Callable[[Any, int], None]) -> None:
    """Cover `size` rows two at a time, which halves the loads, and then the odd one."""
    even = builder.and_(size, _I64(-2))
    with cgutils.for_range_slice(builder, _I64(0), even, _I64(2)) as (first, _):
        emit_rows(first, 2)
    with builder.if_then(builder.icmp_signed("<", even, size)):
        emit_rows(even, 1)


def _lane_sums(builder: Any, vectors: list[Any]) -> Any:
    """Lane j of the result is the sum of all lanes of vectors[j]: one tree of additions for them all."""
    vectors = [emit_fold(builder, vector, SCORE_LANES) for vector in vectors]
    lanes = vectors[0].type.count
    vectors += [vectors[0].type(None)] * (SCORE_LANES - len(vectors))
    # Shuffles within groups of four lanes are the cheapest, so they come first.
    evens = [side + group + at for group in range(0, lanes, 4) for side in (0, lanes) for at in (0, 2)]
    for _ in range(2):
        vectors = [
            builder.fadd(emit_shuffle(builder, x, y, evens), emit_shuffle(builder, x, y, (at + 1 for at in evens)))
            for x, y in zip(vectors[::2], vectors[1::2], strict=True)
        ]
    groups = [[side + group + at for side in (0, lanes) for at in range(4)] for group in range(0, lanes, 4)]
    parts = [emit_shuffle(builder, vectors[0], vectors[1], picks) for picks in groups]
    return parts[0] if len(parts) == 1 else builder.fadd(*parts)


@intrinsic
def set_dot_products(_: Any, scores: Any, left: Any, right: Any) -> Any:
    """scores = left · rightᵀ. Scores past right.size are overwritten with values that mean nothing."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        result = _Numbers(context, builder, scores, arguments[0])
        xs, ys = _Rows(context, builder, left, arguments[1]), _Rows(context, builder, right, arguments[2])

        with cgutils.for_range_slice(builder, _I64(0), ys.size, _I64(TILE_OUTPUTS)) as (j, _):
            across = ys.addresses(j, TILE_OUTPUTS)

            def emit_rows(i: Any, height: int) -> None:
                down, tile = xs.addresses(i, height), _Tile(builder, height, TILE_OUTPUTS)
                with cgutils.for_range(builder, _I64(xs.vectors)) as loop:
                    column = builder.mul(loop.index, _I64(VECTOR_BYTES))
                    loaded = [emit_load(builder, builder.add(row, column)) for row in down + across]
                    tile.add_outer_product(loaded[:height], loaded[height:])
                for at in range(height):
                    emit_store(builder, result.address(builder.add(i, _I64(at)), j), _lane_sums(builder, tile.row(at)))

            _in_pairs(builder, xs.size, emit_rows)

    return types.void(scores, left, right), emit


@intrinsic
def add_product(_: Any, targets: Any, weights: Any, sources: Any) -> Any:
    """targets += weights · sources. A row that is a target twice gets both sums. No target may be a source."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        xs, ys = _Rows(context, builder, targets, arguments[0]), _Rows(context, builder, sources, arguments[2])
        numbers = _Numbers(context, builder, weights, arguments[1])

        def weight(i: Any, j: Any) -> Any:
            pointer = builder.inttoptr(numbers.address(i, j), ir.FloatType().as_pointer())
            return emit_splat(builder, builder.load(pointer))

        def emit_rows(i: Any, height: int) -> None:
            rows = xs.addresses(i, height)
            strips = -(-xs.vectors // ((REGISTERS - 1) // height - 1))  # sums and operands must fit in the registers
            for strip in range(strips):
                vectors = range(strip * xs.vectors // strips, (strip + 1) * xs.vectors // strips)
                columns = [_I64(vector * VECTOR_BYTES) for vector in vectors]
                tile = _Tile(builder, height, len(columns))
                with cgutils.for_range(builder, ys.size) as loop:
                    (source,) = ys.addresses(loop.index, 1)
                    tile.add_outer_product(
                        [weight(builder.add(i, _I64(at)), loop.index) for at in range(height)],
                        [emit_load(builder, builder.add(source, column)) for column in columns],
                    )
                for at, row in enumerate(rows):
                    for column, change in zip(columns, tile.row(at), strict=True):
                        place = builder.add(row, column)
                        emit_store(builder, place, builder.fadd(emit_load(builder, place), change))

        _in_pairs(builder, xs.size, emit_rows)

    return types.void(targets, weights, sources), emit
