"""Walker's alias method: a draw from any distribution in constant time.

The table has a row per outcome. A draw picks a row uniformly, and tosses a coin between that outcome and its alias.
"""

from typing import Any

import numpy as np

from w2vfast.arrays import Array
from w2vfast.kernels.jit import inline, kernel
from w2vfast.kernels.memory import choose
from w2vfast.kernels.rng import below, coin

_THRESHOLD, _ALIAS = 0, 1


def alias_table(probabilities: Array) -> Array:
    size = len(probabilities)
    table = np.empty((size, 2), np.uint32)
    table[:, _THRESHOLD], table[:, _ALIAS] = 2**32 - 1, np.arange(size)
    shares = probabilities * size
    _top_up(table, shares, np.argsort(shares >= 1, kind="stable"), int(np.count_nonzero(shares < 1)))
    return table


@kernel
def _top_up(table: Array, shares: Array, outcomes: Array, donor: int) -> None:
    """outcomes[:donor] have less than a row's share. Each is topped up by a donor, which may fall short in turn."""
    for position in range(len(outcomes)):
        if position == donor or donor == len(outcomes):
            break
        short, rich = outcomes[position], outcomes[donor]
        table[short, _THRESHOLD], table[short, _ALIAS] = np.uint32(shares[short] * 2**32), rich
        shares[rich] -= 1 - shares[short]
        donor += shares[rich] < 1


@inline
def draw(table: Array, bits: Any) -> Any:
    outcome = below(bits, len(table))
    return choose(coin(bits) < table[outcome, _THRESHOLD], outcome, table[outcome, _ALIAS])
