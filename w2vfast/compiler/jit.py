"""The three ways in which code gets compiled, and the options they share."""

from collections.abc import Callable
from functools import partial, wraps
from inspect import isfunction
from typing import Any, TypeVar, cast

import numba
from llvmlite import binding
from numba.core import codegen, compiler, config, typed_passes, untyped_passes
from numba.core.typing import templates
from numba.extending import models, overload, register_jitable, register_model

from w2vfast.compiler.cache import DiskCache
from w2vfast.errors import Error
from w2vfast.system.resources import collector_paused
from w2vfast.system.threads import in_background

if vars(config)["DISABLE_JIT"]:
    raise Error("w2vfast's kernels work only when compiled; unset NUMBA_DISABLE_JIT")

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

# Kernels never allocate, so Numba's reference counting is off: it would cost atomic operations in inner loops.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True, "no_rewrites": True}
#: They are for features that no kernel uses.
_UNUSED_PASSES = (
    untyped_passes.WithLifting,
    untyped_passes.InlineClosureLikes,
    untyped_passes.InlineInlinables,
    typed_passes.InlineOverloads,
)


class _WholeTuple(models.TupleModel):
    """Numba would take a tuple apart for each call, down to its arrays' fields. That was most of a kernel's code."""

    def get_argument_type(self) -> Any:
        return self.get_value_type()

    def as_argument(self, builder: Any, value: Any) -> Any:
        return value

    def from_argument(self, builder: Any, value: Any) -> Any:
        return value


@register_model(numba.types.NamedTuple)
def _tuple_model(manager: Any, kind: Any) -> Any:
    is_ours = kind.instance_class.__module__.startswith("w2vfast.")
    return (_WholeTuple if is_ours else models.TupleModel)(manager, kind)


class _Library(codegen.JITCodeLibrary):
    """Numba would optimise each function by itself, before the whole."""

    def _optimize_functions(self, ll_module: Any) -> None:
        ll_module.data_layout = self._codegen._data_layout


class _LinkOnlyLibrary(_Library):
    """Numba would optimise each inlined function and make machine code for it, and then again for each caller."""

    def _optimize_final_module(self) -> None:
        """The kernel that links this library does it."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _KernelLibrary(_Library):
    """Numba would optimise the whole twice, for the sake of its reference counts."""

    unrolls = False

    def _optimize_final_module(self) -> None:
        # Our loops are vectorised by hand.
        options = binding.create_pipeline_tuning_options(speed_level=min(3, int(vars(config)["OPT"])))
        options.loop_vectorization = False
        options.loop_interleaving = False
        options.loop_unrolling = self.unrolls
        optimiser = binding.create_pass_builder(self._codegen._tm, options)
        optimiser.getModulePassManager().run(self._final_module, optimiser)


class _Compiler(compiler.Compiler):
    def define_pipelines(self) -> list[Any]:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [(step, note) for step, note in pipeline.passes if step not in _UNUSED_PASSES]
        pipeline.finalize()
        return [pipeline]


class _KernelCompiler(_Compiler):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.library = _KernelLibrary(self.state.targetctx.codegen(), "kernel")
        self.state.library.enable_object_caching()

    def compile_extra(self, function: Any) -> Any:
        # Unrolling pays where the types give the width of a row. Elsewhere it only makes more code.
        self.state.library.unrolls = "nestedarray" in str(self.state.args)
        return super().compile_extra(function)


class _InlineCompiler(_Compiler):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.library = _LinkOnlyLibrary(self.state.targetctx.codegen(), "inlined")
        self.state.targetctx.get_executable = lambda *_: object().__dir__  # never called: any unique built-in does


_INLINED = {**_OPTIONS, "forceinline": True, "pipeline_class": _InlineCompiler}
_methods: dict[str, dict[type, Callable[..., Any]]] = {}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, so Python's threads run it in parallel."""
    dispatcher = numba.njit(nogil=True, pipeline_class=_KernelCompiler, **_OPTIONS)(function)  # type: ignore[call-overload]
    dispatcher._cache = DiskCache(function)
    # In the background, since LLVM's callbacks would swallow a Ctrl-C.
    dispatcher.compile = partial(in_background, collector_paused()(dispatcher.compile))
    return cast(Function, dispatcher)


def specialised(function: Function, *arguments: Any) -> Function:
    """A kernel, compiled now for the types of these arguments. Calls to it skip Numba's slow look at nested tuples."""
    return cast(Function, function.compile(tuple(map(numba.typeof, arguments))))  # type: ignore[attr-defined]


def is_compiled(function: Any, *arguments: Any) -> bool:
    """Whether `specialised` would return at once."""
    signature = tuple(map(numba.typeof, arguments))
    return signature in function.overloads or function._cache.has(signature)


def inline(function: Function) -> Function:
    """Compile a function into the kernels that call it."""
    return cast(Function, register_jitable(**_INLINED)(function))


def _declare(name: str, first_method: Callable[..., Any]) -> None:
    """As Numba's `overload_method`, but for our classes alone: that would claim the name in every named tuple.

    Numba looks a name up once for all of them, so methods of one name must take the same parameters.
    """

    @wraps(first_method)
    def choose(self: Any, *arguments: Any) -> Callable[..., Any] | None:
        return _methods[name].get(self.instance_class)

    template = templates.make_overload_method_template(numba.types.BaseNamedTuple, name, choose, inline="never")

    class OnlyOurs(template):  # type: ignore[misc, valid-type]
        def _resolve(self, kind: Any, attribute: str) -> Any:
            return super()._resolve(kind, attribute) if kind.instance_class in _methods[name] else None

    templates.infer_getattr(OnlyOurs)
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
