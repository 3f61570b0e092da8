"""The slots of a hash table from 64-bit keys to numbers above zero. A key that finds its slot taken tries the next."""

from typing import Any

import numpy as np

from w2vfast.arrays import Array, batches
from w2vfast.kernels.jit import inline, kernel
from w2vfast.kernels.rng import below, random_bits

KEY, VALUE = 0, 1
_MAX_LOAD = 0.7


def empty_slots(size: int = 1024) -> Array:
    return np.zeros((size, 2), np.int64)


@inline
def first_slot(slots: Array, key: int) -> Any:
    return below(random_bits(key, 0), len(slots))


@inline
def next_slot(slots: Array, slot: int) -> int:
    return (slot + 1) & (len(slots) - 1)


@inline
def free_slot(slots: Array, key: int) -> Any:
    slot = first_slot(slots, key)
    while slots[slot, VALUE]:
        slot = next_slot(slots, slot)
    return slot


@kernel
def _move(old: Array, new: Array) -> None:
    for slot in range(len(old)):
        if old[slot, VALUE]:
            place = free_slot(new, old[slot, KEY])
            new[place, KEY], new[place, VALUE] = old[slot, KEY], old[slot, VALUE]


def with_room(slots: Array, keys: int) -> Array:
    """These slots, or a larger copy if they are too few for so many keys."""
    if keys <= _MAX_LOAD * len(slots):
        return slots
    larger = empty_slots(1 << int(keys / _MAX_LOAD).bit_length())
    for rows in batches(slots):
        _move(slots[rows], larger)
    return larger
