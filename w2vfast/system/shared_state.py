"""Settings of the whole process, which several threads may want changed at once."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager


class SharedChange:
    """A change that the first thread to come makes, and the last to leave undoes."""

    def __init__(self, change: Callable[[], AbstractContextManager[object]]) -> None:
        self._change = change
        self._undo = ExitStack()
        self._holders: list[int] = []
        self._lock = threading.Lock()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget_other_threads)

    def _forget_other_threads(self) -> None:
        self._lock = threading.Lock()
        self._holders = [holder for holder in self._holders if holder == threading.get_ident()]
        if not self._holders:
            self._undo.close()

    @contextmanager
    def held(self) -> Iterator[None]:
        holder = threading.get_ident()
        with self._lock:
            if not self._holders:
                self._undo.enter_context(self._change())
            self._holders.append(holder)
        try:
            yield
        finally:
            with self._lock:
                self._holders.remove(holder)
                if not self._holders:
                    self._undo.close()
