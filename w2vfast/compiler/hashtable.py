"""A hash table from keys to numbers above zero, with open addressing. A slot is a row of a 2-D array."""

from typing import Any

import numpy as np

from w2vfast.arrays import Array, batches
from w2vfast.compiler.jit import inline, kernel
from w2vfast.compiler.rng import random_bits, uniform_int

KEY = 0
VALUE = 1
_NO_KEY = -1  # no table may use it
_MAX_LOAD = 0.7


def empty_slots(size: int = 1024) -> Array:
    return np.zeros((size, 2), np.int64)


@inline
def first_slot(slots: Array, key: int) -> Any:
    return uniform_int(random_bits(key, 0), len(slots))


@inline
def probe(slots: Array, key: int, slot: int) -> Any:
    """Return the first slot from `slot` on that holds the key or is free."""
    last = np.uint64(len(slots) - 1)
    at = np.uint64(slot) & last
    while slots[at, KEY] != key and slots[at, VALUE]:
        at = (at + np.uint64(1)) & last
    return at


@inline
def free_slot(slots: Array, key: int) -> Any:
    """Return the slot for a new entry. Its key may be that of others."""
    return probe(slots, _NO_KEY, first_slot(slots, key))


@kernel
def _move(old: Array, new: Array) -> None:
    for slot in range(len(old)):
        if old[slot, VALUE]:
            place = free_slot(new, old[slot, KEY])
            new[place, KEY] = old[slot, KEY]
            new[place, VALUE] = old[slot, VALUE]


def with_room(slots: Array, keys: int) -> Array:
    """Return these slots, or a larger copy if the keys would not fit."""
    if keys <= _MAX_LOAD * len(slots):
        return slots
    larger = empty_slots(1 << int(keys / _MAX_LOAD).bit_length())
    for rows in batches(slots):
        _move(slots[rows], larger)
    return larger
