"""The files that some paths stand for, where a path may be a directory."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from w2vfast.errors import Error
from w2vfast.system.files import STANDARD_STREAM, PathLike, explained, is_store, suffix_of
from w2vfast.system.progress import logger

log = logger(__name__)
_OF_SPARK = re.compile(
    r"(^|/)_(temporary|delta_log|spark_metadata|SUCCESS|(committed|started)_\d+|(common_)?metadata)(/|$)"
)
_TABLE_SUFFIXES = {".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".parquet"}


def is_named_as_table(path: PathLike) -> bool:
    return suffix_of(path) in _TABLE_SUFFIXES


def is_named_as_model(path: PathLike) -> bool:
    return suffix_of(path) in (".vec", ".bin", ".npz")


class FoundFiles(NamedTuple):
    paths: list[PathLike]
    bookkeeping: set[PathLike]  # among the paths

    @property
    def of_spark(self) -> set[PathLike]:
        return {path for path in self.bookkeeping if _OF_SPARK.search(Path(path).as_posix())}

    def with_rows(self) -> list[PathLike]:
        """Return the parts of a table."""
        for path in self.bookkeeping:
            if "_delta_log" in Path(path).parts:
                raise Error(
                    f"{str(path).partition('_delta_log')[0]} is a Delta table, whose files also hold deleted and "
                    "replaced rows; export its present version as Parquet"
                )
        return [path for path in self.paths if path not in self.bookkeeping] or self.paths


def _files_in(path: PathLike) -> list[PathLike]:
    """List a folder's files, without the hidden ones that editors and file managers put there."""
    if os.fspath(path) != STANDARD_STREAM and not os.path.exists(path):
        raise Error(f"there is no file {os.fspath(path)[:300]!r}")
    if not os.path.isdir(path):
        return [path]
    if is_store(path):
        raise Error(f"{path} was written by w2vfast, and cannot be read together with other input")
    with explained(f"read {path}"):
        names = sorted(name for name in os.listdir(path) if not name.startswith("."))
    ours = {name for name in names if is_store(Path(path, name)) or is_named_as_model(name)}
    for name in sorted(ours):
        log.info("leaving out %s, which is a model or was written by w2vfast", Path(path, name))
    return [file for name in names if name not in ours for file in _files_in(Path(path, name))]


def _is_bookkeeping(path: PathLike, named: PathLike) -> bool:
    """Return whether it is a log or an unfinished part of Spark's.

    Those start with `_`, and have no `=` as a partition has.
    """
    names = list(Path(path).relative_to(named).parts)
    if not is_named_as_table(named) and (os.path.isfile(named) or _OF_SPARK.search(Path(named).name)):
        names.append(Path(named).name)
    return any(name.startswith("_") and "=" not in name for name in names)


def find_files(named: Iterable[PathLike], own_outputs: Iterable[PathLike] = ()) -> FoundFiles:
    """List the files, without what an earlier start of the job wrote into a directory."""
    named = list(named)
    unwanted = set(map(os.path.realpath, own_outputs))
    found = FoundFiles([], set())
    for path in named:
        files = _files_in(path)
        if len(named) > 1 or files != named:
            found.bookkeeping.update(file for file in files if _is_bookkeeping(file, path))
        found.paths.extend(file for file in files if file == path or os.path.realpath(file) not in unwanted)
    if not found.paths:
        raise Error(f"there are no files in {named[0]}")
    return found
