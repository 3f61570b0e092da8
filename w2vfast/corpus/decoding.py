"""Text files as blocks of UTF-8 that end between tokens."""

import codecs
import io
import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from w2vfast.corpus.escapes import ESCAPE, MAX_TOKEN_BYTES
from w2vfast.errors import flag
from w2vfast.settings.reading import TextSettings
from w2vfast.system.files import PathLike
from w2vfast.system.inputs import OTHER_ENCODING, UTF8, Reader
from w2vfast.system.progress import bar
from w2vfast.system.threads import ThreadPool
from w2vfast.text.words import pattern

BLOCK_BYTES = 1 << 20
# A decoder trims its result by a few bytes. With large results, those scraps fragment the heap by 150 MB.
_DECODED_AT_ONCE = 1 << 15
#: The end of a piece that may hold an unfinished token.
_TAIL_BYTES = MAX_TOKEN_BYTES + 8
#: Raw text without spaces can be cut after this.
BETWEEN_WORDS = r"(?![.:])[\p{Terminal_Punctuation}\p{Pd}](?=\p{L})"
_EMPTY_LINE = re.compile(rb"\n[ \t\f]*+\n\s*+")


class TextBlock(NamedTuple):
    text: bytes  # lines end in LF
    source: str  # for messages
    first: bool = False  # of its source
    fault: str = ""  # what is wrong with the input just after this text
    is_prose: bool = False  # the user has not split it into tokens, so it may be raw text


def _decode(decoder: codecs.IncrementalDecoder, data: bytes, final: bool, encoding: str) -> tuple[str, str]:
    """Return the text, and the fault that follows it, if any."""
    pieces = []
    fault = ""
    try:
        for at in range(0, len(data), _DECODED_AT_ONCE):
            pieces.append(decoder.decode(data[at : at + _DECODED_AT_ONCE]))
        pieces.append(decoder.decode(b"", final))
    except UnicodeDecodeError as error:
        pieces.append(error.object[: error.start].decode(encoding, "replace"))
        fault = f"byte 0x{error.object[error.start]:02x} is not {encoding.removesuffix('-sig')} text; {OTHER_ENCODING}"
    except UnicodeError as error:
        fault = f"{error}; check {flag('encoding')}"
    return "".join(pieces), fault


def _decoded(reader: Reader, settings: TextSettings) -> Iterator[tuple[str, str]]:
    """Yield pieces of text, each with the fault that follows it, if any."""
    decoder = codecs.getincrementaldecoder(settings.encoding)(settings.encoding_errors)
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    while True:
        data = reader.read(BLOCK_BYTES)
        text, fault = _decode(decoder, data, not data, settings.encoding)
        is_last = bool(fault) or not data
        yield newlines.decode(text, final=is_last), fault
        if is_last:
            return


def to_block(text: str, source: str, first: bool, fault: str = "", escaped: bool = False) -> TextBlock:
    try:
        data = text.encode()
    except UnicodeEncodeError as error:
        data = error.object[: error.start].encode()
        fault = "half of a surrogate pair is not text"
    if escaped:
        data = data.replace(b"\0", ESCAPE)
    if (nul := data.find(0)) >= 0:
        data = data[:nul]
        fault = f"a NUL byte: this is a binary file or an archive, or text that needs {flag('encoding', 'utf-16')}"
    return TextBlock(data, source, first, fault)


def _after_last_stop(text: str) -> str:
    found = pattern(f"(?r){BETWEEN_WORDS}").search(text)
    return text[found.end() :] if found else ""


def _pieces(reader: Reader, settings: TextSettings) -> Iterator[tuple[bytes, str]]:
    """Yield bytes that are meant as UTF-8, each with the fault that follows them, if any."""
    if codecs.lookup(settings.encoding).name in ("utf-8", UTF8):
        while data := reader.read(BLOCK_BYTES):
            yield data, ""
    else:
        for text, fault in _decoded(reader, settings):
            yield text.encode(errors="surrogatepass"), fault


def _unfinished_bytes(data: bytes, settings: TextSettings) -> int:
    """Count the last bytes that may belong to a token, a character or a line end that continues in the next piece."""
    tail = data[-_TAIL_BYTES:]
    gap = max(tail.rfind(b" "), tail.rfind(b"\n"))
    if gap >= 0:
        return len(tail) - gap - 1
    if tail.endswith(b"\r"):
        return 1
    text, whole = codecs.utf_8_decode(tail, "surrogateescape")
    token = ""
    if text and not text[-1].isspace():
        token = text.rsplit(None, 1)[-1]
    if len(token.encode(errors="surrogateescape")) > MAX_TOKEN_BYTES:
        token = "" if settings.tokenize == "space" else _after_last_stop(token)  # or the scan will refuse it
    return len(token.encode(errors="surrogateescape")) + len(tail) - whole


def _cut(reader: Reader, settings: TextSettings) -> Iterator[TextBlock]:
    """Cut the text into blocks, without checking them."""
    unfinished = b""
    first = True
    line_is_open = False
    for piece, fault in _pieces(reader, settings):
        if len(piece) < _TAIL_BYTES:
            piece, unfinished = unfinished + piece, b""
        waiting = 0 if fault else _unfinished_bytes(piece, settings)
        text = b"".join([unfinished, memoryview(piece)[: len(piece) - waiting]])  # one copy
        unfinished = piece[len(piece) - waiting :]
        if piece:
            line_is_open = not piece.endswith(b"\n")
        if text or fault:
            yield TextBlock(text, reader.name, first, fault)
            first = False
    if line_is_open:
        yield TextBlock(unfinished + b"\n", reader.name, first)


def _is_utf8(data: bytes) -> bool:
    """Validate UTF-8. Decoding holds the GIL, so it gets only the bytes beyond ASCII, and the byte after each."""
    codes = np.frombuffer(data, np.uint8)
    wanted = codes > 127
    wanted[1:] |= codes[:-1] > 127
    try:
        codes.compress(wanted).tobytes().decode()
    except UnicodeDecodeError:
        return False
    return True


def _checked(block: TextBlock, settings: TextSettings) -> TextBlock:
    data = block.text
    while block.first and data.startswith(codecs.BOM_UTF8):
        data = data.removeprefix(codecs.BOM_UTF8)
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"\0" not in data and _is_utf8(data):
        return block._replace(text=data)
    decoder = codecs.getincrementaldecoder("utf-8")(settings.encoding_errors)
    text, fault = _decode(decoder, data, True, "utf-8")
    return to_block(text, block.source, block.first, fault or block.fault)


def _joined_lines(blocks: Iterable[TextBlock], unit: str, source: str) -> Iterator[TextBlock]:
    """Put each paragraph of one file on a line, or the whole of it."""
    gap = b""
    has_text = False
    for block in blocks:
        text = gap + block.text if has_text else block.text.lstrip()
        body = text.rstrip()
        gap = b"\n" * min(2, text.count(b"\n", len(body))) or text[len(body) :][:1]
        has_text |= bool(body)
        documents = _EMPTY_LINE.split(body) if unit == "paragraph" else [body]
        yield block._replace(text=b"\n".join(document.replace(b"\n", b" ") for document in documents))
    if has_text or unit == "file":
        yield TextBlock(b"\n", source, is_prose=True)


def _cut_files(paths: list[PathLike], settings: TextSettings) -> Iterator[TextBlock]:
    total = sum(map(os.path.getsize, paths)) if all(map(os.path.isfile, paths)) else None
    with bar("reading", total, "B") as advance:
        for path in paths:
            with Reader(path) as reader:
                done = 0
                for block in _cut(reader, settings):
                    reached = reader.stored_bytes_read() or done + len(block.text)
                    advance(reached - done)
                    done = reached
                    yield block


def file_blocks(paths: list[PathLike], settings: TextSettings, pool: ThreadPool) -> Iterator[TextBlock]:
    """Yield the files' blocks. One thread only reads and cuts, and the pool does the rest."""

    def lines(some: list[PathLike]) -> Iterator[TextBlock]:
        return pool.stream(lambda block: _checked(block, settings)._replace(is_prose=True), _cut_files(some, settings))

    if settings.unit == "line":
        return lines(paths)
    return chain.from_iterable(_joined_lines(lines([path]), settings.unit, os.fspath(path)) for path in paths)
