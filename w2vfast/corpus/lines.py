"""A corpus as lists of tokens, a line at a time, for commands that do not train. Only encoded ones need Numba."""

from collections.abc import Iterable, Iterator

import numpy as np

from w2vfast.corpus.decoding import Block
from w2vfast.corpus.escapes import from_lines
from w2vfast.corpus.sources import Source
from w2vfast.corpus.tables.reading import table_blocks
from w2vfast.errors import Error
from w2vfast.settings.declarations import TextSettings
from w2vfast.system.files import PathLike
from w2vfast.system.threads import ThreadPool


def _lines_in(blocks: Iterable[Block]) -> Iterator[list[str]]:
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


def _encoded_lines(directory: PathLike) -> Iterator[list[str]]:
    from w2vfast.corpus.encoded import load_corpus
    from w2vfast.corpus.token_ids import word_of

    corpus = load_corpus(directory)
    words = corpus.vocabulary.words()
    for ids in np.split(corpus.ids, corpus.line_starts()[1:]):
        yield [words[word] for word in word_of(ids).tolist() if word < len(words)]


def labelled_lines(source: Source, settings: TextSettings) -> Iterator[tuple[str, list[str]]]:
    """Each line with its group, or else with its number from 1."""
    if settings.group_by and settings.column:
        for line in _lines_in(table_blocks(source.tables(), settings, labelled=True)):
            if line:
                yield line[0], line[1:]
        return
    with ThreadPool(1) as pool:
        lines = _encoded_lines(source.encoded) if source.encoded else _lines_in(source.blocks(settings, pool))
        for number, line in enumerate(lines, 1):
            yield str(number), line
