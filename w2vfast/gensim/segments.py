"""gensim's corpus, an iterable of lists of any keys, as a series of arrays of token ids."""

from collections.abc import Hashable, Iterable, Iterator
from itertools import repeat
from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.corpus.numbering import Numbering
from w2vfast.corpus.token_ids import UNKNOWN, token_id
from w2vfast.corpus.tokenizer import renumber
from w2vfast.system.scratch import ScratchArray

#: All threads join after a segment, so it grows with them.
_TOKENS_PER_THREAD = 1 << 18
_MOST_THREADS = 32
Sentences = Iterable[Iterable[Hashable]]


class Segment(NamedTuple):
    ids: Array
    sentences: int


def _segment(words: Array, starts: list[int]) -> Segment:
    first_of_line = np.zeros(len(words) + 1, np.bool_)
    first_of_line[starts] = True
    return Segment(token_id(words, first_of_line[:-1]), len(starts))


def segment_tokens(threads: int) -> int:
    return _TOKENS_PER_THREAD * min(max(threads, 2), _MOST_THREADS)


def read_segments(sentences: Sentences, numbering: Numbering, threads: int) -> Iterator[Segment]:
    length = segment_tokens(threads)
    keys: list[Hashable] = []
    starts: list[int] = []
    for sentence in sentences:
        starts.append(len(keys))
        keys.extend(sentence)
        if len(keys) + len(starts) >= length:
            yield _segment(numbering.numbers(keys), starts)
            keys = []
            starts = []
    if starts:
        yield _segment(numbering.numbers(keys), starts)


def vocabulary_numbers(key_to_index: dict[Hashable, int], keys: Iterable[Hashable]) -> Iterable[int]:
    return map(key_to_index.get, keys, repeat(UNKNOWN))


class StoredSegments:
    """A constant corpus in a temporary file, so that Python goes through its tokens only once."""

    def __init__(self, keys: Iterable[Hashable] | None = None) -> None:
        """`keys` are those that the segments are numbered by, unless they are the model's."""
        self._file = ScratchArray(None)
        self._keys = keys
        self._length = 0
        self._places: list[tuple[int, int, int]] = []
        self._numbers: Array | None = None

    def add(self, segment: Segment) -> None:
        self._file.write(segment.ids, self._length)
        self._places.append((self._length, len(segment.ids), segment.sentences))
        self._length += len(segment.ids)

    def shuffled(self, key_to_index: dict[Hashable, int], seed: int) -> Iterator[Segment]:
        if self._keys is not None:
            self._numbers = np.array([*vocabulary_numbers(key_to_index, self._keys), UNKNOWN], np.uint32)
            self._keys = None
        for number in np.random.default_rng(seed).permutation(len(self._places)):
            position, length, sentences = self._places[number]
            ids = self._file.read(position, length)
            if self._numbers is not None:
                renumber(ids, self._numbers, ids)
            yield Segment(ids, sentences)
