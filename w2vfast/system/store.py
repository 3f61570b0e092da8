"""A directory of arrays under a versioned, checksummed manifest: the form of encoded corpora and checkpoints.

A save writes arrays under new names, and then replaces the manifest. Until that moment the previous save stands whole.
"""

import json
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from w2vfast.arrays import Array, batches
from w2vfast.errors import Error
from w2vfast.system.files import ARRAY_FILE, LOCK, MANIFEST, PathLike, explained, is_store
from w2vfast.system.locks import exclusive
from w2vfast.system.outputs import PARTIAL_SUFFIX, write_atomically
from w2vfast.system.progress import logger

log = logger(__name__)
_LEFT_BY_THE_SYSTEM = {"lost+found", "Thumbs.db", "desktop.ini"}


class Damaged(Error):
    """A store that is not as it was written."""


def _sealed(content: dict[str, Any]) -> bytes:
    """Return the manifest's bytes. Reading makes them again, so that any change to them shows."""
    checksum = zlib.crc32(json.dumps(content, sort_keys=True).encode())
    return json.dumps({**content, "crc32": checksum}, sort_keys=True, indent=1).encode() + b"\n"


class Store:
    def __init__(self, directory: PathLike, kind: str, version: int) -> None:
        self.directory = Path(directory)
        self._kind = kind
        self._version = version

    def _generations(self) -> list[int]:
        return [int(match[1]) for name in os.listdir(self.directory) if (match := ARRAY_FILE.fullmatch(name))]

    def _damaged(self, name: str, fault: str) -> Error:
        return Damaged(
            f"the {self._kind} {self.directory} is damaged: {name} {fault}. Restore it, or remove it and make it again"
        )

    def is_empty(self) -> bool:
        return not (self.directory / MANIFEST).exists() and not self._generations()

    @contextmanager
    def locked(self, tidies: bool = True) -> Iterator[None]:
        """Make the directory if need be, and keep other jobs out of it. The lock ends with the process."""
        with explained(f"write to {self.directory}"):
            self.directory.mkdir(parents=True, exist_ok=True)
            visible = {name for name in os.listdir(self.directory) if not name.startswith(".")}
            if not is_store(self.directory) and visible - _LEFT_BY_THE_SYSTEM:
                raise Error(f"{self.directory} holds other files; give the {self._kind} a directory of its own")
        refusal = Error(f"another job is using {self.directory}; wait for it, or choose another")
        with exclusive(self.directory / LOCK, refusal) as is_locked:
            if not is_locked:
                log.warning("the file system of %s has no locks, so see that no other job uses it", self.directory)
            if tidies and (self.directory / MANIFEST).exists():
                self._remove_leftovers()  # which refuses another kind of store, or a newer one
            yield

    def _remove_leftovers(self) -> None:
        """Remove the files of saves that were replaced, failed or were killed."""
        entries = self.manifest()["arrays"].values() if (self.directory / MANIFEST).exists() else ()
        in_use = {entry["file"] for entry in entries}
        for path in self.directory.iterdir():
            if path.name not in in_use and (ARRAY_FILE.fullmatch(path.name) or path.match(f".*{PARTIAL_SUFFIX}")):
                with suppress(OSError):
                    path.unlink()

    def _write_manifest(self, content: dict[str, Any]) -> None:
        with write_atomically(self.directory / MANIFEST) as file:
            file.write(_sealed(content))

    def _write_array(self, file_name: str, array: Array) -> dict[str, Any]:
        checksum = 0
        with write_atomically(self.directory / file_name) as file:
            for rows in batches(array):
                data = np.ascontiguousarray(array[rows]).data
                checksum = zlib.crc32(data, checksum)
                file.write(data)
        return {"file": file_name, "dtype": array.dtype.str, "shape": array.shape, "crc32": checksum}

    def save(self, fields: dict[str, Any], arrays: dict[str, Array]) -> None:
        with explained(f"write to {self.directory}"):
            if not (self.directory / MANIFEST).exists():
                self._remove_leftovers()
            generation = max(self._generations(), default=0) + 1
            try:
                entries = {name: self._write_array(f"{name}-{generation}.w2v", arrays[name]) for name in arrays}
                self._write_manifest({**fields, "kind": self._kind, "version": self._version, "arrays": entries})
            finally:
                self._remove_leftovers()

    def clear(self) -> None:
        """Remove what was saved. The manifest goes first, so that a kill leaves no half of a save in use."""
        with explained(f"write to {self.directory}"):
            (self.directory / MANIFEST).unlink(missing_ok=True)
            self._remove_leftovers()

    def amend(self, fields: dict[str, Any]) -> None:
        self._write_manifest(self.manifest() | fields)

    def array_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.directory.iterdir() if ARRAY_FILE.fullmatch(path.name))

    def manifest(self) -> dict[str, Any]:
        if not (self.directory / MANIFEST).exists():
            raise self._damaged(MANIFEST, "is missing")
        with explained(f"read {self.directory / MANIFEST}"):
            stored = (self.directory / MANIFEST).read_bytes()
        try:
            content = {key: value for key, value in json.loads(stored).items() if key != "crc32"}
            if content["kind"] == self._kind and content["version"] > self._version:
                raise Error(
                    f"the {self._kind} {self.directory} has format version {content['version']}, "
                    f"newer than this w2vfast reads ({self._version}); upgrade w2vfast"
                )
        except (ValueError, KeyError, TypeError, AttributeError):
            raise self._damaged(MANIFEST, "cannot be parsed") from None
        if _sealed(content) != stored:
            raise self._damaged(MANIFEST, "fails its checksum")
        if content["kind"] != self._kind:
            raise Error(f"{self.directory} holds w2vfast's {content['kind']}, where its {self._kind} is needed")
        return content

    def load(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """Return the fields, and the arrays, verified and memory-mapped."""
        manifest = self.manifest()
        return manifest, {name: self._array(**entry) for name, entry in manifest["arrays"].items()}

    def _array(self, file: str, dtype: str, shape: list[int], crc32: int) -> Array:
        path = self.directory / file
        checksum = 0
        if not path.exists():
            raise self._damaged(file, "is missing")
        with explained(f"read {path}"):
            if path.stat().st_size != np.dtype(dtype).itemsize * np.prod(shape):
                raise self._damaged(file, "has the wrong size")
            array = np.asarray(
                np.memmap(path, dtype, "r", shape=tuple(shape)) if all(shape) else np.empty(shape, dtype)
            )
        for rows in batches(array):
            checksum = zlib.crc32(array[rows].data, checksum)
        if checksum != crc32:
            raise self._damaged(file, "fails its checksum")
        return array
