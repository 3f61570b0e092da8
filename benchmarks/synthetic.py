"""Seeded corpora with a known structure."""

import numpy as np

from w2vfast.arrays import Array


def zipf(size: int, exponent: float = 1) -> Array:
    weights = np.arange(1.0, size + 1) ** -exponent
    return weights / weights.sum()


def large_vocabulary(words: int, rng: np.random.Generator) -> Array:
    """Return lines of 100 Zipf-distributed ids, in which each of the words occurs at least once."""
    tokens = np.concatenate([np.arange(words), rng.choice(words, 9 * words, p=zipf(words))])
    return rng.permutation(tokens)[: len(tokens) // 100 * 100].reshape(-1, 100)
