"""Paths, and errors that name the file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from w2vfast.errors import Error

PathLike: TypeAlias = str | os.PathLike[str]

#: The path that stands for stdin or stdout.
STANDARD_STREAM = "-"
COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")


def display_name(path: PathLike) -> str:
    return "standard input" if os.fspath(path) == STANDARD_STREAM else os.fspath(path)


def uncompressed_name(path: PathLike) -> Path:
    """The last part of a path, less any suffix that names a compression."""
    name = Path(Path(path).name)
    return Path(name.stem) if name.suffix.lower() in COMPRESSION_SUFFIXES else name


@contextmanager
def explained(action: str) -> Iterator[None]:
    """Report a failure of the operating system as "cannot <action>: <cause>"."""
    try:
        yield
    except BrokenPipeError:
        raise  # the reader has seen enough, which is no fault
    except OSError as error:
        raise Error(f"cannot {action}: {error.strerror or error}") from error
