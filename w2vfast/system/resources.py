"""The CPUs and memory that this process may use, which in a container or a batch job are not the machine's."""

import ctypes
import gc
import math
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from tqdm import tqdm

from w2vfast.errors import Error, flag
from w2vfast.system.files import PathLike

_THREAD_BYTES = 20e6  # a stack, and blocks of text
_COMPILER_BYTES = 150e6
_M_ARENA_MAX = -8
_OWN_GROUPS = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")


def _group_limits(controller: str, *names: str) -> Iterator[list[int]]:
    """Yield the numbers in these files, for the process's control group and each group above it that sets a limit.

    The controller is "" in version 2 of cgroups.
    """
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else []:
        _, controllers, path = line.split(":", 2)
        if controller not in controllers.split(","):
            continue
        own = Path(path.lstrip("/"))
        for group in own, *own.parents:
            files = [_GROUPS / controller / group / name for name in names]
            if all(os.access(file, os.R_OK) for file in files):
                fields = [field for file in files for field in file.read_text().split()]
                if fields and all(field.isdigit() for field in fields):  # "max" and -1 mean no limit
                    yield [int(field) for field in fields]


def allowed_cpus(process: int = 0) -> set[int]:
    """Return the CPUs that a process may run on. 0 is this process."""
    if hasattr(os, "sched_getaffinity"):
        return set(os.sched_getaffinity(process))
    return set(range(os.cpu_count() or 1))


def usable_cpus() -> int:
    allowed = len(allowed_cpus())
    quotas = *_group_limits("", "cpu.max"), *_group_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")
    return min([allowed, *(math.ceil(quota / period) for quota, period in quotas)])


def _unused_address_space() -> float:
    """Return the bytes that `ulimit -v` or `-d` leaves. Libraries and stacks count against these, touched or not."""
    import psutil  # slow to import, and queries do not need it

    process = psutil.Process()
    kinds = {"RLIMIT_AS": "vms", "RLIMIT_DATA": "data"}
    limits = {used: process.rlimit(getattr(psutil, kind))[0] for kind, used in kinds.items() if hasattr(psutil, kind)}
    unused = (limit - getattr(process.memory_info(), used) for used, limit in limits.items() if limit >= 0)
    return min(unused, default=math.inf)


def usable_memory() -> float:
    """Return the bytes that the process may use, including what it has taken already."""
    import psutil

    groups = *_group_limits("", "memory.max"), *_group_limits("memory", "memory.limit_in_bytes")
    ulimit = _unused_address_space() + psutil.Process().memory_info().rss
    return min([psutil.virtual_memory().total, *(limit for (limit,) in groups), ulimit])


def available_memory() -> float:
    """Return the bytes of the machine that no process is using."""
    import psutil

    return float(psutil.virtual_memory().available)


def make_room_for_threads(threads: int) -> None:
    """Refuse in good time: when a thread finds no address space, the C library aborts the process."""
    if (unused := _unused_address_space()) == math.inf:
        return
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)  # or each thread reserves 64 MB for a heap of its own
    if (needed := threads * _THREAD_BYTES + _COMPILER_BYTES) > unused:
        raise Error(
            f"{threads} threads need {needed / 1e6:,.0f} MB of address space, and ulimit leaves "
            f"{unused / 1e6:,.0f} MB; lower {flag('threads')}, or raise the limit"
        )


@contextmanager
def collector_paused() -> Iterator[None]:
    """Pause the garbage collector, which would keep walking the millions of objects that some work makes."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def check_room(
    what: PathLike, directory: PathLike, needed: float, who: str = "the run needs", advice: str = ""
) -> None:
    if needed > (free := shutil.disk_usage(directory).free):
        size = partial(tqdm.format_sizeof, suffix="B")
        raise Error(f"cannot write {what}: {who} {size(needed)} of disk space there, and {size(free)} are free{advice}")


def can_start_python() -> bool:
    """Return whether `sys.executable` is an interpreter, and not a program that Python is built into."""
    return not getattr(sys, "frozen", False) and Path(sys.executable).name.lower().startswith("python")
