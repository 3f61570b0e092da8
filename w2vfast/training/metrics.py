"""A run's records: as JSON Lines for --metrics, and as lines of the log."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

from w2vfast.corpus.encoded import Corpus
from w2vfast.errors import Error
from w2vfast.settings.settings import Values
from w2vfast.system.files import PathLike, explained
from w2vfast.system.outputs import open_in_place
from w2vfast.system.progress import logger
from w2vfast.version import __version__

log = logger(__name__)


def _plain(value: Any) -> str:
    """Spell what JSON cannot hold: a path, or a corpus in memory."""
    return os.fspath(value) if isinstance(value, os.PathLike) else f"<{type(value).__name__}>"


class Metrics:
    def __init__(self, path: PathLike | None) -> None:
        self.failure: Error | None = None  # it does not stop the training
        self._path = path
        self._epochs = 0
        self._seconds: dict[str, float] = {}
        self._file: BinaryIO | None = None

    def _write(self, records: list[dict[str, Any]]) -> None:
        try:
            if self._file:
                self._file.writelines(json.dumps(record, default=_plain).encode() + b"\n" for record in records)
                self._file.flush()
        except OSError as error:
            if not isinstance(error, BrokenPipeError):  # then the reader has seen enough
                self.failure = Error(f"cannot write {self._path}: {error.strerror}. The other outputs are written")
            self.close()

    def close(self) -> None:
        file = self._file
        self._file = None
        if file:
            with suppress(OSError):
                file.close()

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self._seconds[name] = time.perf_counter() - started

    def start(self, settings: Values, corpus: Corpus, vocab_size: int, finished_epochs: list[dict[str, Any]]) -> None:
        """Start the file.

        A resumed run writes its earlier epochs again, so that each stands once however the last start ended.
        """
        self._epochs = settings["epochs"]
        values = dict(settings)
        for name in "valid", "items":
            if not isinstance(values[name], str | os.PathLike | None):
                values[name] = _plain(values[name])
        if self._path:
            with explained(f"write {self._path}"):
                self._file = open_in_place(self._path)
        sizes = {"vocab_size": vocab_size, "tokens": corpus.tokens}
        self._write([{"event": "start", "version": __version__, **values, **sizes}, *finished_epochs])

    def epoch(self, record: dict[str, Any]) -> None:
        self._write([record])
        losses = [f"{name} {record[name]:.4f}, " for name in ("loss", "valid_loss") if record.get(name) is not None]
        speed = record["tokens"] / record["seconds"]
        log.info(
            "epoch %d/%d: %s%.1f s, %s words/s",
            record["epoch"],
            self._epochs,
            "".join(losses),
            record["seconds"],
            f"{speed:,.0f}",
        )

    def end(self, epochs: list[dict[str, Any]], more: dict[str, Any]) -> None:
        speed = sum(epoch["tokens"] for epoch in epochs) / sum(epoch["seconds"] for epoch in epochs)
        self._write([{"event": "end", "seconds": self._seconds, "words_per_second": speed, **more}])
