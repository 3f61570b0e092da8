"""Counter-based random numbers: draw n of a stream is a hash of (key, n), whichever thread asks, and whenever."""

from typing import Any

import numpy as np

from w2vfast.compiler.jit import inline


@inline
def random_bits(key: Any, counter: Any) -> Any:
    """Return 64 random bits, by SplitMix64.

    They also serve as the key of a further stream. Works on NumPy arrays too.
    """
    z = np.uint64(key) + (np.uint64(counter) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@inline
def uniform_int(bits: Any, limit: int) -> Any:
    """Return an integer in 0..limit-1 from the high half of the bits."""
    return np.int64((bits >> np.uint64(32)) * np.uint64(limit) >> np.uint64(32))


@inline
def uniform_u32(bits: Any) -> Any:
    """Return an integer in 0..2^32-1 from the low half of the bits, to compare with a probability times 2^32."""
    return np.int64(bits & np.uint64(0xFFFFFFFF))


@inline
def uniform_float(bits: Any) -> Any:
    """Return a number in [0, 1)."""
    return np.int64(bits >> np.uint64(11)) * 2.0**-53


def derive_key(seed: int, *path: int) -> np.uint64:
    """Return the key of the stream that a path of small numbers names."""
    key = np.uint64(seed % 2**64)
    with np.errstate(over="ignore"):
        for step in path:
            key = random_bits(key, step)
    return key
