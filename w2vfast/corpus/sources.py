"""The forms a corpus can take: files, directories, an encoded corpus, token lists, or an array of walks."""

import hashlib
import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Set
from itertools import chain
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from w2vfast.arrays import Array, batches
from w2vfast.config import TextSettings
from w2vfast.corpus.decoding import BLOCK_BYTES, Block, file_blocks, to_block
from w2vfast.errors import Error, UsageError
from w2vfast.system.files import STANDARD_STREAM, PathLike, explained
from w2vfast.system.store import is_store

log = logging.getLogger(__name__)
_IN_MEMORY = "the corpus"
_NOT_LINES = str, bytes, bytearray, memoryview, Mapping, Set
_NOT_LETTERS = "To train on sentences, give each as a list of tokens, such as line.split()"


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


def _line(tokens: Any, number: int) -> str:
    if isinstance(tokens, _NOT_LINES) or not isinstance(tokens, Iterable):
        kind = type(tokens).__name__
        raise UsageError(f"item {number} of the corpus is a {kind}, not an ordered sequence of tokens. {_NOT_LETTERS}")
    if hasattr(tokens, "compressed") and getattr(tokens, "ndim", 0) == 1:  # a masked array
        tokens = tokens.compressed()
    tokens = tokens.tolist() if isinstance(tokens, np.ndarray) else list(tokens)
    try:
        line = " ".join(tokens)
    except TypeError:
        tokens = [str(token) if isinstance(token, int | Integral) else token for token in tokens]
        line = " ".join(map(str, tokens))
    if line.split() != tokens:
        token = next(token for token in tokens if str(token).split() != [token])
        raise UsageError(
            f"item {number} of the corpus has the token {token!r}; a token is an integer, "
            "or a string that is not empty and holds no white space"
        )
    return line + "\n"


def _sentence_blocks(sentences: Iterable[Any], settings: TextSettings) -> Iterator[Block]:
    lines, size = [], 0
    for number, tokens in enumerate(sentences, 1):
        lines.append(_line(tokens, number))
        size += len(lines[-1])
        if size >= BLOCK_BYTES:
            yield to_block("".join(lines), _IN_MEMORY, False, settings)
            lines, size = [], 0
    yield to_block("".join(lines), _IN_MEMORY, False, settings)


def _walk_blocks(walks: Array) -> Iterator[Block]:
    for rows in batches(walks):
        native = np.ascontiguousarray(walks[rows], walks.dtype.newbyteorder("="))
        nested = orjson.dumps(native, option=orjson.OPT_SERIALIZE_NUMPY)
        yield Block(nested[2:-2].replace(b"],[", b"\n").replace(b",", b" ") + b"\n", _IN_MEMORY)


class Source:
    """A corpus as the user gave it. It can be read once."""

    def __init__(self, corpus: Any) -> None:
        self.paths: list[PathLike] = []
        self.encoded: PathLike | None = None
        self._items: Any = corpus
        self._named: set[str] = set()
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
            looks_like_text = isinstance(path, str) and not Path(path).suffix and os.sep not in path
            raise Error(f"there is no file {os.fspath(path)[:300]!r}" + f". {_NOT_LETTERS}" * looks_like_text)
        return path

    def _find_files(self, paths: list[PathLike]) -> None:
        if len(paths) == 1 and is_store(paths[0]):
            self.encoded = paths[0]
            return
        self._named = set(map(os.path.realpath, paths))
        self.paths = [file for path in paths for file in _files_in(path)]
        if not self.paths:
            raise Error(f"there are no files in {paths[0]}")

    def leave_out(self, paths: list[PathLike]) -> None:
        """Of the files that were found in directories."""
        unwanted = set(map(os.path.realpath, paths)) - self._named
        self.paths = [path for path in self.paths if os.path.realpath(path) not in unwanted] or self.paths

    def blocks(self, settings: TextSettings) -> Iterator[Block]:
        if self.encoded:
            raise Error(f"{self.encoded} was written by w2vfast; this command needs text")
        if self.paths:
            return file_blocks(self.paths, settings)
        return (
            _walk_blocks(self._items)
            if isinstance(self._items, np.ndarray)
            else _sentence_blocks(self._items, settings)
        )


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
