"""What a user sees on stderr: bars on a terminal, occasional plain lines elsewhere, and the log's messages."""

import io
import logging
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Protocol

from tqdm import tqdm

from w2vfast.errors import with_keywords

_SECONDS_BETWEEN_LINES = 30
_log = logging.getLogger("w2vfast")


def _in_keywords(record: logging.LogRecord) -> bool:
    record.with_flags = record.getMessage()
    record.msg = with_keywords(record.getMessage())
    record.args = ()
    return True


def logger(name: str) -> logging.Logger:
    """Its messages are written with flags, and name keywords everywhere but on the command line."""
    log = logging.getLogger(name)
    log.addFilter(_in_keywords)
    return log


class _Bar(tqdm):  # type: ignore[type-arg]
    monitor_interval = 0


_Bar.set_lock(threading.RLock())  # tqdm's own is a named semaphore, which a killed job could leave behind


class _Stderr:
    """If stderr is closed or full, messages are lost, and the job goes on."""

    def write(self, text: str) -> None:
        with suppress(OSError, ValueError, AttributeError):
            sys.stderr.write(text)
            sys.stderr.flush()

    def flush(self) -> None:
        """Each write has done it."""

    def __getattr__(self, name: str) -> Any:
        return getattr(sys.stderr, name)


_stderr: Any = _Stderr()


def tell(message: str) -> None:
    """Write a line to stderr, above any bar."""
    _Bar.write(message, _stderr)


class _Messages(logging.Handler):
    with_flags = False

    def emit(self, record: logging.LogRecord) -> None:
        message = getattr(record, "with_flags", None) if self.with_flags else None
        tell(("warning: " if record.levelno >= logging.WARNING else "") + (message or record.getMessage()))


class _LogLines(io.StringIO):
    """Takes each drawing of a bar, and logs it as a line."""

    def write(self, text: str) -> int:
        if text.strip():
            _log.info("%s", text.strip())
        return len(text)


class Advance(Protocol):
    def __call__(self, amount: int, note: str = "") -> None: ...


@contextmanager
def messages_shown(quiet: bool = False, with_flags: bool = False) -> Iterator[None]:
    """Show warnings and, unless quiet, progress."""
    handler = _Messages(logging.WARNING if quiet else logging.INFO)
    level = _log.level
    handler.with_flags = with_flags
    _log.addHandler(handler)
    _log.setLevel(handler.level)
    try:
        yield
    finally:
        _log.removeHandler(handler)
        _log.setLevel(level)


@contextmanager
def bar(name: str, total: int | None, unit: str, done: int = 0) -> Iterator[Advance]:
    """Yields a function that moves the bar. Outside `messages_shown`, progress goes to the log alone."""
    shown = any(isinstance(handler, _Messages) and handler.level <= logging.INFO for handler in _log.handlers)
    shown &= _log.isEnabledFor(logging.INFO)
    plain = {
        "file": _LogLines(),
        "mininterval": _SECONDS_BETWEEN_LINES,
        "delay": _SECONDS_BETWEEN_LINES,
        "ncols": 0,
        "position": 0,
    }
    style = {"dynamic_ncols": True, "file": _stderr} if shown and sys.stderr and sys.stderr.isatty() else plain
    make: Callable[..., _Bar] = _Bar
    with make(desc=name, total=total, initial=done, unit=unit, unit_scale=True, leave=False, **style) as meter:

        def advance(amount: int, note: str = "") -> None:
            meter.set_postfix_str(note, refresh=False)
            meter.update(amount)

        yield advance
