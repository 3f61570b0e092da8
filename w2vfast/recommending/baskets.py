"""The baskets of a corpus of events: holding some out, and how recent each item is."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array, batches
from w2vfast.corpus.encoded import Corpus
from w2vfast.corpus.events import IS_TIED, PERIOD_SHIFT, PERIODS, STARTS_GROUP
from w2vfast.corpus.vocabulary import Vocabulary
from w2vfast.system.files import PathLike
from w2vfast.system.scratch import ScratchArray
from w2vfast.token_ids import UNKNOWN, token_id, word_of

_LONGEST_HISTORY = 2000
#: A recent count halves with each of this many parts of the log's events.
_HALVINGS = 20


class HeldOut(NamedTuple):
    corpus: Corpus  # without the baskets
    histories: list[Array]  # the words before each basket
    baskets: list[Array]


def group_bounds(corpus: Corpus) -> tuple[Array, Array]:
    """Return where each user's events start and end. Without moments, a line is a user."""
    starts = corpus.line_starts() if corpus.event_flags is None else np.flatnonzero(corpus.event_flags & STARTS_GROUP)
    return starts, np.append(starts[1:], len(corpus.ids))


def _last_basket(corpus: Corpus, start: int, end: int) -> tuple[Array, Array]:
    """Return the positions of a user's known events before it, and in it. Without moments, each event is a basket."""
    known = start + np.flatnonzero(word_of(corpus.ids[start:end]) < len(corpus.vocabulary))
    first = known[-1] if len(known) else start
    while corpus.event_flags is not None and corpus.event_flags[first] & IS_TIED:
        first -= 1
    return known[known < first][-_LONGEST_HISTORY:], known[known >= first]


def _without(corpus: Corpus, positions: Array, temp_dir: PathLike | None) -> Corpus:
    scratch = ScratchArray(temp_dir)
    for part in batches(corpus.ids):
        ids = corpus.ids[part].copy()
        ids[positions[slice(*positions.searchsorted((part.start, part.stop)))] - part.start] = token_id(UNKNOWN, 0)
        scratch.write(ids, part.start)
    removed = np.bincount(word_of(corpus.ids[positions]), minlength=len(corpus.vocabulary))
    vocabulary = Vocabulary(corpus.vocabulary.word_bytes, np.maximum(corpus.vocabulary.counts - removed, 0))
    ids = scratch.mapped(len(corpus.ids))
    return replace(corpus, ids=ids, vocabulary=vocabulary, occurrences=corpus.occurrences - removed, scratch=None)


def hold_out_baskets(corpus: Corpus, most: int, seed: int, temp_dir: PathLike | None) -> HeldOut:
    """Hold out the last basket of every second user who has two, for up to `most` users."""
    starts, ends = group_bounds(corpus)
    users = np.random.default_rng(seed).permutation(np.flatnonzero(ends - starts > 1))
    if corpus.event_flags is not None:  # the latest baskets are most like those to come
        periods = corpus.event_flags[ends[users] - 1] >> PERIOD_SHIFT
        users = users[np.argsort(PERIODS - periods, kind="stable")]
    splits = []
    for user in users[: 20 * most].tolist():
        history, basket = _last_basket(corpus, starts[user], ends[user])
        if len(history):
            splits.append((history, basket))
        if len(splits) == 2 * most:
            break
    splits = splits[1::2]
    positions = np.sort(np.concatenate([np.zeros(0, int), *(basket for _, basket in splits)]))
    return HeldOut(
        _without(corpus, positions, temp_dir),
        [word_of(corpus.ids[history]) for history, _ in splits],
        [np.unique(word_of(corpus.ids[basket])) for _, basket in splits],
    )


def recent_counts(corpus: Corpus) -> Array:
    """Count each word, with weight 1 for the latest event. Without times, the order of the text stands for them."""
    words = len(corpus.vocabulary)

    def periods(part: slice) -> Array:
        if corpus.event_flags is None:
            return np.arange(part.start, part.stop) * PERIODS // len(corpus.ids)
        return corpus.event_flags[part] >> PERIOD_SHIFT

    events = sum(np.bincount(periods(part), minlength=PERIODS) for part in batches(corpus.ids))
    weights = 0.5 ** (_HALVINGS * (1 - np.cumsum(events) / len(corpus.ids)))
    counts = np.zeros(words + 1)
    for part in batches(corpus.ids):
        np.add.at(counts, np.minimum(word_of(corpus.ids[part]), words), weights[periods(part)])
    return counts[:words]
