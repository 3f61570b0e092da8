"""Deterministic training: each replica trains its own tasks from the same weights, and then the changes are merged.

That is a sync step, and a cycle has several. Rows are merged after them as merge_schedule.py says, and all rows at the
cycle's end.
"""

import math

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.jit import kernel
from w2vfast.compiler.rows import aligned_zeros, counters, fitted_to_width, round_up, row_type
from w2vfast.compiler.synchronisation import Barrier, new_barrier
from w2vfast.compiler.target import CACHE_LINE
from w2vfast.model.chunks import CHUNK_TOKENS, Epoch, rate_at
from w2vfast.model.noise import SPARE_DRAWS
from w2vfast.model.protocols import SLACK
from w2vfast.model.sgd import BATCH_SIZE, Worker, train_task
from w2vfast.parallel.merge_schedule import MERGED_EACH_BATCH, MergeSchedule, merge_schedule
from w2vfast.parallel.replica import ENTRY, FOUND, Copies, Replica, drop_copies, merge_replicas
from w2vfast.parallel.sharing import RoundSize, Usage
from w2vfast.system.cores import Threads

#: Tokens that two replicas together train in a step; more replicas get half. More tokens cost quality, and fewer speed.
SYNC_STEP_TOKENS = 160_000
STEPS_PER_CYCLE = 4
#: A row with this share of its matrix's uses is merged after every step.
_MERGED_EACH_STEP = 1 / 16_000
#: The copies that a thread fetches at once in a merge.
_COPIES_PER_STRIPE = 128
_MIN_STEPS_PER_EPOCH = 64
MIN_TOKENS_PER_REPLICA = 500


def tokens_per_replica(tokens: int, replicas: int) -> int:
    """Return the tokens that a replica trains in one sync step."""
    together = min(SYNC_STEP_TOKENS // (1 if replicas == 2 else 2), tokens // _MIN_STEPS_PER_EPOCH)
    return max(MIN_TOKENS_PER_REPLICA, together // replicas)


@kernel
def _train_replica(
    worker: Worker,
    epoch: Epoch,
    first: int,
    stop: int,
    share: int,
    matrices: tuple[Copies, ...],
    barrier: Barrier,
    replica: int,
) -> bool:
    """Train whole cycles together with the other replicas. Returns whether all copies had room."""
    step = 0
    fitted = True
    for start in range(first, stop, barrier.parties * share):
        for task in range(start + replica * share, min(stop, start + (replica + 1) * share)):
            train_task(worker, epoch, task)
        step = step % STEPS_PER_CYCLE + 1
        final = step == STEPS_PER_CYCLE or start + barrier.parties * share >= stop
        barrier.wait()
        for copies in matrices:
            merge_replicas(copies, step, final, rate_at(epoch, start), replica)
        barrier.wait()
        if final:
            for copies in matrices:
                fitted &= drop_copies(copies, replica)
    return fitted


class Deterministic:
    """Trains a replica on each thread, and merges them in a fixed order."""

    def __init__(self, threads: Threads, tokens: int, dim: int) -> None:
        """An epoch has `tokens` tokens."""
        self.replicas = threads.size
        self.longest_task = tokens_per_replica(tokens, threads.size)
        self.cores = threads
        self._row_bytes = row_type(dim).itemsize
        self._round_size = RoundSize(1, threads.clock)
        self._share = max(1, self.longest_task // CHUNK_TOKENS)  # a replica's tasks in a step
        self._matrices: tuple[Copies, ...] = ()

    def batch_schedule(self, usage: Usage) -> MergeSchedule:
        return merge_schedule(usage.uses, MERGED_EACH_BATCH, CHUNK_TOKENS / BATCH_SIZE)

    def _most_copies(self, usage: Usage) -> int:
        tokens_per_cycle = STEPS_PER_CYCLE * self._share * usage.task_tokens
        spare = STEPS_PER_CYCLE * self._share * (SPARE_DRAWS + SLACK)
        return min(usage.rows, tokens_per_cycle * usage.rows_per_token + spare)

    def extra_rows(self, usage: Usage) -> int:
        entries = usage.rows * ENTRY.itemsize // self._row_bytes
        return self.replicas * (self._most_copies(usage) + entries)

    def views(self, matrix: Array, usage: Usage) -> list[Replica]:
        most = self._most_copies(usage)
        touched = np.zeros(len(matrix), np.bool_)
        has_copy = np.zeros((self.replicas, round_up(len(matrix), 8 * CACHE_LINE) // 8), np.uint8)
        entries = np.zeros((self.replicas, 8 * has_copy.shape[1]), ENTRY)
        used = counters(self.replicas)
        views = [
            Replica(matrix, touched, has_copy[own], entries[own], aligned_zeros(1 + most, matrix.dtype), used[own])
            for own in range(self.replicas)
        ]
        addresses = np.array([view.copies.ctypes.data for view in views])
        schedule = merge_schedule(usage.uses, _MERGED_EACH_STEP, STEPS_PER_CYCLE // 2)
        shape = self.replicas, max(2, _COPIES_PER_STRIPE // self.replicas), self.replicas
        found = aligned_zeros(math.prod(shape), FOUND).reshape(shape)
        copies = Copies(
            matrix, touched, has_copy, entries, used, addresses, most, usage.updates_per_lookup, schedule, found
        )
        self._matrices += (copies,)
        return views

    def start(self, workers: list[Worker], epoch: Epoch, is_long: bool) -> None:
        common = self._share, self._matrices, new_barrier(self.replicas)
        self._train, fit = fitted_to_width(_train_replica, (workers[0], epoch, 0, 0, *common, 0), is_long)
        self._workers = list(map(fit, workers))
        self._matrices = ()
        self._common = fit(common)

    def run_round(self, epoch: Epoch, first: int, limit: int) -> int:
        cycle = STEPS_PER_CYCLE * self.replicas * self._share
        with self._round_size.timed(-(-(limit - first) // cycle)) as cycles:
            stop = min(limit, first + cycles * cycle)
            fitted = self.cores.together(
                lambda own: self._train(self._workers[own], epoch, first, stop, *self._common, own)
            )
        if not all(fitted):
            raise RuntimeError("a replica used more rows than it had room for; this is a bug in w2vfast")
        return stop
