"""Locks between processes, which end with the process that holds them."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from w2vfast.errors import Error


@contextmanager
def exclusive(path: Path, refusal: Error) -> Iterator[bool]:
    """Hold the lock of this file, or raise the refusal. Yields False on a file system that has no locks."""
    # The package's own fallback is a file that outlives a killed job, and would then jam the next one.
    lock = filelock.FileLock(path, blocking=False, fallback_to_soft=False, preserve_lock_file=True, thread_local=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise refusal from None
    except OSError as error:
        if error.errno not in (errno.ENOSYS, errno.ENOTSUP, errno.ENOLCK):
            raise Error(f"cannot lock {path}: {error.strerror}") from error
    try:
        yield lock.is_locked
    finally:
        lock.release()


def is_abandoned(path: Path) -> bool:
    """Return whether the process that wrote and locked this file has ended. Where that cannot be known, it has not."""
    try:
        with open(path, "r+b") as file:
            return filelock.lock_descriptor(file.fileno(), blocking=False)
    except OSError:
        return False
