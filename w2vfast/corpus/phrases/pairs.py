"""Counting neighbouring words, and joining the pairs that occur far more often than chance would have it."""

from typing import Any, NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.hashtable import KEY, VALUE, first_slot, probe
from w2vfast.compiler.intrinsics import choose
from w2vfast.compiler.jit import inline, kernel
from w2vfast.compiler.rng import random_bits
from w2vfast.corpus.scanning import LINE_FEED
from w2vfast.token_ids import word_of

#: The most tokens from a phrase's first word to its last. Those between are connectors.
MAX_REACH = 8
_SPACE, _UNDERSCORE = b" _"


class Scoring(NamedTuple):
    counts: Array  # per word
    is_connector: Array
    tokens: int
    min_count: int
    threshold: float
    shards: int  # a pair is counted by the thread whose number is its first word's, modulo this


@inline
def _is_phrase(scoring: Scoring, a: int, b: int, together: int) -> Any:
    """Return word2phrase's score: (count(a b) − min_count) / (count(a) · count(b)) · tokens."""
    return (
        float(together - scoring.min_count) * scoring.tokens > scoring.threshold * scoring.counts[a] * scoring.counts[b]
    )


@inline
def _slot(slots: Array, ids: Array, position: int, scoring: Scoring, shard: int) -> tuple[Any, int]:
    """Return the slot for the pair that starts here, and where the pair ends.

    The slot is -1 if the pair is another shard's or could never score enough.
    """
    a = word_of(ids[position])
    end = position + 1
    between = np.uint64(0)
    if a % scoring.shards != shard or scoring.is_connector[a]:
        return -1, end
    while end < min(position + MAX_REACH, len(ids) - 1) and scoring.is_connector[word_of(ids[end])]:
        between = random_bits(between, word_of(ids[end]))
        end = end + 1
    b = word_of(ids[end])
    if scoring.is_connector[b] or not _is_phrase(scoring, a, b, min(scoring.counts[a], scoring.counts[b])):
        return -1, end
    key = (a << 32 | b) ^ np.int64(between >> np.uint64(1))
    slot = np.int64(probe(slots, key, first_slot(slots, key)))
    slots[slot, KEY] = key
    return slot, end


@kernel
def count_pairs(ids: Array, starts: int, scoring: Scoring, shard: int, slots: Array) -> int:
    """Count the pairs that start at the leading tokens. Returns the number of new pairs."""
    new = 0
    for position in range(min(starts, len(ids) - 1)):
        slot, _ = _slot(slots, ids, position, scoring, shard)
        if slot >= 0:
            if not slots[slot, VALUE]:
                new += 1
            slots[slot, VALUE] += 1
    return new


@kernel
def mark_phrases(ids: Array, scoring: Scoring, shard: int, slots: Array, reaches: Array) -> None:
    """Note, where a phrase starts, how many more tokens it has."""
    for position in range(min(len(reaches), len(ids) - 1)):
        slot, end = _slot(slots, ids, position, scoring, shard)
        if slot >= 0 and _is_phrase(scoring, word_of(ids[position]), word_of(ids[end]), slots[slot, VALUE]):
            reaches[position] = end - position


@kernel
def punctuate(text: Array, ends: Array, reaches: Array, line_ends: Array, taken: int) -> tuple[int, int]:
    """Set the byte after each token: an underscore, a space, or zero (to be left out) next to a line end.

    Phrases are joined from the left, and do not overlap. `taken` counts the next tokens that belong to an earlier
    phrase. Returns that count for the tokens after these, and the number of phrases.
    """
    joins = 0
    for token in range(len(ends)):
        if not taken and reaches[token]:
            joins += 1
        taken = choose(taken > 0, taken - 1, reaches[token])
        text[ends[token] - 1] = _UNDERSCORE if taken else 0 if line_ends[token + 1] else _SPACE
        if line_ends[token]:
            text[ends[token] - 1] = LINE_FEED
    return taken, joins
