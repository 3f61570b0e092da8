"""Hogwild: all threads update the same matrices, without locks."""

import math
from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.intrinsics import address_of, fetch_add
from w2vfast.compiler.jit import kernel
from w2vfast.compiler.rows import aligned_zeros, fitted_to_width
from w2vfast.compiler.synchronisation import new_locks
from w2vfast.model.chunks import CHUNK_TOKENS, Epoch
from w2vfast.model.sgd import BATCH_SIZE, Worker, begin_task, has_batch, merge_views, train_batch
from w2vfast.parallel.merge_schedule import MERGED_EACH_BATCH, MergeSchedule, merge_schedule
from w2vfast.parallel.private import BLOCK_ROWS, HogwildMatrix, hogwild_matrix
from w2vfast.parallel.sharing import RoundSize, Usage
from w2vfast.system.cores import Cores

#: A private row misses at most this many words of all other threads' work, and at most this share of the run.
_MOST_MISSED_WORDS = 140_000
_MOST_MISSED_SHARE = 1 / 200
#: With fewer other threads, rows are merged less often: the period is multiplied by this / the other threads.
_FEW_OTHERS = 4
_PRIVATE_NUMBERS = 1 << 20  # beyond the cache, copies would only cost memory
#: A pass has at least this many tasks for each thread, so that the threads end together.
_TASKS_PER_THREAD = 8


class _Round(NamedTuple):
    """Threads take the tasks strictly in order. The rate falls from task to task, so it then falls in time too."""

    next_task: Array  # one counter for all
    stop: int
    has_joined: Array  # for each thread


def _new_round(first: int, stop: int, threads: int) -> _Round:
    next_task = aligned_zeros(1, np.int64)
    next_task[0] = first
    return _Round(next_task, stop, np.zeros(threads, np.bool_))


@kernel
def _advance(worker: Worker, epoch: Epoch, tasks: _Round, thread: int, batches: int) -> bool:
    """Train at most `batches` batches. Returns whether the round may have more for this thread."""
    if not tasks.has_joined[thread]:
        tasks.has_joined[thread] = True
        merge_views(worker, 0.0, True)
    for _ in range(batches):
        while not has_batch(worker):
            task = fetch_add(address_of(tasks.next_task, 0), 1)
            if task >= tasks.stop:
                merge_views(worker, 0.0, True)
                return False
            begin_task(worker, epoch, task)
        train_batch(worker, epoch)
    return True


class Hogwild:
    replicas = 0

    def __init__(self, cores: Cores, pass_tokens: int, run_tokens: float, dim: int) -> None:
        """The threads join after a pass, which is an epoch or a part of one."""
        self.cores = cores
        self._round_size = RoundSize(cores.size, cores.clock)
        self._most_private = _PRIVATE_NUMBERS // dim
        self.longest_task = CHUNK_TOKENS
        if cores.size > 1:
            self.longest_task = max(BATCH_SIZE, pass_tokens // (_TASKS_PER_THREAD * cores.size))
        others = max(1, cores.size - 1)
        self._period_factor = max(1, _FEW_OTHERS / others)
        # The more threads there are, the more of each other's work they miss, so the fewer rows they copy.
        most_missed = min(_MOST_MISSED_WORDS, _MOST_MISSED_SHARE * run_tokens)
        self._longest_period = most_missed / (BATCH_SIZE * others)

    def batch_schedule(self, usage: Usage) -> MergeSchedule:
        return merge_schedule(usage.uses, MERGED_EACH_BATCH, self._longest_period)

    def _private_schedule(self, usage: Usage) -> MergeSchedule:
        rows = merge_schedule(usage.uses, MERGED_EACH_BATCH * self._period_factor, self._longest_period).rows
        if self.cores.size == 1:
            return MergeSchedule(0 * rows)
        if usage.is_dense:
            rows[-1] = usage.rows
            return MergeSchedule(rows)
        return MergeSchedule(rows.clip(max=self._most_private))

    def extra_rows(self, usage: Usage) -> int:
        return 2 * self.cores.size * int(self._private_schedule(usage).rows[-1])

    def views(self, matrix: Array, usage: Usage) -> list[HogwildMatrix]:
        schedule = self._private_schedule(usage)
        # A rarer merge is damped no more than a usual one, or few threads would lose some of each other's work.
        damping = usage.damping(self.cores.size) / self._period_factor
        uses = damping * usage.uses[: schedule.rows[-1]]
        locks = new_locks(math.ceil(len(uses) / BLOCK_ROWS))
        return self.cores.together(lambda _: hogwild_matrix(matrix, uses, schedule, locks))

    def start(self, workers: list[Worker], epoch: Epoch, is_long: bool) -> None:
        examples = workers[0], epoch, _new_round(0, 0, 1), 0, 0
        self._advance, fit = fitted_to_width(_advance, examples, is_long)
        self._workers = list(map(fit, workers))

    def train(self, epoch: Epoch, first: int, stop: int) -> None:
        tasks = _new_round(first, stop, self.cores.size)
        self.cores.run(lambda own, batches: self._advance(self._workers[own], epoch, tasks, own, batches))

    def run_round(self, epoch: Epoch, first: int, limit: int) -> int:
        with self._round_size.timed(limit - first) as tasks:
            self.train(epoch, first, first + tasks)
        return first + tasks
