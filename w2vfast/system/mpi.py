"""The ranks of an MPI job: talking to each other, and ending together.

A rank that fails cannot break into a collective operation of the others. So each group of those starts with `check`,
and a rank that fails joins the others' next check, with its flag raised.
"""

import os
import socket
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, TypeVar

import numpy as np

from w2vfast.arrays import Array
from w2vfast.errors import Error, UsageError, flag, missing_extra
from w2vfast.system.launcher import launched_copies, warn_of_binding
from w2vfast.system.progress import silenced
from w2vfast.system.resources import allowed_cpus, usable_cpus
from w2vfast.system.signals import Stopped, defer_signals, stopping_on_sigusr1

Value = TypeVar("Value")
#: MPI's own waits spin, which starves ranks that share a core. After so long, a wait for the others to arrive sleeps.
_SPIN_SECONDS = 2e-3
_NAP_SECONDS = 1e-4
_BROADCAST_BYTES = 1 << 26


class PeerFailed(Exception):
    """Another rank has failed or was stopped."""


class MpiCluster:
    def __init__(self) -> None:
        try:
            from mpi4py import MPI
        except ImportError:
            raise missing_extra("mpi", f"{flag('mpi')}") from None
        except RuntimeError:
            raise Error(
                f"{flag('mpi')} found no MPI library; load the cluster's MPI module, or pip install mpich"
            ) from None
        self._mpi = MPI
        self._world = MPI.COMM_WORLD.Dup()
        self.rank = self._world.rank
        self.size = self._world.size
        self.bytes_sent = 0
        self.seconds_waiting = 0.0
        self._has_failed = False  # some rank has, and all know it
        if self.size == 1 < launched_copies():
            raise Error(f"{launched_copies()} copies were started, but MPI sees one; start them with mpi4py's own MPI")

    def _wait(self, request: Any, may_sleep: bool = False) -> None:
        """Wait for a request. Data moves only within `Test`, so a wait for a transfer must not sleep."""
        started = time.perf_counter()
        while not request.Test():
            if may_sleep and time.perf_counter() - started > _SPIN_SECONDS:
                time.sleep(_NAP_SECONDS)
            elif hasattr(os, "sched_yield"):
                os.sched_yield()
        self.seconds_waiting += time.perf_counter() - started

    def total(self, values: Array) -> Array:
        result = np.empty_like(values)
        self._wait(self._world.Iallreduce(values, result), may_sleep=True)
        return result

    def _share_failure(self, is_own: bool) -> None:
        """Learn whether any rank has failed. Once one has, the others no longer take part in this."""
        if not self._has_failed:
            self._has_failed = bool(self.total(np.array([is_own], np.int64))[0])

    def check(self) -> None:
        with defer_signals():
            self._share_failure(False)
            if self._has_failed:
                raise PeerFailed

    @contextmanager
    def together(self) -> Iterator[None]:
        """Run a block of collective operations.

        A failure inside leaves the others waiting, so it ends the job at once.
        """
        with defer_signals():
            self.check()
            try:
                yield
            except BaseException:
                traceback.print_exc()
                self._world.Abort(1)

    def gather(self, value: Value) -> list[Value]:
        """Return every rank's value, on every rank."""
        with self.together():
            values: list[Value] = self._world.allgather(value)
        return values

    def broadcast(self, array: Array) -> None:
        """Fill it with rank 0's."""
        data = array.view(np.uint8)
        with self.together():
            for first in range(0, len(data), _BROADCAST_BYTES):
                self._wait(self._world.Ibcast(data[first : first + _BROADCAST_BYTES]))

    def exchange(self, records: Array, starts: Array, sizes: Array, room: Callable[[int, int], Array]) -> Array:
        """Send rank r the sizes[r] rows of int32 from starts[r] on. Return those received, in a matrix from `room`."""
        counts = np.empty_like(sizes)
        width = records.shape[1]
        self._wait(self._world.Ialltoall(sizes, counts))
        received = room(int(counts.sum()), width)
        kind = self._mpi.INT32_T
        theirs = (width * counts).tolist(), (width * (np.cumsum(counts) - counts)).tolist()
        ours = (width * sizes).tolist(), (width * starts).tolist()
        self._wait(self._world.Ialltoallv([records, ours, kind], [received, theirs, kind]))
        self.bytes_sent += int(sizes.sum() - sizes[self.rank]) * width * records.itemsize
        return received

    def traffic(self) -> dict[str, Any]:
        """Return the bytes of rows that all ranks have sent, and a rank's mean time in waiting."""
        sent, waited = np.sum(self.gather((self.bytes_sent, self.seconds_waiting)), axis=0)
        return {"ranks": self.size, "bytes_sent": int(sent), "seconds_waiting": waited / self.size}

    def own_cpus(self) -> int:
        """Return this rank's share of the CPUs that the ranks on its host may all use."""
        host = socket.gethostname()
        cpus = allowed_cpus()
        neighbours = [theirs for other, theirs in self.gather((host, cpus)) if other == host]
        warn_of_binding(len(set().union(*neighbours)))
        sharers = sum(not cpus.isdisjoint(theirs) for theirs in neighbours)
        return max(1, usable_cpus() // sharers)

    def _end(self, failure: BaseException | None) -> None:
        """Raise the first rank's failure on all. Rank 0 has saved its checkpoint before any rank gets past here."""
        is_own = failure is not None and not isinstance(failure, PeerFailed)
        with defer_signals() as signals:
            self._share_failure(is_own)
            report: Any = getattr(failure, "message", repr(failure)) if is_own else None
            reports = self._world.allgather(failure.signal if isinstance(failure, Stopped) else report)
            is_usage = any(self._world.allgather(isinstance(failure, UsageError)))  # all must have one exit status
            self._world.Free()
            if any(reports):
                signals.clear()
        failed = [rank for rank, report in enumerate(reports) if report]
        if not failed:
            return
        first = failed[0]
        raised: BaseException
        if failure and is_own and (first == self.rank or self.rank > 0):
            raised = failure
        elif isinstance(reports[first], int):
            raised = Stopped(reports[first])
        else:
            raised = (UsageError if is_usage else Error)(f"rank {first}: {reports[first]}")
        vars(raised)["is_reported_elsewhere"] = self.rank > 0
        raise raised


@contextmanager
def joined_mpi() -> Iterator[MpiCluster]:
    """Join the MPI job. Only rank 0 shows progress and messages."""
    cluster = MpiCluster()
    try:
        with stopping_on_sigusr1(), silenced() if cluster.rank else nullcontext():
            yield cluster
    except BaseException as failure:
        cluster._end(failure)
    else:
        cluster._end(None)
