"""A run's records: as JSON Lines for --metrics, and as lines of the log."""

import json
import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import Any

from w2vfast.config import Settings
from w2vfast.corpus.encoded import Corpus
from w2vfast.system.files import PathLike, explained
from w2vfast.version import __version__

log = logging.getLogger(__name__)


def _plain(value: Any) -> str:
    """For what JSON cannot hold: a path, or a corpus in memory."""
    return os.fspath(value) if isinstance(value, os.PathLike) else f"<{type(value).__name__}>"


class Metrics:
    def __init__(self, path: PathLike | None) -> None:
        self._path, self._epochs = path, 0
        self._seconds: dict[str, float] = {}

    def _write(self, records: list[dict[str, Any]], mode: str = "a") -> None:
        if self._path is not None:
            with explained(f"write {self._path}"), open(self._path, mode, encoding="utf-8") as file:
                file.writelines(json.dumps(record, default=_plain) + "\n" for record in records)

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        started = time.monotonic()
        yield
        self._seconds[name] = time.monotonic() - started

    def start(self, settings: Settings, corpus: Corpus, vocab_size: int, finished_epochs: list[dict[str, Any]]) -> None:
        """A resumed run writes its earlier epochs again, so that each stands once however the last start ended."""
        self._epochs = settings.epochs
        values = {entry.name: getattr(settings, entry.name) for entry in fields(settings) if "option" in entry.metadata}
        if not isinstance(settings.valid, str | os.PathLike | None):
            values["valid"] = _plain(settings.valid)
        sizes = {"vocab_size": vocab_size, "tokens": corpus.tokens}
        self._write([{"event": "start", "version": __version__, **values, **sizes}, *finished_epochs], "w")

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

    def end(self, epochs: list[dict[str, Any]]) -> None:
        speed = sum(epoch["tokens"] for epoch in epochs) / sum(epoch["seconds"] for epoch in epochs)
        self._write([{"event": "end", "seconds": self._seconds, "words_per_second": speed}])
