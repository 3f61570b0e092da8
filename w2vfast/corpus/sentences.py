"""Corpora in memory as blocks of text: token lists, and texts."""

from collections.abc import Iterable, Iterator, Mapping, Set
from itertools import count
from numbers import Integral
from typing import Any

import numpy as np

from w2vfast.corpus.decoding import BLOCK_BYTES, TextBlock, to_block
from w2vfast.corpus.escapes import escape
from w2vfast.errors import Error, UsageError, flag
from w2vfast.text.tokens import tokens_in

IN_MEMORY = "the corpus"
NOT_LETTERS = (
    f"To train on texts, use {flag('preset', 'documents')}, or give each as a list of tokens, "
    "such as [text.split() for text in texts]"
)
_NOT_LINES = str, bytes, bytearray, memoryview, Mapping, Set


def line_of(tokens: Any, number: int) -> str:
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
        line = " ".join(map(escape, tokens))
    return line + "\n"


def _line_blocks(lines: Iterable[tuple[str, bool]], source: str) -> Iterator[TextBlock]:
    """Join lines into blocks. Each line comes with whether it is prose."""
    held = []
    size = 0
    has_prose = False
    for line, is_prose in lines:
        held.append(line)
        size += len(line)
        has_prose |= is_prose
        if size >= BLOCK_BYTES:
            yield to_block("".join(held), source, False, escaped=True)._replace(is_prose=has_prose)
            held = []
            size = 0
    yield to_block("".join(held), source, False, escaped=True)._replace(is_prose=has_prose)


def sentence_blocks(sentences: Iterable[Any]) -> Iterator[TextBlock]:
    lines = ((line_of(tokens, number), False) for number, tokens in enumerate(sentences, 1))
    return _line_blocks(lines, IN_MEMORY)


def blocks_of_texts(documents: Iterable[Any], source: str) -> Iterator[TextBlock]:
    """Join documents into blocks. Each document is a text or a list of tokens. One without a value is an empty line."""

    def line(document: Any, number: int) -> tuple[str, bool]:
        if isinstance(document, str):
            if "\0" in document:
                raise Error(f"{source}, row {number}: the text holds a NUL byte")
            return document.replace("\n", " ") + "\n", bool(document)
        tokens = document if isinstance(document, Iterable) else tokens_in(document)
        return line_of(tokens, number), False

    return _line_blocks(map(line, documents, count(1)), source)
