"""The three ways in which code gets compiled, and the options they share."""

from collections.abc import Callable
from functools import wraps
from inspect import isfunction
from typing import Any, TypeVar, cast

import numba
from numba.core import config
from numba.extending import overload, register_jitable

from w2vfast.compiler import overrides
from w2vfast.compiler.cache import DiskCache
from w2vfast.errors import Error

if vars(config)["DISABLE_JIT"]:
    raise Error("w2vfast's kernels work only when compiled; unset NUMBA_DISABLE_JIT")

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

# Kernels never allocate, so Numba's reference counting is off: it would cost atomic operations in inner loops.
_OPTIONS = {"error_model": "numpy", "_nrt": False}
_INLINED = {**_OPTIONS, "forceinline": True, **overrides.INLINE_OPTIONS}
_methods: dict[str, dict[type, Callable[..., Any]]] = {}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, so Python's threads run it in parallel."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS, **overrides.KERNEL_OPTIONS)(function)  # type: ignore[call-overload]
    overrides.use_cache(dispatcher, DiskCache(function))
    return cast(Function, dispatcher)


def specialised(function: Function, *arguments: Any) -> Function:
    """Return a kernel, compiled now for the types of these arguments.

    Calls to it skip Numba's slow look at nested tuples.
    """
    return cast(Function, function.compile(tuple(map(numba.typeof, arguments))))  # type: ignore[attr-defined]


def is_compiled(function: Any, *arguments: Any) -> bool:
    """Return whether `specialised` would return at once."""
    signature = tuple(map(numba.typeof, arguments))
    return signature in function.overloads or overrides.cache_of(function).has(signature)


def inline(function: Function) -> Function:
    """Compile a function into the kernels that call it."""
    return cast(Function, register_jitable(**_INLINED)(function))


def _declare(name: str, first_method: Callable[..., Any]) -> None:
    """Declare a method.

    Numba looks a name up once for all named tuples, so methods of one name must take the same parameters.
    """

    @wraps(first_method)
    def choose(self: Any, *arguments: Any) -> Callable[..., Any] | None:
        return _methods[name].get(self.instance_class)

    overrides.add_method(name, choose, _methods[name])
    overload(choose, strict=False, jit_options=_INLINED)(choose)


def inline_methods(cls: Class) -> Class:
    """Let kernels call the public methods of a NamedTuple.

    The method is chosen by type during compilation: a kernel holds only the code of the objects it is given.
    """
    for name, member in vars(cls).items():
        if isfunction(member) and not name.startswith("_"):
            if name not in _methods:
                _methods[name] = {}
                _declare(name, member)
            _methods[name][cls] = member
    return cls
