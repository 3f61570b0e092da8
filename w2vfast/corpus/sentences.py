"""Corpora in memory as blocks of text: token lists, and arrays of walks."""

from collections.abc import Iterable, Iterator, Mapping, Set
from numbers import Integral
from typing import Any

import numpy as np
import orjson

from w2vfast.arrays import Array, batches
from w2vfast.corpus.decoding import BLOCK_BYTES, Block, to_block
from w2vfast.corpus.escapes import escape
from w2vfast.errors import UsageError
from w2vfast.settings.declarations import TextSettings
from w2vfast.text.tokens import spelling

IN_MEMORY = "the corpus"
NOT_LETTERS = "To train on sentences, give each as a list of tokens, such as [text.split() for text in texts]"
_NOT_LINES = str, bytes, bytearray, memoryview, Mapping, Set


def line_of(tokens: Any, number: int, settings: TextSettings) -> str:
    if isinstance(tokens, _NOT_LINES) or not isinstance(tokens, Iterable):
        kind = type(tokens).__name__
        raise UsageError(f"item {number} of the corpus is a {kind}, not an ordered sequence of tokens. {NOT_LETTERS}")
    if hasattr(tokens, "compressed") and getattr(tokens, "ndim", 0) == 1:  # a masked array
        tokens = tokens.compressed()
    tokens = tokens.tolist() if isinstance(tokens, np.ndarray) else list(tokens)
    try:
        line = " ".join(tokens)
    except TypeError:
        tokens = [str(token) if isinstance(token, int | Integral) else token for token in tokens]
        line = " ".join(map(str, tokens))
    if "\0" in line:
        raise UsageError(f"item {number} of the corpus holds a NUL byte, which no token may")
    if line.split() != tokens:
        for token in tokens:
            if not isinstance(token, str) or not token.strip():
                raise UsageError(
                    f"item {number} of the corpus has the token {token!r}; a token is an integer, "
                    "or a string that is not empty or blank"
                )
        line = " ".join(line.split() if settings.tokenize == "words" else map(escape, tokens))
    return line + "\n"


def line_blocks(lines: Iterable[str], source: str, settings: TextSettings) -> Iterator[Block]:
    held = []
    size = 0
    for line in lines:
        held.append(line)
        size += len(line)
        if size >= BLOCK_BYTES:
            yield to_block("".join(held), source, False, settings, escaped=True)
            held = []
            size = 0
    yield to_block("".join(held), source, False, settings, escaped=True)


def sentence_blocks(sentences: Iterable[Any], settings: TextSettings) -> Iterator[Block]:
    lines = (line_of(tokens, number, settings) for number, tokens in enumerate(sentences, 1))
    return line_blocks(lines, IN_MEMORY, settings)


def text_blocks(texts: Iterable[Any], settings: TextSettings) -> Iterator[Block]:
    """A cell without a text is an empty line."""
    return sentence_blocks((text.split() if isinstance(text, str) else _tokens_in(text) for text in texts), settings)


def _tokens_in(cell: Any) -> Any:
    if isinstance(cell, Iterable):
        return cell
    token = spelling(cell)
    return [token] if isinstance(token, str) else []


def walk_blocks(walks: Array) -> Iterator[Block]:
    for rows in batches(walks):
        native = np.ascontiguousarray(walks[rows], walks.dtype.newbyteorder("="))
        nested = orjson.dumps(native, option=orjson.OPT_SERIALIZE_NUMPY)
        yield Block(nested[2:-2].replace(b"],[", b"\n").replace(b",", b" ") + b"\n", IN_MEMORY)
