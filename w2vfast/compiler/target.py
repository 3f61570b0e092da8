"""The CPU that kernels are compiled for."""

import os
from collections.abc import Set

from llvmlite import binding
from numba.core import codegen, config

_numba = vars(config)  # Numba fills this module at run time, from NUMBA_* variables

CPU_NAME: str = _numba["CPU_NAME"] or binding.get_host_cpu_name()
CPU_FEATURES: str = codegen.get_host_cpu_features() if _numba["CPU_FEATURES"] is None else _numba["CPU_FEATURES"]

_has = set(CPU_FEATURES.split(","))
_native_lanes = 16 if "+avx512f" in _has else 8 if "+avx" in _has else 4

#: Floats in a vector register. LLVM can lower any width on any CPU, so tests may ask for another.
LANES = int(os.environ.get("W2VFAST_LANES", _native_lanes))


def vector_registers(triple: str, features: Set[str]) -> int:
    """Count the vector registers. Every 64-bit ARM has 32, although LLVM lists no features on Apple silicon."""
    return 32 if triple.startswith(("aarch64", "arm64")) or "+avx512f" in features else 16


REGISTERS = vector_registers(binding.get_process_triple(), _has)
CACHE_LINE = 64


def _fixed_point_instructions() -> dict[str, str]:
    """Return LLVM's names of the instructions for 16-bit products and rounded multiplication, at this width."""
    if binding.get_process_triple().startswith(("aarch64", "arm64")):
        return {"multiply": "llvm.aarch64.neon.sqrdmulh.v8i16"} if LANES == 4 else {}
    feature, products, multiply = {
        4: ("+ssse3", "sse2.pmadd.wd", "ssse3.pmul.hr.sw.128"),
        8: ("+avx2", "avx2.pmadd.wd", "avx2.pmul.hr.sw"),
        16: ("+avx512bw", "avx512.pmaddw.d.512", "avx512.pmul.hr.sw.512"),
    }[LANES]
    has_them = feature in _has or (LANES == 4 and "+avx2" in _has)
    return {"products": f"llvm.x86.{products}", "multiply": f"llvm.x86.{multiply}"} if has_them else {}


#: Without these, fixed point works, but is slower than float32.
FIXED_POINT_INSTRUCTIONS = _fixed_point_instructions()
