"""A view of a matrix that keeps its changes to itself, so that no thread's timing can affect another's work."""

from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.intrinsics import address_of, choose, prefetch
from w2vfast.compiler.jit import inline, inline_methods
from w2vfast.compiler.rows import copy_row, prefetch_row
from w2vfast.model.protocols import list_one_by_one
from w2vfast.parallel.merge import merge_row
from w2vfast.parallel.merge_schedule import MergeSchedule

#: What a replica knows of a row: the place of its copy, or 0 if it has none, and its uses since it was merged.
ENTRY = np.dtype([("place", np.uint32), ("uses", np.uint32)])


@inline_methods
class Replica(NamedTuple):
    """A row is copied when it is first used, so the copies' memory follows the rows of one cycle."""

    shared: Array
    touched: Array  # per row: whether any replica has a copy
    has_copy: Array  # a bit per row: whether this one has. A merge reads these far faster than the entries
    entries: Array
    copies: Array
    used: Array  # its first element counts the copies, and reaches len(copies) if they did not fit

    def row(self, index: int) -> int:
        entry = self.entries[np.uint64(index)]
        if not entry.place:
            self.used[0] += 1
            if self.used[0] >= len(self.copies):
                return address_of(self.copies, 0)
            entry.place = self.used[0]
            entry.uses = 0
            copy_row(address_of(self.copies, entry.place), address_of(self.shared, index), self.shared)
            prefetch_row(address_of(self.copies, entry.place + 4), self.shared)
            self.has_copy[index >> 3] |= 1 << (index & 7)
            if not self.touched[index]:
                self.touched[index] = True
        entry.uses += 1
        return address_of(self.copies, entry.place)

    def list_rows(self, indices: Array, count: int, uses: int, addresses: Array) -> None:
        list_one_by_one(self, indices, count, uses, addresses)

    def prefetch_lookup(self, index: int) -> None:
        prefetch(address_of(self.entries, index))

    def prefetch_address(self, index: int) -> int:
        place = self.entries[np.uint64(index)].place
        return choose(place > 0, address_of(self.copies, place), address_of(self.shared, index))

    def add_uses(self, index: int, uses: int) -> None:
        self.entries[np.uint64(index)].uses += uses

    def end_task(self) -> None:
        """Do nothing: copies are dropped at fixed points."""

    def merge(self, cumulative_rate: float, everything: bool) -> None:
        """Do nothing: replicas meet only in `merge_replicas`."""


class Copies(NamedTuple):
    """All replicas of one matrix. Replica r has row r of the arrays, and its copies start at addresses[r]."""

    shared: Array
    touched: Array
    has_copy: Array
    entries: Array
    used: Array
    addresses: Array
    capacity: int
    updates_per_use: float
    schedule: MergeSchedule
    found: Array  # of FOUND. For each thread, room for each replica's copy of each row of a stripe


#: A copy of a row: its address, or 0 where the replica has none, and its uses since it was merged.
FOUND = np.dtype([("address", np.int64), ("uses", np.int64)])


@inline
def _find_copies(copies: Copies, index: int, found: Array) -> None:
    """Note each replica's copy of the row, start to fetch it, and count its uses anew."""
    prefetch_row(address_of(copies.shared, index), copies.shared)
    for replica in range(len(found)):
        found[replica].address = 0
        if copies.has_copy[replica, index >> 3] >> (index & 7) & 1:
            entry = copies.entries[replica, index]
            found[replica].address = copies.addresses[replica] + entry.place * copies.shared.strides[0]
            found[replica].uses = entry.uses
            entry.uses = 0
            prefetch_row(found[replica].address, copies.shared)


@inline
def _fold_copies(copies: Copies, index: int, found: Array, final: bool, rate: float) -> None:
    base = address_of(copies.shared, index)
    merged = 0
    for copy in found:
        if copy.address:
            if merged:
                merge_row(copy.address, merged, base, rate * copies.updates_per_use * copy.uses, copies.shared)
            merged = copy.address
    copy_row(base, merged, copies.shared)
    if final:
        copies.touched[index] = False
        return
    for copy in found:
        if copy.address:
            copy_row(copy.address, base, copies.shared)


@inline
def merge_replicas(copies: Copies, step: int, final: bool, rate: float, thread: int) -> None:
    """Fold together, in order, the copies of each row that is due. Unless it is final, the copies get the result.

    The threads take turns at stripes of rows. Those are narrow, or one thread would get all the busiest rows.
    """
    due = len(copies.shared) if final else copies.schedule.rows_due(step)
    threads, stripe, _ = copies.found.shape
    found = copies.found[thread]
    for first in range(thread * stripe, due, threads * stripe):
        rows = range(first, min(first + stripe, due))
        for index in rows:
            if copies.touched[index]:
                _find_copies(copies, index, found[index - first])
        for index in rows:
            if copies.touched[index]:
                _fold_copies(copies, index, found[index - first], final, rate)


@inline
def drop_copies(copies: Copies, replica: int) -> bool:
    """Drop the copies, and return whether they had all fitted."""
    for byte in range(copies.has_copy.shape[1]):
        if copies.has_copy[replica, byte]:
            copies.has_copy[replica, byte] = 0
            for index in range(8 * byte, 8 * byte + 8):
                copies.entries[replica, index].place = 0
    fitted: bool = copies.used[replica, 0] <= copies.capacity
    copies.used[replica, 0] = 0
    return fitted
