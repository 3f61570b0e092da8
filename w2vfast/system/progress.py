"""What a user sees on stderr: bars on a terminal, occasional plain lines elsewhere, and the log's messages."""

import io
import logging
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from typing import Any, Protocol

from tqdm import tqdm

from w2vfast.errors import with_flags, with_keywords
from w2vfast.system.shared_state import SharedChange

_SECONDS_BETWEEN_LINES = 30
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_is_silenced = ContextVar("is_silenced", default=False)


def _in_keywords(record: logging.LogRecord) -> bool:
    record.with_flags = with_flags(record.getMessage())
    record.msg = with_keywords(record.getMessage())
    record.args = ()
    return not _is_silenced.get()


def logger(name: str) -> logging.Logger:
    """Return a logger whose messages name options as keywords, everywhere but on the command line."""
    log = logging.getLogger(name)
    log.addFilter(_in_keywords)
    return log


_log = logger("w2vfast")


@contextmanager
def silenced() -> Iterator[None]:
    """Drop the messages of this thread and of its workers, and of no other."""
    token = _is_silenced.set(True)
    try:
        yield
    finally:
        _is_silenced.reset(token)


@contextmanager
def at_level(name: str, level: int) -> Iterator[None]:
    log = logging.getLogger(name)
    before = log.level
    log.setLevel(level)
    try:
        yield
    finally:
        log.setLevel(before)


def without_controls(text: str) -> str:
    """Escape what a terminal would take for a command."""
    return _CONTROL_CHARACTER.sub(lambda found: repr(found[0])[1:-1], text)


class _Bar(tqdm):  # type: ignore[type-arg]
    monitor_interval = 0


_Bar.set_lock(threading.RLock())  # tqdm's own is a named semaphore, which a killed job could leave behind


class _Stderr:
    """If stderr is closed or full, messages are lost, and the job continues."""

    def write(self, text: str) -> None:
        with suppress(OSError, ValueError, AttributeError):
            sys.stderr.write(text)
            sys.stderr.flush()

    def flush(self) -> None:
        """Do nothing: each write has flushed."""

    def __getattr__(self, name: str) -> Any:
        return getattr(sys.stderr, name)


_stderr: Any = _Stderr()


def tell(message: str) -> None:
    """Write a line to stderr, above any bar."""
    _Bar.write(without_controls(message), _stderr)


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
def _on_stderr(level: int, has_flags: bool) -> Iterator[None]:
    handler = _Messages(level)
    handler.with_flags = has_flags
    _log.addHandler(handler)
    try:
        with at_level(_log.name, level):
            yield
    finally:
        _log.removeHandler(handler)


_progress_in_python = SharedChange(lambda: _on_stderr(logging.INFO, has_flags=False))


def progress_shown(is_wanted: bool = True) -> AbstractContextManager[None]:
    """Show a Python call's progress and messages on stderr."""
    return _progress_in_python.held() if is_wanted else nullcontext()


def messages_shown(quiet: bool) -> AbstractContextManager[None]:
    """Show a command's warnings and, unless it is quiet, its progress."""
    return _on_stderr(logging.WARNING if quiet else logging.INFO, has_flags=True)


@contextmanager
def bar(name: str, total: int | None, unit: str, done: int = 0) -> Iterator[Advance]:
    """Yield a function that moves the bar. Unless it is shown, progress goes to the log alone."""
    shown = any(isinstance(handler, _Messages) and handler.level <= logging.INFO for handler in _log.handlers)
    shown &= not _is_silenced.get()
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
