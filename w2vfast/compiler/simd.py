"""Vectors of floats as a Numba type, with + - * / and a few functions. LLVM lowers them for any CPU.

Rows of weights are handled LANES floats at a time, and scores SCORE_LANES at a time.
The `emit_` functions build LLVM instructions; the rest are for kernels to call.
"""

import math
import operator
from collections.abc import Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from w2vfast.compiler.intrinsics import emit_pointer
from w2vfast.compiler.jit import inline
from w2vfast.compiler.target import LANES

VECTOR_BYTES = 4 * LANES
SCORE_LANES = max(8, LANES)
#: The lanes of a vector that holds the few scores of one row.
DOT_LANES = 8
_I32 = ir.IntType(32)
_FUSE = ("contract",)  # a * b + c may become one instruction; nothing may be reordered, and NaN stays NaN
_EXP_LIMIT = 50.0  # far beyond where a probability matters, and short of slow denormal products


class Vector(types.Type):
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(f"float32x{lanes}")


def llvm_vector(lanes: int) -> Any:
    return ir.VectorType(ir.FloatType(), lanes)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, llvm_vector(vector.lanes))


def emit_load(builder: Any, address: Any, lanes: int = LANES) -> Any:
    return builder.load(emit_pointer(builder, address, llvm_vector(lanes)), align=4)


def emit_store(builder: Any, address: Any, vector: Any) -> None:
    builder.store(vector, emit_pointer(builder, address, vector.type), align=4)


def emit_shuffle(builder: Any, x: Any, y: Any, picks: Iterable[int]) -> Any:
    lanes = list(picks)
    return builder.shuffle_vector(x, y, ir.VectorType(_I32, len(lanes))(lanes))


def emit_splat(builder: Any, scalar: Any, lanes: int = LANES) -> Any:
    first = builder.insert_element(llvm_vector(lanes)(ir.Undefined), scalar, _I32(0))
    return emit_shuffle(builder, first, first, [0] * lanes)


def emit_multiply_add(builder: Any, x: Any, y: Any, z: Any) -> Any:
    return builder.fadd(builder.fmul(x, y, flags=_FUSE), z, flags=_FUSE)


def emit_fold(builder: Any, vector: Any, lanes: int) -> Any:
    """Add the two halves of a vector until at most `lanes` are left."""
    while (count := vector.type.count) > lanes:
        halves = range(count // 2), range(count // 2, count)
        vector = builder.fadd(*(emit_shuffle(builder, vector, vector, half) for half in halves))
    return vector


def _define_operator(function: Any, instruction: str) -> None:
    """Define `vector op vector`, and `vector op number` either way round."""

    @type_callable(function)
    def result_type(_: Any) -> Any:
        return lambda x, y: x if isinstance(x, Vector) else y if isinstance(y, Vector) else None

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def widen(value: Any, kind: Any) -> Any:
            if isinstance(kind, Vector):
                return value
            return emit_splat(builder, context.cast(builder, value, kind, types.float32), signature.return_type.lanes)

        return getattr(builder, instruction)(*map(widen, arguments, signature.args), flags=_FUSE)

    for operands in (Vector, Vector), (Vector, types.Number), (types.Number, Vector):
        lower_builtin(function, *operands)(emit)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


def _loader(lanes: int) -> Any:
    @intrinsic
    def load(_: Any, address: Any) -> Any:
        return Vector(lanes)(types.int64), lambda context, builder, _, arguments: emit_load(
            builder, arguments[0], lanes
        )

    return load


load = _loader(LANES)
load_scores = _loader(SCORE_LANES)
load_dots = _loader(DOT_LANES)


@intrinsic
def store(_: Any, address: Any, vector: Any) -> Any:
    return types.void(types.int64, vector), lambda context, builder, _, arguments: emit_store(builder, *arguments)


@intrinsic
def zeros(_: Any) -> Any:
    return Vector(LANES)(), lambda *_: llvm_vector(LANES)(None)


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """Return the sum of a vector's lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.extract_element(emit_fold(builder, arguments[0], 1), _I32(0))

    return types.float32(vector), emit


@intrinsic
def exp(_: Any, vector: Any) -> Any:
    """Return e^x to about six digits, with x clamped to ±50: 2^n · 2^f, for a whole n and a small f."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def every(value: float) -> Any:
            return llvm_vector(vector.lanes)([value] * vector.lanes)

        x = arguments[0]
        for beyond, limit in (">", _EXP_LIMIT), ("<", -_EXP_LIMIT):
            x = builder.select(builder.fcmp_ordered(beyond, x, every(limit)), every(limit), x)
        # Adding 1.5 · 2^23 rounds to a whole number, and leaves n + 127 in the lowest bits.
        rounder = every(1.5 * 2**23 + 127)
        log2_e = every(math.log2(math.e))
        rounded = emit_multiply_add(builder, x, log2_e, rounder)
        f = emit_multiply_add(builder, x, log2_e, builder.fsub(rounder, rounded))
        integers = ir.VectorType(_I32, vector.lanes)
        two_to_n = builder.bitcast(
            builder.shl(builder.bitcast(rounded, integers), integers([23] * vector.lanes)), x.type
        )
        # Taylor's series of 2^f, in three pairs of terms that the CPU can work on at once.
        terms = [every(math.log(2) ** power / math.factorial(power)) for power in range(6)]
        low, middle, high = (emit_multiply_add(builder, terms[at + 1], f, terms[at]) for at in (0, 2, 4))
        square = builder.fmul(f, f)
        two_to_f = emit_multiply_add(builder, emit_multiply_add(builder, high, square, middle), square, low)
        return builder.fmul(two_to_f, two_to_n, flags=_FUSE)

    return vector(vector), emit


@inline
def sigmoid(x: Any) -> Any:
    return 1.0 / (1.0 + exp(x * -1.0))


@intrinsic
def splat(_: Any, number: Any) -> Any:
    """Return a vector of scores that are all this number."""
    return Vector(SCORE_LANES)(types.float32), lambda _, builder, __, arguments: emit_splat(
        builder, arguments[0], SCORE_LANES
    )


def _emit_equal(builder: Any, address: Any, value: Any, lanes: int) -> Any:
    kind = ir.VectorType(_I32, lanes)
    first = builder.insert_element(kind(ir.Undefined), value, _I32(0))
    integers = builder.load(emit_pointer(builder, address, kind), align=4)
    return builder.icmp_unsigned("==", integers, emit_shuffle(builder, first, first, [0] * lanes))


@intrinsic
def where_equal(_: Any, address: Any, value: Any, vector: Any) -> Any:
    """Return the vector, with zeros where the 32-bit integers at the address differ from the value."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(
            _emit_equal(builder, arguments[0], arguments[1], vector.lanes), arguments[2], arguments[2].type(None)
        )

    return vector(types.int64, types.uint32, vector), emit


@intrinsic
def equal_bits(_: Any, address: Any, value: Any) -> Any:
    """Return a bit for each of the sixteen 32-bit integers at the address: whether it is the value."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.zext(
            builder.bitcast(_emit_equal(builder, arguments[0], arguments[1], 16), ir.IntType(16)), ir.IntType(64)
        )

    return types.int64(types.int64, types.uint32), emit


@intrinsic
def where_set(_: Any, bits: Any, number: Any) -> Any:
    """Return a vector of DOT_LANES, which has the number in lane j if bit j is set, and else 0."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lowest = builder.trunc(arguments[0], ir.IntType(DOT_LANES))
        mask = builder.bitcast(lowest, ir.VectorType(ir.IntType(1), DOT_LANES))
        return builder.select(mask, emit_splat(builder, arguments[1], DOT_LANES), llvm_vector(DOT_LANES)(None))

    return Vector(DOT_LANES)(types.int64, types.float32), emit
