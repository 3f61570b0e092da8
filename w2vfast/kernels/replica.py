"""A view of a matrix that keeps its changes to itself, so that no thread's timing can affect another's work."""

from typing import Any, NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.kernels.jit import inline, inline_methods, kernel
from w2vfast.kernels.memory import address_of, choose
from w2vfast.kernels.merging import merge_row
from w2vfast.kernels.rows import copy_row, prefetch_row

#: A slot holds a row's number, and the place of its copy. Place 0 marks a free slot.
_ROW, _PLACE = 0, 1
#: Rows that one thread merges before it skips the other threads' share.
_STRIPE = 256
_ROWS_AHEAD = 8


@inline
def _slot(slots: Array, index: int) -> Any:
    """Row numbers are dense, so they serve as their own hash. The odd factor spreads out the commonest ones."""
    last = np.uint64(len(slots) - 1)
    slot = np.uint64(3 * index) & last
    while slots[slot, _ROW] != index and slots[slot, _PLACE]:
        slot = (slot + np.uint64(7919)) & last
    return slot


@inline_methods
class Replica(NamedTuple):
    """A row is copied when it is first used, so memory follows the rows of one round."""

    shared: Array
    touched: Array  # per row: whether any replica has a copy
    slots: Array
    copies: Array
    used: Array  # its first element counts the copies

    def row(self, index: int) -> int:
        slot = _slot(self.slots, index)
        if not self.slots[slot, _PLACE]:
            self.used[0] += 1
            self.slots[slot, _ROW], self.slots[slot, _PLACE] = index, self.used[0]
            copy_row(address_of(self.copies, self.used[0]), address_of(self.shared, index), self.shared)
            prefetch_row(address_of(self.copies, self.used[0] + 4), self.shared)
            if not self.touched[index]:
                self.touched[index] = True
        return address_of(self.copies, self.slots[slot, _PLACE])

    def whereabouts(self, index: int) -> int:
        place = self.slots[_slot(self.slots, index), _PLACE]
        return choose(place > 0, address_of(self.copies, place), address_of(self.shared, index))

    def merge(self, tick: int) -> None:
        """Replicas meet only in `merge_replicas`."""


@kernel
def merge_replicas(shared: Array, touched: Array, slots: Array, copies: Array, thread: int, threads: int) -> None:
    """Fold each row's copies together in order. Replica r has slots[r], and its copies at address copies[r]."""
    for stripe in range(thread * _STRIPE, len(shared), threads * _STRIPE):
        for index in range(stripe, min(stripe + _STRIPE, len(shared))):
            coming = min(index + _ROWS_AHEAD, len(shared) - 1)
            for replica in range(len(slots) * touched[coming]):
                place = slots[replica, _slot(slots[replica], coming), _PLACE]
                prefetch_row(copies[replica] + place * shared.itemsize, shared)
            if not touched[index]:
                continue
            base, merged = address_of(shared, index), 0
            for replica in range(len(slots)):
                if place := slots[replica, _slot(slots[replica], index), _PLACE]:
                    copy = copies[replica] + place * shared.itemsize
                    if merged:
                        merge_row(copy, merged, base, shared)
                    merged = copy
            copy_row(base, merged, shared)
            touched[index] = False
