"""A directory from which a run goes on exactly where it stopped. docs/formats.md describes it."""

import hashlib
import logging
import time
from dataclasses import asdict, fields
from typing import Any

import numpy as np

from w2vfast.arrays import Array, batches
from w2vfast.config import Settings, flag
from w2vfast.corpus.encoded import Corpus, corpus_store, load_corpus, save_corpus
from w2vfast.corpus.sources import Fingerprint, Source
from w2vfast.corpus.vocabulary import Vocabulary
from w2vfast.errors import Error
from w2vfast.model.weights import Weights
from w2vfast.system.files import PathLike
from w2vfast.system.store import Store
from w2vfast.training.schedule import TrainState

log = logging.getLogger(__name__)
FORMAT_VERSION = 1
WORDS = "words"
#: The fields of TrainState that the format has under other names.
_STORED_NAMES = {"tasks_per_chunk": "pieces_per_chunk", "task": "piece", "stats": "tally"}


def checkpoint_store(directory: PathLike) -> Store:
    return Store(directory, "checkpoint", FORMAT_VERSION)


def digest(*arrays: Array) -> str:
    hashed = hashlib.sha256()
    for array in arrays:
        for rows in batches(array):
            hashed.update(np.ascontiguousarray(array[rows]).data)
    return hashed.hexdigest()


class Checkpoint:
    """Use it while its store is locked."""

    def __init__(self, store: Store, interval: float) -> None:
        self._interval = interval
        self._store, self._corpus_directory = store, store.directory / "corpus"
        self._inputs: dict[str, str | None] = {}
        self._stored, self._arrays = ({}, {}) if store.is_empty() else store.load()
        self._saved_at, self._saved = time.monotonic(), self._stored.get("position")

    def resumed_settings(self, settings: Settings) -> Settings:
        """A run goes on with the values that it stored, whatever the defaults are now. It refuses other values."""
        if not self._stored:
            return settings
        stored = {entry.name: entry.default for entry in Settings.shaping_fields()} | self._stored["settings"]
        for name, value in stored.items():
            if name in settings.given and getattr(settings, name) != value:
                raise self._mismatch(f"{flag(name)} {value}, not {getattr(settings, name)}")
        if kept := [f"{flag(name)} {value}" for name, value in stored.items() if getattr(settings, name) != value]:
            log.info("the checkpoint's own settings apply: %s", ", ".join(kept))
        return settings.with_defaults(stored)

    def _mismatch(self, difference: str) -> Error:
        return Error(
            f"the checkpoint {self._store.directory} was made with {difference}. Repeat the first command, "
            "or choose another directory (--init-from builds on a checkpoint)"
        )

    @property
    def state(self) -> TrainState | None:
        if not self._saved:
            return None
        return TrainState(
            **{one.name: self._saved[_STORED_NAMES.get(one.name, one.name)] for one in fields(TrainState)}
        )

    def stored_corpus(self, source: Source, settings: Settings) -> Corpus | None:
        """The corpus as an earlier start encoded it. The text is read only to see that it is the same."""
        if source.encoded or not self._stored.get("holds_corpus"):
            return None
        fingerprint = Fingerprint()
        for _ in fingerprint.passing(source.blocks(settings)):
            pass
        self._require("corpus", str(fingerprint))
        return load_corpus(self._corpus_directory)

    def _require(self, name: str, value: str | None) -> None:
        self._inputs[name] = value
        if self._stored and self._stored["inputs"][name] != value:
            raise self._mismatch(f"another {name}")

    def begin(self, corpus: Corpus, source: Source, settings: Settings, starting_point: str | None) -> None:
        """Refuse other inputs than those of the first start. At the first start, keep the encoded text."""
        self._require("corpus", corpus.fingerprint)
        self._require("--init-from", starting_point)
        self._require("vocabulary", digest(corpus.vocabulary.word_bytes, corpus.vocabulary.counts))
        if self._stored:
            return
        if not source.encoded:
            with (store := corpus_store(self._corpus_directory)).locked():
                save_corpus(corpus, store)
        shaping = {entry.name: getattr(settings, entry.name) for entry in Settings.shaping_fields()}
        self._stored = {"settings": shaping, "inputs": self._inputs, "holds_corpus": not source.encoded}
        self._store.save(self._stored, {})

    def restore(self, weights: Weights, words: list[str]) -> None:
        """Put the saved weights, if there are any, into these."""
        self._words = Vocabulary.of(words, []).word_bytes
        for name in weights.matrices if self._arrays else ():
            weights.assign(name, self._arrays[name], np.arange(len(self._arrays[name])))
        self._arrays = {}  # an open file would keep its disk space after the next save

    def is_due(self) -> bool:
        return time.monotonic() - self._saved_at >= self._interval

    def save(self, state: TrainState, weights: Weights) -> None:
        position = {_STORED_NAMES.get(name, name): value for name, value in asdict(state).items()}
        if position == self._saved:
            return
        constant: dict[str, Any] = {name: self._stored[name] for name in ("settings", "inputs", "holds_corpus")}
        arrays = {WORDS: self._words} | {name: weights.values(name) for name in weights.matrices}
        self._store.save({**constant, "position": position}, arrays)
        self._saved_at, self._saved = time.monotonic(), position
