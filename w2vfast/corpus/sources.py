"""The forms a corpus can take: files, directories, tables, texts, token lists, or an array of walks."""

import hashlib
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from w2vfast.corpus.decoding import Block, file_blocks
from w2vfast.corpus.inspection import refuse_table
from w2vfast.corpus.sentences import IN_MEMORY, NOT_LETTERS, document_blocks, sentence_blocks, walk_blocks
from w2vfast.corpus.tables.files import is_parquet, starts_with_column
from w2vfast.corpus.tables.reading import table_blocks
from w2vfast.errors import Error, UsageError, flag
from w2vfast.settings.reading import TextSettings
from w2vfast.settings.settings import Settings
from w2vfast.system.files import STANDARD_STREAM, PathLike, explained, suffix_of
from w2vfast.system.progress import logger
from w2vfast.system.store import is_store
from w2vfast.system.threads import ThreadPool
from w2vfast.text.tokens import plain

log = logger(__name__)
_OF_SPARK = re.compile(
    r"(^|/)(_temporary|_delta_log|_spark_metadata|_SUCCESS|_(committed|started)_\d+|_(common_)?metadata)(/|$)"
)
_NAME_A_COLUMN = f"name the column that holds the text or the items with {flag('column')}"
_TABLE_SUFFIXES = {".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".parquet"}


def is_networkx(graph: Any) -> bool:
    return hasattr(type(graph), "is_directed") and hasattr(graph, "adj")


def _is_named_as_table(path: PathLike) -> bool:
    return suffix_of(path) in _TABLE_SUFFIXES


def _files_in(path: PathLike) -> list[PathLike]:
    """Hidden files are left out: editors and file managers put them there."""
    if not os.path.isdir(path):
        return [path]
    if is_store(path):
        raise Error(f"{path} was written by w2vfast, and cannot be read together with other input")
    with explained(f"read {path}"):
        names = sorted(name for name in os.listdir(path) if not name.startswith("."))
    stores = {name for name in names if is_store(Path(path, name))}
    for name in sorted(stores):
        log.info("leaving out %s, which w2vfast wrote", Path(path, name))
    return [file for name in names if name not in stores for file in _files_in(Path(path, name))]


def _is_bookkeeping(path: PathLike, named: PathLike) -> bool:
    """Spark and its kin keep logs and unfinished parts under names that start with `_`. A partition's has a `=`."""
    names = list(Path(path).relative_to(named).parts)
    if not _is_named_as_table(named):
        names.append(Path(named).name if os.path.isfile(named) or _OF_SPARK.search(Path(named).name) else "")
    return any(name.startswith("_") and "=" not in name for name in names)


def _looks_like_text(name: str) -> bool:
    if name.startswith((os.sep, ".", "~")):
        return False
    return " " in name or not (Path(name).suffix or os.sep in name)


def _holds_texts(corpus: Any) -> bool:
    """Whether it is a column of a data frame with a text in each cell, and no path."""
    if not hasattr(corpus, "dtype") or len(getattr(corpus, "shape", ())) != 1:
        return False
    first = next((cell for cell in corpus if isinstance(cell, Iterable) and len(cell)), None)  # type: ignore[arg-type]
    return isinstance(first, str) and not os.path.exists(first) and first != STANDARD_STREAM


def _existing(path: Any) -> PathLike:
    if not isinstance(path, str | os.PathLike):
        raise UsageError("a corpus holds either paths or token lists, not both")
    if os.fspath(path) != STANDARD_STREAM and not os.path.exists(path):
        name = os.fspath(path)
        if isinstance(path, str) and _looks_like_text(name):
            raise Error(f"there is no file {name[:60]!r}. {NOT_LETTERS}")
        raise Error(f"there is no file {name[:300]!r}")
    return path


def _refuse_table_options(settings: Settings, name: str) -> None:
    if settings.table.group_by or settings.table.order_by:
        raise UsageError(f"{flag('group_by')} and {flag('order_by')} need a table, and {name}; {_NAME_A_COLUMN}")


class Text(Protocol):
    """A corpus whose tokens are yet to be numbered. It can be read once."""

    @property
    def paths(self) -> Sequence[PathLike]: ...

    def blocks(self, settings: Settings, pool: ThreadPool) -> Iterator[Block]: ...

    def tables(self) -> list[Any]:
        """Its data frame, or those of its files that hold rows."""

    def looks_like_table(self, column: str | None) -> bool: ...

    @property
    def leftovers(self) -> Collection[PathLike]:
        """Spark's own files among the paths, which are not read."""


@dataclass(frozen=True)
class Files:
    paths: list[PathLike]
    bookkeeping: set[PathLike]  # among the paths

    @classmethod
    def of(cls, named: PathLike | Iterable[PathLike], own_outputs: Iterable[PathLike] = ()) -> "Files":
        """What an earlier start of the job wrote into a directory is left out."""
        named = list(map(_existing, [named] if isinstance(named, str | os.PathLike) else named))
        unwanted = set(map(os.path.realpath, own_outputs))
        paths = []
        bookkeeping: set[PathLike] = set()
        for path in named:
            files = _files_in(path)
            if len(named) > 1 or files != named:
                bookkeeping.update(file for file in files if _is_bookkeeping(file, path))
            paths += [file for file in files if file == path or os.path.realpath(file) not in unwanted]
        if not paths:
            raise Error(f"there are no files in {named[0]}")
        return cls(paths, bookkeeping)

    @property
    def leftovers(self) -> set[PathLike]:
        return {path for path in self.bookkeeping if _OF_SPARK.search(Path(path).as_posix())}

    def tables(self) -> list[Any]:
        for path in self.bookkeeping:
            if "_delta_log" in Path(path).parts:
                raise Error(
                    f"{str(path).partition('_delta_log')[0]} is a Delta table, whose files also hold deleted and "
                    "replaced rows; export its present version as Parquet"
                )
        return [path for path in self.paths if path not in self.bookkeeping] or self.paths

    def looks_like_table(self, column: str | None) -> bool:
        """By its name, or by having this column in its first line."""
        return any(map(_is_named_as_table, self.paths)) or bool(column and starts_with_column(self.tables()[0], column))

    def blocks(self, settings: Settings, pool: ThreadPool) -> Iterator[Block]:
        if settings.table.column is not None:
            yield from table_blocks(self.tables(), settings)
            return
        _refuse_table_options(settings, f"{self.paths[0]} is read as text")
        if leftovers := self.leftovers:
            log.info("leaving out %d files of Spark's own, such as %s", len(leftovers), min(map(str, leftovers)))
        paths = [path for path in self.paths if path not in leftovers]
        for path in filter(is_parquet, paths):
            raise UsageError(f"{path} is a Parquet table; {_NAME_A_COLUMN}")
        for block in file_blocks(paths, settings.text, pool):
            if block.first and not settings.text.verbatim:
                refuse_table(block)
            yield block


@dataclass(frozen=True)
class Frame:
    frame: Any
    paths = ()
    leftovers = ()

    def tables(self) -> list[Any]:
        return [self.frame]

    def looks_like_table(self, column: str | None) -> bool:
        return True

    def blocks(self, settings: Settings, pool: ThreadPool) -> Iterator[Block]:
        if settings.table.column is None:
            raise UsageError(f"the corpus is a data frame; {_NAME_A_COLUMN}")
        return table_blocks(self.tables(), settings)


@dataclass(frozen=True)
class Lines:
    """Texts, token lists or walks, in memory."""

    as_blocks: Callable[[TextSettings], Iterator[Block]]
    paths = ()
    leftovers = ()

    def tables(self) -> list[Any]:
        raise UsageError(f"{flag('column')} needs a table: a CSV, TSV, JSON Lines or Parquet file, or a data frame")

    def looks_like_table(self, column: str | None) -> bool:
        return False

    def blocks(self, settings: Settings, pool: ThreadPool) -> Iterator[Block]:
        if settings.table.column is not None:
            self.tables()
        _refuse_table_options(settings, "the corpus is none")
        return self.as_blocks(settings.text)


def is_array_of_walks(corpus: Any) -> bool:
    return isinstance(corpus, np.ndarray) and corpus.ndim == 2 and corpus.dtype.kind in "iu"


def encoded_directory(corpus: Any) -> PathLike | None:
    """The directory, if the corpus is one that `encode` wrote."""
    if isinstance(corpus, list | tuple) and len(corpus) == 1:
        (corpus,) = corpus
    return corpus if isinstance(corpus, str | os.PathLike) and is_store(corpus) else None


def text_of(corpus: Any, own_outputs: Iterable[PathLike] = ()) -> Text:
    """Tell which form a corpus has."""
    if hasattr(corpus, "tocoo") or is_networkx(corpus):
        raise UsageError("a sparse matrix or a graph is no corpus; w2vfast.train_graph takes it")
    if directory := encoded_directory(corpus):
        raise Error(f"{directory} was written by w2vfast; this command needs text")
    if hasattr(corpus, "columns"):
        return Frame(corpus)
    if hasattr(corpus, "to_pylist") or _holds_texts(corpus):
        return Lines(partial(document_blocks, plain(corpus), IN_MEMORY))
    if is_array_of_walks(corpus) and not hasattr(corpus, "mask"):
        return Lines(lambda _: walk_blocks(np.asarray(corpus)))
    if not isinstance(corpus, Iterable | os.PathLike) or isinstance(corpus, Mapping):
        raise UsageError(f"a corpus is a path, paths, token lists or an array of walks, not {repr(corpus)[:60]}")
    items = iter([corpus] if isinstance(corpus, str | os.PathLike) else corpus)
    first: Any = next(items, [])
    if isinstance(first, str | os.PathLike):
        return Files.of(chain([first], items), own_outputs)
    return Lines(partial(sentence_blocks, chain([first], items)))


class Fingerprint:
    """Identifies a text by its content, whatever its path, compression or line ends."""

    def __init__(self) -> None:
        self._hash = hashlib.sha256()

    def passing(self, blocks: Iterable[Block]) -> Iterator[Block]:
        for block in blocks:
            self._hash.update(block.text + block.fault.encode())
            yield block

    def __str__(self) -> str:
        return self._hash.hexdigest()
