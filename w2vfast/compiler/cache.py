"""Compiled kernels on disk.

Numba's own cache misses changes to callees in other files, fails without a writable directory, and shares one index
among a function's signatures, which concurrent jobs can mix up. Here each compilation is one file, named by a hash
of all that it depends on, and written atomically.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import platformdirs
from numba.core import caching, compiler, config, serialize

from w2vfast.compiler import target
from w2vfast.errors import Error
from w2vfast.system.outputs import remove_dead_partials, write_atomically
from w2vfast.system.progress import logger

log = logger(__name__)
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def _directory() -> Path:
    return Path(os.environ.get("W2VFAST_CACHE_DIR") or platformdirs.user_cache_dir("w2vfast", appauthor=False))


@cache
def _environment() -> bytes:
    """A hash of everything besides a kernel's name and argument types that shapes its machine code."""
    versions = sys.version, numba.__version__, llvmlite.__version__
    settings = [
        (name, value)
        for name, value in sorted(vars(config).items())
        if name.isupper() and isinstance(value, int | str | None) and not name.endswith(("THREADS", "CACHE_DIR"))
    ]
    digest = hashlib.sha256(repr((versions, settings, target.CPU_NAME, target.CPU_FEATURES, target.LANES)).encode())
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.digest()


@cache
def _announce_compilation() -> None:
    log.info("Compiling for this CPU and these settings. It takes some seconds, and later runs reuse the result.")


class DiskCache(caching.NullCache):
    """What a Numba dispatcher consults before it compiles. A cache that cannot be used only costs time."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"

    def _path(self, signature: Any) -> Path:
        key = hashlib.sha256(_environment() + str(signature).encode()).hexdigest()[:32]
        return _directory() / f"{self._name}-{key}"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with suppress(OSError, RuntimeError):  # RuntimeError: there is no home directory
            stored = self._path(sig).read_bytes()
            checksum = stored[:_CHECKSUM_BYTES]
            payload = stored[_CHECKSUM_BYTES:]
            if hashlib.sha256(payload).digest() == checksum:
                return compiler.CompileResult._rebuild(target_context, *pickle.loads(payload))
        _announce_compilation()
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        payload = serialize.dumps(cres._reduce())
        with suppress(OSError, RuntimeError, Error):
            _directory().mkdir(mode=0o700, parents=True, exist_ok=True)
            remove_dead_partials(self._path(sig))
            with write_atomically(self._path(sig)) as file:
                file.write(hashlib.sha256(payload).digest() + payload)
