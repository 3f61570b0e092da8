"""Hogwild: all threads update the same matrices, without locks."""

from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.intrinsics import address_of, choose
from w2vfast.compiler.jit import inline_methods, kernel, specialised
from w2vfast.compiler.rows import aligned_zeros, copy_row, prefetch_row
from w2vfast.compiler.synchronisation import Locks, new_locks
from w2vfast.model.chunks import CHUNK_TOKENS, Epoch, tasks_in
from w2vfast.model.hyperparameters import Hyperparameters
from w2vfast.model.protocols import MERGE_ALL
from w2vfast.model.sgd import Worker, begin_task, has_batch, merge_views, train_batch
from w2vfast.parallel.merge import damping_among, merge_row
from w2vfast.parallel.queues import NO_TASK, TaskQueues, task_queues
from w2vfast.parallel.sharing import RoundSize, Usage
from w2vfast.system.cores import Cores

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
def _advance(worker: Worker, epoch: Epoch, queues: TaskQueues, thread: int, batches: int) -> bool:
    """Train at most so many batches. Returns whether the round may have more for this thread."""
    if queues.is_new_to(thread):
        worker.task[0].batches = 0
        merge_views(worker, MERGE_ALL)
    for _ in range(batches):
        while not has_batch(worker):
            task = queues.next_task(thread)
            if task == NO_TASK:
                merge_views(worker, MERGE_ALL)
                return False
            begin_task(worker, epoch, task)
        train_batch(worker, epoch)
    return True


class Hogwild:
    replicas = 0

    def __init__(self, cores: Cores, tokens: int, hyper: Hyperparameters) -> None:
        """An epoch has so many tokens."""
        self._most_private = min(PRIVATE_ROWS, _PRIVATE_NUMBERS // hyper.dim)
        self._cores = cores
        self._threads = cores.size
        self._round_size = RoundSize(cores.size, cores.clock)
        self.longest_task = CHUNK_TOKENS

    def _private_rows(self, usage: Usage) -> int:
        if self._threads == 1:
            return 0
        if usage.is_dense:
            return usage.rows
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

        return self._cores.together(view)

    def start(self, workers: list[Worker], epoch: Epoch) -> None:
        self._workers = workers
        self._advance = specialised(_advance, workers[0], epoch, task_queues(0, 0, 1), 0, 0)

    def train(self, epoch: Epoch, first: int, stop: int) -> None:
        queues = task_queues(first, stop, self._cores.size)
        self._cores.run(lambda own, batches: self._advance(self._workers[own], epoch, queues, own, batches))

    def run_round(self, epoch: Epoch, first: int) -> int:
        with self._round_size.timed(tasks_in(epoch) - first) as tasks:
            self.train(epoch, first, first + tasks)
        return first + tasks
