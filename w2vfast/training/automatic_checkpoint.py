"""The checkpoint of a run that names none. It lies hidden beside the output, until that has been written."""

import json
import shutil
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

from w2vfast.arrays import Array, Matrix
from w2vfast.errors import Error, flag
from w2vfast.settings.settings import OPTIONS, fixed_among
from w2vfast.system.digests import digest
from w2vfast.system.files import PathLike
from w2vfast.system.outputs import hidden_beside
from w2vfast.system.progress import logger
from w2vfast.system.store import Damaged
from w2vfast.system.store_files import MANIFEST
from w2vfast.text.preparation import preparation_array
from w2vfast.training.checkpoint import Checkpoint, Run, Saver, real_paths
from w2vfast.training.saved_run import SavedRun, checkpoint_store, load_run
from w2vfast.training.schedule import TrainState

log = logger(__name__)
#: The outputs' sizes are lower bounds.
_OUTPUT_MARGIN = 1.75


def directory_beside(output: PathLike) -> Path:
    return hidden_beside(Path(output).absolute(), ".checkpoint")


def _inputs(run: Run) -> dict[str, str | None]:
    """Return all that decides the result. A setting that was not given is left out, since its default may change."""
    corpus = run.corpus
    inputs: dict[str, str | None] = {
        name: json.dumps(value) for name, value in fixed_among(run.given).items() if name != "config"
    }
    if "threads" in run.given and (run.settings.job.deterministic or run.given["threads"] == 1):
        inputs["threads"] = str(run.given["threads"])  # the promise of the same bytes is for one number of threads
    inputs["init_from"] = run.start
    words = corpus.vocabulary.word_bytes, corpus.vocabulary.counts, preparation_array(corpus.preparation)
    inputs["corpus"] = digest(corpus.ids, *words)
    return inputs


class AutomaticCheckpoint(Checkpoint):
    """Nothing is hashed or written before the first save, so a short run pays nothing. The stack ends its lock."""

    def __init__(self, directory: Path, stack: ExitStack) -> None:
        self._store = checkpoint_store(directory)
        self._lock = stack.enter_context(ExitStack())
        self._is_ours = False
        self._saves_on_time = True

    def _take(self) -> bool:
        """Make the directory and lock it, unless another job has it."""
        if not self._is_ours:
            try:
                self._lock.enter_context(self._store.locked(tidies=False))
                self._is_ours = True
            except Error as error:
                log.warning("%s. If this run is stopped, it cannot resume", error.message)
                self._saves_on_time = False
        return self._is_ours

    def _earlier(self) -> SavedRun | None:
        if not self._store.directory.exists() or not self._take():
            return None
        try:
            if (self._store.directory / MANIFEST).exists():
                return load_run(self._store)
        except Damaged:
            log.info("the checkpoint %s is damaged, so this run starts afresh", self._store.directory)
        self._store.clear()
        return None

    def resumable(self, run: Run) -> SavedRun | None:
        self._inputs = cache(lambda: _inputs(run))
        earlier = self._earlier()
        if earlier is None:
            return None
        inputs = self._inputs()
        changed = [name for name in inputs | earlier.inputs if inputs.get(name) != earlier.inputs.get(name)]
        if not changed:
            return earlier
        name = flag(changed[0]) if changed[0] in OPTIONS else changed[0]
        log.info("the stopped run in %s had another %s, so this one starts afresh", self._store.directory, name)
        return None

    def begin(self, run: Run, rows: dict[str, Array], weight_bytes: int, output_bytes: int) -> None:
        self._run = run
        self._saver = Saver(self._store, rows, weight_bytes, run.settings.job.checkpoint_every)
        needed = weight_bytes + max(weight_bytes, _OUTPUT_MARGIN * output_bytes)
        held = self._store.array_bytes() if self._is_ours else 0
        if needed - held > shutil.disk_usage(self._store.directory.parent).free:
            log.warning(
                "there is no room for a checkpoint beside the output, so this run cannot resume after a kill; "
                "%s names a directory on another disk",
                flag("checkpoint"),
            )
            self._saves_on_time = False

    def is_due(self) -> bool:
        return self._saves_on_time and self._saver.is_due()

    def save(self, state: TrainState, matrices: Mapping[str, Matrix]) -> None:
        if state != self._saver.saved and self._take():
            run = self._run
            saved = SavedRun(run.settings.recorded_values(), run.derived, self._inputs(), real_paths(run.outputs))
            self._saver.save(saved, state, matrices)

    def _remove(self) -> None:
        if self._is_ours:
            with suppress(Error):
                self._store.clear()
            self._lock.close()  # Windows cannot remove a file that is open
            shutil.rmtree(self._store.directory, ignore_errors=True)
            self._is_ours = False

    def mark_failed(self) -> None:
        self._remove()

    def outputs_are_written(self) -> None:
        self._remove()
