"""Text to text, with collocations joined by an underscore."""

import logging
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from w2vfast.arrays import Array, batches
from w2vfast.compiler.hashtable import empty_slots, with_room
from w2vfast.config import PhraseSettings
from w2vfast.corpus.decoding import Block
from w2vfast.corpus.encoded import Corpus, encode
from w2vfast.corpus.pairs import Scoring, count_pairs, mark_phrases, punctuate
from w2vfast.corpus.sources import Source
from w2vfast.corpus.token_ids import word_of
from w2vfast.system.files import PathLike
from w2vfast.system.outputs import check_outputs, write_compressed
from w2vfast.system.progress import bar
from w2vfast.system.threads import ThreadPool

log = logging.getLogger(__name__)
#: Line ends become word 0, spelt NUL, which no text has. So blank lines survive, and no pair spans two lines.
_LINE_END = b" \0\n"
_MAX_SHARDS = 16  # each reads all the ids, so more would gain little


def _with_line_end_tokens(blocks: Iterable[Block]) -> Iterator[Block]:
    yield Block(b"\0 ", "")
    for block in blocks:
        yield block._replace(text=block.text.replace(b"\n", _LINE_END))


class _Pairs:
    """The count of each pair that could be a phrase, in one table per thread."""

    def __init__(self, corpus: Corpus, settings: PhraseSettings, pool: ThreadPool) -> None:
        counts = corpus.vocabulary.counts.copy()
        counts[0] = 0
        self._pool, self._shards = pool, range(min(pool.size, _MAX_SHARDS))
        self._scoring = Scoring(counts, int(counts.sum()), settings.min_count, settings.threshold, len(self._shards))
        self._slots, self._sizes = [empty_slots() for _ in self._shards], [0 for _ in self._shards]

    def _count(self, ids: Array, shard: int) -> None:
        self._slots[shard] = with_room(self._slots[shard], self._sizes[shard] + len(ids))
        self._sizes[shard] += count_pairs(ids, self._scoring, shard, self._slots[shard])

    def count(self, ids: Array) -> None:
        self._pool.each(partial(self._count, ids), self._shards)

    def phrases(self, ids: Array) -> Array:
        """Per token, whether it makes a phrase with the next."""
        marks = np.zeros(len(ids), np.bool_)
        self._pool.each(lambda shard: mark_phrases(ids, self._scoring, shard, self._slots[shard], marks), self._shards)
        return marks


def _joined(corpus: Corpus, settings: PhraseSettings, pool: ThreadPool) -> Iterator[Block]:
    """One pass."""
    ids, pairs, sizes = corpus.ids[1:], _Pairs(corpus, settings, pool), np.diff(corpus.vocabulary.starts)
    joined, joins, unfinished = False, 0, b""
    with bar("joining", 2 * len(ids), " words") as advance:
        for part in batches(ids):
            pairs.count(ids[part.start : part.stop + 1])
            advance(part.stop - part.start)
        for part in batches(ids):
            with_next, words = ids[part.start : part.stop + 1], word_of(ids[part])
            text, line_ends = corpus.vocabulary.spell(words), np.append(word_of(with_next) == 0, True)
            joined, more = punctuate(text, np.cumsum(sizes[words]), pairs.phrases(with_next), line_ends, joined)
            whole = unfinished + text.tobytes().replace(b"\0", b"")
            cut = max(whole.rfind(b" "), whole.rfind(b"\n")) + 1  # the next pass needs whole tokens
            unfinished, joins = whole[cut:], joins + more
            advance(len(words))
            yield Block(whole[:cut], "the joined text")
    log.info("joined %s pairs among %s tokens", f"{joins:,}", f"{len(ids) - corpus.lines:,}")


def write_phrases(source: Source, output: PathLike, settings: PhraseSettings) -> None:
    check_outputs([output], source.paths)
    with ThreadPool(settings.threads) as pool, write_compressed(output) as file:
        blocks, tokens = source.blocks(settings), None
        for _ in range(settings.passes):
            corpus = encode(_with_line_end_tokens(blocks), settings.temp_dir, pool)
            blocks = _joined(corpus, settings, pool)
            if len(corpus.ids) == tokens:
                break  # the last pass joined nothing
            tokens = len(corpus.ids)
        for block in blocks:
            file.write(block.text)
