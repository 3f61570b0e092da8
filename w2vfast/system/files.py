"""Atomic writes and compressed streams, with errors that name the file."""

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO, BinaryIO, TypeAlias

from w2vfast.errors import Error, UsageError

PathLike: TypeAlias = str | os.PathLike[str]

#: The path that stands for stdin or stdout.
STANDARD_STREAM = "-"
COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
PARTIAL_SUFFIX = ".partial"


def display_name(path: PathLike) -> str:
    return "standard input" if os.fspath(path) == STANDARD_STREAM else os.fspath(path)


def uncompressed_name(path: PathLike) -> Path:
    """The last part of a path, less any suffix that names a compression."""
    name = Path(Path(path).name)
    return Path(name.stem) if name.suffix in COMPRESSION_SUFFIXES else name


@contextmanager
def explained(action: str) -> Iterator[None]:
    """Report a failure of the operating system as "cannot <action>: <cause>"."""
    try:
        yield
    except BrokenPipeError:
        raise  # the reader has seen enough, which is no fault
    except OSError as error:
        raise Error(f"cannot {action}: {error.strerror or error}") from error


class Reader(io.RawIOBase):
    """The decompressed bytes of a file, a pipe or stdin."""

    def __init__(self, path: PathLike) -> None:
        from xopen import xopen

        self.name, self._peeked, self._open = display_name(path), b"", ExitStack()
        is_stdin = os.fspath(path) == STANDARD_STREAM
        with explained(f"read {self.name}"):
            self._stored = self._open.enter_context(open(0 if is_stdin else path, "rb", closefd=not is_stdin))  # noqa: SIM115
            self._stream = self._open.enter_context(xopen(self._stored, "rb", threads=0))

    def read(self, size: int = -1) -> bytes:
        if self._peeked and size >= 0:
            data, self._peeked = self._peeked[:size], self._peeked[size:]
            return data
        try:
            data, self._peeked = self._peeked + self._stream.read(size), b""
        except Exception as error:  # each decompressor has exceptions of its own
            raise Error(f"cannot read {self.name}, which may be cut short or damaged: {error}") from error
        return data

    def peek(self, size: int) -> bytes:
        """The first bytes, which will be read again."""
        self._peeked = self.read(size)
        return self._peeked

    def seekable_file(self) -> IO[bytes]:
        """All the bytes, for a format that is not read from front to back."""
        if self._stream is self._stored and self._stored.seekable():
            self._stored.seek(0)
            return self._stored
        return io.BytesIO(self.read())

    def readable(self) -> bool:
        return True

    def stored_bytes_read(self) -> int | None:
        """How far into the file, as it is stored, reading has come. None for a pipe."""
        return self._stored.tell() if self._stored.seekable() else None

    def close(self) -> None:
        self._open.close()


def text_lines(reader: Reader) -> Iterator[str]:
    """The lines of a UTF-8 file, however they end. A byte that is not UTF-8 is kept for `checked_text` to report."""
    return io.TextIOWrapper(reader, "utf-8-sig", "surrogateescape")  # type: ignore[type-var]


def checked_text(text: str, errors: str = "strict") -> str:
    """Raises UnicodeDecodeError where `text_lines` met bytes that are not UTF-8."""
    return text if text.isascii() else text.encode(errors="surrogateescape").decode(errors=errors)


def numbered_lines(path: PathLike) -> Iterator[tuple[int, str]]:
    """The lines of a UTF-8 file that are not blank, with their numbers."""
    with Reader(path) as reader:
        for number, line in enumerate(text_lines(reader), 1):
            if "\0" in line or checked_text(line, "replace") != line:
                raise Error(f"{reader.name}, line {number}: this is not UTF-8 text; save the file as UTF-8")
            if line.strip():
                yield number, line.rstrip("\n")


def sync_directory(path: PathLike) -> None:
    """Make a rename in the directory survive a power cut."""
    with suppress(OSError):  # Windows, SMB and FUSE cannot; the file is in place all the same
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def partial_path(path: Path) -> Path:
    """A hidden name, next to the path, for its content while that is incomplete."""
    return path.with_name(f".{path.name[:50]}.{os.urandom(6).hex()}{PARTIAL_SUFFIX}")


def is_stream(path: PathLike) -> bool:
    if os.fspath(path) in (STANDARD_STREAM, "/dev/stdout"):
        return True
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


@contextmanager
def write_atomically(path: PathLike) -> Iterator[BinaryIO]:
    """A file that takes the name only once it is whole and on disk. Pipes and devices are written directly."""
    with explained(f"write {path}"):
        if is_stream(path):
            with open("/dev/stdout" if os.fspath(path) == STANDARD_STREAM else path, "ab") as file:
                yield file
            return
        final = Path(path).resolve()
        partial = partial_path(final)
        try:
            with open(partial, "xb") as file:
                if final.exists():
                    partial.chmod(final.stat().st_mode)
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(final)
        finally:
            partial.unlink(missing_ok=True)
        sync_directory(final.parent)


@contextmanager
def write_compressed(path: PathLike) -> Iterator[BinaryIO]:
    """Like `write_atomically`, and compressed if the suffix says so."""
    from xopen import xopen

    suffix = Path(path).suffix
    with write_atomically(path) as file:
        compress = suffix in COMPRESSION_SUFFIXES
        with xopen(file, "wb", format=suffix[1:], threads=0) if compress else nullcontext(file) as stream:
            yield stream


def check_outputs(outputs: Iterable[PathLike | None], inputs: Iterable[PathLike | None]) -> None:
    """Fail now, not after hours of work, if an output cannot be written or would replace an input or another output."""
    taken = {Path(path).resolve(): "an input" for path in inputs if path is not None}
    for path in outputs:
        if path is None or is_stream(path):
            continue
        final = Path(path).resolve()
        if final in taken:
            raise UsageError(f"{path} is also {taken[final]} of this run; choose another output path")
        if final.is_dir():
            raise Error(f"cannot write {path}: it is a directory")
        taken[final] = "another output"
        with explained(f"write {path}"):
            probe = partial_path(final)
            probe.touch(exist_ok=False)
            probe.unlink()
