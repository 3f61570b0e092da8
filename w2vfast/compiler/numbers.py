"""The two types of number that weights may have. This file is all that differs between their arithmetic.

In fixed point, a weight is a 16-bit integer, and a factor is a fraction of 32768. docs/kernel.md explains the rounding.
The classes build LLVM instructions, and the intrinsics are for kernels to call.
"""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from w2vfast.compiler.intrinsics import emit_pointer
from w2vfast.compiler.simd import Vector, emit_multiply_add, emit_shuffle, emit_splat, llvm_vector
from w2vfast.compiler.target import FIXED_POINT_INSTRUCTIONS, LANES

_I16 = ir.IntType(16)
_I32 = ir.IntType(32)
_SHORTS = ir.VectorType(_I16, 2 * LANES)
_INTEGERS = ir.VectorType(_I32, LANES)
#: Times an odd number, uniform bits stay uniform. Each lane has its own, so that the lanes round differently.
_ODD_NUMBERS = (np.random.RandomState(0).randint(-(2**14), 2**14, 2 * LANES) * 2 + 1).tolist()
#: Added to a float of under 2^22, this leaves the nearest integer in the low bits.
_MAGIC = 1.5 * 2**23


class Rounding(NamedTuple):
    """Changes are summed 2^shift times too large, on top of random low bits, and are then shifted down once."""

    shift: int
    bits: int  # 32 random ones


def _call(builder: Any, name: str, kind: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(kind, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _twice(builder: Any, pair: Any) -> Any:
    """Fill a vector with 32 bits, which are two 16-bit lanes."""
    return builder.bitcast(emit_splat(builder, pair), _SHORTS)


def _dither(builder: Any, bits: Any) -> Any:
    """Return noise strictly within ±1/2. With it, the nearest integer is the higher one by the fraction's chance."""
    multipliers = _INTEGERS([65_536 * number + number for number in _ODD_NUMBERS[::2]])
    random = builder.ashr(builder.mul(emit_splat(builder, bits), multipliers), _INTEGERS([16] * LANES))
    odd = builder.sitofp(builder.or_(random, _INTEGERS([1] * LANES)), llvm_vector(LANES))
    return builder.fmul(odd, odd.type([2.0**-16] * LANES))


def _nearest_integers(builder: Any, values: Any) -> Any:
    lanes = values.type.count
    return builder.bitcast(builder.fadd(values, values.type([_MAGIC] * lanes)), ir.VectorType(_I32, lanes))


class Floats:
    """Arithmetic on vectors of float32."""

    size = 4  # of a number, in bytes
    vector = llvm_vector(LANES)
    products = vector
    spare_registers = 2  # that an update needs, besides its factors and strips

    def __init__(self, builder: Any) -> None:
        self._builder = builder

    def rounding_by(self, rounding: Any) -> None:
        """Take the `Rounding` for changes. Floats need none."""

    def load(self, address: Any) -> Any:
        return self._builder.load(emit_pointer(self._builder, address, self.vector), align=4)

    def add(self, x: Any, y: Any) -> Any:
        return self._builder.fadd(x, y)

    def subtract(self, x: Any, y: Any) -> Any:
        return self._builder.fsub(x, y)

    def add_products(self, sums: Any, x: Any, y: Any) -> Any:
        return emit_multiply_add(self._builder, x, y, sums)

    def add_sums(self, x: Any, y: Any) -> Any:
        return self._builder.fadd(x, y)

    def to_floats(self, sums: Any) -> Any:
        return sums

    def to_factors(self, floats: Any) -> Any:
        """Return numbers in the 32-bit form that `factor` takes."""
        return floats

    def factor(self, number: Any) -> Any:
        return emit_splat(self._builder, number)

    def multiply_add(self, total: Any, factor: Any, x: Any) -> Any:
        return emit_multiply_add(self._builder, factor, x, total)

    def no_change(self) -> Any:
        """Return what the sum of a change starts from."""
        return self.vector(None)

    def rounded(self, change: Any) -> Any:
        return change

    def moved(self, old: Any, terms: list[tuple[Any, Any]]) -> Any:
        """Return the old vector plus the sum of each factor times its vector."""
        for factor, x in terms:
            old = self.multiply_add(old, factor, x)
        return old

    def load_floats(self, address: Any) -> Any:
        """Load LANES numbers as floats."""
        return self.load(address)

    def from_floats(self, floats: Any, bits: Any) -> Any:
        return floats


class FixedPoint(Floats):
    """The same on vectors of twice as many 16-bit integers. Additions saturate, so that no weight wraps around."""

    size = 2
    vector = _SHORTS
    products = _INTEGERS
    spare_registers = 4

    def rounding_by(self, rounding: Any) -> None:
        builder = self._builder
        shift, bits = cgutils.unpack_tuple(builder, rounding)
        self._shift = emit_splat(builder, builder.trunc(shift, _I16), 2 * LANES)
        random = builder.mul(_twice(builder, builder.trunc(bits, _I32)), _SHORTS(_ODD_NUMBERS))
        random = builder.lshr(random, _SHORTS([1] * 2 * LANES))
        self._low_bits = builder.lshr(random, builder.sub(_SHORTS([15] * 2 * LANES), self._shift))

    def add(self, x: Any, y: Any) -> Any:
        return _call(self._builder, f"llvm.sadd.sat.v{2 * LANES}i16", _SHORTS, x, y)

    def subtract(self, x: Any, y: Any) -> Any:
        return _call(self._builder, f"llvm.ssub.sat.v{2 * LANES}i16", _SHORTS, x, y)

    def add_products(self, sums: Any, x: Any, y: Any) -> Any:
        builder = self._builder
        if instruction := FIXED_POINT_INSTRUCTIONS.get("products"):
            return builder.add(sums, _call(builder, instruction, _INTEGERS, x, y))
        for half in range(LANES), range(LANES, 2 * LANES):  # on ARM, this becomes smlal and smlal2
            wide = (builder.sext(emit_shuffle(builder, vector, vector, half), _INTEGERS) for vector in (x, y))
            sums = builder.add(sums, builder.mul(*wide))
        return sums

    def add_sums(self, x: Any, y: Any) -> Any:
        return self._builder.add(x, y)

    def to_floats(self, sums: Any) -> Any:
        return self._builder.sitofp(sums, llvm_vector(sums.type.count))

    def to_factors(self, floats: Any) -> Any:
        """Return fractions in ±1 with their 16 bits twice, so that one load fills a vector with one."""
        builder = self._builder
        lanes = floats.type.count
        whole = _nearest_integers(builder, builder.fmul(floats, floats.type([32767.0] * lanes), flags=("contract",)))
        halves = builder.bitcast(whole, ir.VectorType(_I16, 2 * lanes))
        return builder.bitcast(emit_shuffle(builder, halves, halves, [at & ~1 for at in range(2 * lanes)]), floats.type)

    def factor(self, number: Any) -> Any:
        return _twice(self._builder, self._builder.bitcast(number, _I32))

    def _multiply(self, factor: Any, x: Any) -> Any:
        """Return factor · x / 32768, to the nearest integer."""
        builder = self._builder
        if instruction := FIXED_POINT_INSTRUCTIONS.get("multiply"):
            return _call(builder, instruction, _SHORTS, factor, x)
        wide = ir.VectorType(_I32, 2 * LANES)
        product = builder.add(builder.mul(builder.sext(factor, wide), builder.sext(x, wide)), wide([2**14] * 2 * LANES))
        return builder.trunc(builder.ashr(product, wide([15] * 2 * LANES)), _SHORTS)

    def multiply_add(self, total: Any, factor: Any, x: Any) -> Any:
        return self.add(total, self._multiply(factor, x))

    def no_change(self) -> Any:
        return self._low_bits

    def rounded(self, change: Any) -> Any:
        return self._builder.ashr(change, self._shift)

    def moved(self, old: Any, terms: list[tuple[Any, Any]]) -> Any:
        """These few terms fit in the weights' headroom, so they take the faster addition that does not saturate."""
        change = reduce(self._builder.add, (self._multiply(*term) for term in terms), self._low_bits)
        return self.add(old, self.rounded(change))

    def load_floats(self, address: Any) -> Any:
        builder = self._builder
        return self.to_floats(builder.load(emit_pointer(builder, address, ir.VectorType(_I16, LANES)), align=2))

    def from_floats(self, floats: Any, bits: Any) -> Any:
        builder = self._builder
        for beyond, limit in (">", 32766.0), ("<", -32766.0):
            limits = floats.type([limit] * LANES)
            floats = builder.select(builder.fcmp_ordered(beyond, floats, limits), limits, floats)
        # The noise goes on the fraction alone. On a large number it would be rounded, and might move a whole one.
        magic = floats.type([_MAGIC] * LANES)
        nearest = builder.fadd(floats, magic)
        fraction = builder.fsub(floats, builder.fsub(nearest, magic))
        rounded = builder.fadd(nearest, builder.fadd(fraction, _dither(builder, bits)))
        return builder.trunc(builder.bitcast(rounded, _INTEGERS), ir.VectorType(_I16, LANES))


def arithmetic_of(layout: Any) -> type[Floats]:
    """Return the arithmetic for the Numba type of an array of rows."""
    number = layout.dtype.typeof("values").dtype if layout.ndim == 1 else layout.dtype
    return FixedPoint if number == types.int16 else Floats


@intrinsic
def is_fixed_point(_: Any, layout: Any) -> Any:
    """Return whether the rows hold integers. It is a constant, so the other branch is not compiled."""
    return types.boolean(layout), lambda *_: ir.IntType(1)(arithmetic_of(layout) is FixedPoint)


@intrinsic
def as_factors(_: Any, errors: Any, layout: Any) -> Any:
    """Return a vector of errors in the form in which rows of this layout are multiplied by them."""
    return errors(errors, layout), lambda _, builder, __, arguments: arithmetic_of(layout)(builder).to_factors(
        arguments[0]
    )


def _address(builder: Any, layout: Any, row: Any, column: Any) -> Any:
    return builder.add(row, builder.mul(column, column.type(arithmetic_of(layout).size)))


@intrinsic
def load_floats(_: Any, row: Any, column: Any, layout: Any) -> Any:
    """Return LANES numbers of a row as floats. Those of fixed point keep their scale."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return arithmetic_of(layout)(builder).load_floats(_address(builder, layout, *arguments[:2]))

    return Vector(LANES)(types.int64, types.int64, layout), emit


@intrinsic
def store_floats(_: Any, row: Any, column: Any, floats: Any, bits: Any, layout: Any) -> Any:
    """Store what `load_floats` would return. In fixed point, the 32 random bits round it without bias."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        numbers = arithmetic_of(layout)(builder).from_floats(arguments[2], arguments[3])
        builder.store(numbers, emit_pointer(builder, _address(builder, layout, *arguments[:2]), numbers.type), align=2)

    return types.void(types.int64, types.int64, floats, types.uint32, layout), emit


def _combiner(method: str) -> Any:
    @intrinsic
    def combine(_: Any, place: Any, other: Any, layout: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            arithmetic = arithmetic_of(layout)(builder)
            result = getattr(arithmetic, method)(*map(arithmetic.load, arguments[:2]))
            builder.store(result, emit_pointer(builder, arguments[0], result.type), align=4)

        return types.void(types.int64, types.int64, layout), emit

    return combine


#: These add or subtract the vector at the second address, at the first.
add_vector = _combiner("add")
subtract_vector = _combiner("subtract")
