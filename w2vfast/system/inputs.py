"""Reading files, pipes and stdin, plain or compressed."""

import bz2
import io
import lzma
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import IO, Any, NamedTuple

from w2vfast.errors import Error, UsageError, flag
from w2vfast.system.files import STANDARD_STREAM, PathLike, display_name, explained

#: UTF-8, with or without a byte order mark.
UTF8 = "utf-8-sig"
MAX_LINE_BYTES = 1 << 24
BLOCK_CHARACTERS = 1 << 20
OTHER_ENCODING = (
    f"name its encoding, such as {flag('encoding', 'cp1252')} or {flag('encoding', 'utf-16')}, "
    f"or pass {flag('encoding_errors', 'replace')}"
)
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


def line_too_long(name: str, limit: int) -> Error:
    return Error(
        f"{name} has a line of over {limit >> 20} MB, which is the limit; split it, or check the file's format"
    )


class Reader(io.RawIOBase):
    """The decompressed bytes of a file, a pipe or stdin."""

    def __init__(self, path: PathLike) -> None:
        from xopen import xopen

        self.name = display_name(path)
        self._peeked = b""
        self.limits_lines = False
        self._line_bytes = 0
        self._open = ExitStack()
        is_stdin = os.fspath(path) == STANDARD_STREAM
        with explained(f"read {self.name}"):
            self._stored = self._open.enter_context(open(0 if is_stdin else path, "rb", closefd=not is_stdin))  # noqa: SIM115
            self._stream: IO[bytes] = self._open.enter_context(xopen(self._stored, "rb", threads=0))
        if type(self._stream) in _DECOMPRESSORS:
            self._stream = io.BufferedReader(_AllStreams(self._stored, type(self._stream)))

    def read(self, size: int = -1) -> bytes:
        if size < 0:
            return b"".join(iter(lambda: self.read(1 << 20), b""))
        if self._peeked:
            data = self._peeked[:size]
            self._peeked = self._peeked[size:]
            return data
        try:
            data = self._stream.read(size)
        except Exception as error:  # each decompressor has exceptions of its own
            raise Error(f"cannot read {self.name}, which may be cut short or damaged: {error}") from error
        if self.limits_lines:
            self._measure_line(data)
        return data

    def _measure_line(self, data: bytes) -> None:
        end = data.rfind(b"\n") + 1 or data.rfind(b"\r") + 1
        self._line_bytes = len(data) - end if end else self._line_bytes + len(data)
        if self._line_bytes > MAX_LINE_BYTES:
            raise line_too_long(self.name, MAX_LINE_BYTES)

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


def text_lines(reader: Reader, encoding: str, newline: str) -> Iterator[str]:
    """Yield the lines. A byte that is not text is kept as a surrogate, for `checked_text` to report."""
    reader.limits_lines = True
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


class Block(NamedTuple):
    """Whole lines of text, with the line ends that the file has."""

    text: str
    line: int  # the number of the first, from 1

    def lines(self) -> list[str]:
        return io.StringIO(self.text, newline="").readlines()


def line_breaks(text: str) -> int:
    return text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)


def _first_fault(text: str) -> int:
    """Return the place of a NUL or of an undecoded byte, or −1."""
    try:
        checked_text(text)
    except UnicodeEncodeError as error:
        return error.start
    return text.find("\0")


def text_blocks(
    reader: Reader, encoding: str = UTF8, errors: str = "strict", any_length: bool = False
) -> Iterator[Block]:
    """Yield the text in blocks. What is not text, or is too long a line, is refused."""
    reader.limits_lines = not any_length
    decoded = io.TextIOWrapper(reader, encoding, "surrogateescape" if errors == "strict" else errors, "")  # type: ignore[type-var]
    line = 1

    def not_text(line: int, has_nul: bool = False) -> Error:
        name = encoding.removesuffix("-sig").upper()
        return Error(
            f"{reader.name}, line {line}: this is not {name} text{', as it has a NUL' * has_nul}; {OTHER_ENCODING}"
        )

    try:
        while text := decoded.read(BLOCK_CHARACTERS) + decoded.readline():
            if (fault := _first_fault(text)) >= 0:
                raise not_text(line + line_breaks(text[:fault]), text[fault] == "\0")
            yield Block(text.lstrip("\ufeff") if line == 1 else text, line)
            line += line_breaks(text)
    except UnicodeError:
        raise not_text(line) from None


def numbered_lines(path: PathLike, encoding: str = UTF8) -> Iterator[tuple[int, str]]:
    """Yield the lines of a text file that are not blank, with their numbers."""
    with Reader(path) as reader:
        for block in text_blocks(reader, encoding):
            for number, line in enumerate(block.lines(), block.line):
                if line.strip():
                    yield number, line.rstrip("\r\n")
