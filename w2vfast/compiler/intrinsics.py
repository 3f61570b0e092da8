"""Machine operations that Numba has no spelling for."""

import operator
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_I32 = ir.IntType(32)
_I64 = ir.IntType(64)


def emit_pointer(builder: Any, address: Any, kind: Any) -> Any:
    """Turn an address into a pointer to this type.

    Numba's own pipeline optimises a function again after LLVM has lowered `row + column` to an offset from `column`.
    For column 0 that is an offset from null, which LLVM would take to overlap nothing.
    """
    set.add(builder.function.attributes, "null_pointer_is_valid")  # llvmlite's own `add` does not know the name
    return builder.inttoptr(address, kind.as_pointer())


@intrinsic
def address_of(_: Any, array: Any, index: Any) -> Any:
    """Return the address of array[index]: of an element, or of the start of a row."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        struct = context.make_array(array)(context, builder, arguments[0])
        if array.ndim == 1 and array.layout == "C":
            stride = _I64(context.get_abi_sizeof(context.get_data_type(array.dtype)))
        else:
            stride = cgutils.unpack_tuple(builder, struct.strides)[0]
        return builder.add(builder.ptrtoint(struct.data, _I64), builder.mul(arguments[1], stride))

    return types.int64(array, types.int64), emit


@intrinsic
def get(_: Any, array: Any, index: Any) -> Any:
    """Return array[index], for an index that is never negative. Numba would test a signed one at each use."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.get_function(operator.getitem, array.dtype(array, types.uint64))(builder, arguments)

    return array.dtype(array, types.int64), emit


@intrinsic
def put(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Set array[index] = value, for an index that is never negative."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        context.get_function(operator.setitem, types.void(array, types.uint64, array.dtype))(builder, arguments)

    return types.void(array, types.int64, array.dtype), emit


@intrinsic
def from_place(_: Any, array: Any, first: Any) -> Any:
    """Return array[first:], for a place within the array. A slice would take a dozen instructions to clip it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        struct = context.make_array(array)(context, builder, arguments[0])
        length, *others = cgutils.unpack_tuple(builder, struct.shape)
        skipped = reduce(builder.mul, others, arguments[1])
        struct.data = builder.gep(struct.data, [skipped])
        struct.nitems = builder.sub(struct.nitems, skipped)
        struct.shape = cgutils.pack_array(builder, [builder.sub(length, arguments[1]), *others])
        return struct._getvalue()

    return array(array, types.int64), emit


@intrinsic
def choose(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """Return one of two integers, without a branch: for conditions that the CPU would guess wrong."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        chosen = builder.select(*arguments)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return types.int64(types.boolean, types.int64, types.int64), emit


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """Return the place of the lowest bit that is set. There must be one."""
    return types.int64(types.int64), lambda _, builder, __, arguments: builder.cttz(arguments[0], ir.IntType(1)(1))


def emit_prefetch(builder: Any, address: Any, for_writing: bool) -> None:
    """Emit a prefetch.

    A line that is fetched for writing is taken from the other cores at once, and not when it is written.
    """
    pointer = emit_pointer(builder, address, ir.IntType(8))
    kind = ir.FunctionType(ir.VoidType(), [pointer.type, _I32, _I32, _I32])
    # Only as far as the second level: the first has few places for lines that are on their way.
    second_level = _I32(2)
    data_cache = _I32(1)
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [pointer, _I32(int(for_writing)), second_level, data_cache])


@intrinsic
def prefetch(_: Any, address: Any) -> Any:
    """Start copying a cache line to this core, without waiting for it. Any address is safe."""
    return types.void(types.int64), lambda context, builder, _, arguments: emit_prefetch(builder, arguments[0], False)


@intrinsic
def prefetch_to_write(_: Any, address: Any) -> Any:
    """Prefetch for writing.

    Do not use it on a table that all threads read: they would keep taking its lines from each other.
    """
    return types.void(types.int64), lambda context, builder, _, arguments: emit_prefetch(builder, arguments[0], True)


@intrinsic
def load_eight_bytes(_: Any, address: Any) -> Any:
    """Return the bytes at any address, aligned or not, as a little-endian integer."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(emit_pointer(builder, arguments[0], _I64), align=1)

    return types.uint64(types.int64), emit


@intrinsic
def fetch_add(_: Any, address: Any, amount: Any) -> Any:
    """Add to a 64-bit counter atomically, and return its value before. Earlier writes are seen with it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.atomic_rmw("add", emit_pointer(builder, arguments[0], _I64), arguments[1], "acq_rel")

    return types.int64(types.int64, types.int64), emit


@intrinsic
def load_acquire(_: Any, address: Any) -> Any:
    """Return the present value of a counter that other threads add to."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(emit_pointer(builder, arguments[0], _I64), "acquire", 8)

    return types.int64(types.int64), emit


@intrinsic
def call(_: Any, address: Any, number: Any) -> Any:
    """Call a C function that takes one integer, or nothing."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.call(emit_pointer(builder, arguments[0], ir.FunctionType(_I32, [_I32])), arguments[1:])

    return types.void(types.int64, types.int32), emit


@intrinsic
def exchange(_: Any, address: Any, value: Any) -> Any:
    """Replace a 64-bit integer atomically, and return its value before."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.atomic_rmw("xchg", emit_pointer(builder, arguments[0], _I64), arguments[1], "acq_rel")

    return types.int64(types.int64, types.int64), emit


@intrinsic
def store_release(_: Any, address: Any, value: Any) -> Any:
    """Set a 64-bit integer. A thread that sees the value also sees this thread's earlier writes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store_atomic(arguments[1], emit_pointer(builder, arguments[0], _I64), "release", 8)

    return types.void(types.int64, types.int64), emit
