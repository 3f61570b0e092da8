"""How two changes to a row, made from the same start without sight of each other, become one.

Unrelated changes should add up. A correction that both sides made should not: summed over many threads it would
overshoot, and training would diverge. Threads, replicas, ranks and subwords all merge by this one rule.
"""

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.jit import inline
from w2vfast.compiler.numbers import load_floats, store_floats
from w2vfast.compiler.rng import random_bits
from w2vfast.compiler.rows import row_width
from w2vfast.compiler.simd import exp, total, zeros
from w2vfast.compiler.target import LANES

#: How much of a displacement one update at rate 1 takes back: along the row's own change, and in every direction.
_PULL_ALONG = 1.0
_PULL_ANYWHERE = 0.04


@inline
def _products(mine: int, theirs: int, base: int, layout: Array) -> tuple[float, float]:
    """Return m·t and m·m, for my change m and their change t."""
    product = zeros()
    square = zeros()
    for column in range(0, row_width(layout), LANES):
        start = load_floats(base, column, layout)
        my_change = load_floats(mine, column, layout) - start
        product = product + my_change * (load_floats(theirs, column, layout) - start)
        square = square + my_change * my_change
    return total(product), total(square)


@inline
def merge_row(mine: int, theirs: int, base: int, cumulative_rate: float, layout: Array) -> None:
    """Replace my row by what it would be if my updates had come after theirs, and taken back a part of their change.

    The cumulative rate is the rate times the number of my updates. A low one gives the sum of both changes, and a high
    one mine alone.
    """
    kept = exp(zeros() - _PULL_ANYWHERE * cumulative_rate)
    taken_back = 1.0 - exp(zeros() - _PULL_ALONG * cumulative_rate)
    product, square = _products(mine, theirs, base, layout)
    repeated = kept * taken_back * (max(0.0, product) / (square + 1e-30))  # of my change, as far as it is in theirs
    bits = random_bits(np.int64(product), np.int64(square + 1e9 * cumulative_rate))  # the same on every run and rank
    for column in range(0, row_width(layout), LANES):
        own = load_floats(mine, column, layout)
        start = load_floats(base, column, layout)
        merged = own - repeated * (own - start) + kept * (load_floats(theirs, column, layout) - start)
        store_floats(mine, column, merged, bits, layout)
