"""What a process started by mpirun or srun must know and do, with or without MPI."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from w2vfast.errors import UsageError, flag
from w2vfast.system.files import PathLike
from w2vfast.system.locks import exclusive
from w2vfast.system.outputs import hidden_beside, is_stream
from w2vfast.system.progress import logger
from w2vfast.system.resources import allowed_cpus

log = logger(__name__)
_SIZES = "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"


def launched_copies() -> int:
    return next((int(size) for name in _SIZES if (size := os.environ.get(name, "")).isdecimal()), 1)


def is_under_open_mpi() -> bool:
    return "OMPI_COMM_WORLD_SIZE" in os.environ


def warn_of_binding(cpus_of_ranks: int) -> None:
    """Open MPI binds a rank to one core, or to one socket, unless it is told not to."""
    if not is_under_open_mpi():
        return
    import psutil

    launchers = psutil.Process().parents()[:2]  # a script may lie between
    offered = max(len(allowed_cpus(launcher.pid)) for launcher in launchers)
    if cpus_of_ranks < offered:
        log.warning(
            "Open MPI has bound this host's ranks to %d of its %d CPUs; to use all, start with '%s'",
            cpus_of_ranks,
            offered,
            "mpiexec --bind-to none",
        )


@contextmanager
def _held(lock: Path, refusal: UsageError) -> Iterator[None]:
    """Hold a lock.

    The lock's file is removed while it is held, or on Windows just after: there an open file cannot be removed.
    """

    def remove() -> None:
        with suppress(OSError):
            lock.unlink()

    with ExitStack() as afterwards, exclusive(lock, refusal), ExitStack() as meanwhile:
        (afterwards if sys.platform == "win32" else meanwhile).callback(remove)
        yield


@contextmanager
def sole_writer(outputs: Iterable[PathLike]) -> Iterator[None]:
    """Refuse to write a file that another copy of the job writes, unless they are one MPI job."""
    with ExitStack() as stack:
        for path in (Path(path) for path in outputs if launched_copies() > 1 and not is_stream(path)):
            remedy = f"add {flag('mpi', True)} to train one model, or give each copy its own output"
            log.warning("%d copies of this job may all write %s; %s", launched_copies(), path, remedy)
            lock = hidden_beside(path, ".lock")
            stack.enter_context(_held(lock, UsageError(f"another copy of this job is writing {path}; {remedy}")))
        yield


def has_started_mpi() -> bool:
    return "mpi4py.MPI" in sys.modules
