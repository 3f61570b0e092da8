"""Hogwild: all threads update the same matrices, without locks."""

from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.intrinsics import address_of, choose, fetch_add
from w2vfast.compiler.jit import inline_methods, kernel, specialised
from w2vfast.compiler.rows import aligned_zeros, copy_row, counters, prefetch_row
from w2vfast.compiler.synchronisation import Locks, new_locks
from w2vfast.model.chunks import Epoch, tasks_in
from w2vfast.model.protocols import MERGE_ALL
from w2vfast.model.sgd import Worker, merge_views, train_task
from w2vfast.parallel.merge import damping_among, merge_row
from w2vfast.parallel.sharing import RoundSize, Usage
from w2vfast.system.threads import ThreadPool

#: With two threads. The more there are, the more of each other's work they miss, so the fewer rows they keep.
PRIVATE_ROWS, FEWEST_PRIVATE_ROWS = 4096, 128
_PRIVATE_NUMBERS = 1 << 20  # beyond the cache, copies would only cost memory
#: These are merged after every batch.
HOTTEST_ROWS = 16


@inline_methods
class HogwildMatrix(NamedTuple):
    """Cores that write the same cache lines stall each other, so a thread keeps its own copy of the first rows.

    Those are the commonest words, or the top of the Huffman tree.
    """

    shared: Array
    private: Array
    base: Array  # each private row as it was when last merged
    damping: float
    merging: Locks  # one for every HOTTEST_ROWS rows

    def row(self, index: int) -> int:
        first = choose(np.int64(index) < len(self.private), address_of(self.private, 0), address_of(self.shared, 0))
        return first + address_of(self.shared, index) - address_of(self.shared, 0)

    def prefetch_lookup(self, index: int) -> None:
        """Nothing has to be looked up."""

    def prefetch_address(self, index: int) -> int:
        return self.row(index)

    def add_uses(self, index: int, uses: int) -> None:
        """Merges come too soon for that to matter."""

    def end_task(self) -> None:
        """One thread has no copies, and the results of several depend on timing anyway."""

    def merge(self, batch_index: int) -> None:
        """Rows twice as far down, used half as much, are merged half as often."""
        due = len(self.private)
        if batch_index != MERGE_ALL:
            due = min(due, (batch_index & -batch_index) * HOTTEST_ROWS)
        for first in range(0, due, HOTTEST_ROWS):
            # Two merges of a row at once would lose all that one thread has learnt since its last. So the second waits.
            self.merging.acquire(first // HOTTEST_ROWS)
            for index in range(first, min(first + HOTTEST_ROWS, due)):
                prefetch_row(address_of(self.shared, index + 4), self.shared)
                own, common = address_of(self.private, index), address_of(self.shared, index)
                base = address_of(self.base, index)
                merge_row(own, common, base, self.damping, self.shared)
                copy_row(common, own, self.shared)
                copy_row(base, own, self.shared)
            self.merging.release(first // HOTTEST_ROWS)


@kernel
def _train_tasks(worker: Worker, epoch: Epoch, first: int, stop: int, taken: Array, own_queue: int) -> None:
    """Train tasks first..stop-1 together with the other threads.

    Queue q of n holds every nth task from q on, and taken[q], a cache line, counts those taken. A thread empties its
    own queue and then helps with the others', so all end together without a counter that all of them write.
    """
    queues, batch_index = len(taken), MERGE_ALL
    for offset in range(queues):
        queue = (own_queue + offset) % queues
        while True:
            task = first + queue + queues * fetch_add(address_of(taken, queue))
            if task >= stop:
                break
            if batch_index == MERGE_ALL:
                merge_views(worker, batch_index)
            batch_index = train_task(worker, epoch, task, batch_index)
    if batch_index != MERGE_ALL:
        merge_views(worker, MERGE_ALL)


class Hogwild:
    def __init__(self, pool: ThreadPool, dim: int) -> None:
        self._most_private = min(PRIVATE_ROWS, _PRIVATE_NUMBERS // dim)
        self._pool, self._threads, self._round_size = pool, pool.size, RoundSize(pool.size)
        self._taken = counters(pool.size)

    def _private_rows(self, usage: Usage) -> int:
        if self._threads == 1:
            return 0
        if usage.rows_per_token >= usage.rows:
            return usage.rows  # softmax writes every row at every step
        return min(usage.rows, max(FEWEST_PRIVATE_ROWS, int(self._most_private / (self._threads - 1) ** 1.5)))

    def extra_rows(self, usage: Usage) -> int:
        return 2 * self._threads * self._private_rows(usage)

    def views(self, matrix: Array, usage: Usage) -> list[HogwildMatrix]:
        size = self._private_rows(usage)
        merging = new_locks(-(-size // HOTTEST_ROWS))

        def view(_: int) -> HogwildMatrix:
            private, base = aligned_zeros(size, matrix.dtype), aligned_zeros(size, matrix.dtype)
            private[:] = base[:] = matrix[:size]
            return HogwildMatrix(matrix, private, base, damping_among(self._threads), merging)

        return self._pool.together(view)

    def start(self, workers: list[Worker], epoch: Epoch) -> None:
        self._workers, self._train = workers, specialised(_train_tasks, workers[0], epoch, 0, 0, self._taken, 0)

    def train(self, epoch: Epoch, first: int, stop: int) -> None:
        self._taken.fill(0)
        self._pool.together(lambda own: self._train(self._workers[own], epoch, first, stop, self._taken, own))

    def run_round(self, epoch: Epoch, first: int) -> int:
        with self._round_size.timed(tasks_in(epoch) - first) as tasks:
            self.train(epoch, first, first + tasks)
        return first + tasks
