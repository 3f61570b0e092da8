"""SIGINT, SIGTERM and SIGHUP: turned into an exception, or held back while the weights are in flux."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager


class Stopped(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        self.signal = signal.Signals(number)


@contextmanager
def _handled_by(handler: Callable[[int], None]) -> Iterator[None]:
    in_main_thread = threading.current_thread() is threading.main_thread()  # no other may set handlers
    hangup = [signal.SIGHUP] if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN else []
    numbers = [
        n for n in (signal.SIGINT, signal.SIGTERM, *hangup) if in_main_thread and signal.getsignal(n) is not None
    ]
    previous = {number: signal.signal(number, lambda received, _: handler(received)) for number in numbers}
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, previous[number])


def raising_stopped() -> AbstractContextManager[None]:
    def stop(number: int) -> None:
        raise Stopped(number)

    return _handled_by(stop)


@contextmanager
def defer_signals() -> Iterator[list[int]]:
    """Collect signals, and deliver the first to the usual handler once the block is done."""
    received: list[int] = []
    try:
        with _handled_by(received.append):
            yield received
    finally:
        if received:
            signal.raise_signal(received[0])


def die_of_interrupt() -> None:
    """A shell ends a loop only if its command died of the signal, whatever status it would have given."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.raise_signal(signal.SIGINT)
