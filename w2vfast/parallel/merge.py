"""How two changes to a row, made from the same start without sight of each other, become one.

Unrelated changes should add up. A correction that both sides made should not: summed over many threads it would
overshoot, and training would diverge. Threads, replicas, ranks and subwords all merge by this one rule.
"""

from w2vfast.arrays import Array
from w2vfast.compiler.jit import inline
from w2vfast.compiler.rows import row_bytes
from w2vfast.compiler.simd import VECTOR_BYTES, exp, load, store, total, zeros

#: How much of a displacement one update at rate 1 takes back: along the row's own change, and in every direction.
_PULL_ALONG = 1.0
_PULL_ANYWHERE = 0.04


@inline
def _overlap(mine: int, theirs: int, base: int, layout: Array) -> float:
    """Return how many times my change goes into theirs: m·t / m·m, and never below 0."""
    product = zeros()
    square = zeros()
    for column in range(0, row_bytes(layout), VECTOR_BYTES):
        start = load(base + column)
        my_change = load(mine + column) - start
        product = product + my_change * (load(theirs + column) - start)
        square = square + my_change * my_change
    return max(0.0, total(product)) / (total(square) + 1e-30)


@inline
def merge_row(mine: int, theirs: int, base: int, cumulative_rate: float, layout: Array) -> None:
    """Replace my row by what it would be if my updates had come after theirs, and taken back a part of their change.

    The cumulative rate is the rate times the number of my updates. A low one gives the sum of both changes, and a high
    one mine alone.
    """
    kept = exp(zeros() - _PULL_ANYWHERE * cumulative_rate)
    taken_back = 1.0 - exp(zeros() - _PULL_ALONG * cumulative_rate)
    repeated = kept * taken_back * _overlap(mine, theirs, base, layout)
    for column in range(0, row_bytes(layout), VECTOR_BYTES):
        own = load(mine + column)
        start = load(base + column)
        store(mine + column, own - repeated * (own - start) + kept * (load(theirs + column) - start))
