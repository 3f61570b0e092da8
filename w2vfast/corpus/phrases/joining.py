"""One pass over a text that joins phrases: those that it finds, or those that it is given."""

from collections.abc import Iterable, Iterator, Set
from functools import partial

import numpy as np

from w2vfast.arrays import Array, batches
from w2vfast.compiler.hashtable import empty_slots, with_room
from w2vfast.corpus.decoding import TextBlock
from w2vfast.corpus.encoded import Corpus
from w2vfast.corpus.escapes import from_lines
from w2vfast.corpus.phrases.pairs import MAX_REACH, Scoring, count_pairs, mark_phrases, punctuate
from w2vfast.corpus.vocabulary import Vocabulary
from w2vfast.system.progress import bar, logger
from w2vfast.system.threads import ThreadPool
from w2vfast.text.tokenizer import Phrase
from w2vfast.token_ids import UNKNOWN, token_id, word_of

log = logger(__name__)
#: Line ends become word 0, spelt NUL, which no text has. So blank lines survive, and no pair spans two lines.
_LINE_END = "\0"
_MAX_SHARDS = 16  # each reads all the ids, so more would gain little


def with_line_ends(blocks: Iterable[TextBlock]) -> Iterator[TextBlock]:
    yield TextBlock(b"\0 ", "")
    for block in blocks:
        yield block._replace(text=block.text.replace(b"\n", b" \0\n"))


class Joiner:
    """Reads the text, and keeps the count of each pair that could be a phrase, in one table per thread."""

    def __init__(self, corpus: Corpus, connectors: Set[str], pool: ThreadPool) -> None:
        """The corpus is that of a text `with_line_ends`."""
        self._corpus = corpus
        self._pool = pool
        self._ids = self._corpus.ids[1:]
        self._shards = range(min(pool.size, _MAX_SHARDS))
        self._slots = [empty_slots() for _ in self._shards]
        self._sizes = [0 for _ in self._shards]
        counts = self._corpus.vocabulary.counts.copy()
        counts[0] = 0
        is_connector = np.zeros(len(counts), np.bool_)
        is_connector[self._numbers(sorted(connectors))] = True
        is_connector[0] = False
        self._scoring = Scoring(counts, is_connector, int(counts.sum()), 0, 0.0, len(self._shards))

    def _numbers(self, words: list[str]) -> Array:
        """Number the words. One that the text lacks counts as a line end."""
        if not words:
            return np.zeros(0, np.uint32)
        numbers = self._corpus.vocabulary.numbers_of(Vocabulary.of(words, [1] * len(words)), self._pool)
        return np.where(numbers == UNKNOWN, 0, numbers)

    def _count(self, ids: Array) -> None:
        def count(part: slice, shard: int) -> None:
            self._slots[shard] = slots = with_room(self._slots[shard], self._sizes[shard] + part.stop - part.start)
            reached = ids[part.start : part.stop + MAX_REACH]
            self._sizes[shard] += count_pairs(reached, part.stop - part.start, self._scoring, shard, slots)

        with bar("counting pairs", len(ids), " words") as advance:
            for part in batches(ids):
                self._pool.each(partial(count, part), self._shards)
                advance(part.stop - part.start)

    def learn(self, min_count: int, threshold: float) -> None:
        self._scoring = self._scoring._replace(min_count=min_count, threshold=threshold)
        self._count(self._ids)

    def taking(self, phrases: Iterable[Phrase]) -> "Joiner":
        """Count these as a text of their own. With no threshold, each pair that was counted is a phrase."""
        ids = token_id(self._numbers([word for phrase in phrases for word in (*phrase, _LINE_END)]), 0)
        ids.flags.writeable = False  # as a mapped corpus is, so that the same kernel serves
        self._count(ids)
        return self

    def _reaches(self, part: slice) -> Array:
        ids = self._ids[part.start : part.stop + MAX_REACH]
        reaches = np.zeros(part.stop - part.start, np.uint8)
        self._pool.each(lambda own: mark_phrases(ids, self._scoring, own, self._slots[own], reaches), self._shards)
        return reaches

    def phrases(self) -> frozenset[Phrase]:
        found: set[tuple[int, ...]] = set()
        for part in batches(self._ids):
            reaches = self._reaches(part)
            words = word_of(self._ids[part.start : part.stop + MAX_REACH])
            for reach in np.unique(reaches[reaches > 0]).tolist():
                places = np.flatnonzero(reaches == reach)[:, None] + np.arange(reach + 1)
                found.update(map(tuple, words[places].tolist()))
        used = np.array(sorted({word for phrase in found for word in phrase}), np.int64)
        spelling = dict(zip(used.tolist(), from_lines(self._corpus.vocabulary.spell(used).tobytes()), strict=True))
        return frozenset(tuple(spelling[word] for word in phrase) for phrase in found)

    def joined(self) -> Iterator[TextBlock]:
        ids = self._ids
        vocabulary = self._corpus.vocabulary
        sizes = np.diff(vocabulary.starts)
        taken = 0
        joins = 0
        unfinished = b""
        with bar("joining", len(ids), " words") as advance:
            for part in batches(ids):
                words = word_of(ids[part])
                line_ends = np.append(word_of(ids[part.start : part.stop + 1]) == 0, True)
                text = vocabulary.spell(words)
                taken, more = punctuate(text, np.cumsum(sizes[words]), self._reaches(part), line_ends, taken)
                whole = unfinished + text.tobytes().replace(b"\0", b"")
                cut = max(whole.rfind(b" "), whole.rfind(b"\n")) + 1  # the next pass needs whole tokens
                unfinished = whole[cut:]
                joins = joins + more
                advance(len(words))
                yield TextBlock(whole[:cut], "the joined text")
        log.info("joined %s pairs among %s tokens", f"{joins:,}", f"{len(ids) - self._corpus.lines:,}")
