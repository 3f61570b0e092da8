"""What a job does with a checkpoint, and the saving that all kinds of checkpoint share."""

import copy
import os
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple, cast

from w2vfast.arrays import Array, Matrix
from w2vfast.corpus.encoded import Corpus
from w2vfast.corpus.reading import Source
from w2vfast.errors import Error
from w2vfast.settings.settings import Settings, Values
from w2vfast.system.files import PathLike
from w2vfast.system.progress import logger
from w2vfast.system.store import Store
from w2vfast.system.store_files import MANIFEST
from w2vfast.system.threads import ThreadPool
from w2vfast.training.saved_run import SavedRun, checkpoint_store, listed_outputs, save_run
from w2vfast.training.schedule import TrainState

log = logger(__name__)
#: By default the time between saves is this share of the run so far, but saving takes at most that share of the time.
_SHARE_AT_RISK = 0.1
_SAVING_SHARE = 0.015
_SHORTEST_INTERVAL = 5
_LONGEST_INTERVAL = 600
_BYTES_PER_SECOND = 500e6  # until a save has been timed
_PAUSE_PER_RECORD = 5e-5


class Run(NamedTuple):
    """What a run consists of, once its corpus has been read."""

    given: Values
    settings: Settings
    derived: list[str]  # the settings that the corpus decided
    source: Source
    corpus: Corpus
    start: str | None  # a hash of the model that it starts from
    outputs: list[PathLike]


class Checkpoint:
    """A job calls these in this order. This class itself is for a run that keeps nothing."""

    def resumed_settings(self, given: Values) -> Values:
        """Return the settings that the run must keep, if that is known before the corpus is read."""
        return {}

    def stored_corpus(self, source: Source, settings: Settings, pool: ThreadPool) -> Corpus | None:
        """Return the corpus as an earlier start encoded it."""
        return None

    def resumable(self, run: Run) -> SavedRun | None:
        """Return what an earlier start of this very run has saved."""
        return None

    def begin(self, run: Run, rows: dict[str, Array], weight_bytes: int, output_bytes: int) -> None:
        """Prepare to save these rows with their weights. The outputs will need this many bytes of the same disk."""

    def is_due(self) -> bool:
        return False

    def save(self, state: TrainState, matrices: Mapping[str, Matrix]) -> None:
        """Save the run. A failure is reported, and the job continues: the weights may yet become the output."""

    def mark_failed(self) -> None:
        """Let a run with other settings take this one's place."""

    def training_has_ended(self, state: TrainState, matrices: Mapping[str, Matrix]) -> None:
        """Note that training has reached its end, or was ended by StopTraining."""

    def outputs_are_written(self) -> None:
        """Finish a job that has succeeded."""


class Saver:
    """Saves a run to a locked store, and says when the next save is due."""

    def __init__(self, store: Store, rows: dict[str, Array], weight_bytes: int, interval: float | None) -> None:
        self.failure: Error | None = None  # of the last save
        self.saved: TrainState | None = None
        self._store = store
        self._rows = rows
        self._interval = interval
        self._cost = weight_bytes / _BYTES_PER_SECOND
        self._started_at = self._saved_at = time.monotonic()

    def is_due(self) -> bool:
        """Return whether to save now.

        Each save writes every epoch's record, so the pause grows to keep the total time linear.
        """
        interval = self._interval
        if interval is None:
            at_risk = _SHARE_AT_RISK * (self._saved_at - self._started_at)
            interval = min(max(_SHORTEST_INTERVAL, at_risk, self._cost / _SAVING_SHARE), _LONGEST_INTERVAL)
        records = len(self.saved.epochs) if self.saved else 0
        return time.monotonic() - self._saved_at >= max(interval, records * _PAUSE_PER_RECORD)

    def save(self, run: SavedRun, state: TrainState, matrices: Mapping[str, Matrix]) -> None:
        started_at = time.monotonic()
        try:
            save_run(self._store, replace(run, state=state, arrays={**self._rows, **cast(dict[str, Array], matrices)}))
            self.saved = copy.copy(state)
            self.failure = None
        except Error as error:
            if self.failure is None:
                log.warning("%s. The checkpoint stays as it was, and the job continues", error.message)
            self.failure = error
        self._saved_at = time.monotonic()
        self._cost = self._saved_at - started_at


def real_paths(paths: Iterable[PathLike]) -> list[str]:
    return [os.path.realpath(path) for path in paths]


def earlier_outputs(directory: PathLike | None, outputs: list[PathLike]) -> list[PathLike]:
    """Return the files that an earlier start of the run may have written.

    That start checked that they replaced no input.
    """
    with suppress(Error):
        if directory and os.path.exists(os.path.join(directory, MANIFEST)):
            return listed_outputs(checkpoint_store(directory), outputs)
    return []
