"""The forms a corpus can take: files, directories, tables, texts or token lists."""

import hashlib
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Protocol

from w2vfast.corpus.decoding import TextBlock, file_blocks
from w2vfast.corpus.inspection import refuse_table
from w2vfast.corpus.sentences import IN_MEMORY, NOT_LETTERS, blocks_of_texts, sentence_blocks
from w2vfast.corpus.text_columns import texts_in
from w2vfast.errors import Error, UsageError, flag
from w2vfast.settings.settings import Settings
from w2vfast.system.files import STANDARD_STREAM, PathLike, is_store
from w2vfast.system.folders import FoundFiles, find_files, is_named_as_table
from w2vfast.system.inputs import Reader, text_blocks
from w2vfast.system.progress import logger
from w2vfast.system.threads import ThreadPool
from w2vfast.tables.frames import FRAME
from w2vfast.tables.layout import given_dialect
from w2vfast.tables.opening import has_column, name_of
from w2vfast.tables.records import SPACE, records
from w2vfast.text.tokens import is_one_column, only_column, plain

log = logger(__name__)
_NAME_A_COLUMN = f"name the column that holds the text or the items with {flag('column')}"


def is_networkx(graph: Any) -> bool:
    return hasattr(type(graph), "is_directed") and hasattr(graph, "adj")


def _looks_like_text(name: str) -> bool:
    if name.startswith((os.sep, ".", "~")):
        return False
    return " " in name or not (Path(name).suffix or os.sep in name)


def _holds_texts(corpus: Any) -> bool:
    """Return whether it is a column of a data frame with a text in each cell, and no path."""
    if not hasattr(corpus, "dtype") or len(getattr(corpus, "shape", ())) != 1:
        return False
    first = next((cell for cell in corpus if isinstance(cell, Iterable) and len(cell)), None)  # type: ignore[arg-type]
    return isinstance(first, str) and not os.path.exists(first) and first != STANDARD_STREAM


def _existing(path: Any) -> PathLike:
    if not isinstance(path, str | os.PathLike):
        raise UsageError("a corpus holds either paths or token lists, not both")
    if isinstance(path, str) and path != STANDARD_STREAM and not os.path.exists(path) and _looks_like_text(path):
        raise Error(f"there is no file {path[:60]!r}. {NOT_LETTERS}")
    return path


def _table_blocks(tables: list[Any], settings: Settings) -> Iterator[TextBlock]:
    """Yield the texts of tables, each of which is a path or a data frame."""
    if settings.table.order_by:
        raise UsageError(f"{flag('order_by')} needs {flag('group_by')}")
    return blocks_of_texts(texts_in(tables, settings), name_of(tables))


def _refuse_table_options(settings: Settings, name: str) -> None:
    if settings.table.group_by or settings.table.order_by:
        raise UsageError(f"{flag('group_by')} and {flag('order_by')} need a table, and {name}; {_NAME_A_COLUMN}")


def _delimited_lines(paths: list[PathLike], settings: Settings) -> Iterator[list[str]]:
    """Yield each line's items, between which the user's delimiter stands."""
    for path in paths:
        if is_named_as_table(path) and not settings.text.ids:
            sessions = f"{flag('preset', 'sessions')} or {flag('ids', True)}"
            raise UsageError(f"{path} is a table; {_NAME_A_COLUMN}. If each line is a session, give {sessions}")
        with Reader(path) as reader:
            blocks = text_blocks(reader, settings.text.encoding, settings.text.encoding_errors)
            for _, cells in records(blocks, given_dialect(settings.table), reader.name):
                yield [item for cell in cells if (item := cell.strip())]


class Text(Protocol):
    """A corpus whose tokens are yet to be numbered. It can be read once."""

    @property
    def paths(self) -> Sequence[PathLike]: ...

    def blocks(self, settings: Settings, pool: ThreadPool) -> Iterator[TextBlock]: ...

    def tables(self) -> list[Any]:
        """Return its data frame, or those of its files that hold rows."""

    def looks_like_table(self, column: str | None, settings: Settings) -> bool: ...

    @property
    def leftovers(self) -> Collection[PathLike]:
        """Return Spark's own files among the paths, which are not read."""


@dataclass(frozen=True)
class Files:
    found: FoundFiles

    @property
    def paths(self) -> list[PathLike]:
        return self.found.paths

    @property
    def leftovers(self) -> set[PathLike]:
        return self.found.of_spark

    def tables(self) -> list[Any]:
        return self.found.with_rows()

    def looks_like_table(self, column: str | None, settings: Settings) -> bool:
        """Return whether it is named as a table, or has this column."""
        return any(map(is_named_as_table, self.paths)) or bool(
            column and has_column(self.tables()[0], settings, column)
        )

    def blocks(self, settings: Settings, pool: ThreadPool) -> Iterator[TextBlock]:
        if settings.table.column is not None:
            yield from _table_blocks(self.tables(), settings)
            return
        _refuse_table_options(settings, f"{self.paths[0]} is read as text")
        if leftovers := self.leftovers:
            log.info("leaving out %d files of Spark's own, such as %s", len(leftovers), min(map(str, leftovers)))
        paths = [path for path in self.paths if path not in leftovers]
        if given_dialect(settings.table).delimiter != SPACE:
            yield from sentence_blocks(_delimited_lines(paths, settings))
            return
        for block in file_blocks(paths, settings.text, pool):
            if block.first and block.fault and block.text.startswith(b"PAR1"):
                raise UsageError(f"{block.source} is a Parquet table; {_NAME_A_COLUMN}")
            if block.first and settings.text.check_input and not settings.table.delimiter:
                refuse_table(block, settings)
            yield block


@dataclass(frozen=True)
class Frame:
    frame: Any
    paths = ()
    leftovers = ()

    def tables(self) -> list[Any]:
        return [self.frame]

    def looks_like_table(self, column: str | None, settings: Settings) -> bool:
        return True

    def blocks(self, settings: Settings, pool: ThreadPool) -> Iterator[TextBlock]:
        if settings.table.column is None and settings.text.raw and is_one_column(self.frame):
            return blocks_of_texts(only_column(self.frame), FRAME)
        if settings.table.column is None:
            raise UsageError(f"the corpus is a data frame; {_NAME_A_COLUMN}")
        return _table_blocks(self.tables(), settings)


@dataclass(frozen=True)
class Lines:
    """Texts or token lists, in memory."""

    as_blocks: Callable[[], Iterator[TextBlock]]
    paths = ()
    leftovers = ()

    def tables(self) -> list[Any]:
        raise UsageError(f"{flag('column')} needs a table: a CSV, TSV, JSON Lines or Parquet file, or a data frame")

    def looks_like_table(self, column: str | None, settings: Settings) -> bool:
        return False

    def blocks(self, settings: Settings, pool: ThreadPool) -> Iterator[TextBlock]:
        if settings.table.column is not None:
            self.tables()
        _refuse_table_options(settings, "the corpus is none")
        return self.as_blocks()


def encoded_directory(corpus: Any) -> PathLike | None:
    """Return the directory, if the corpus is one that `encode` wrote."""
    if isinstance(corpus, list | tuple) and len(corpus) == 1:
        (corpus,) = corpus
    return corpus if isinstance(corpus, str | os.PathLike) and is_store(corpus) else None


def as_texts(documents: Iterable[Any]) -> Text:
    return Lines(partial(blocks_of_texts, documents, IN_MEMORY))


def _is_file(name: Any) -> bool:
    return isinstance(name, os.PathLike) or (
        isinstance(name, str) and (os.path.exists(name) or name == STANDARD_STREAM)
    )


def _texts_or_files(items: Iterator[Any], own_outputs: Iterable[PathLike]) -> Text:
    names = []
    for item in items:
        names.append(item)
        if not _is_file(item):
            return as_texts(chain(names, items))
    return Files(find_files(names, own_outputs)) if names else as_texts([])


def text_of(corpus: Any, own_outputs: Iterable[PathLike] = (), strings_are_texts: bool = False) -> Text:
    """Tell which form a corpus has. Strings in a list are paths, or if so asked, texts unless all are files."""
    if isinstance(corpus, Lines):
        return corpus
    if hasattr(corpus, "tocoo") or is_networkx(corpus):
        raise UsageError("a sparse matrix or a graph is no corpus; w2vfast.train_graph takes it")
    if directory := encoded_directory(corpus):
        raise Error(f"{directory} was written by w2vfast; this command needs text")
    if hasattr(corpus, "columns"):
        return Frame(corpus)
    if hasattr(corpus, "to_pylist") or _holds_texts(corpus):
        return as_texts(plain(corpus))
    if not isinstance(corpus, Iterable | os.PathLike) or isinstance(corpus, Mapping):
        raise UsageError(f"a corpus is a path, paths, token lists or an array of walks, not {repr(corpus)[:60]}")
    if strings_are_texts and not isinstance(corpus, str | os.PathLike):
        return _texts_or_files(iter(corpus), own_outputs)
    items = iter([corpus] if isinstance(corpus, str | os.PathLike) else corpus)
    first: Any = next(items, [])
    if isinstance(first, str | os.PathLike):
        return Files(find_files(map(_existing, chain([first], items)), own_outputs))
    return Lines(partial(sentence_blocks, chain([first], items)))


class Fingerprint:
    """Identifies a text by its content, whatever its path, compression or line ends."""

    def __init__(self) -> None:
        self._hash = hashlib.sha256()

    def passing(self, blocks: Iterable[TextBlock]) -> Iterator[TextBlock]:
        for block in blocks:
            self._hash.update(block.text + block.fault.encode())
            yield block

    def __str__(self) -> str:
        return self._hash.hexdigest()
