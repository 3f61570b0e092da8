"""A directory from which a run goes on exactly where it stopped. docs/formats.md describes it."""

import hashlib
import shutil
import time
from contextlib import suppress
from dataclasses import asdict, fields
from typing import Any

import numpy as np

from w2vfast.arrays import Array, batches
from w2vfast.config import Settings
from w2vfast.corpus.encoded import Corpus, corpus_store, load_corpus, save_corpus
from w2vfast.corpus.sources import Fingerprint, Source
from w2vfast.descriptions import flag
from w2vfast.errors import Error
from w2vfast.model.weights import Weights
from w2vfast.system.files import PathLike
from w2vfast.system.progress import logger
from w2vfast.system.store import Store
from w2vfast.system.threads import ThreadPool
from w2vfast.training.lexicon import Lexicon
from w2vfast.training.schedule import TrainState

log = logger(__name__)
FORMAT_VERSION = 2
_PAUSE_PER_RECORD = 5e-5
#: The fields of TrainState that the format has under other names.
_STORED_NAMES = {"tasks_per_chunk": "pieces_per_chunk", "task": "piece", "stats": "tally", "steps": "windows"}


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
        self._interval, self._last_failure = interval, ""
        self._store, self._corpus_directory = store, store.directory / "corpus"
        self._inputs: dict[str, str | None] = {}
        self._stored, self._arrays = ({}, {}) if store.is_empty() else store.load()
        self._saved_at, self._saved = time.monotonic(), self._stored.get("position")
        if not self._saved:
            self._start_afresh()

    def _start_afresh(self) -> None:
        """There is no work to lose, so any settings and inputs will do."""
        self._stored, self._arrays, self._saved = {}, {}, None

    def resumed_settings(self, settings: Settings) -> Settings:
        """A run goes on with the values that it stored, whatever the defaults are now. It refuses other values."""
        if not self._stored:
            return settings
        stored = {entry.name: entry.default for entry in Settings.shaping_fields()} | self._stored["settings"]
        for name, value in stored.items():
            if name in settings.given and getattr(settings, name) != value:
                if self._stored.get("failed"):
                    log.info("the run in %s failed, so this one starts afresh", self._store.directory)
                    self._start_afresh()
                    return settings
                raise self._mismatch(f"{flag(name)} {value}, not {getattr(settings, name)}")
        if kept := [
            f"{flag(name)} {stored[name]}" for name in stored if getattr(settings, name) not in (stored[name], None)
        ]:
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

    def stored_corpus(self, source: Source, settings: Settings, pool: ThreadPool) -> Corpus | None:
        """The corpus as an earlier start encoded it. The text is read only to see that it is the same."""
        if source.encoded or not self._stored.get("holds_corpus"):
            return None
        fingerprint = Fingerprint()
        for _ in fingerprint.passing(source.blocks(settings, pool)):
            pass
        self._require("corpus", str(fingerprint))
        return load_corpus(self._corpus_directory)

    def _require(self, name: str, value: str | None) -> None:
        self._inputs[name] = value
        if self._stored and self._stored["inputs"].get(name) != value:
            raise self._mismatch(f"another {name}")

    def begin(self, corpus: Corpus, source: Source, settings: Settings, starting_point: str | None) -> None:
        """Refuse other inputs than those of the first start. At the first start, keep the encoded text."""
        self._require("corpus", corpus.fingerprint)
        self._require("--init-from", starting_point)
        phrases = settings.phrases and hashlib.sha256(corpus.preparation._to_json()).hexdigest()
        self._require("--phrases", None if source.encoded else phrases)
        self._require("vocabulary", digest(corpus.vocabulary.word_bytes, corpus.vocabulary.counts))
        if self._stored:
            return
        self._store.save({}, {})  # from here on, nothing refers to an earlier corpus
        if not source.encoded:
            shutil.rmtree(self._corpus_directory, ignore_errors=True)
            with (store := corpus_store(self._corpus_directory)).locked():
                save_corpus(corpus, store)
        shaping = {entry.name: getattr(settings, entry.name) for entry in Settings.shaping_fields()}
        self._stored = {"settings": shaping, "inputs": self._inputs, "holds_corpus": not source.encoded}

    def restore(self, weights: Weights, lexicon: Lexicon) -> None:
        """Put the saved weights, if there are any, into these."""
        self._lexicon = lexicon.arrays()
        for name in weights.matrices if self._arrays else ():
            weights.assign(name, self._arrays[name], np.arange(len(self._arrays[name])))
        self._arrays = {}  # an open file would keep its disk space after the next save

    def disk_needs(self, corpus: Corpus, source: Source) -> int:
        """The bytes still to be written besides the weights, less those of the weights that are there."""
        copied = 0 if self._stored or source.encoded or self._corpus_directory.exists() else corpus.ids.nbytes
        return copied - self._store.array_bytes()

    def is_due(self) -> bool:
        """Each save writes the record of every epoch. A pause that grows likewise keeps the total time linear."""
        records = len(self._saved["epochs"]) if self._saved else 0
        return time.monotonic() - self._saved_at >= max(self._interval, records * _PAUSE_PER_RECORD)

    def mark_failed(self) -> None:
        """Keep the last weights, but let a run with other settings replace them."""
        with suppress(Error):
            self._store.amend({"failed": True})

    def save(self, state: TrainState, weights: Weights) -> None:
        position = {_STORED_NAMES.get(name, name): value for name, value in asdict(state).items()}
        if position == self._saved:
            return
        constant: dict[str, Any] = {name: self._stored[name] for name in ("settings", "inputs", "holds_corpus")}
        arrays = self._lexicon | {name: weights.values(name) for name in weights.matrices}
        try:
            self._store.save({**constant, "position": position}, arrays)
            self._saved = position
        except Error as error:  # the weights are still in memory, and may yet become the output
            if str(error) != self._last_failure:
                log.warning("%s. The checkpoint stays as it was, and the job goes on", error)
            self._last_failure = str(error)
        self._saved_at = time.monotonic()
