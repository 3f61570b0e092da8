"""A corpus as lists of tokens, a line at a time, for commands that do not train. Only encoded ones need Numba."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from w2vfast.corpus.decoding import TextBlock
from w2vfast.corpus.escapes import from_lines
from w2vfast.corpus.events import event_lines
from w2vfast.corpus.sources import encoded_directory, text_of
from w2vfast.errors import Error
from w2vfast.settings.settings import Settings
from w2vfast.system.files import PathLike
from w2vfast.system.inputs import line_too_long
from w2vfast.system.threads import ThreadPool
from w2vfast.text.tokenizer import Tokenizer

_MAX_LINE_BYTES = 1 << 27


def _lines_in(blocks: Iterable[TextBlock]) -> Iterator[list[str]]:
    unfinished: list[bytes] = []
    for block in blocks:
        if block.fault:
            raise Error(f"{block.source}: {block.fault}")
        *ended, rest = block.text.split(b"\n")
        for end in ended:
            line = b"".join([*unfinished, end]).decode(errors="surrogateescape")
            yield from_lines("\n".join([*line.split(), ""]).lstrip("\n").encode(errors="surrogateescape"))
            unfinished = []
        unfinished.append(rest)
        if sum(map(len, unfinished)) > _MAX_LINE_BYTES:
            raise line_too_long(block.source, _MAX_LINE_BYTES)


def _encoded_lines(directory: PathLike) -> Iterator[list[str]]:
    from w2vfast.corpus.encoded import load_corpus
    from w2vfast.token_ids import word_of

    corpus = load_corpus(directory)
    words = corpus.vocabulary.words()
    for ids in np.split(corpus.ids, corpus.line_starts()[1:]):
        yield [words[word] for word in word_of(ids).tolist() if word < len(words)]


def labelled_lines(corpus: Any, settings: Settings) -> Iterator[tuple[str, list[str]]]:
    """Yield each line with its group, or else with its number from 1."""
    if settings.table.group_by and settings.table.column:
        yield from (line[:2] for line in event_lines(text_of(corpus).tables(), settings))
        return
    tokenizer = Tokenizer(tokenize=settings.text.tokenize or "space")
    with ThreadPool(1) as pool:
        directory = encoded_directory(corpus)
        lines = _encoded_lines(directory) if directory else _lines_in(text_of(corpus).blocks(settings, pool))
        for number, line in enumerate(lines, 1):
            yield str(number), tokenizer.apply(line)
