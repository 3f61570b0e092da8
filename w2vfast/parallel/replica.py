"""A view of a matrix that keeps its changes to itself, so that no thread's timing can affect another's work."""

from typing import Any, NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.hashtable import KEY, VALUE, probe
from w2vfast.compiler.intrinsics import address_of, choose, prefetch
from w2vfast.compiler.jit import inline, inline_methods
from w2vfast.compiler.rows import copy_row, prefetch_row
from w2vfast.parallel.merge import append_row

#: A slot holds a row's number, the place of its copy, and its uses since it was merged. Place 0 marks a free slot.
_ROW, _PLACE, _USES, SLOT_SIZE = KEY, VALUE, 2, 3
#: Rows that one thread merges before it skips the other threads' share.
_STRIPE = 64
_ROWS_AHEAD = 8


@inline
def _slot(slots: Array, index: int) -> Any:
    """Row numbers are dense, so they serve as their own hash."""
    return probe(slots, index, index, 7919)


@inline_methods
class Replica(NamedTuple):
    """A row is copied when it is first used, so memory follows the rows of one cycle."""

    shared: Array
    touched: Array  # per row: whether any replica has a copy
    slots: Array
    copies: Array
    used: Array  # its first element counts the copies, and reaches len(copies) if they did not fit

    def row(self, index: int) -> int:
        slot = _slot(self.slots, index)
        if not self.slots[slot, _PLACE]:
            self.used[0] += 1
            if self.used[0] >= len(self.copies):
                return address_of(self.copies, 0)
            self.slots[slot, _ROW], self.slots[slot, _PLACE] = index, self.used[0]
            copy_row(address_of(self.copies, self.used[0]), address_of(self.shared, index), self.shared)
            prefetch_row(address_of(self.copies, self.used[0] + 4), self.shared)
            if not self.touched[index]:
                self.touched[index] = True
        self.slots[slot, _USES] += 1
        return address_of(self.copies, self.slots[slot, _PLACE])

    def prefetch_lookup(self, index: int) -> None:
        prefetch(address_of(self.slots, np.uint64(index) & np.uint64(len(self.slots) - 1)))

    def prefetch_address(self, index: int) -> int:
        place = self.slots[_slot(self.slots, index), _PLACE]
        return choose(place > 0, address_of(self.copies, place), address_of(self.shared, index))

    def add_uses(self, index: int, uses: int) -> None:
        slot = _slot(self.slots, index)
        self.slots[slot, _USES] += uses if self.slots[slot, _PLACE] else 0

    def end_task(self) -> None:
        """Copies are dropped at fixed points."""

    def merge(self, batch_index: int) -> None:
        """Replicas meet only in `merge_replicas`."""


class Copies(NamedTuple):
    """All replicas of one matrix. Replica r has slots[r] and used[r], and its copies start at addresses[r]."""

    shared: Array
    touched: Array
    slots: Array
    used: Array
    addresses: Array
    capacity: int
    updates_per_use: float


@inline
def _copy_of(copies: Copies, replica: int, index: int) -> Any:
    """The address of a replica's copy of a row, or 0."""
    place = copies.slots[replica, _slot(copies.slots[replica], index), _PLACE]
    return choose(place > 0, copies.addresses[replica] + place * copies.shared.itemsize, 0)


@inline
def merge_replicas(copies: Copies, due: int, final: bool, rate: float, thread: int) -> None:
    """Fold together, in order, the copies of each of the first rows. Unless it is final, the copies get the result."""
    shared, replicas = copies.shared, len(copies.slots)
    for stripe in range(thread * _STRIPE, due, replicas * _STRIPE):
        for index in range(stripe, min(stripe + _STRIPE, due)):
            coming = min(index + _ROWS_AHEAD, due - 1)
            if copies.touched[coming]:
                prefetch_row(address_of(shared, coming), shared)
                for replica in range(replicas):
                    prefetch_row(max(_copy_of(copies, replica, coming), copies.addresses[replica]), shared)
            if not copies.touched[index]:
                continue
            base, merged = address_of(shared, index), 0
            for replica in range(replicas):
                copy = _copy_of(copies, replica, index)
                slot = copies.slots[replica, _slot(copies.slots[replica], index)]
                if copy and merged:
                    append_row(copy, merged, base, rate * copies.updates_per_use * slot[_USES], shared)
                slot[_USES] = 0
                merged = copy or merged
            copy_row(base, merged, shared)
            copies.touched[index] = not final
            for replica in range(0 if final else replicas):
                copy = _copy_of(copies, replica, index)
                if copy:
                    copy_row(copy, base, shared)


@inline
def drop_copies(copies: Copies, replica: int) -> bool:
    """Returns whether they had all fitted."""
    slots = copies.slots[replica]
    for slot in range(len(slots)):
        slots[slot, _ROW] = slots[slot, _PLACE] = slots[slot, _USES] = 0
    fitted: bool = copies.used[replica, 0] <= copies.capacity
    copies.used[replica, 0] = 0
    return fitted
