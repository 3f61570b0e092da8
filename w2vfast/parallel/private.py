"""A thread's view of a matrix under Hogwild: its own copies of the busiest rows, and the shared matrix for the rest."""

from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.intrinsics import address_of, choose
from w2vfast.compiler.jit import inline_methods
from w2vfast.compiler.lists import list_addresses
from w2vfast.compiler.rows import aligned_zeros, copy_row, prefetch_row
from w2vfast.compiler.synchronisation import Locks
from w2vfast.parallel.merge import merge_row
from w2vfast.parallel.merge_schedule import MergeSchedule

#: Rows that are merged under one lock.
BLOCK_ROWS = 16
_ROWS_AHEAD = 4
#: A thread's batches and its cumulative rate, since the view was made.
_PROGRESS = np.dtype([("batches", np.int64), ("cumulative_rate", np.float64)])
#: The thread's cumulative rate when it last merged the block, and whether a merge is due.
_BLOCK = np.dtype([("merged_at", np.float64), ("is_due", np.int64)])


@inline_methods
class HogwildMatrix(NamedTuple):
    """Cores that write the same cache lines stall each other, so a thread keeps its own copy of the first rows."""

    shared: Array
    private: Array
    base: Array  # each private row as it was when last merged
    uses: Array  # of each private row, by one token
    schedule: MergeSchedule
    locks: Locks  # one for each block
    blocks: Array
    progress: Array

    def row(self, index: int) -> int:
        first = choose(np.int64(index) < len(self.private), address_of(self.private, 0), address_of(self.shared, 0))
        return first + address_of(self.shared, index) - address_of(self.shared, 0)

    def list_rows(self, indices: Array, count: int, uses: int, addresses: Array) -> None:
        list_addresses(addresses, indices, count, self.private, self.shared)

    def prefetch_lookup(self, index: int) -> None:
        """Do nothing: no row has to be looked up."""

    def prefetch_address(self, index: int) -> int:
        return self.row(index)

    def add_uses(self, index: int, uses: int) -> None:
        """Do nothing: merges go by the expected uses, which cost nothing to count."""

    def end_task(self) -> None:
        """Do nothing: one thread has no copies, and the results of several depend on timing anyway."""

    def merge(self, cumulative_rate: float, everything: bool) -> None:
        """Merge the rows that are due. A block that another thread is merging stays due, so no thread waits."""
        progress = self.progress[0]
        progress.cumulative_rate += cumulative_rate
        due = len(self.private)
        if not everything:
            progress.batches += 1
            due = self.schedule.rows_due(progress.batches)
        for block in range(len(self.blocks)):
            if block * BLOCK_ROWS < due or self.blocks[block].is_due:
                self.blocks[block].is_due = 1
                # Two merges of a row at once would lose all that one thread has learnt since its last.
                if self.locks.acquire(block, everything):
                    self.merge_block(block)
                    self.locks.release(block)

    def merge_block(self, block: int) -> None:
        state = self.blocks[block]
        cumulative_rate = self.progress[0].cumulative_rate - state.merged_at
        state.merged_at = self.progress[0].cumulative_rate
        state.is_due = 0
        for index in range(block * BLOCK_ROWS, min((block + 1) * BLOCK_ROWS, len(self.private))):
            prefetch_row(address_of(self.shared, index + _ROWS_AHEAD), self.shared)
            own = address_of(self.private, index)
            common = address_of(self.shared, index)
            base = address_of(self.base, index)
            merge_row(own, common, base, cumulative_rate * self.uses[index], self.shared)
            copy_row(common, own, self.shared)
            copy_row(base, own, self.shared)


def hogwild_matrix(shared: Array, uses: Array, schedule: MergeSchedule, locks: Locks) -> HogwildMatrix:
    """Return a view with a private row for each of the uses."""
    private = aligned_zeros(len(uses), shared.dtype)
    base = aligned_zeros(len(uses), shared.dtype)
    private[:] = shared[: len(uses)]
    base[:] = private
    blocks = aligned_zeros(len(locks.held), _BLOCK)
    return HogwildMatrix(shared, private, base, uses, schedule, locks, blocks, aligned_zeros(1, _PROGRESS))
