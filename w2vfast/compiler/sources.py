"""The source code that a kernel's machine code depends on."""

import hashlib
import re
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^from (w2vfast[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def _file_of(module: str) -> Path | None:
    if module.startswith("w2vfast."):
        path = _ROOT / (module.replace(".", "/") + ".py")
    else:
        path = Path(getattr(sys.modules.get(module), "__file__", None) or "")
    return path if path.is_file() else None


@cache
def _read(module: str) -> tuple[bytes, list[str]]:
    """A hash of its source, and the names that it imports from this package, of which some are modules."""
    path = _file_of(module)
    source = path.read_bytes() if path else b""
    imported = []
    for parent, names in _IMPORT.findall(source):
        imported.append(parent.decode())
        if not _file_of(parent.decode()):  # a package
            imported += [f"{parent.decode()}.{name}" for name in re.findall(r"\w+", names.decode())]
    return hashlib.sha256(source).digest(), imported


def source_digest(modules: Iterable[str]) -> bytes:
    """Of these modules, and of all that they import from this package, directly or not."""
    digests = {}
    waiting = list(modules)
    while waiting:
        module = waiting.pop()
        if module not in digests:
            digests[module], imported = _read(module)
            waiting += imported
    return b"".join(digests[module] for module in sorted(digests))
