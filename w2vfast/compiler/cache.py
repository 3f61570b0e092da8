"""Compiled kernels on disk.

Numba's own cache misses changes to callees in other files, fails without a writable directory, and shares one index
among a function's signatures, which concurrent jobs can mix up. Here each compilation is one file, named by a hash
of all that it depends on, and written atomically.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import platformdirs
from numba.core import caching, config

from w2vfast.compiler import overrides, target
from w2vfast.compiler.source_digest import source_digest
from w2vfast.errors import Error
from w2vfast.system.outputs import remove_dead_partials, write_atomically
from w2vfast.system.progress import logger

log = logger(__name__)
_CHECKSUM_BYTES = hashlib.sha256().digest_size
#: Beyond this, the entries that were used longest ago are removed. A training kernel takes about 0.2 MB.
MAX_BYTES = 100_000_000
_ENTRY = "*.*-" + "[0-9a-f]" * 32


def directory() -> Path:
    return Path(os.environ.get("W2VFAST_CACHE_DIR") or platformdirs.user_cache_dir("w2vfast", appauthor=False))


@cache
def _environment() -> bytes:
    """Return all that shapes a kernel's machine code, besides its source and its arguments' types."""
    versions = sys.version, numba.__version__, llvmlite.__version__
    settings = [
        (name, value)
        for name, value in sorted(vars(config).items())
        if name.isupper() and isinstance(value, int | str | None) and not name.endswith(("THREADS", "CACHE_DIR"))
    ]
    return repr((versions, settings, target.CPU_NAME, target.CPU_FEATURES, target.LANES)).encode()


def entry(name: str, modules: Iterable[str], details: object) -> Path:
    """Return the file for something that follows from the source of these modules, and from the details."""
    key = hashlib.sha256(_environment() + source_digest(modules) + str(details).encode()).hexdigest()[:32]
    return directory() / f"{name}-{key}"


def is_writable() -> bool:
    try:
        directory().mkdir(mode=0o700, parents=True, exist_ok=True)
    except (OSError, RuntimeError):  # RuntimeError: there is no home directory
        return False
    return os.access(directory(), os.W_OK)


def store(path: Path, content: bytes) -> None:
    remove_dead_partials(path)
    with write_atomically(path) as file:
        file.write(content)
    newest_first = sorted(
        ((other.stat(), other) for other in directory().glob(_ENTRY)), key=lambda pair: -pair[0].st_mtime
    )
    total = 0
    for status, other in newest_first:
        total += status.st_size
        if total > MAX_BYTES:
            other.unlink(missing_ok=True)


@cache
def announce_compilation() -> None:
    log.info("Compiling for this CPU and these settings. It takes some seconds, and later runs reuse the result.")


def _modules_in(kinds: Iterable[Any]) -> Iterator[str]:
    """Yield the modules that define the named tuples among these Numba types, and so their methods."""
    for kind in kinds:
        if isinstance(kind, numba.types.BaseNamedTuple):
            yield kind.instance_class.__module__
        if isinstance(kind, numba.types.BaseTuple):
            yield from _modules_in(kind.types)


class DiskCache(caching.NullCache):
    """What a Numba dispatcher consults before it compiles. A cache that cannot be used only costs time."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._module = function.__module__
        self._name = f"{function.__module__}.{function.__qualname__}"

    def _path(self, signature: Any) -> Path:
        return entry(self._name, [self._module, *_modules_in(signature)], signature)

    def has(self, signature: Any) -> bool:
        with suppress(OSError, RuntimeError):
            return self._path(signature).exists()
        return False

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with suppress(OSError, RuntimeError):
            path = self._path(sig)
            stored = path.read_bytes()
            payload = stored[_CHECKSUM_BYTES:]
            if hashlib.sha256(payload).digest() == stored[:_CHECKSUM_BYTES]:
                with suppress(OSError):  # an image's cache may be read-only
                    os.utime(path)
                return overrides.load_compiled(target_context, pickle.loads(payload))
        announce_compilation()
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if is_writable():
            payload = overrides.dump_compiled(cres)
            with suppress(OSError, Error):
                store(self._path(sig), hashlib.sha256(payload).digest() + payload)
