"""Threads for compiled kernels, which release the GIL."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import pairwise
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Team(ThreadPoolExecutor):
    """Does the long calls, while the main thread stays free to answer a signal."""

    def __init__(self, size: int) -> None:
        super().__init__(size, "w2vfast")
        self.size = size

    def each(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        return list(self.map(function, items))

    def split(self, function: Callable[[int, int], Result], length: int, step: int) -> list[Result]:
        """Call function(first, stop) over 0..length, in ranges of `step`."""
        return self.each(lambda edge: function(*edge), pairwise([*range(0, length, step), length]))

    def stream(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Like `each`, with few items in memory at once. A team of one takes turns with the caller."""
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(self.submit(function, item))
            if len(running) > 2 * (self.size - 1):
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        interrupted = kind is not None and issubclass(kind, KeyboardInterrupt)
        self.shutdown(wait=not interrupted, cancel_futures=True)  # a compilation may have seconds to go


def in_background(function: Callable[..., Result], *arguments: Any) -> Result:
    """Wait for one long call in a way that a signal can interrupt."""
    with Team(1) as team:
        return team.submit(function, *arguments).result()
