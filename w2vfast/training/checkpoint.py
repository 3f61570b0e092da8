"""A run's checkpoint: whether it is this run's, when it is saved, and what becomes of it."""

import copy
import os
import shutil
import stat
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, cast

from w2vfast.arrays import Array, Matrix, digest
from w2vfast.corpus.encoded import Corpus, corpus_store, load_corpus, save_corpus
from w2vfast.errors import Error, flag
from w2vfast.settings.settings import OPTIONS, Values, fixed_among, recorded_among
from w2vfast.system.files import MANIFEST, PathLike
from w2vfast.system.progress import logger
from w2vfast.system.resources import check_room
from w2vfast.system.store import Damaged
from w2vfast.text.tokenizer import tokenizer_array
from w2vfast.training.saved_run import FORMAT_VERSION, SavedRun, checkpoint_store, load_run, save_run
from w2vfast.training.schedule import TrainState

log = logger(__name__)
#: By default the time between saves is this share of the run so far, but saving takes at most that share of the time.
_SHARE_AT_RISK = 0.1
_SAVING_SHARE = 0.015
_SHORTEST_INTERVAL = 5
_LONGEST_INTERVAL = 600
_BYTES_PER_SECOND = 500e6  # until a save has been timed
_PAUSE_PER_RECORD = 5e-5
#: The outputs' sizes are lower bounds.
_OUTPUT_MARGIN = 1.75


class Fingerprint(NamedTuple):
    """All that decides a run's result. Two runs are the same if they agree in this."""

    settings: Values  # resolved
    corpus: Corpus
    others: Values  # a hash or a value for each further input

    def inputs(self) -> dict[str, Any]:
        corpus = self.corpus
        words = corpus.vocabulary.word_bytes, corpus.vocabulary.counts
        times = None if corpus.event_flags is None else digest(corpus.event_flags)
        return {
            **self.others,
            "corpus": digest(corpus.ids, *words, tokenizer_array(corpus.tokenizer)),
            "times": times,
            "vocabulary": digest(*words),
        }


class SaveTimer:
    def __init__(self, weight_bytes: int, interval: float | None) -> None:
        self._interval = interval
        self._cost = weight_bytes / _BYTES_PER_SECOND
        self._started_at = self._saved_at = time.monotonic()

    def is_due(self, records: int) -> bool:
        """Return whether to save now. A save writes each epoch's record, so more of them lengthen the pause."""
        interval = self._interval
        if interval is None:
            at_risk = _SHARE_AT_RISK * (self._saved_at - self._started_at)
            interval = min(max(_SHORTEST_INTERVAL, at_risk, self._cost / _SAVING_SHARE), _LONGEST_INTERVAL)
        return time.monotonic() - self._saved_at >= max(interval, records * _PAUSE_PER_RECORD)

    @contextmanager
    def saving(self) -> Iterator[None]:
        started_at = time.monotonic()
        yield
        self._saved_at = time.monotonic()
        self._cost = self._saved_at - started_at


def report_stopped_run(directory: Path | None) -> None:
    if directory and (directory / MANIFEST).exists():
        log.warning("a stopped run stays in %s. Its own command resumes it; else remove that directory", directory)


class Checkpoint:
    """Saves a run to a directory, if it is given one. Use it in a `with` statement, which ends its lock.

    One that the user has named stays after the run, keeps the corpus, and refuses any other run. A hidden one is
    replaced by another run, and is removed once the outputs are written. A short run never hashes or writes it.
    """

    def __init__(self, directory: PathLike | None = None, is_named: bool = False, output: Path | None = None) -> None:
        self.directory = Path(directory or os.curdir)
        self.saved: SavedRun | None = None  # what an earlier start has saved, as long as it may be this run
        self._store = checkpoint_store(self.directory)
        self._is_named = is_named
        self._output = output
        self._lock = ExitStack()
        self._may_save = directory is not None
        self._is_locked = False
        self._timer: SaveTimer | None = None  # None if it saves only when it must
        self._saved_state: TrainState | None = None
        self._failure: Error | None = None  # of the last save

    def __enter__(self) -> "Checkpoint":
        if self._may_save and (self._is_named or self.directory.exists()) and self._take():
            with ExitStack() as on_error:
                on_error.push(self._lock)
                self._load()
                on_error.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.close()
        if self._is_locked and not self._is_named:
            report_stopped_run(self.directory)

    def _take(self) -> bool:
        """Make the directory and lock it. A run goes on without a hidden one that another job has."""
        if self._may_save and not self._is_locked:
            try:
                self._lock.enter_context(self._store.locked(tidies=self._is_named))
            except Error as error:
                if self._is_named:
                    raise
                log.warning("%s. If this run is stopped, it cannot resume", error.message)
                self._may_save = False
                return False
            self._is_locked = True
            self._close_to_others()
        return self._is_locked

    def _close_to_others(self) -> None:
        """Let in only those who may read the output, since the checkpoint has its words."""
        with suppress(OSError):  # there may be no output yet, and not every file system has modes
            readers = self._output.stat().st_mode if self._output else ~0
            barred = stat.S_IRWXG * (not readers & stat.S_IRGRP) | stat.S_IRWXO * (not readers & stat.S_IROTH)
            if barred:
                self.directory.chmod(self.directory.stat().st_mode & ~barred)

    def _load(self) -> None:
        try:
            saved = load_run(self._store) if self._is_named or (self.directory / MANIFEST).exists() else None
        except Damaged:
            if self._is_named:
                raise
            log.warning("the checkpoint %s is damaged, so this run starts afresh", self.directory)
            saved = None
        self.saved = saved if saved and saved.state else None  # without weights, there is no work to lose
        if not self.saved and not self._is_named:
            self._store.clear()

    def _differs(self, name: str, values: str = "") -> None:
        """Refuse this run, or give up the saved one."""
        assert self.saved
        name = flag(name) if name in OPTIONS else name
        if self.saved.ending == "failed":
            log.warning("the run in %s failed, so this one starts afresh", self.directory)
        elif self._is_named:
            raise Error(
                f"the checkpoint {self.directory} was made with {values or f'another {name}'}. Repeat the first "
                f"command, or choose another directory ({flag('init_from')} builds on a checkpoint)"
            )
        else:
            log.warning("the stopped run in %s had another %s, so this one starts afresh", self.directory, name)
        self.saved = None

    def _compare_settings(self, settings: Values) -> None:
        for name, value in fixed_among(settings).items():
            if self.saved and value != (stored := self.saved.settings.get(name, value)):
                self._differs(name, f"{f'no {flag(name)}' if stored is None else flag(name, stored)}, not {value}")

    def kept_settings(self, given: Values) -> Values:
        """Return the stored settings that the corpus must be read with."""
        self._compare_settings(given)
        if not self.saved:
            return {}
        stored = self.saved.settings
        if not self._is_named:
            is_older = self.saved.began_in_version < FORMAT_VERSION  # that release may have decided otherwise
            return {name: stored[name] for name in ("tokenize", "word_rule") if is_older}
        # One that is not fixed, and has its default, must not contradict one that is given now.
        kept = {name: value for name, value in stored.items() if OPTIONS[name].fixed or value != OPTIONS[name].default}
        return kept if self.saved.inputs.get("phrases") else {**kept, "phrases": None}

    def derived_settings(self) -> Values:
        """Return what the corpus decided at the first start. A later release may have other defaults."""
        return {name: self.saved.settings[name] for name in self.saved.derived} if self.saved else {}

    def corpus_to_resume(self, read: Callable[[], Corpus], may_read_otherwise: bool) -> Corpus:
        """Read the corpus. A run that an older release began goes on with its own, which this one may encode anew."""
        saved = self.saved
        if not (saved and saved.holds_corpus and saved.began_in_version < FORMAT_VERSION):
            return read()
        stored = load_corpus(self.directory / "corpus")
        try:
            corpus = read()
            hashes = {digest(one.ids, one.vocabulary.word_bytes) for one in (corpus, stored)}
            if corpus.fingerprint != stored.fingerprint and len(hashes) > 1:
                self._differs("corpus")
                return corpus
        except Error:
            if saved.is_finished or not may_read_otherwise:
                raise
            log.warning(
                "the input no longer reads as it did for the release that began this run, or it has changed. "
                "The run resumes with the corpus in its checkpoint"
            )
        return stored

    def resumes(self, fingerprint: Fingerprint) -> bool:
        """Return whether the saved run is this one."""
        self._compare_settings(fingerprint.settings)
        inputs = (
            fingerprint.inputs() | {"text": fingerprint.corpus.fingerprint} if self.saved else {}
        )  # as version 4 has
        for name, value in inputs.items():
            is_promised = name != "threads" or not self._is_named  # a named one may move to another machine
            if self.saved and is_promised and value != self.saved.inputs.get(name, value):
                self._differs("corpus" if name in ("text", "times") else name)
        return self.saved is not None

    def begin(
        self, fingerprint: Fingerprint, run: SavedRun, holds_corpus: bool, weight_bytes: int, output_bytes: int
    ) -> None:
        """Prepare to save this run. A save needs room for two copies of the weights, and the outputs for one."""
        saved = self.saved
        self.saved = None  # its open files would keep their disk space after the next save
        self._run = replace(run, settings=recorded_among(fingerprint.settings))
        self._inputs: Callable[[], dict[str, Any]] = cache(fingerprint.inputs)
        if saved:
            outputs = list(dict.fromkeys([*saved.outputs, *run.outputs]))
            self._run = replace(saved, outputs=outputs, arrays=run.arrays, fitted=run.fitted, ending=None)
            self._inputs = saved.inputs.copy
            self._saved_state = copy.copy(saved.state)
        if not self._may_save:
            return
        self._timer = SaveTimer(weight_bytes, fingerprint.settings["checkpoint_every"])
        held = self._store.array_bytes() if self._is_locked else 0
        if self._is_named:
            corpus = fingerprint.corpus if holds_corpus and not saved else None
            is_new = corpus and not (self.directory / "corpus").exists()
            needed = weight_bytes + max(weight_bytes, output_bytes) + (fingerprint.corpus.ids.nbytes if is_new else 0)
            check_room(f"the checkpoint {self.directory}", self.directory, needed - held)
            if not saved:
                self._save_without_weights(corpus)
            return
        needed = weight_bytes + max(weight_bytes, round(_OUTPUT_MARGIN * output_bytes))
        if needed - held > shutil.disk_usage(self.directory.parent).free:
            log.warning(
                "there is no room for a checkpoint beside the output, so this run cannot resume after a kill; "
                "%s names a directory on another disk",
                flag("checkpoint"),
            )
            self._timer = None

    def _save_without_weights(self, corpus: Corpus | None) -> None:
        self._run = replace(self._run, holds_corpus=corpus is not None)
        save_run(self._store, replace(self._run, arrays={}, fitted=[]))  # nothing refers to an earlier corpus now
        if corpus:
            shutil.rmtree(self.directory / "corpus", ignore_errors=True)
            with (store := corpus_store(self.directory / "corpus")).locked():
                save_corpus(corpus, store)

    def device(self) -> int:
        return (self.directory if self.directory.exists() else self.directory.parent).stat().st_dev

    def is_due(self) -> bool:
        records = len(self._saved_state.epochs) if self._saved_state else 0
        return bool(self._may_save and self._timer and self._timer.is_due(records))

    def save(self, state: TrainState, matrices: Mapping[str, Matrix], ending: str | None = None) -> None:
        """Save the run. A failure is reported, and the job continues: the weights may yet become the output."""
        if (state == self._saved_state and not ending) or not self._take():
            return
        arrays = {**self._run.arrays, **cast(dict[str, Array], matrices)}
        run = replace(self._run, inputs=self._inputs(), state=state, ending=ending, arrays=arrays)
        with self._timer.saving() if self._timer else ExitStack():
            try:
                save_run(self._store, run)
                self._saved_state = copy.copy(state)
                self._failure = None
            except Error as error:
                if self._failure is None:
                    log.warning("%s. The checkpoint stays as it was, and the job continues", error.message)
                self._failure = error

    def training_has_failed(self) -> None:
        """Let a run with other settings take this one's place."""
        if self._is_named:
            with suppress(Error):
                self._store.amend({"ending": "failed"})
        else:
            self._remove()

    def training_has_ended(self, state: TrainState, matrices: Mapping[str, Matrix]) -> None:
        if self._is_named:
            self.save(state, matrices, "early" if len(state.epochs) < self._run.settings["epochs"] else None)

    def outputs_are_written(self) -> None:
        if not self._is_named:
            self._remove()
        elif self._failure:
            raise Error(
                f"{self._failure.message}. The outputs are written, but the checkpoint is not finished; "
                "to finish it, make room and run the same command again"
            )

    def _remove(self) -> None:
        if self._is_locked:
            with suppress(Error):
                self._store.clear()
            self._lock.close()  # Windows cannot remove a file that is open
            shutil.rmtree(self.directory, ignore_errors=True)
            self._is_locked = False
