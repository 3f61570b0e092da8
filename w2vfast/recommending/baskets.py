"""The baskets of a corpus of events: holding out each user's last, or all that come after some time."""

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
#: The last stretch of a log has this share of its events, or up to the larger one if many have one time.
_LAST_SHARE = 0.04
_LARGEST_LAST_SHARE = 0.2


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


def last_period_before_the_stretch(corpus: Corpus) -> int | None:
    """Return where the log's last stretch of time begins, or None if it has no clock to tell that by."""
    flags = corpus.event_flags
    if flags is None:
        return None
    events = np.zeros(PERIODS, np.int64)
    for part in batches(flags):
        events += np.bincount(flags[part] >> PERIOD_SHIFT, minlength=PERIODS)
    later = 1 - np.cumsum(events) / len(flags)
    periods = np.flatnonzero(later >= _LAST_SHARE)
    if not len(periods) or later[periods[-1]] > _LARGEST_LAST_SHARE:
        return None
    return int(np.flatnonzero(events[: periods[-1] + 1])[-1])


def hold_out_after(corpus: Corpus, period: int, most: int, seed: int, temp_dir: PathLike | None) -> HeldOut:
    """Hold out all events after a period. Up to `most` of their users get a basket, and may have an empty history."""
    flags = corpus.event_flags
    assert flags is not None
    later = np.concatenate(
        [part.start + np.flatnonzero(flags[part] >> PERIOD_SHIFT > period) for part in batches(flags)]
    )
    later = later[word_of(corpus.ids[later]) < len(corpus.vocabulary)]
    starts, ends = group_bounds(corpus)
    users, firsts = np.unique(starts.searchsorted(later, "right") - 1, return_index=True)

    def known(first: int, stop: int) -> Array:
        words = word_of(corpus.ids[first:stop])
        return words[words < len(corpus.vocabulary)]

    chosen = np.random.default_rng(seed).permutation(len(users))[:most].tolist()
    histories = [known(starts[users[at]], later[firsts[at]])[-_LONGEST_HISTORY:] for at in chosen]
    baskets = [np.unique(known(later[firsts[at]], ends[users[at]])) for at in chosen]
    return HeldOut(_without(corpus, later, temp_dir), histories, baskets)
