"""A corpus as integer ids: in an unlinked temporary file, or in a directory that later runs start from."""

import os
import tempfile
import weakref
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from w2vfast.arrays import Array
from w2vfast.corpus.table import Table
from w2vfast.corpus.text import Block
from w2vfast.corpus.vocabulary import Vocabulary
from w2vfast.files import PathLike, explained
from w2vfast.kernels.words import UNKNOWN, renumber
from w2vfast.store import Store
from w2vfast.threads import Team

FORMAT_VERSION = 1
_RENUMBERED_AT_ONCE = 1 << 18


class _Scratch:
    """A file of ids that has no name, so that nothing is left however the process ends."""

    def __init__(self, directory: PathLike | None) -> None:
        self._action = f"write a temporary file in {directory or tempfile.gettempdir()} (see --temp-dir)"
        with explained(self._action):
            self._file = tempfile.TemporaryFile(dir=directory)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def write(self, ids: Array, position: int) -> None:
        data, offset = ids.view(np.uint8).data, position * ids.itemsize
        with explained(self._action):
            while data:
                written = os.pwrite(self._file.fileno(), data, offset)
                data, offset = data[written:], offset + written

    def ids(self, length: int) -> Array:
        return np.asarray(np.memmap(self._file, np.uint32, "r", shape=length)) if length else np.empty(0, np.uint32)


@dataclass(frozen=True)
class Corpus:
    ids: Array  # per token: 2 · word + whether it starts a line. Words past the vocabulary's end are left out.
    vocabulary: Vocabulary
    occurrences: Array  # of each word in this text; a vocabulary file may give other counts
    lines: int
    lowercase: bool = False
    min_count: int = 1  # rarer words are gone for good
    fingerprint: str = ""  # of the text, where it was asked for
    scratch: _Scratch | None = None

    @property
    def tokens(self) -> int:
        """Those in the vocabulary."""
        return int(self.occurrences.sum())

    def renumbered(self, vocabulary: Vocabulary, numbers: Array, temp_dir: PathLike | None, team: Team) -> "Corpus":
        """The same text, with word w as numbers[w] of the new vocabulary. A temporary file is rewritten in place."""
        kept = numbers != UNKNOWN
        occurrences = np.zeros(len(vocabulary), np.int64)
        occurrences[numbers[kept]] = self.occurrences[kept]
        result = replace(self, vocabulary=vocabulary, occurrences=occurrences)
        size = len(vocabulary)
        if not self.scratch and size <= len(numbers) and np.array_equal(numbers[:size], np.arange(size)):
            return result
        scratch, numbers = self.scratch or _Scratch(temp_dir), np.append(numbers, np.uint32(UNKNOWN))

        def rewrite(first: int, stop: int) -> None:
            ids = np.empty(stop - first, np.uint32)
            renumber(self.ids[first:stop], numbers, ids)
            scratch.write(ids, first)

        team.split(rewrite, len(self.ids), _RENUMBERED_AT_ONCE)
        return replace(result, ids=scratch.ids(len(self.ids)), scratch=scratch)


def encode(blocks: Iterable[Block], temp_dir: PathLike | None, team: Team) -> Corpus:
    """With every word, in order of first appearance."""
    table, scratch, length = Table(), _Scratch(temp_dir), 0
    for ids in table.add(blocks, team):
        scratch.write(ids, length)
        length += len(ids)
    _, spellings, starts, counts, size = table.words
    vocabulary = Vocabulary(spellings[: starts[size]], counts[:size])
    return Corpus(scratch.ids(length), vocabulary, vocabulary.counts, table.line_ends, scratch=scratch)


def corpus_store(directory: PathLike) -> Store:
    return Store(directory, "encoded corpus", FORMAT_VERSION)


def save_corpus(corpus: Corpus, store: Store) -> None:
    fields = {name: getattr(corpus, name) for name in ("lines", "lowercase", "min_count", "fingerprint")}
    words = {"words": corpus.vocabulary.spellings, "counts": corpus.vocabulary.counts}
    store.save({"text": fields}, {"ids": corpus.ids, "occurrences": corpus.occurrences, **words})


def load_corpus(directory: PathLike) -> Corpus:
    fields, arrays = corpus_store(directory).load()
    vocabulary = Vocabulary(arrays["words"].copy(), arrays["counts"].copy())  # writable, as kernels are compiled for
    return Corpus(arrays["ids"], vocabulary, arrays["occurrences"], **fields["text"])
