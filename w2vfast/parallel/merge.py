"""How two changes to a row, made from the same start without sight of each other, become one.

Unrelated changes should add up. A correction that both sides made should not: summed over many threads it would
overshoot, and training would diverge. Below, m = mine − base and o = theirs − base, and the result replaces mine.
"""

import math

from w2vfast.arrays import Array
from w2vfast.compiler.jit import inline
from w2vfast.compiler.rows import row_bytes
from w2vfast.compiler.simd import VECTOR_BYTES, load, store, total, zeros

#: How much of a displacement one update at rate 1 takes back: along the row's own change, and in every direction.
_PULL_ALONG, _PULL_ANYWHERE = 1.0, 0.04


@inline
def _overlap(one: int, other: int, base: int, layout: Array) -> float:
    """How many times the other's change goes into this one's: a·b / b·b, and never below 0."""
    product = length = zeros()
    for column in range(0, row_bytes(layout), VECTOR_BYTES):
        start = load(base + column)
        change = load(other + column) - start
        product = product + (load(one + column) - start) * change
        length = length + change * change
    return max(0.0, total(product)) / (total(length) + 1e-30)


@inline
def _combine(mine: int, my_share: float, theirs: int, their_share: float, base: int, layout: Array) -> None:
    for column in range(0, row_bytes(layout), VECTOR_BYTES):
        own, start = load(mine + column), load(base + column)
        store(mine + column, own + (my_share - 1) * (own - start) + their_share * (load(theirs + column) - start))


def damping_among(threads: int) -> float:
    """A correction that all threads make then counts twice, as in a plain sum of two, however many they are."""
    return 1 - 1 / max(1, threads - 1)


@inline
def merge_row(mine: int, theirs: int, base: int, damping: float, layout: Array) -> None:
    """For Hogwild, which merges after few updates: m + (1 − damping·c)·o, with c the overlap of m with o, up to 1."""
    _combine(mine, 1.0, theirs, 1 - damping * min(1.0, _overlap(mine, theirs, base, layout)), base, layout)


@inline
def append_row(mine: int, theirs: int, base: int, cumulative_rate: float, layout: Array) -> None:
    """For replicas, which merge after many: as if my updates had come after theirs, and taken back a part of o.

    The cumulative rate is the rate times the number of my updates. A low one gives the sum, and a high one m alone.
    """
    kept, taken_back = math.exp(-_PULL_ANYWHERE * cumulative_rate), 1 - math.exp(-_PULL_ALONG * cumulative_rate)
    _combine(mine, 1 - kept * taken_back * _overlap(theirs, mine, base, layout), theirs, kept, base, layout)
