"""The processes that work on one job. Without MPI there is just one."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any, Protocol, TypeVar

from w2vfast.arrays import Array
from w2vfast.system.mpi import joined_mpi
from w2vfast.system.resources import usable_cpus

Value = TypeVar("Value")


class Cluster(Protocol):
    rank: int

    def gather(self, value: Value) -> list[Value]:
        """Return every rank's value, on every rank."""

    def broadcast(self, array: Array) -> None:
        """Fill it with rank 0's."""

    def own_cpus(self) -> int: ...

    def traffic(self) -> dict[str, Any]:
        """Return the bytes sent and the time spent waiting, for the metrics."""


class SingleProcess:
    rank = 0

    def gather(self, value: Value) -> list[Value]:
        return [value]

    def broadcast(self, array: Array) -> None:
        """Do nothing: the array is rank 0's already."""

    def own_cpus(self) -> int:
        return usable_cpus()

    def traffic(self) -> dict[str, Any]:
        return {}


def joined_cluster(uses_mpi: bool) -> AbstractContextManager[Cluster]:
    return joined_mpi() if uses_mpi else nullcontext(SingleProcess())
