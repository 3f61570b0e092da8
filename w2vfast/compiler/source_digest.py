"""The source code that a kernel's machine code depends on."""

import hashlib
import os
import pkgutil
import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.util import resolve_name

from w2vfast.installation import is_as_imported

_FROM_IMPORT = re.compile(r"^from ((?:w2vfast|\.)[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_IMPORT = re.compile(r"^import (.*)", re.MULTILINE)


def _imported_names(source: str, package: str) -> Iterator[str]:
    """Yield all that a module imports from this package. Some of the names are modules."""
    for parent, names in _FROM_IMPORT.findall(source):
        parent = resolve_name(parent, package)
        yield parent
        yield from (f"{parent}.{name}" for name in re.findall(r"\w+", names))
    for names in _IMPORT.findall(source):
        yield from re.findall(r"w2vfast[\w.]*", names)


@cache
def _read(module: str) -> tuple[bytes, list[str]]:
    """Return a hash of its source, and the modules that it imports from this package."""
    spec = sys.modules[module].__spec__
    origin = str(spec and spec.origin)
    if not spec or not origin.endswith(".py"):
        raise OSError(f"{module} has no source")
    source = pkgutil.get_data(module, os.path.basename(origin)) or b""
    if module.startswith("w2vfast") and not is_as_imported(origin):
        raise OSError(f"{origin} has changed since it was imported")
    names = _imported_names(source.decode(), spec.parent or "")
    return hashlib.sha256(source).digest(), [name for name in names if name in sys.modules]


def source_digest(modules: Iterable[str]) -> bytes:
    """Return a hash of these modules and of all that they import.

    Raises OSError if their source is not what was imported.
    """
    digests = {}
    waiting = list(modules)
    while waiting:
        module = waiting.pop()
        if module not in digests:
            digests[module], imported = _read(module)
            waiting += imported
    return b"".join(digests[module] for module in sorted(digests))
