"""The forms a corpus can take: files, directories, tables, an encoded corpus, token lists, or an array of walks."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from w2vfast.corpus.decoding import Block, file_blocks
from w2vfast.corpus.sentences import NOT_LETTERS, sentence_blocks, text_blocks, walk_blocks
from w2vfast.corpus.tables.files import is_parquet, starts_with_column
from w2vfast.corpus.tables.reading import table_blocks
from w2vfast.errors import Error, UsageError
from w2vfast.settings.declarations import CorpusSettings, TextSettings
from w2vfast.system.files import STANDARD_STREAM, PathLike, explained, uncompressed_name
from w2vfast.system.progress import logger
from w2vfast.system.store import is_store
from w2vfast.system.threads import ThreadPool

if TYPE_CHECKING:
    from w2vfast.corpus.encoded import Corpus

log = logger(__name__)
_OF_SPARK = "_temporary", "_delta_log", "_spark_metadata"
_TABLE_SUFFIXES = {".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".parquet"}


def is_networkx(graph: Any) -> bool:
    return hasattr(type(graph), "is_directed") and hasattr(graph, "adj")


def _is_named_as_table(path: PathLike) -> bool:
    return uncompressed_name(path).suffix.lower() in _TABLE_SUFFIXES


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
        names.append(Path(named).name if os.path.isfile(named) or Path(named).name in _OF_SPARK else "")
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


class Source:
    """A corpus as the user gave it. It can be read once."""

    def __init__(self, corpus: Any) -> None:
        if hasattr(corpus, "tocoo") or is_networkx(corpus):
            raise UsageError("a sparse matrix or a graph is no corpus; w2vfast.train_graph takes it")
        self.paths: list[PathLike] = []
        self.encoded: PathLike | None = None
        self._items: Any = corpus
        self._named: set[str] = set()
        self._is_frame = hasattr(corpus, "columns")
        self._holds_texts = _holds_texts(corpus)
        self._bookkeeping: set[PathLike] = set()
        if self._is_frame or self._holds_texts:
            return
        if (
            isinstance(corpus, np.ndarray)
            and corpus.ndim == 2
            and corpus.dtype.kind in "iu"
            and not hasattr(corpus, "mask")
        ):
            self._items = np.asarray(corpus)
            return
        if not isinstance(corpus, Iterable | os.PathLike) or isinstance(corpus, Mapping):
            raise UsageError(f"a corpus is a path, paths, token lists or an array of walks, not {repr(corpus)[:60]}")
        items = iter([corpus] if isinstance(corpus, str | os.PathLike) else corpus)
        first: Any = next(items, [])
        self._items = chain([first], items)
        if isinstance(first, str | os.PathLike):
            self._find_files(list(map(self._existing, self._items)))

    @staticmethod
    def _existing(path: Any) -> PathLike:
        if not isinstance(path, str | os.PathLike):
            raise UsageError("a corpus holds either paths or token lists, not both")
        if os.fspath(path) != STANDARD_STREAM and not os.path.exists(path):
            name = os.fspath(path)
            if isinstance(path, str) and _looks_like_text(name):
                raise Error(f"there is no file {name[:60]!r}. {NOT_LETTERS}")
            raise Error(f"there is no file {name[:300]!r}")
        return path

    def _find_files(self, paths: list[PathLike]) -> None:
        if len(paths) == 1 and is_store(paths[0]):
            self.encoded = paths[0]
            return
        self._named = set(map(os.path.realpath, paths))
        for path in paths:
            files = _files_in(path)
            self.paths += files
            if len(paths) > 1 or files != paths:
                self._bookkeeping.update(file for file in files if _is_bookkeeping(file, path))
        if not self.paths:
            raise Error(f"there are no files in {paths[0]}")

    def leave_out(self, paths: list[PathLike]) -> None:
        """Of the files that were found in directories."""
        unwanted = set(map(os.path.realpath, paths)) - self._named
        self.paths = [path for path in self.paths if os.path.realpath(path) not in unwanted] or self.paths

    def load_encoded(self, settings: CorpusSettings, pool: ThreadPool) -> "Corpus":
        from w2vfast.corpus.encoded import load_corpus  # it needs Numba, and reading lines does not

        assert self.encoded
        return load_corpus(self.encoded)

    def tables(self) -> list[Any]:
        """Its data frame, or those of its files that hold rows."""
        if self._is_frame:
            return [self._items]
        if not self.paths:
            raise UsageError("--column needs a table: a CSV, TSV, JSON Lines or Parquet file, or a data frame")
        for path in self._bookkeeping:
            if "_delta_log" in Path(path).parts:
                raise Error(
                    f"{str(path).partition('_delta_log')[0]} is a Delta table, whose files also hold deleted and "
                    "replaced rows; export its present version as Parquet"
                )
        return [path for path in self.paths if path not in self._bookkeeping] or self.paths

    def looks_like_table(self, column: str | None) -> bool:
        """By its name, or by having this column in its first line."""
        if self._is_frame or any(map(_is_named_as_table, self.paths)):
            return True
        return bool(column and self.paths and starts_with_column(self.tables()[0], column))

    def blocks(self, settings: TextSettings, pool: ThreadPool) -> Iterator[Block]:
        if self.encoded:
            raise Error(f"{self.encoded} was written by w2vfast; this command needs text")
        if settings.column is not None:
            return table_blocks(self.tables(), settings)
        self._check_is_text(settings)
        if self.paths:
            return file_blocks(self.paths, settings, pool)
        if self._holds_texts:
            return text_blocks(self._items, settings)
        if isinstance(self._items, np.ndarray):
            return walk_blocks(self._items)
        return sentence_blocks(self._items, settings)

    def _check_is_text(self, settings: TextSettings) -> None:
        remedy = "name the column that holds the text or the items with --column"
        if settings.group_by or settings.order_by:
            raise UsageError(f"--group-by and --order-by need a table; {remedy}")
        if self._is_frame:
            raise UsageError(f"the corpus is a data frame; {remedy}")
        for path in self.paths:
            if is_parquet(path):
                raise UsageError(f"{path} is a Parquet table; {remedy}")
        for path in sorted(map(str, self._bookkeeping)):
            if not set(Path(path).parts).isdisjoint(_OF_SPARK):
                log.warning("%s is read as text, but looks like a leftover of Spark; if it is, remove it", path)
                break
        named = [path for path in self.paths if _is_named_as_table(path)]
        if named:
            log.warning("%s is read as plain text; if it is a table, %s", named[0], remedy)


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
