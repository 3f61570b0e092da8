"""The distributions that training draws from, given the words' counts."""

from typing import Any

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.intrinsics import address_of, choose, prefetch
from w2vfast.compiler.jit import inline, kernel
from w2vfast.compiler.rng import uniform_int, uniform_u32

_THRESHOLD = 0
_ALIAS = 1


def keep_probabilities(counts: Array, sample: float) -> Array:
    """Return each word's chance to survive subsampling: √(t/f) + t/f at frequency f, as in word2vec.c."""
    if sample == 0:
        return np.ones(len(counts))
    rarity = min(sample, 1) * counts.sum() / counts
    return np.minimum(np.sqrt(rarity) + rarity, 1)


def log_noise_probabilities(counts: Array, exponent: float) -> Array:
    """Return log q, with q ∝ count^exponent. Logarithms keep any exponent from overflowing."""
    logs = np.log(counts)
    with np.errstate(over="ignore"):
        weights = np.maximum(exponent * (logs - (logs.max() if exponent > 0 else logs.min())), -1e4)
    return weights - np.log(np.exp(weights).sum())


def log_target_probabilities(counts: Array, sample: float) -> Array:
    """Return the log of each word's chance to be the target, after subsampling."""
    kept = counts * keep_probabilities(counts, sample)
    return np.log(kept / kept.sum())


def alias_table(probabilities: Array) -> Array:
    """Build the table of Walker's alias method.

    A draw picks a row uniformly, and then either that outcome or its alias.
    """
    size = len(probabilities)
    table = np.empty((size, 2), np.uint32)
    table[:, _THRESHOLD] = 2**32 - 1
    table[:, _ALIAS] = np.arange(size)
    shares = probabilities * size
    _top_up(table, shares, np.argsort(shares >= 1, kind="stable"), int(np.count_nonzero(shares < 1)))
    return table


@kernel
def _top_up(table: Array, shares: Array, outcomes: Array, donor: int) -> None:
    """Top up outcomes[:donor], which have less than a row's share, each from a donor, which may fall short in turn."""
    for position in range(len(outcomes)):
        if position == donor or donor == len(outcomes):
            break
        short = outcomes[position]
        rich = outcomes[donor]
        table[short, _THRESHOLD] = np.uint32(shares[short] * 2**32)
        table[short, _ALIAS] = rich
        shares[rich] -= 1 - shares[short]
        if shares[rich] < 1:
            donor += 1


@inline
def draw(table: Array, bits: Any) -> Any:
    outcome = np.uint64(uniform_int(bits, len(table)))
    return choose(uniform_u32(bits) < table[outcome, _THRESHOLD], outcome, table[outcome, _ALIAS])


@inline
def prefetch_draw(table: Array, bits: Any) -> None:
    prefetch(address_of(table, uniform_int(bits, len(table))))
