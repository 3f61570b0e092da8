"""Counting neighbouring words, and joining the pairs that occur far more often than chance would have it."""

from typing import Any, NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.hashtable import KEY, VALUE, first_slot, probe
from w2vfast.compiler.jit import inline, kernel
from w2vfast.corpus.token_ids import word_of
from w2vfast.corpus.tokenizer import LINE_FEED

_SPACE, _UNDERSCORE = b" _"


class Scoring(NamedTuple):
    counts: Array  # per word
    tokens: int
    min_count: int
    threshold: float
    shards: int  # a pair is counted by the thread whose number is its first word's, modulo this


@inline
def _is_phrase(scoring: Scoring, a: int, b: int, together: int) -> Any:
    """word2phrase's score: (count(a b) − min_count) / (count(a) · count(b)) · tokens."""
    return (
        float(together - scoring.min_count) * scoring.tokens > scoring.threshold * scoring.counts[a] * scoring.counts[b]
    )


@inline
def _slot(slots: Array, ids: Array, position: int, scoring: Scoring, shard: int) -> Any:
    """The slot for the pair that starts here, or -1 if it is another shard's or could never score enough."""
    a, b = word_of(ids[position]), word_of(ids[position + 1])
    if a % scoring.shards != shard or not _is_phrase(scoring, a, b, min(scoring.counts[a], scoring.counts[b])):
        return -1
    key = a << 32 | b
    slot = np.int64(probe(slots, key, first_slot(slots, key), 1))
    slots[slot, KEY] = key
    return slot


@kernel
def count_pairs(ids: Array, scoring: Scoring, shard: int, slots: Array) -> int:
    """Returns the number of new pairs."""
    new = 0
    for position in range(len(ids) - 1):
        slot = _slot(slots, ids, position, scoring, shard)
        if slot >= 0:
            new += slots[slot, VALUE] == 0
            slots[slot, VALUE] += 1
    return new


@kernel
def mark_phrases(ids: Array, scoring: Scoring, shard: int, slots: Array, marks: Array) -> None:
    for position in range(len(ids) - 1):
        slot = _slot(slots, ids, position, scoring, shard)
        if slot >= 0:
            a, b = word_of(ids[position]), word_of(ids[position + 1])
            marks[position] = _is_phrase(scoring, a, b, slots[slot, VALUE])


@kernel
def punctuate(text: Array, ends: Array, marks: Array, line_ends: Array, joined: bool) -> tuple[bool, int]:
    """Set the byte after each token: an underscore, a space, or zero (to be left out) next to a line end.

    Pairs are joined from the left, and do not overlap. Returns whether the last token is joined, and how many are.
    """
    joins = 0
    for token in range(len(ends)):
        joined = marks[token] and not joined
        joins += joined
        text[ends[token] - 1] = _UNDERSCORE if joined else 0 if line_ends[token + 1] else _SPACE
        if line_ends[token]:
            text[ends[token] - 1] = LINE_FEED
    return joined, joins
