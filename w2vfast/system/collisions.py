"""The check, before any work, that a job can write its outputs, and that they replace nothing that it needs."""

import os
import stat
import tempfile
from collections.abc import Iterable
from pathlib import Path

from w2vfast.errors import Error, UsageError
from w2vfast.system.files import STANDARD_STREAM, PathLike, explained, is_store, is_store_file
from w2vfast.system.folders import is_named_as_model
from w2vfast.system.outputs import descriptor_of, is_stream, refuse_file_in_use, remove_dead_partials

#: The device and the number of a file that exists, so that links and spellings make no difference. Or else its path.
_Identity = tuple[int, int] | str


def _identity(path: PathLike, standard: int) -> _Identity | None:
    """Identify a file, or return None for a pipe or a device, which several may share.

    `-` stands for the descriptor `standard`.
    """
    try:
        status = os.stat(standard if os.fspath(path) == STANDARD_STREAM else path)
    except (OSError, ValueError):
        return None if os.fspath(path) == STANDARD_STREAM or "\0" in os.fspath(path) else os.path.realpath(path)
    if stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode):
        return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)
    return None


def _containers(path: PathLike, read_folders: set[_Identity | None]) -> list[_Identity | None]:
    """Return the directories above a path that own it: as a part of a store, or as a file of a folder that is read."""
    final = Path(os.path.realpath(path))
    above = [_identity(parent, 0) for parent in final.parents]
    if is_store_file(final.name):
        return above[:2]  # a checkpoint has its corpus one level down
    if is_store(final):
        return above[:1] if is_store(final.parent) else []
    if final.is_file() and not final.name.startswith(".") and not is_named_as_model(final):
        return [folder for folder in above if folder in read_folders]
    return []


def _check_writable(path: PathLike) -> None:
    with explained(f"write {path}"):
        if (descriptor := descriptor_of(path)) is not None:
            os.fstat(descriptor)
        if is_stream(path):
            return
        final = Path(os.path.realpath(path))
        if final.is_dir():
            raise Error(f"cannot write {path}: it is a directory")
        refuse_file_in_use(final)
        remove_dead_partials(final)
        tempfile.TemporaryFile(dir=final.parent).close()


def check_outputs(files: Iterable[PathLike], inputs: Iterable[PathLike], stores: Iterable[PathLike] = ()) -> None:
    """Refuse outputs that would replace an input or each other. `stores` are the outputs that are directories."""
    files = list(files)
    inputs = list(inputs)
    read_folders = {_identity(path, 0) for path in inputs if os.path.isdir(path) and not is_store(path)}
    taken = dict.fromkeys((_identity(path, 0) for path in inputs), "an input")
    holding_inputs = {folder for path in inputs if is_store(path) for folder in _containers(path, set())}
    for path in [*stores, *files]:
        own = _identity(path, 1)
        for place in filter(None, [own, *_containers(path, read_folders)]):
            if place in taken or (place == own and own in holding_inputs):
                role = taken.get(place, "an input")
                raise UsageError(f"{path} would overwrite what is also {role} of this run; choose another output path")
        if not is_stream(path):  # outputs may follow each other on one stream
            taken[own] = "another output"
    for path in files:
        _check_writable(path)
