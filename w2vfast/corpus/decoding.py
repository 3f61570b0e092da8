"""Text files as blocks of UTF-8 that end between tokens."""

import codecs
import io
import os
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from w2vfast.config import TextSettings
from w2vfast.corpus.escapes import ESCAPE
from w2vfast.corpus.tokenizer import MAX_TOKEN_BYTES
from w2vfast.system.files import PathLike
from w2vfast.system.inputs import Reader
from w2vfast.system.progress import bar
from w2vfast.text.characters import OTHER, character_kinds

BLOCK_BYTES = 1 << 19
# A decoder trims its result by a few bytes. With large results, those scraps fragment the heap by 150 MB.
_DECODED_AT_ONCE = 1 << 15


class Block(NamedTuple):
    text: bytes  # lines end in LF
    source: str  # for messages
    first: bool = False  # of its source
    fault: str = ""  # what is wrong with the input just after this text


def decoded(reader: Reader, settings: TextSettings) -> Iterator[tuple[str, str]]:
    """Pieces of text, each with the fault that follows it, if any."""
    decoder = codecs.getincrementaldecoder(settings.encoding)(settings.encoding_errors)
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    while True:
        data, pieces, fault = reader.read(BLOCK_BYTES), [], ""
        try:
            for at in range(0, len(data) or 1, _DECODED_AT_ONCE):
                pieces.append(decoder.decode(data[at : at + _DECODED_AT_ONCE], final=not data))
        except UnicodeDecodeError as error:
            pieces.append(error.object[: error.start].decode(settings.encoding, "replace"))
            fault = (
                f"byte 0x{error.object[error.start]:02x} is not {settings.encoding.removesuffix('-sig')} text; "
                "name the file's encoding with --encoding, or pass --encoding-errors replace"
            )
        except UnicodeError as error:
            fault = f"{error}; check --encoding"
        yield newlines.decode("".join(pieces), final=bool(fault) or not data), fault
        if fault or not data:
            return


def to_block(
    text: str, source: str, first: bool, settings: TextSettings, fault: str = "", escaped: bool = False
) -> Block:
    try:
        data = (text.lower() if settings.lowercase else text).encode()
    except UnicodeEncodeError as error:
        data, fault = error.object[: error.start].encode(), "half of a surrogate pair is not text"
    if escaped:
        data = data.replace(b"\0", ESCAPE)
    if (nul := data.find(0)) >= 0:
        data, fault = (
            data[:nul],
            "a NUL byte: this is a binary file or an archive, or text that needs --encoding utf-16",
        )
    return Block(data, source, first, fault)


def _last_word(text: str) -> str:
    others = np.flatnonzero(character_kinds()[list(map(ord, text))] == OTHER)
    return text[others[-1] + 1 :] if len(others) else ""


def _blocks_of(reader: Reader, settings: TextSettings) -> Iterator[Block]:
    unfinished, first, line_is_open = "", True, False
    for piece, fault in decoded(reader, settings):
        text = unfinished + (piece.removeprefix("\ufeff") if first else piece)
        if not text and not fault:
            continue
        tail = text[-MAX_TOKEN_BYTES - 1 :]
        unfinished = "" if fault or tail[-1].isspace() else tail.rsplit(None, 1)[-1]
        if len(unfinished) > MAX_TOKEN_BYTES:
            unfinished = _last_word(unfinished) if settings.tokenize == "words" else ""  # or the scan will refuse it
        yield to_block(text[: len(text) - len(unfinished)], reader.name, first, settings, fault)
        first, line_is_open = False, not text.endswith("\n")
    if line_is_open:
        yield to_block(unfinished + "\n", reader.name, first, settings)


def file_blocks(paths: list[PathLike], settings: TextSettings) -> Iterator[Block]:
    total = sum(map(os.path.getsize, paths)) if all(map(os.path.isfile, paths)) else None
    with bar("reading", total, "B") as advance:
        for path in paths:
            with Reader(path) as reader:
                done = 0
                for block in _blocks_of(reader, settings):
                    reached = reader.stored_bytes_read() or done + len(block.text)
                    advance(reached - done)
                    done = reached
                    yield block
