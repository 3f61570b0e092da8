"""Writing files so that a name holds either the old content or all of the new."""

import glob
import hashlib
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO

import filelock

from w2vfast.errors import Error
from w2vfast.system.files import COMPRESSION_SUFFIXES, STANDARD_STREAM, PathLike, explained
from w2vfast.system.locks import is_abandoned

PARTIAL_SUFFIX = ".partial"
_MAX_LINKS = 40
_ATTEMPTS = 20
_SECONDS_BETWEEN_ATTEMPTS = 0.1
_LONGEST_NAME = 50  # characters of up to four bytes


def descriptor_of(path: PathLike) -> int | None:
    """Return the process's own descriptor that a path such as /dev/stdout stands for."""
    if os.fspath(path) == STANDARD_STREAM:
        return 1
    link = Path(path).absolute()
    for _ in range(_MAX_LINKS):
        if link.name.isdecimal() and os.path.realpath(link.parent) == os.path.realpath("/dev/fd"):
            return int(link.name)
        if not os.path.islink(link):
            break
        link = link.parent / link.readlink()
    return None


def is_stream(path: PathLike) -> bool:
    is_special = os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)
    return is_special or descriptor_of(path) is not None


def open_in_place(path: PathLike) -> BinaryIO:
    """Open a path, or use its descriptor as it is.

    Opened anew, that would have its own position, and overwrite other output.
    """
    if (descriptor := descriptor_of(path)) is None:
        return open(path, "wb")
    if descriptor == 1 and sys.stdout:
        sys.stdout.flush()
    return open(descriptor, "wb", closefd=False)


def _sync_directory(path: PathLike) -> None:
    """Make a rename in the directory survive a power cut."""
    with suppress(OSError):  # Windows, SMB and FUSE cannot; the file is in place all the same
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def hidden_beside(path: Path, suffix: str) -> Path:
    """Return a hidden name that belongs to this path alone, and is short enough for any file system."""
    name = path.name
    if len(name) > _LONGEST_NAME:
        name = f"{name[:_LONGEST_NAME]}-{hashlib.sha256(os.fsencode(name)).hexdigest()[:12]}"
    return path.with_name(f".{name}{suffix}")


def remove_dead_partials(path: Path) -> None:
    """Remove the partial files of killed jobs. A live writer holds a lock on its own."""
    pattern = glob.escape(hidden_beside(path, ".").name) + "[0-9a-f]" * 12 + PARTIAL_SUFFIX
    for partial in filter(is_abandoned, path.parent.glob(pattern)):
        with suppress(OSError):
            partial.unlink()


def _replace(source: Path, target: Path) -> None:
    """Rename, and retry while the target is open on Windows.

    A virus scanner or a reader of the manifest soon closes it.
    """
    for _ in range(_ATTEMPTS if sys.platform == "win32" else 0):
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(_SECONDS_BETWEEN_ATTEMPTS)
    refuse_file_in_use(target)
    source.replace(target)


def refuse_file_in_use(path: Path) -> None:
    """Raise an Error if Windows would not let the file be replaced."""
    if sys.platform == "win32" and path.exists():
        try:
            path.replace(path)
        except PermissionError:
            raise Error(
                f"cannot write {path}: a program has it open or mapped; close it, or choose another name"
            ) from None


@contextmanager
def write_atomically(path: PathLike) -> Iterator[BinaryIO]:
    """Yield a file that takes the name only once it is whole and on disk. Pipes and devices are written directly."""
    with explained(f"write {path}"):
        if is_stream(path):
            with open_in_place(path) as file:
                yield file
            return
        final = Path(os.path.realpath(path))
        partial = hidden_beside(final, f".{os.urandom(6).hex()}{PARTIAL_SUFFIX}")
        try:
            with open(partial, "xb") as file:
                with suppress(OSError):  # without locks, no job removes it either
                    filelock.lock_descriptor(file.fileno(), blocking=False)
                if final.exists():
                    with suppress(OSError):  # not every file system has modes
                        partial.chmod(final.stat().st_mode)
                yield file
                file.flush()
                os.fsync(file.fileno())
            _replace(partial, final)
        finally:
            partial.unlink(missing_ok=True)
        _sync_directory(final.parent)


@contextmanager
def write_compressed(path: PathLike) -> Iterator[BinaryIO]:
    """Write atomically, and compress if the suffix says so."""
    from xopen import xopen

    suffix = Path(path).suffix.lower()
    with write_atomically(path) as file:
        compress = suffix in COMPRESSION_SUFFIXES
        with xopen(file, "wb", format=suffix[1:], threads=0) if compress else nullcontext(file) as stream:
            yield stream
