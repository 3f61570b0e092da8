"""Temporary space on disk."""

import shutil
import socket
import tempfile
import threading
import weakref
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import filelock
import numpy as np

from w2vfast.arrays import Array
from w2vfast.errors import flag
from w2vfast.system.files import PathLike, explained
from w2vfast.system.locks import is_abandoned

_OWNER = "owner.lock"


def _prefix() -> str:
    """Return this host's prefix. A lock may hold only on its own host, so each looks after its own directories."""
    return f"w2vfast-{zlib.crc32(socket.gethostname().encode()):08x}-"


def remove_dead_directories(parent: PathLike | None) -> None:
    """Remove the temporary directories that killed jobs have left."""
    with suppress(OSError):
        for owner in list(Path(parent or tempfile.gettempdir()).glob(f"{_prefix()}*/{_OWNER}")):
            if owner.stat().st_size and is_abandoned(owner):
                shutil.rmtree(owner.parent, ignore_errors=True)


@contextmanager
def scratch_directory(parent: PathLike | None) -> Iterator[Path]:
    remove_dead_directories(parent)
    with ExitStack() as stack:
        with explained(f"make a temporary directory (see {flag('temp_dir')})"):
            made = tempfile.TemporaryDirectory(prefix=_prefix(), dir=parent, ignore_cleanup_errors=True)
            directory = Path(stack.enter_context(made))
            owner = stack.enter_context(open(directory / _OWNER, "wb", buffering=0))
            with suppress(OSError):  # without locks, no job removes it either
                filelock.lock_descriptor(owner.fileno(), blocking=False)
                owner.write(b"locked")  # until now, another job could not tell a new directory from a dead one
        yield directory


class ScratchArray:
    """A uint32 array in a nameless file, which no end of the process leaves behind. Any thread may write a part."""

    def __init__(self, directory: PathLike | None) -> None:
        self._action = f"write a temporary file in {directory or tempfile.gettempdir()} (see {flag('temp_dir')})"
        with explained(self._action):
            self._file = tempfile.TemporaryFile(buffering=0, dir=directory)  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def write(self, values: Array, position: int) -> None:
        data = values.view(np.uint8).data
        with self._lock, explained(self._action):
            self._file.seek(position * values.itemsize)
            while data:
                data = data[self._file.write(data) :]

    def read(self, position: int, length: int) -> Array:
        """Return a copy. Unlike a mapping, it leaves the file's pages out of the process's memory."""
        with self._lock:
            self._file.seek(position * np.dtype(np.uint32).itemsize)
            return np.fromfile(self._file, np.uint32, length)

    def mapped(self, length: int) -> Array:
        return np.asarray(np.memmap(self._file, np.uint32, "r", shape=length)) if length else np.empty(0, np.uint32)
