"""Everything that overrides Numba's private parts.

Two overrides apply on every version: kernels are cached our way, and named tuples get methods. The others only shorten
compiling, and apply on the versions that were tried. Any other version compiles with Numba's own pipeline, more slowly.
"""

from collections.abc import Callable, Container
from functools import partial
from typing import Any

import numba
from llvmlite import binding
from numba.core import codegen, compiler, config, serialize, typed_passes, untyped_passes
from numba.core.typing import templates
from numba.extending import models, register_model

from w2vfast.system.resources import collector_paused
from w2vfast.system.threads import in_background

TRIED_VERSIONS = "0.62", "0.68"


def use_cache(dispatcher: Any, cache: object) -> None:
    """Make a kernel consult this cache, and compile in the background: LLVM's callbacks would swallow a Ctrl-C."""
    dispatcher._cache = cache
    dispatcher.compile = partial(in_background, collector_paused()(dispatcher.compile))


def cache_of(dispatcher: Any) -> Any:
    return dispatcher._cache


def dump_compiled(result: Any) -> bytes:
    return serialize.dumps(result._reduce())


def load_compiled(context: Any, parts: tuple[Any, ...]) -> Any:
    return compiler.CompileResult._rebuild(context, *parts)


def add_method(name: str, choose: Callable[..., Any], classes: Container[type]) -> None:
    """Give these classes a method. Numba's `overload_method` would claim the name in every named tuple."""
    template = templates.make_overload_method_template(numba.types.BaseNamedTuple, name, choose, inline="never")

    class OnlyOurs(template):  # type: ignore[misc, valid-type]
        def _resolve(self, kind: Any, attribute: str) -> Any:
            return super()._resolve(kind, attribute) if kind.instance_class in classes else None

    templates.infer_getattr(OnlyOurs)


def _shortcuts() -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the options of kernels and of inlined functions. No private name is touched until this is called."""
    # These passes are for features that no kernel uses.
    unused_passes = (
        untyped_passes.WithLifting,
        untyped_passes.InlineClosureLikes,
        untyped_passes.InlineInlinables,
        typed_passes.InlineOverloads,
    )

    class WholeTuple(models.TupleModel):
        """Numba would pass each field of a tuple's arrays by itself, which would be most of a kernel's code."""

        def get_argument_type(self) -> Any:
            return self.get_value_type()

        def as_argument(self, builder: Any, value: Any) -> Any:
            return value

        def from_argument(self, builder: Any, value: Any) -> Any:
            return value

    @register_model(numba.types.NamedTuple)
    def tuple_model(manager: Any, kind: Any) -> Any:
        is_ours = kind.instance_class.__module__.startswith("w2vfast.")
        return (WholeTuple if is_ours else models.TupleModel)(manager, kind)

    class Library(codegen.JITCodeLibrary):
        """Numba would optimise each function by itself, before the whole."""

        def _optimize_functions(self, ll_module: Any) -> None:
            ll_module.data_layout = self._codegen._data_layout

    class LinkOnlyLibrary(Library):
        """Numba would optimise each inlined function and make machine code for it, and then again for each caller."""

        def _optimize_final_module(self) -> None:
            """Do nothing: the kernel that links this library optimises it."""

        def _finalize_final_module(self) -> None:
            self._finalized = True

    class KernelLibrary(Library):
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

    class Compiler(compiler.Compiler):
        def define_pipelines(self) -> list[Any]:
            (pipeline,) = super().define_pipelines()
            pipeline.passes = [(step, note) for step, note in pipeline.passes if step not in unused_passes]
            pipeline.finalize()
            return [pipeline]

    class KernelCompiler(Compiler):
        def __init__(self, *arguments: Any) -> None:
            super().__init__(*arguments)
            self.state.library = KernelLibrary(self.state.targetctx.codegen(), "kernel")
            self.state.library.enable_object_caching()

        def compile_extra(self, function: Any) -> Any:
            # Unrolling pays where the types give the width of a row. Elsewhere it only makes more code.
            self.state.library.unrolls = "nestedarray" in str(self.state.args)
            return super().compile_extra(function)

    class InlineCompiler(Compiler):
        def __init__(self, *arguments: Any) -> None:
            super().__init__(*arguments)
            self.state.library = LinkOnlyLibrary(self.state.targetctx.codegen(), "inlined")
            self.state.targetctx.get_executable = lambda *_: object().__dir__  # never called: any unique built-in does

    common = {"no_cfunc_wrapper": True, "no_rewrites": True}
    return common | {"pipeline_class": KernelCompiler}, common | {"pipeline_class": InlineCompiler}


_is_tried = ".".join(numba.__version__.split(".")[:2]) in TRIED_VERSIONS
KERNEL_OPTIONS, INLINE_OPTIONS = _shortcuts() if _is_tried else ({}, {})
