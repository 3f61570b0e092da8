"""Reading files, pipes and stdin, plain or compressed."""

import bz2
import io
import lzma
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import IO, Any

from w2vfast.errors import Error, UsageError, flag
from w2vfast.system.files import STANDARD_STREAM, PathLike, display_name, explained

#: UTF-8, with or without a byte order mark.
UTF8 = "utf-8-sig"
_DECOMPRESSORS: dict[type, Callable[[], bz2.BZ2Decompressor | lzma.LZMADecompressor]] = {
    bz2.BZ2File: bz2.BZ2Decompressor,
    lzma.LZMAFile: lzma.LZMADecompressor,
}


class _AllStreams(io.RawIOBase):
    """The standard readers of bzip2 and xz stop in silence at a later stream that they cannot begin."""

    def __init__(self, file: IO[bytes], kind: type) -> None:
        self._file = file
        self._new = _DECOMPRESSORS[kind]
        self._decompressor = self._new()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while True:
            stored = b""
            if self._decompressor.eof:
                stored = self._decompressor.unused_data
                while not (stored := stored.lstrip(b"\0")):  # padding
                    if not (stored := self._file.read(1 << 16)):
                        return 0
                self._decompressor = self._new()
            elif self._decompressor.needs_input and not (stored := self._file.read(1 << 16)):
                raise EOFError("it ends inside a compressed stream")
            if data := self._decompressor.decompress(stored, len(buffer)):
                buffer[: len(data)] = data
                return len(data)


class Reader(io.RawIOBase):
    """The decompressed bytes of a file, a pipe or stdin."""

    def __init__(self, path: PathLike) -> None:
        from xopen import xopen

        self.name = display_name(path)
        self._peeked = b""
        self._open = ExitStack()
        is_stdin = os.fspath(path) == STANDARD_STREAM
        with explained(f"read {self.name}"):
            self._stored = self._open.enter_context(open(0 if is_stdin else path, "rb", closefd=not is_stdin))  # noqa: SIM115
            self._stream: IO[bytes] = self._open.enter_context(xopen(self._stored, "rb", threads=0))
        if type(self._stream) in _DECOMPRESSORS:
            self._stream = io.BufferedReader(_AllStreams(self._stored, type(self._stream)))

    def read(self, size: int = -1) -> bytes:
        if self._peeked and size >= 0:
            data = self._peeked[:size]
            self._peeked = self._peeked[size:]
            return data
        try:
            data = self._peeked + self._stream.read(size)
            self._peeked = b""
        except Exception as error:  # each decompressor has exceptions of its own
            raise Error(f"cannot read {self.name}, which may be cut short or damaged: {error}") from error
        return data

    def peek(self, size: int) -> bytes:
        """Return the first bytes, which will be read again."""
        if len(self._peeked) < size:
            seen = self._peeked
            self._peeked = b""
            self._peeked = seen + self.read(size - len(seen))
        return self._peeked[:size]

    @property
    def is_plain_file(self) -> bool:
        return (
            self._stream is self._stored
            and self._stored.seekable()
            and isinstance(self._stored.name, str | os.PathLike)
        )

    def seekable_file(self) -> IO[bytes]:
        """Return all the bytes, for a format that is not read from front to back."""
        if self.is_plain_file:
            self._stored.seek(0)
            return self._stored
        return io.BytesIO(self.read())

    def readable(self) -> bool:
        return True

    def stored_bytes_read(self) -> int | None:
        """Return how far into the stored file reading has come, or None for a pipe."""
        return self._stored.tell() if self._stored.seekable() else None

    def close(self) -> None:
        self._open.close()


def check_encoding(encoding: str) -> None:
    try:
        "".encode(encoding)
    except (LookupError, TypeError, ValueError):
        raise UsageError(f"{flag('encoding')} must name a text encoding that Python knows, not {encoding!r}") from None


def text_lines(reader: Reader, encoding: str = UTF8, newline: str | None = None) -> Iterator[str]:
    """Yield the lines. A byte that is not text is kept as a surrogate, for `checked_text` to report."""
    try:
        yield from io.TextIOWrapper(reader, encoding, "surrogateescape", newline)  # type: ignore[type-var]
    except UnicodeError as error:
        raise Error(f"{reader.name} is not {encoding} text ({error}); check {flag('encoding')}") from None


def checked_text(text: str, errors: str = "strict") -> str:
    """Return the text, or raise UnicodeError where `text_lines` met bytes that are not text."""
    if text.isascii():
        return text
    if errors == "strict":
        text.encode()
    return text.encode(errors="surrogateescape").decode(errors=errors)


def numbered_lines(path: PathLike, encoding: str = UTF8) -> Iterator[tuple[int, str]]:
    """Yield the lines of a text file that are not blank, with their numbers."""
    with Reader(path) as reader:
        for number, line in enumerate(text_lines(reader, encoding), 1):
            if "\0" in line or checked_text(line, "replace") != line:
                name = encoding.removesuffix("-sig").upper()
                raise Error(
                    f"{reader.name}, line {number}: this is not {name} text; save it so, or see {flag('encoding')}"
                )
            if number == 1:
                line = line.removeprefix("\ufeff")
            if line.strip():
                yield number, line.rstrip("\n")
