"""The package's files as they were when it was imported, since an upgrade may replace them under a running process."""

import os

_ROOT = os.path.dirname(__file__)


def _stamp(path: str) -> tuple[int, int, int] | None:
    """Return what changes when a file is replaced. A file in a zip archive has the archive's."""
    try:
        status = os.stat(getattr(__spec__.loader, "archive", path))
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


_PATHS = [os.path.join(folder, name) for folder, _, names in os.walk(_ROOT) for name in names if name.endswith(".py")]
_STAMPS = {path: _stamp(path) for path in _PATHS}
_OWN_STAMP = _stamp(__file__)


def is_as_imported(path: str) -> bool:
    """Return whether a file of the package, or the archive that holds it, is still the same."""
    return _stamp(path) == _STAMPS.get(path, _OWN_STAMP)
