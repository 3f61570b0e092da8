"""The directory of --checkpoint. It outlasts the run, keeps the encoded corpus, and refuses any other run."""

import copy
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from w2vfast.arrays import Array, Matrix
from w2vfast.corpus.encoded import Corpus, corpus_store, load_corpus, save_corpus
from w2vfast.corpus.reading import Source
from w2vfast.corpus.sources import Fingerprint
from w2vfast.errors import Error, flag
from w2vfast.settings.settings import OPTIONS, Settings, Values, fixed_among
from w2vfast.system.digests import digest
from w2vfast.system.progress import logger
from w2vfast.system.resources import check_room
from w2vfast.system.store import Store
from w2vfast.system.threads import ThreadPool
from w2vfast.text.preparation import preparation_array
from w2vfast.training.checkpoint import Checkpoint, Run, Saver, real_paths
from w2vfast.training.saved_run import FORMAT_VERSION, SavedRun, load_run, save_run
from w2vfast.training.schedule import TrainState

log = logger(__name__)


def _inputs(run: Run) -> dict[str, str | None]:
    corpus = run.corpus
    has_phrases = run.settings.text.phrases and run.source.text
    return {
        "corpus": corpus.fingerprint,
        "init_from": run.start,
        "phrases": digest(preparation_array(corpus.preparation)) if has_phrases else None,
        "vocabulary": digest(corpus.vocabulary.word_bytes, corpus.vocabulary.counts),
    }


class NamedCheckpoint(Checkpoint):
    """The checkpoint that `--checkpoint` names. Use it while its store is locked."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._corpus_directory = store.directory / "corpus"
        self._earlier = load_run(store)
        if self._earlier and not self._earlier.state:  # there is no work to lose, so any run may take its place
            self._earlier = None

    def _mismatch(self, difference: str) -> Error:
        return Error(
            f"the checkpoint {self._store.directory} was made with {difference}. Repeat the first command, "
            f"or choose another directory ({flag('init_from')} builds on a checkpoint)"
        )

    def resumed_settings(self, given: Values) -> Values:
        if not self._earlier:
            return {}
        stored = self._earlier.settings
        for name, value in fixed_among(given).items():
            if value == stored.get(name, value):
                continue
            if self._earlier.ending != "failed":
                was = f"no {flag(name)}" if stored[name] is None else flag(name, stored[name])
                raise self._mismatch(f"{was}, not {value}")
            log.info("the run in %s failed, so this one starts afresh", self._store.directory)
            self._earlier = None
            return {}
        # One that is not fixed, and has its default, must not contradict one that is given now.
        resumed = {
            name: value
            for name, value in stored.items()
            if name in fixed_among(stored) or value != OPTIONS[name].default
        }
        return resumed if self._earlier.inputs.get("phrases") else {**resumed, "phrases": None}

    def stored_corpus(self, source: Source, settings: Settings, pool: ThreadPool) -> Corpus | None:
        """Return the stored corpus. The text is read only to see that it is the same."""
        earlier = self._earlier
        if not (source.text and earlier and earlier.holds_corpus):
            return None
        try:
            fingerprint = Fingerprint()
            for _ in fingerprint.passing(source.text.blocks(settings, pool)):
                pass
            if str(fingerprint) != earlier.inputs["corpus"]:
                raise self._mismatch("another corpus")
        except Error:
            was_read_otherwise = settings.table.column or source.text.leftovers
            if earlier.began_in_version == FORMAT_VERSION or earlier.is_finished or not was_read_otherwise:
                raise
            log.warning(
                "the input no longer reads as it did for the release that began this run, or it has changed. "
                "The run resumes with the corpus in its checkpoint"
            )
        return load_corpus(self._corpus_directory)

    def resumable(self, run: Run) -> SavedRun | None:
        self._inputs = _inputs(run)
        for name, value in self._inputs.items():
            if self._earlier and self._earlier.inputs.get(name) != value:
                raise self._mismatch(f"another {flag(name) if name in OPTIONS else name}")
        return self._earlier

    def begin(self, run: Run, rows: dict[str, Array], weight_bytes: int, output_bytes: int) -> None:
        """Check for room. A save needs room for two copies of the weights. The outputs come when one copy is left."""
        earlier = self._earlier
        self._earlier = None  # its open files would keep their disk space after the next save
        copies_corpus = run.source.text is not None and not earlier
        needed = weight_bytes + max(weight_bytes, output_bytes) - self._store.array_bytes()
        if copies_corpus and not self._corpus_directory.exists():
            needed += run.corpus.ids.nbytes
        check_room(f"the checkpoint {self._store.directory}", self._store.directory, needed)

        self._saver = Saver(self._store, rows, weight_bytes, run.settings.job.checkpoint_every)
        outputs = real_paths(run.outputs)
        if earlier:
            self._saver.saved = copy.copy(earlier.state)
            outputs = list(dict.fromkeys([*earlier.outputs, *outputs]))
            self._run = replace(earlier, outputs=outputs, arrays={}, ending=None)
            return
        self._run = SavedRun(run.settings.recorded_values(), run.derived, self._inputs, outputs, copies_corpus)
        save_run(self._store, self._run)  # from here on, nothing refers to an earlier corpus
        if copies_corpus:
            shutil.rmtree(self._corpus_directory, ignore_errors=True)
            with (store := corpus_store(self._corpus_directory)).locked():
                save_corpus(run.corpus, store)

    def is_due(self) -> bool:
        return self._saver.is_due()

    def save(self, state: TrainState, matrices: Mapping[str, Matrix]) -> None:
        if state != self._saver.saved:
            self._saver.save(self._run, state, matrices)

    def mark_failed(self) -> None:
        with suppress(Error):
            self._store.amend({"ending": "failed"})

    def training_has_ended(self, state: TrainState, matrices: Mapping[str, Matrix]) -> None:
        if len(state.epochs) < self._run.settings["epochs"]:
            self._saver.save(replace(self._run, ending="early"), state, matrices)
        else:
            self.save(state, matrices)

    def outputs_are_written(self) -> None:
        if self._saver.failure:
            raise Error(
                f"{self._saver.failure.message}. The outputs are written, but the checkpoint is not finished; "
                "to finish it, make room and run the same command again"
            )
