"""A corpus of sessions, with the last items of some held out."""

from dataclasses import replace

import numpy as np

from w2vfast.arrays import batches
from w2vfast.corpus.encoded import Corpus
from w2vfast.corpus.token_ids import UNKNOWN, token_id, word_of
from w2vfast.corpus.vocabulary import Vocabulary
from w2vfast.errors import Error
from w2vfast.system.files import PathLike
from w2vfast.system.scratch import ScratchArray

_MOST_SESSIONS = 20_000
_LONGEST_HISTORY = 1000


def hold_out_last_items(corpus: Corpus, seed: int, temp_dir: PathLike | None) -> tuple[Corpus, list[list[str]]]:
    """The corpus without those items, and the sessions that end in them: half of those that have two items."""
    starts = corpus.line_starts()
    ends = np.append(starts[1:], len(corpus.ids))
    words = corpus.vocabulary.words()
    usable = np.flatnonzero((ends - starts > 1) & (word_of(corpus.ids[ends - 1]) < len(words)))
    if len(usable) < 2:
        raise Error("tune needs sessions to hold out, and fewer than two lines have two items; give more")
    chosen = np.sort(np.random.default_rng(seed).permutation(usable)[: min(_MOST_SESSIONS, len(usable) // 2)])

    sessions = []
    for start, end in zip(starts[chosen], ends[chosen], strict=True):
        numbers = word_of(corpus.ids[max(start, end - _LONGEST_HISTORY) : end]).tolist()
        sessions.append([words[number] for number in numbers if number < len(words)])

    last = ends[chosen] - 1
    scratch = ScratchArray(temp_dir)
    for part in batches(corpus.ids):
        ids = corpus.ids[part].copy()
        ids[last[(last >= part.start) & (last < part.stop)] - part.start] = token_id(UNKNOWN, 0)
        scratch.write(ids, part.start)
    held_out = np.bincount(word_of(corpus.ids[last]), minlength=len(words))
    vocabulary = Vocabulary(corpus.vocabulary.word_bytes, corpus.vocabulary.counts - held_out)
    ids = scratch.mapped(len(corpus.ids))
    return replace(corpus, ids=ids, vocabulary=vocabulary, occurrences=corpus.occurrences - held_out), sessions
