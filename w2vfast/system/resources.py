"""The CPUs and memory that this process may use, which in a container or a batch job are not the machine's."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

_OWN_GROUPS = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")


def _group_limits(controller: str, *names: str) -> Iterator[list[int]]:
    """The numbers in these files, for the process's control group and each group above it that sets a limit.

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


def usable_cpus() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = *_group_limits("", "cpu.max"), *_group_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")
    return min([allowed, *(math.ceil(quota / period) for quota, period in quotas)])


def usable_memory() -> int:
    """In bytes."""
    import psutil  # slow to import, and queries do not need it

    groups = *_group_limits("", "memory.max"), *_group_limits("memory", "memory.limit_in_bytes")
    kinds = [getattr(psutil, name) for name in ("RLIMIT_AS", "RLIMIT_DATA") if hasattr(psutil, name)]
    ulimits = [limit for kind in kinds if (limit := psutil.Process().rlimit(kind)[0]) >= 0]
    return min([psutil.virtual_memory().total, *(limit for (limit,) in groups), *ulimits])
