"""The CPU that kernels are compiled for."""

import os

from llvmlite import binding
from numba.core import codegen, config

_numba = vars(config)  # Numba fills this module at run time, from NUMBA_* variables

CPU_NAME: str = _numba["CPU_NAME"] or binding.get_host_cpu_name()
CPU_FEATURES: str = codegen.get_host_cpu_features() if _numba["CPU_FEATURES"] is None else _numba["CPU_FEATURES"]

_has = set(CPU_FEATURES.split(","))
_native_lanes = 16 if "+avx512f" in _has else 8 if "+avx" in _has else 4

#: Floats in a vector register. LLVM can lower any width on any CPU, so tests may ask for another.
LANES = int(os.environ.get("W2VFAST_LANES", _native_lanes))
REGISTERS = 32 if _has & {"+avx512f", "+neon"} else 16
CACHE_LINE = 64
