"""Signals that stop a job: turned into an exception, or held back while the weights are in flux."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager


class Stopped(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        self.signal = signal.Signals(number)


_ENDING = [signal.SIGINT, signal.SIGTERM]
if sys.platform == "win32":
    _ENDING.append(signal.SIGBREAK)  # Ctrl-Break, which is how one program stops another there


def _ending_signals() -> list[signal.Signals]:
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # not under nohup
        return [*_ENDING, signal.SIGHUP]
    return list(_ENDING)


@contextmanager
def _handled_by(handler: Callable[[int], None], numbers: list[signal.Signals]) -> Iterator[None]:
    previous = {}
    try:
        if threading.current_thread() is threading.main_thread():  # no other may set handlers
            for number in numbers:
                if signal.getsignal(number) is not None:
                    previous[number] = signal.signal(number, lambda received, _: handler(received))
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)


def _stop(number: int) -> None:
    raise Stopped(number)


def raising_stopped() -> AbstractContextManager[None]:
    return _handled_by(_stop, _ending_signals())


@contextmanager
def stopping_on_sigusr1() -> Iterator[None]:
    """Stop at SIGUSR1. MPI's launchers pass it on, and then leave the ranks all the time that they need."""
    if not hasattr(signal, "SIGUSR1") or signal.getsignal(signal.SIGUSR1) != signal.SIG_DFL:
        yield
        return
    _ENDING.append(signal.SIGUSR1)
    try:
        with _handled_by(_stop, [signal.SIGUSR1]):
            yield
    finally:
        _ENDING.remove(signal.SIGUSR1)


@contextmanager
def defer_signals() -> Iterator[list[int]]:
    """Collect signals, and deliver the first to the usual handler once the block is done."""
    received: list[int] = []
    try:
        with _handled_by(received.append, _ending_signals()):
            yield received
    finally:
        if received:
            signal.raise_signal(received[0])


def die_of_interrupt() -> None:
    """Die of SIGINT. A shell ends a loop only if its command died of the signal, whatever its status."""
    if sys.platform == "win32":  # there it would only turn the status into 3
        return
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.raise_signal(signal.SIGINT)
