"""The distributions that training draws from, given the words' counts."""

import numpy as np

from w2vfast.arrays import Array


def keep_probabilities(counts: Array, sample: float) -> Array:
    """A word of frequency f survives subsampling with probability √(t/f) + t/f, as in word2vec.c."""
    if sample == 0:
        return np.ones(len(counts))
    rarity = min(sample, 1) * counts.sum() / counts
    return np.minimum(np.sqrt(rarity) + rarity, 1)


def log_noise_probabilities(counts: Array, exponent: float) -> Array:
    """q ∝ count^exponent. In logarithms, so that no exponent overflows."""
    logs = np.log(counts)
    with np.errstate(over="ignore"):
        weights = np.maximum(exponent * (logs - (logs.max() if exponent > 0 else logs.min())), -1e4)
    return weights - np.log(np.exp(weights).sum())


def log_target_probabilities(counts: Array, sample: float) -> Array:
    """Of each word being the one to predict, after subsampling."""
    kept = counts * keep_probabilities(counts, sample)
    return np.log(kept / kept.sum())
