"""Temporary space on disk."""

import tempfile
import threading
import weakref

import numpy as np

from w2vfast.arrays import Array
from w2vfast.system.files import PathLike, explained


def scratch_directory(parent: PathLike | None) -> tempfile.TemporaryDirectory[str]:
    with explained("make a temporary directory (see --temp-dir)"):
        return tempfile.TemporaryDirectory(prefix="w2vfast-", dir=parent)


class ScratchArray:
    """Of uint32, in a file without a name: nothing is left however the process ends. Any thread may write a part."""

    def __init__(self, directory: PathLike | None) -> None:
        self._action = f"write a temporary file in {directory or tempfile.gettempdir()} (see --temp-dir)"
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
        """A copy. Unlike a mapping, it leaves the file's pages out of the process's memory."""
        with self._lock:
            self._file.seek(position * np.dtype(np.uint32).itemsize)
            return np.fromfile(self._file, np.uint32, length)

    def mapped(self, length: int) -> Array:
        return np.asarray(np.memmap(self._file, np.uint32, "r", shape=length)) if length else np.empty(0, np.uint32)
