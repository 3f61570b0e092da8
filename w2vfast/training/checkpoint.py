"""A directory from which a run goes on exactly where it stopped. docs/formats.md describes it."""

import hashlib
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, fields
from typing import Any, Protocol

import numpy as np

from w2vfast.arrays import Array, batches
from w2vfast.corpus.encoded import Corpus, corpus_store, load_corpus, save_corpus
from w2vfast.corpus.sources import Fingerprint, Source
from w2vfast.errors import Error
from w2vfast.model.sgd import Tally
from w2vfast.model.weights import Weights
from w2vfast.settings.declarations import Settings
from w2vfast.settings.layers import Layer, Origin
from w2vfast.settings.option import options_in
from w2vfast.settings.spelling import flag
from w2vfast.system.files import PathLike
from w2vfast.system.progress import logger
from w2vfast.system.store import Store
from w2vfast.system.threads import ThreadPool
from w2vfast.text.preparation import preparation_array
from w2vfast.training.rows import ModelRows
from w2vfast.training.schedule import TrainState

log = logger(__name__)
FORMAT_VERSION = 3
_CONSTANT_FIELDS = "settings", "derived", "inputs", "holds_corpus"
_PAUSE_PER_RECORD = 5e-5
#: The fields of TrainState that the format has under other names.
_STORED_NAMES = {"tasks_per_chunk": "pieces_per_chunk", "task": "piece", "steps": "windows"}


def checkpoint_store(directory: PathLike) -> Store:
    return Store(directory, "checkpoint", FORMAT_VERSION)


def stored_settings(directory: PathLike) -> dict[str, Any]:
    """Nothing, unless there is a sound checkpoint. The job itself reports what is wrong."""
    with suppress(Error, TypeError):
        return dict(checkpoint_store(directory).manifest().get("settings", {}))
    return {}


def digest(*arrays: Array) -> str:
    hashed = hashlib.sha256()
    for array in arrays:
        for rows in batches(array):
            hashed.update(np.ascontiguousarray(array[rows]).data)
    return hashed.hexdigest()


class Checkpoint(Protocol):
    """What a job does with its checkpoint, in this order. `StoredCheckpoint` explains each step."""

    def resumed_settings(self, settings: Settings) -> Layer: ...

    def stored_corpus(self, source: Source, settings: Settings, pool: ThreadPool) -> Corpus | None: ...

    @property
    def state(self) -> TrainState | None: ...

    def disk_needs(self, corpus: Corpus, source: Source) -> int: ...

    def begin(self, corpus: Corpus, source: Source, settings: Settings, start: Callable[[], str] | None) -> None: ...

    def restore(self, weights: Weights, rows: ModelRows) -> None: ...

    def is_due(self) -> bool: ...

    def save(self, state: TrainState, weights: Weights) -> None: ...

    def mark_failed(self) -> None: ...


class NoCheckpoint:
    """For a run without --checkpoint. It holds nothing, and does nothing."""

    state = None

    def resumed_settings(self, settings: Settings) -> Layer:
        return Layer(Origin.RESUMED, {})

    def stored_corpus(self, source: Source, settings: Settings, pool: ThreadPool) -> None:
        return None

    def disk_needs(self, corpus: Corpus, source: Source) -> int:
        return 0

    def begin(self, corpus: Corpus, source: Source, settings: Settings, start: Callable[[], str] | None) -> None:
        pass

    def restore(self, weights: Weights, rows: ModelRows) -> None:
        pass

    def is_due(self) -> bool:
        return False

    def save(self, state: TrainState, weights: Weights) -> None:
        pass

    def mark_failed(self) -> None:
        pass


@contextmanager
def opened_checkpoint(settings: Settings) -> Iterator[Checkpoint]:
    if not settings.checkpoint:
        yield NoCheckpoint()
        return
    store = checkpoint_store(settings.checkpoint)
    with store.locked():
        yield StoredCheckpoint(store, settings.checkpoint_every)


class StoredCheckpoint:
    """Use it while its store is locked."""

    def __init__(self, store: Store, interval: float) -> None:
        self._store = store
        self._interval = interval
        self._corpus_directory = store.directory / "corpus"
        self._last_failure = ""
        self._saved_at = time.monotonic()
        self._inputs: dict[str, str | None] = {}
        self._stored: dict[str, Any] = {}
        self._arrays: dict[str, Array] = {}
        if not store.is_empty():
            self._stored, self._arrays = store.load()
        self._saved = self._stored.get("position")
        if self._saved:
            self._saved["tally"] = list(Tally(*self._saved["tally"]))  # earlier versions have fewer numbers
        else:
            self._start_afresh()

    def _start_afresh(self) -> None:
        """There is no work to lose, so any settings and inputs will do."""
        self._stored = {}
        self._arrays = {}
        self._saved = None

    def resumed_settings(self, settings: Settings) -> Layer:
        """A run goes on with the values that it stored, whatever the defaults are now. It refuses other values."""
        if not self._stored:
            return Layer(Origin.RESUMED, {})
        stored = {}
        kept = []
        for name, value in settings.fixed_values().items():
            stored[name] = self._stored["settings"].get(name, options_in(settings)[name].default)
            if value in (stored[name], None):
                continue
            if not settings.is_chosen(name):
                kept.append(f"{flag(name)} {stored[name]}")
            elif self._stored.get("failed"):
                log.info("the run in %s failed, so this one starts afresh", self._store.directory)
                self._start_afresh()
                return Layer(Origin.RESUMED, {})
            else:
                raise self._mismatch(f"{flag(name)} {stored[name]}, not {value}")
        if kept:
            log.info("the checkpoint's own settings apply: %s", ", ".join(kept))
        if self._stored["settings"].get("keep_output"):  # or the same run would end without it
            stored |= {name: self._stored["settings"][name] for name in ("keep_output", "history_decay")}
        stored["word_rule"] = self._stored["settings"].get("word_rule", 1)
        if not self._stored["inputs"].get("--phrases"):
            stored["phrases"] = None  # so none are inherited either
        return Layer(Origin.RESUMED, stored)

    def _mismatch(self, difference: str) -> Error:
        return Error(
            f"the checkpoint {self._store.directory} was made with {difference}. Repeat the first command, "
            "or choose another directory (--init-from builds on a checkpoint)"
        )

    @property
    def state(self) -> TrainState | None:
        if not self._saved:
            return None
        values = {entry.name: self._saved[_STORED_NAMES.get(entry.name, entry.name)] for entry in fields(TrainState)}
        values["tally"] = Tally(*values["tally"])
        return TrainState(**values)

    def stored_corpus(self, source: Source, settings: Settings, pool: ThreadPool) -> Corpus | None:
        """The corpus as an earlier start encoded it. The text is read only to see that it is the same."""
        if source.encoded or not self._stored.get("holds_corpus"):
            return None
        try:
            fingerprint = Fingerprint()
            for _ in fingerprint.passing(source.blocks(settings, pool)):
                pass
            self._require("corpus", str(fingerprint))
        except Error:
            if not settings.column or "derived" in self._stored:
                raise
            # Before version 3 some tables were read otherwise, so the same file may now give other text.
            log.warning(
                "the table no longer reads as it did for the release that began this run, or it has changed. "
                "The run goes on with the corpus in its checkpoint"
            )
        return load_corpus(self._corpus_directory)

    def _require(self, name: str, value: str | None) -> None:
        self._inputs[name] = value
        if self._stored and self._stored["inputs"].get(name) != value:
            raise self._mismatch(f"another {name}")

    def begin(self, corpus: Corpus, source: Source, settings: Settings, start: Callable[[], str] | None) -> None:
        """Refuse other inputs than those of the first start. At the first start, keep the encoded text.

        `start` gives the digest of the model that the run starts from.
        """
        self._require("corpus", corpus.fingerprint)
        self._require("--init-from", start() if start else None)
        phrases = settings.phrases and digest(preparation_array(corpus.preparation))
        self._require("--phrases", None if source.encoded else phrases)
        self._require("vocabulary", digest(corpus.vocabulary.word_bytes, corpus.vocabulary.counts))
        if self._stored:
            return
        self._store.save({}, {})  # from here on, nothing refers to an earlier corpus
        if not source.encoded:
            shutil.rmtree(self._corpus_directory, ignore_errors=True)
            store = corpus_store(self._corpus_directory)
            with store.locked():
                save_corpus(corpus, store)
        recorded = settings.recorded_values() | {"word_rule": settings.word_rule}
        self._stored = {
            "settings": recorded,
            "derived": [name for name in recorded if settings.origin(name) is Origin.DERIVED],
            "inputs": self._inputs,
            "holds_corpus": not source.encoded,
        }

    def restore(self, weights: Weights, rows: ModelRows) -> None:
        """Put the saved weights, if there are any, into these."""
        self._row_arrays = rows.arrays()
        if self._arrays:
            for name in weights.matrices:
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
        position["tally"] = list(state.tally)
        if position == self._saved:
            return
        constant = {name: self._stored[name] for name in _CONSTANT_FIELDS if name in self._stored}
        arrays = self._row_arrays | {name: weights.values(name) for name in weights.matrices}
        try:
            self._store.save({**constant, "position": position}, arrays)
            self._saved = position
        except Error as error:  # the weights are still in memory, and may yet become the output
            if str(error) != self._last_failure:
                log.warning("%s. The checkpoint stays as it was, and the job goes on", error)
            self._last_failure = str(error)
        self._saved_at = time.monotonic()
