"""Short lists of ids and addresses, worked a whole group at a time: no loop then ends where the CPU cannot foresee it.

Every array here needs a group of slack at its end.
"""

from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from w2vfast.arrays import Array
from w2vfast.compiler.intrinsics import address_of, emit_pointer
from w2vfast.compiler.jit import inline
from w2vfast.compiler.simd import emit_load_integers, emit_splat, emit_store, llvm_vector

GROUP = 16
_I32 = ir.IntType(32)
_I64 = ir.IntType(64)
_ADDRESSES = ir.VectorType(_I64, GROUP)


@intrinsic
def _copy_eight(_: Any, target: Any, first: Any, source: Any, start: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def pointer(array: Any, index: Any) -> Any:
            element = builder.gep(context.make_array(target)(context, builder, array).data, [index])
            return builder.bitcast(element, ir.VectorType(context.get_data_type(target.dtype), 8).as_pointer())

        builder.store(builder.load(pointer(*arguments[2:]), align=4), pointer(*arguments[:2]), align=4)

    return types.void(target, types.int64, target, types.int64), emit


@inline
def copy_entries(target: Array, first: int, source: Array, start: int, count: int) -> None:
    """Do target[first:][:count] = source[start:][:count]. Up to seven more entries are copied too."""
    _copy_eight(target, first, source, start)
    for at in range(8, count, 8):
        _copy_eight(target, first + at, source, start + at)


@intrinsic
def _set_addresses(_: Any, addresses: Any, ids: Any, boundary: Any, low: Any, high: Any, size: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        numbers = builder.zext(emit_load_integers(builder, arguments[1], GROUP), _ADDRESSES)
        boundary, low, high, size = (emit_splat(builder, value, GROUP) for value in arguments[2:])
        starts = builder.select(builder.icmp_signed("<", numbers, boundary), low, high)
        size = builder.and_(size, _ADDRESSES([2**32 - 1] * GROUP))  # a product of 32 bits is faster
        emit_store(builder, arguments[0], builder.add(starts, builder.mul(numbers, size)))

    return types.void(*[types.int64] * 6), emit


@inline
def list_addresses(addresses: Array, ids: Array, count: int, first_rows: Array, rows: Array) -> None:
    """Set the address of each id's row, which lies in `first_rows` if that is long enough, and else in `rows`."""
    size = address_of(rows, 1) - address_of(rows, 0)
    for at in range(0, count, GROUP):
        low = address_of(first_rows, 0)
        _set_addresses(address_of(addresses, at), address_of(ids, at), len(first_rows), low, address_of(rows, 0), size)


@intrinsic
def split_lowest_bits(_: Any, rests: Any, bits: Any, numbers: Any) -> Any:
    """Store a group of 32-bit numbers without their lowest bits, and those bits as floats. All three are addresses."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        whole = emit_load_integers(builder, arguments[2], GROUP)
        ones = whole.type([1] * GROUP)
        emit_store(builder, arguments[0], builder.lshr(whole, ones))
        emit_store(builder, arguments[1], builder.sitofp(builder.and_(whole, ones), llvm_vector(GROUP)))

    return types.void(types.int64, types.int64, types.int64), emit


def _matcher(others: int) -> Any:
    @intrinsic
    def matches(_: Any, ids: Any, wanted: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            group = emit_load_integers(builder, arguments[0], GROUP)
            first = emit_pointer(builder, arguments[1], _I32)
            each = (emit_splat(builder, builder.load(builder.gep(first, [_I64(at)])), GROUP) for at in range(others))
            found = reduce(builder.or_, [builder.icmp_unsigned("==", group, one) for one in each])
            return builder.zext(builder.bitcast(found, ir.IntType(GROUP)), _I64)

        return types.int64(types.int64, types.int64), emit

    return matches


#: These return a bit for each of a group of ids: whether it is the id at the second address, or one of the group there.
matches_one = _matcher(1)
matches_any = _matcher(GROUP)
