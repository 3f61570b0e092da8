"""What runs the workers of a training job."""

import sys
import time
from collections.abc import Callable
from typing import Protocol, Self, TypeVar

from w2vfast.system.resources import make_room_for_threads
from w2vfast.system.threads import ThreadPool

Result = TypeVar("Result")
#: Lets a worker train at most this many batches, and returns whether it has more to do.
Advance = Callable[[int, int], bool]


class Cores(Protocol):
    """Real threads, or the simulator's."""

    @property
    def size(self) -> int:
        """Return the number of workers."""

    def together(self, function: Callable[[int], Result]) -> list[Result]:
        """Call function(0), function(1), ... each on the core of that worker."""

    def run(self, advance: Advance) -> None:
        """Advance all workers until none has more to do."""

    def clock(self) -> float:
        """Return the time in seconds."""


class Threads:
    """A thread for each worker. It is always the same one, so the worker's rows stay in one core's cache."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._threads: list[ThreadPool] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        for thread in self._threads:
            thread.__exit__(kind)

    def _start(self) -> None:
        """Start all threads first, or one could fail to start while the others wait for it."""
        if self.size > 1:
            make_room_for_threads(self.size)
        while len(self._threads) < self.size:
            thread = ThreadPool(1, among=self.size)
            thread.submit(int)
            self._threads.append(thread)

    def together(self, function: Callable[[int], Result]) -> list[Result]:
        """Run all calls at once, so that they may wait for each other."""
        if len(self._threads) < self.size:
            self._start()
        calls = [thread.submit(function, own) for own, thread in enumerate(self._threads)]
        return [call.result() for call in calls]

    def run(self, advance: Advance) -> None:
        self.together(lambda own: advance(own, sys.maxsize))

    def clock(self) -> float:
        return time.perf_counter()
