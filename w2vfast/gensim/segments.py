"""gensim's corpus, an iterable of lists of any keys, as a series of arrays of token ids."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import count, repeat
from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.corpus.scanning import renumber
from w2vfast.system.scratch import ScratchArray
from w2vfast.token_ids import UNKNOWN, token_id

#: All threads join after a segment, so it grows with them.
_TOKENS_PER_THREAD = 1 << 18
_MOST_THREADS = 32
Sentences = Iterable[Iterable[Hashable]]
Numbering = Callable[[Iterable[Hashable]], Iterable[int]]


class Segment(NamedTuple):
    ids: Array
    sentences: int


def _segment(words: list[int], starts: list[int]) -> Segment:
    first_of_line = np.zeros(len(words) + 1, np.bool_)
    first_of_line[starts] = True
    return Segment(token_id(np.fromiter(words, np.uint32, len(words)), first_of_line[:-1]), len(starts))


def segment_tokens(threads: int) -> int:
    return _TOKENS_PER_THREAD * min(max(threads, 2), _MOST_THREADS)


def read_segments(sentences: Sentences, numbering: Numbering, threads: int) -> Iterator[Segment]:
    length = segment_tokens(threads)
    words: list[int] = []
    starts: list[int] = []
    for sentence in sentences:
        starts.append(len(words))
        words += numbering(sentence)
        if len(words) + len(starts) >= length:
            yield _segment(words, starts)
            words = []
            starts = []
    if starts:
        yield _segment(words, starts)


def by_first_appearance() -> tuple[Numbering, Iterable[Hashable]]:
    """Return a numbering by first appearance, and a live view of its keys in that order."""
    numbers: dict[Hashable, int] = defaultdict(count().__next__)
    return lambda sentence: map(numbers.__getitem__, sentence), numbers.keys()


def by_vocabulary(key_to_index: dict[Hashable, int]) -> Numbering:
    return lambda sentence: map(key_to_index.get, sentence, repeat(UNKNOWN))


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
            self._numbers = np.array([*by_vocabulary(key_to_index)(self._keys), UNKNOWN], np.uint32)
            self._keys = None
        for number in np.random.default_rng(seed).permutation(len(self._places)):
            position, length, sentences = self._places[number]
            ids = self._file.read(position, length)
            if self._numbers is not None:
                renumber(ids, self._numbers, ids)
            yield Segment(ids, sentences)
