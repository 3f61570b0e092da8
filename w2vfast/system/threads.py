"""Threads for compiled kernels, which release the GIL."""

import ctypes
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, wait
from contextvars import copy_context
from itertools import pairwise
from queue import SimpleQueue
from typing import Any, TypeVar

from w2vfast.errors import Error, flag
from w2vfast.system.resources import make_room_for_threads

Item = TypeVar("Item")
Result = TypeVar("Result")
#: On Windows, a signal does not interrupt a wait.
_SECONDS_BETWEEN_SIGNALS = 0.2


def _work(calls: "SimpleQueue[Callable[[], None] | None]") -> None:
    while call := calls.get():
        call()
        del call  # its arguments and its result may be large


class ThreadPool(Executor):
    """Does the long calls, while the main thread stays free to answer a signal.

    The standard library's pool refuses work once the main thread has ended, though other threads may still train.
    """

    def __init__(self, size: int, among: int | None = None) -> None:
        """`among` is the number of threads that the user asked for, if this pool has only some of them."""
        if size > 1:
            make_room_for_threads(size)
        self.size = size
        self._asked = among or size
        self._calls: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._threads: list[threading.Thread] = []
        self._is_closed = False

    def _add_thread(self) -> None:
        thread = threading.Thread(target=copy_context().run, args=(_work, self._calls), name="w2vfast", daemon=True)
        try:
            thread.start()
        except RuntimeError as error:
            raise Error(
                f"cannot run {self._asked} threads ({error}); lower {flag('threads')}, or raise the limit"
            ) from None
        self._threads.append(thread)

    def submit(self, function: Callable[..., Result], /, *arguments: Any, **keywords: Any) -> Future[Result]:
        future: Future[Result] = Future()

        def call() -> None:
            if self._is_closed:
                future.cancel()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(function(*arguments, **keywords))
                except BaseException as error:
                    future.set_exception(error)

        if len(self._threads) < self.size:
            self._add_thread()
        self._calls.put(call)
        return future

    def each(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        return list(self.map(function, items))

    def split(self, function: Callable[[int, int], Result], length: int, step: int) -> list[Result]:
        """Call function(first, stop) over 0..length, in ranges of `step`."""
        return self.each(lambda edge: function(*edge), pairwise([*range(0, length, step), length]))

    def stream(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Yield the results in order, with few items in memory at once. A pool of one does not run ahead of the caller.

        It runs further ahead over time. At the start of a text nearly all words are new, and each scan that has not
        seen the results of the earlier ones leaves more to the one thread that numbers them.
        """
        running: deque[Future[Result]] = deque()
        for number, item in enumerate(items):
            running.append(self.submit(function, item))
            if len(running) > min(2 * (self.size - 1), 2 + number // 3):
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        interrupted = kind is not None and issubclass(kind, KeyboardInterrupt)
        self._is_closed = True
        for _thread in self._threads:
            self._calls.put(None)
        if not interrupted:  # a compilation may have seconds to go
            for thread in self._threads:
                thread.join()


def result_of(call: Future[Result]) -> Result:
    """Wait for a call in a way that a signal can interrupt."""
    while not wait([call], _SECONDS_BETWEEN_SIGNALS).done:
        pass
    return call.result()


def in_background(function: Callable[..., Result], *arguments: Any) -> Result:
    """Make one long call, while this thread can answer a signal."""
    with ThreadPool(1) as pool:
        return result_of(pool.submit(function, *arguments))


def waiting_functions() -> tuple[int, int, int]:
    """Return the addresses of the C functions that yield the core and that sleep, and a short duration."""
    if sys.platform == "win32":
        functions = (ctypes.windll.kernel32.SwitchToThread, ctypes.windll.kernel32.Sleep)
        nap = 1
    else:
        functions = (ctypes.CDLL(None).sched_yield, ctypes.CDLL(None).usleep)
        nap = 200
    offer, sleep = (ctypes.cast(function, ctypes.c_void_p).value or 0 for function in functions)
    return offer, sleep, nap
