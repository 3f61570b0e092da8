"""Vectors of floats as a Numba type, with + - * / and a few functions. LLVM lowers them for any CPU.

Rows of weights are handled LANES floats at a time, and scores SCORE_LANES at a time.
The `emit_` functions build LLVM instructions; the rest are for kernels to call.
"""

import math
import operator
from collections.abc import Callable, Iterable
from functools import partial, reduce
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
    first = builder.insert_element(ir.VectorType(scalar.type, lanes)(ir.Undefined), scalar, _I32(0))
    return emit_shuffle(builder, first, first, [0] * lanes)


def emit_multiply_add(builder: Any, x: Any, y: Any, z: Any) -> Any:
    return builder.fadd(builder.fmul(x, y, flags=_FUSE), z, flags=_FUSE)


def _emit_larger(builder: Any, x: Any, y: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", x, y), x, y)


def _emit_fold(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    """Combine the two halves of a vector until one number is left."""
    while (count := vector.type.count) > 1:
        halves = range(count // 2), range(count // 2, count)
        vector = combine(*(emit_shuffle(builder, vector, vector, half) for half in halves))
    return builder.extract_element(vector, _I32(0))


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


@intrinsic
def store(_: Any, address: Any, vector: Any) -> Any:
    return types.void(types.int64, vector), lambda context, builder, _, arguments: emit_store(builder, *arguments)


@intrinsic
def zeros(_: Any) -> Any:
    return Vector(LANES)(), lambda *_: llvm_vector(LANES)(None)


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """Return the sum of a vector's lanes."""
    return types.float32(vector), lambda _, builder, __, arguments: _emit_fold(builder, arguments[0], builder.fadd)


@intrinsic
def larger(_: Any, x: Any, y: Any) -> Any:
    """Return the larger number in each lane."""
    return x(x, y), lambda _, builder, __, arguments: _emit_larger(builder, *arguments)


@intrinsic
def largest(_: Any, vector: Any) -> Any:
    """Return the largest of a vector's lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _emit_fold(builder, arguments[0], partial(_emit_larger, builder))

    return types.float32(vector), emit


def _emit_exp(builder: Any, x: Any, terms: list[float]) -> Any:
    """Emit e^x, with x clamped to ±50: 2^n · 2^f, for a whole n and a small f. The terms are a polynomial for 2^f."""

    def every(value: float) -> Any:
        return x.type([value] * x.type.count)

    for beyond, limit in (">", _EXP_LIMIT), ("<", -_EXP_LIMIT):
        x = builder.select(builder.fcmp_ordered(beyond, x, every(limit)), every(limit), x)
    # Adding 1.5 · 2^23 rounds to a whole number, and leaves n + 127 in the lowest bits.
    rounder = every(1.5 * 2**23 + 127)
    log2_e = every(math.log2(math.e))
    rounded = emit_multiply_add(builder, x, log2_e, rounder)
    f = emit_multiply_add(builder, x, log2_e, builder.fsub(rounder, rounded))
    integers = ir.VectorType(_I32, x.type.count)
    two_to_n = builder.bitcast(builder.shl(builder.bitcast(rounded, integers), integers([23] * integers.count)), x.type)
    two_to_f = reduce(lambda higher, term: emit_multiply_add(builder, higher, f, term), map(every, terms[::-1]))
    return builder.fmul(two_to_f, two_to_n, flags=_FUSE)


@intrinsic
def exp(_: Any, vector: Any) -> Any:
    """Return e^x to about six digits."""
    taylor = [math.log(2) ** power / math.factorial(power) for power in range(6)]
    return vector(vector), lambda _, builder, __, arguments: _emit_exp(builder, arguments[0], taylor)


@intrinsic
def _rough_exp(_: Any, vector: Any) -> Any:
    """Return e^x to about four digits, which a gradient does not need more than."""
    cubic = [1.0, 0.69328, 0.24221, 0.05501]  # fitted to 2^f between ±1/2
    return vector(vector), lambda _, builder, __, arguments: _emit_exp(builder, arguments[0], cubic)


@inline
def sigmoid(x: Any) -> Any:
    return 1.0 / (1.0 + _rough_exp(x * -1.0))


@intrinsic
def splat(_: Any, number: Any) -> Any:
    """Return a vector of scores that are all this number."""
    return Vector(SCORE_LANES)(types.float32), lambda _, builder, __, arguments: emit_splat(
        builder, arguments[0], SCORE_LANES
    )


def emit_load_integers(builder: Any, address: Any, lanes: int) -> Any:
    return builder.load(emit_pointer(builder, address, ir.VectorType(_I32, lanes)), align=4)


@intrinsic
def where_equal(_: Any, address: Any, value: Any, vector: Any) -> Any:
    """Return the vector, with zeros where the 32-bit integers at the address differ from the value."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        integers = emit_load_integers(builder, arguments[0], vector.lanes)
        is_equal = builder.icmp_unsigned("==", integers, emit_splat(builder, arguments[1], vector.lanes))
        return builder.select(is_equal, arguments[2], arguments[2].type(None))

    return vector(types.int64, types.uint32, vector), emit


@intrinsic
def where_at_most(_: Any, numbers: Any, limit: Any, vector: Any) -> Any:
    """Return the vector, with zeros where the numbers are above the limit."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        is_within = builder.fcmp_ordered("<=", arguments[0], emit_splat(builder, arguments[1], vector.lanes))
        return builder.select(is_within, arguments[2], arguments[2].type(None))

    return vector(numbers, types.float32, vector), emit
