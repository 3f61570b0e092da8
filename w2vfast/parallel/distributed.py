"""Several machines: each rank trains its share of the tasks on its own matrices, and then the changes are merged.

That is a sync step. Rows are merged after the steps as schedule.py says, and all rows at the end of a round.
Only rows that have changed are sent. Row r goes to rank r mod n, which folds the ranks' versions
together in order, as the deterministic mode does, and sends the result to all.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.intrinsics import address_of, load_eight_bytes, prefetch
from w2vfast.compiler.jit import inline, kernel
from w2vfast.compiler.rows import aligned_zeros, copy_row, of_any_width, prefetch_row, row_bytes
from w2vfast.model.chunks import CHUNK_TOKENS, Epoch, rate_at, tasks_in
from w2vfast.model.protocols import MatrixView
from w2vfast.model.sgd import BATCH_SIZE, Worker, take_tally
from w2vfast.parallel.hogwild import Hogwild
from w2vfast.parallel.merge import merge_row
from w2vfast.parallel.merge_schedule import MergeSchedule, merge_schedule
from w2vfast.parallel.sharing import Usage
from w2vfast.settings.hyperparameters import Hyperparameters
from w2vfast.system.cores import Threads
from w2vfast.system.mpi import MpiCluster
from w2vfast.system.signals import defer_signals

#: Tokens that all ranks together train in a step. Two ranks overshoot less, and get twice as many.
SYNC_STEP_TOKENS = 160_000
#: A long run gets longer steps, as long as it has this many, and no thread trains more tokens in one.
STEPS_PER_RUN = 2000
MAX_TOKENS_PER_THREAD = 100_000
#: Two ranks merge half as many rows, and have rounds twice as long.
STEPS_PER_ROUND = 32
_FIRST_STEPS = 6
#: A row with this share of its matrix's uses is merged after every step.
_MERGED_EACH_STEP = 1 / 8000
_MIN_STEPS_PER_EPOCH = 48
#: Numbers exchanged at once, by all ranks together.
_SLAB_NUMBERS = 1 << 25
_AHEAD = 4  # rows that are prefetched


def tokens_per_rank(tokens: int, hyper: Hyperparameters, ranks: int, threads: int) -> int:
    """Return the tokens that a rank trains in one sync step."""
    together = max(SYNC_STEP_TOKENS * (2 if ranks <= 2 else 1), tokens * hyper.epochs // STEPS_PER_RUN)
    return max(1, min(min(together, tokens // _MIN_STEPS_PER_EPOCH) // ranks, threads * MAX_TOKENS_PER_THREAD))


class _Matrix(NamedTuple):
    rows: Array
    base: Array  # each row as it was when last merged, and so the same on all ranks
    uses: Array  # of each row, by one token
    schedule: MergeSchedule


@inline
def _differ(row: int, other: int, layout: Array) -> bool:
    for column in range(0, row_bytes(layout), 8):
        if load_eight_bytes(row + column) != load_eight_bytes(other + column):
            return True
    return False


@kernel
def _pack(matrix: _Matrix, first: int, stop: int, stride: int, records: Array) -> int:
    """Write those of the rows that have changed as records of int32: the row's bytes, and then its number."""
    size = 0
    for row in range(first, stop, stride):
        prefetch_row(address_of(matrix.rows, row + _AHEAD * stride), matrix.rows)
        prefetch(address_of(matrix.base, row + _AHEAD * stride))
        if _differ(address_of(matrix.rows, row), address_of(matrix.base, row), matrix.rows):
            copy_row(address_of(records, size), address_of(matrix.rows, row), matrix.rows)
            records[size, -1] = row
            size += 1
    return size


@kernel
def _fold(
    matrix: _Matrix, records: Array, order: Array, starts: Array, rates: Array, first: int, results: Array
) -> None:
    """Fold each row's records into one result. `order` lists them by row and then by rank, and `starts` by row."""
    for result in range(len(results)):
        merged = order[starts[result]]
        row = records[merged, -1]
        for record in order[starts[result] + 1 : starts[result + 1]]:
            base = address_of(matrix.base, row)
            merge_row(address_of(records, record), address_of(records, merged), base, rates[row - first], matrix.rows)
            merged = record
        copy_row(address_of(results, result), address_of(records, merged), matrix.rows)
        results[result, -1] = row


@kernel
def _unpack(matrix: _Matrix, records: Array) -> None:
    for record in range(len(records)):
        later = records[min(record + _AHEAD, len(records) - 1), -1]
        prefetch_row(address_of(matrix.rows, later), matrix.rows)
        prefetch_row(address_of(matrix.base, later), matrix.rows)
        row = records[record, -1]
        copy_row(address_of(matrix.rows, row), address_of(records, record), matrix.rows)
        copy_row(address_of(matrix.base, row), address_of(records, record), matrix.rows)


class _Buffers:
    """Memory that merges reuse. To fault in new pages would take longer than to fill them."""

    def __init__(self) -> None:
        self._memory: dict[str, Array] = {}

    def records(self, purpose: str, count: int, width: int) -> Array:
        if purpose not in self._memory or len(self._memory[purpose]) < count * width:
            self._memory[purpose] = np.empty(2 * count * width, np.int32)
        return self._memory[purpose][: count * width].reshape(count, width)


class Distributed:
    """A rank's threads share its matrices by Hogwild."""

    replicas = 0

    def __init__(self, threads: Threads, cluster: MpiCluster, tokens: int, hyper: Hyperparameters) -> None:
        """An epoch has `tokens` tokens. All ranks cut it alike, whatever threads each has."""
        all_threads = cluster.gather(threads.size)
        self._step_tokens = tokens_per_rank(tokens, hyper, cluster.size, min(all_threads))
        self.longest_task = max(BATCH_SIZE, self._step_tokens // max(all_threads))
        self._local = Hogwild(threads, self._step_tokens, tokens * hyper.epochs // cluster.size, hyper.dim)
        self.cores = threads
        self._cluster = cluster
        self._slab = max(cluster.size, _SLAB_NUMBERS // hyper.dim // max(1, cluster.size // 4) // 4)
        slack = 2 if cluster.size <= 2 else 1
        self._least_share = _MERGED_EACH_STEP * slack
        self._steps = STEPS_PER_ROUND * slack
        self._steps_done = 0
        self._buffers = _Buffers()
        self._new_matrices: list[_Matrix] = []

    def batch_schedule(self, usage: Usage) -> MergeSchedule:
        return self._local.batch_schedule(usage)

    def extra_rows(self, usage: Usage) -> int:
        return usage.rows + self._local.extra_rows(usage)

    def views(self, matrix: Array, usage: Usage) -> Sequence[MatrixView]:
        """Return a view for each worker. All ranks must start with the same matrix."""
        base = aligned_zeros(len(matrix), matrix.dtype)
        base.view(np.uint8)[:] = matrix.view(np.uint8)
        damping = usage.damping(self._cluster.size)
        schedule = merge_schedule(usage.uses, self._least_share, self._steps // 2)
        self._new_matrices.append(of_any_width(_Matrix(matrix, base, damping * usage.uses, schedule)))
        return self._local.views(matrix, usage)

    def start(self, workers: list[Worker], epoch: Epoch, is_long: bool) -> None:
        self._workers = workers
        self._matrices = self._new_matrices
        self._new_matrices = []
        self._task_tokens = CHUNK_TOKENS / epoch.tasks_per_chunk
        self._share = max(1, round(self._step_tokens / self._task_tokens))  # a rank's tasks in a step
        self._local.start(workers, epoch, is_long)
        with self._cluster.together():
            self._merge(self._matrices[0], 0, 1, np.zeros(1))  # compiles
        self._cluster.check()

    def _merge(self, matrix: _Matrix, first: int, stop: int, rates: Array) -> None:
        """Merge the ranks' changes.

        Each row's cumulative rate is that of one rank's updates since the row was last merged.
        """
        ranks = self._cluster.size
        owners = np.arange(self._cluster.size)
        most = -(-(stop - first) // ranks)
        records = self._buffers.records("own", ranks * most, matrix.rows.strides[0] // 4 + 1).reshape(ranks, most, -1)

        sizes = np.zeros(ranks, np.int64)

        def pack(thread: int) -> None:
            for owner in range(thread, ranks, self.cores.size):
                sizes[owner] = _pack(matrix, first + owner, stop, ranks, records[owner])

        self.cores.together(pack)
        room = partial(self._buffers.records, "received")
        versions = self._cluster.exchange(records.reshape(ranks * most, -1), owners * most, sizes, room)
        results = self._folded(matrix, versions, rates, first)
        merged = self._cluster.exchange(results, 0 * owners, np.full(ranks, len(results)), room)
        self._split(lambda low, high: _unpack(matrix, merged[low:high]), len(merged))

    def _folded(self, matrix: _Matrix, versions: Array, rates: Array, first: int) -> Array:
        """Return one record for each row."""
        numbers = versions[:, -1].copy()
        order = np.argsort(numbers, kind="stable")
        starts = np.append(0, np.flatnonzero(np.diff(numbers[order], append=-1)) + 1)
        results = self._buffers.records("own", len(starts) - 1, versions.shape[1])

        def fold(low: int, high: int) -> None:
            _fold(matrix, versions, order, starts[low : high + 1], rates, first, results[low:high])

        self._split(fold, len(results))
        return results

    def _split(self, work: Callable[[int, int], None], rows: int) -> None:
        """Call work(first, stop) on each thread, for its share of the rows."""
        threads = self.cores.size
        self.cores.together(lambda own: work(rows * own // threads, rows * (own + 1) // threads))

    def _merge_due(self, step: int, is_final: bool, rate: float) -> None:
        for matrix in self._matrices:
            due = len(matrix.rows) if is_final else matrix.schedule.rows_due(step)
            for first in range(0, due, self._slab):
                stop = min(first + self._slab, due)
                tokens = matrix.schedule.steps_unmerged(step, first, stop) * self._share * self._task_tokens
                self._merge(matrix, first, stop, rate * tokens * matrix.uses[first:stop])

    def run_round(self, epoch: Epoch, first: int, limit: int) -> int:
        """Train a round. To end one costs a merge of all rows, so it goes past the limit, and the first are short.

        A signal on any rank ends the round after the present step, since a launcher may not wait long.
        """
        cluster = self._cluster
        cluster.check()
        if not first:  # weight decay has changed the rows, on all ranks alike
            for matrix in self._matrices:
                matrix.base[:] = matrix.rows
        steps = min(self._steps, _FIRST_STEPS + 4 * self._steps_done)
        step = 0
        is_final = False
        with defer_signals() as signals:
            while not is_final:
                step += 1
                tasks = min(tasks_in(epoch) - first, cluster.size * self._share)
                own_first = first + tasks * cluster.rank // cluster.size
                own_stop = first + tasks * (cluster.rank + 1) // cluster.size
                self._local.train(epoch, own_first, own_stop)
                with cluster.together():
                    is_stopped = cluster.total(np.array([len(signals)]))[0] > 0
                    is_final = is_stopped or step == steps or first + tasks == tasks_in(epoch)
                    self._merge_due(step, is_final, rate_at(epoch, first))
                    if is_final:
                        self._share_tally()
                first += tasks
        self._steps_done += step
        return first

    def _share_tally(self) -> None:
        """Give the first worker the tally of all ranks."""
        total = self._cluster.total(np.array(take_tally(self._workers)))
        self._workers[0].tally.view(np.float64)[:] = total
