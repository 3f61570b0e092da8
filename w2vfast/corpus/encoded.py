"""A corpus as integer ids: in an unlinked temporary file, or in a directory that later runs start from."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from w2vfast.arrays import Array, batches
from w2vfast.compiler.jit import kernel
from w2vfast.corpus.decoding import TextBlock
from w2vfast.corpus.scanning import count, renumber
from w2vfast.corpus.vocabulary import Vocabulary
from w2vfast.corpus.word_table import Numbering
from w2vfast.system.files import PathLike
from w2vfast.system.scratch import ScratchArray
from w2vfast.system.store import Store
from w2vfast.system.threads import ThreadPool
from w2vfast.text.tokenizer import Tokenizer, tokenizer_array, tokenizer_in
from w2vfast.token_ids import UNKNOWN, starts_line, token_id, word_of

FORMAT_VERSION = 2
_RENUMBERED_AT_ONCE = 1 << 18
_COUNTED_AT_ONCE = 1 << 22
_COMMON_WORDS = 1 << 17


@kernel
def _mark_paired(ids: Array, stop: int, is_paired: Array) -> None:
    """Mark the pairs whose first word lies before `stop`. A mark is set only once, since other threads read it."""
    last = -1
    for position in range(len(ids)):
        word = word_of(ids[position])
        if starts_line(ids[position]):
            last = -1
        if word < len(is_paired):
            if last >= 0 and last != word and not is_paired[word] & is_paired[last]:
                is_paired[word] = True
                is_paired[last] = True
            last = word
        if position >= stop and (last < 0 or word < len(is_paired)):
            return


@dataclass(frozen=True)
class Corpus:
    ids: Array  # as in token_ids.py. Words past the vocabulary's end are left out.
    vocabulary: Vocabulary
    occurrences: Array  # of each word in this text; a vocabulary file may give other counts
    lines: int
    tokenizer: Tokenizer = Tokenizer()
    min_count: int = 1  # rarer words are gone for good
    fingerprint: str = ""  # of the text, where it was asked for
    preset: str | None = None  # that its reading implies
    event_flags: Array | None = None  # of each id, if the text was a table of events; see events.py
    time_span: tuple[float, float] | None = None  # of the events, from the first to the last
    scratch: ScratchArray | None = None
    threads: int = 1  # for its own passes over the ids

    @property
    def tokens(self) -> int:
        """Return the number of tokens that are in the vocabulary."""
        return int(self.occurrences.sum())

    def line_starts(self) -> Array:
        """Return the position in the ids at which each line starts."""
        return np.concatenate([part.start + np.flatnonzero(starts_line(self.ids[part])) for part in batches(self.ids)])

    def blocks(self) -> Iterator[TextBlock]:
        """Yield the ids as text again. No word may have been left out."""
        sizes = np.diff(self.vocabulary.starts)
        for part in batches(self.ids):
            words = word_of(self.ids[part])
            text = self.vocabulary.spell(words)  # each is followed by a line feed
            goes_on = np.flatnonzero(starts_line(self.ids[part.start + 1 : part.stop + 1]) == 0)
            text[np.cumsum(sizes[words])[goes_on] - 1] = ord(" ")
            yield TextBlock(text.tobytes(), "the corpus")

    @cached_property
    def is_paired(self) -> Array:
        """Return, for each word, whether it ever stands beside another in a line.

        Training can learn nothing of the others.
        """
        is_paired = np.zeros(len(self.vocabulary), np.bool_)
        ids = self.ids
        with ThreadPool(self.threads) as pool:
            pool.split(
                lambda first, stop: _mark_paired(ids[first:], stop - first, is_paired), len(ids), _COUNTED_AT_ONCE
            )
        return is_paired

    def renumbered(
        self, vocabulary: Vocabulary, numbers: Array, temp_dir: PathLike | None, pool: ThreadPool
    ) -> "Corpus":
        """Return the same text, with word w as numbers[w] of the new vocabulary.

        A temporary file is rewritten in place.
        """
        kept = numbers != UNKNOWN
        occurrences = np.zeros(len(vocabulary), np.int64)
        occurrences[numbers[kept]] = self.occurrences[kept]
        result = replace(self, vocabulary=vocabulary, occurrences=occurrences, threads=pool.size)
        size = len(vocabulary)
        if not self.scratch and size <= len(numbers) and np.array_equal(numbers[:size], np.arange(size)):
            return result
        scratch = self.scratch or ScratchArray(temp_dir)
        numbers = np.append(numbers, np.uint32(UNKNOWN))

        def rewrite(first: int, stop: int) -> None:
            ids = np.empty(stop - first, np.uint32)
            renumber(self.ids[first:stop], numbers, ids)
            scratch.write(ids, first)

        pool.split(rewrite, len(self.ids), _RENUMBERED_AT_ONCE)
        return replace(result, ids=scratch.mapped(len(self.ids)), scratch=scratch)


def _counts(ids: Array, words: int, pool: ThreadPool) -> Array:
    counts = np.zeros(words, np.int64)
    common = min(words, _COMMON_WORDS)
    pool.split(
        lambda first, stop: count(ids[first:stop], counts, np.zeros(common, np.int32)), len(ids), _COUNTED_AT_ONCE
    )
    return counts


def encode(
    blocks: Iterable[TextBlock], temp_dir: PathLike | None, pool: ThreadPool, table: Numbering | None = None
) -> Corpus:
    """Number every word, in order of first appearance. A caller that gives the table can watch it grow."""
    table = table or Numbering()
    scratch = ScratchArray(temp_dir)

    def placed() -> Iterator[tuple[Array, int]]:
        position = 0
        for ids in table.add(blocks, pool):
            yield ids, position
            position += len(ids)

    def write(piece: tuple[Array, int]) -> int:
        ids, position = piece
        scratch.write(ids, position)
        return len(ids)

    length = sum(pool.stream(write, placed()))
    ids = scratch.mapped(length)
    _, word_bytes, starts, size = table.words
    vocabulary = Vocabulary(word_bytes[: starts[size]], _counts(ids, size, pool))
    return Corpus(ids, vocabulary, vocabulary.counts, table.line_ends, scratch=scratch)


def encode_numbers(
    parts: Iterable[tuple[Array, Array]],
    size: int,
    names_of: Callable[[Array], list[str]],
    temp_dir: PathLike | None,
    pool: ThreadPool,
) -> Corpus:
    """Do the same for tokens that are numbers below `size`. A part has some, and whether each starts a line."""
    scratch = ScratchArray(temp_dir)
    words = np.full(size, UNKNOWN, np.uint32)
    seen = [np.zeros(0, np.int64)]
    found = 0
    length = 0
    lines = 0
    for numbers, starts in parts:
        new, places = np.unique(numbers[words[numbers] == UNKNOWN], return_index=True)
        seen.append(new[np.argsort(places)])
        words[seen[-1]] = np.arange(found, found + len(new))
        scratch.write(token_id(words[numbers], starts), length)
        found += len(new)
        length += len(numbers)
        lines += int(np.count_nonzero(starts))
    ids = scratch.mapped(length)
    vocabulary = Vocabulary.of(names_of(np.concatenate(seen)), _counts(ids, found, pool))
    return Corpus(ids, vocabulary, vocabulary.counts, lines, scratch=scratch)


def corpus_store(directory: PathLike) -> Store:
    return Store(directory, "encoded corpus", FORMAT_VERSION)


def save_corpus(corpus: Corpus, store: Store) -> None:
    fields = {name: getattr(corpus, name) for name in ("lines", "min_count", "fingerprint")}
    words = {"words": corpus.vocabulary.word_bytes, "counts": corpus.vocabulary.counts}
    tokenizer = tokenizer_array(corpus.tokenizer)
    arrays = {"preparation": tokenizer, "ids": corpus.ids, "occurrences": corpus.occurrences, **words}
    if corpus.event_flags is not None:
        arrays["moments"] = corpus.event_flags
    store.save({"text": fields, "preset": corpus.preset, "time_span": corpus.time_span}, arrays)


def _upgraded(fields: dict[str, Any], arrays: dict[str, Array]) -> tuple[dict[str, Any], dict[str, Array]]:
    """Upgrade an older format. Version 1 has only the case, in place of the preparation."""
    if fields["version"] == 1:
        arrays["preparation"] = tokenizer_array(Tokenizer(fields["text"].pop("lowercase")))
    return fields, arrays


def load_corpus(directory: PathLike) -> Corpus:
    fields, arrays = _upgraded(*corpus_store(directory).load())
    vocabulary = Vocabulary(arrays["words"].copy(), arrays["counts"].copy())  # writable, as kernels are compiled for
    tokenizer = tokenizer_in(arrays, directory)
    return Corpus(
        arrays["ids"],
        vocabulary,
        arrays["occurrences"],
        tokenizer=tokenizer,
        preset=fields.get("preset"),
        event_flags=arrays.get("moments"),
        time_span=fields.get("time_span"),
        **fields["text"],
    )
