"""A training job, in order: read, prepare, train, write."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from w2vfast.arrays import Array, Matrix
from w2vfast.corpus.choosing import choose_words
from w2vfast.corpus.encoded import Corpus
from w2vfast.corpus.preparing import resolve_with_phrases
from w2vfast.corpus.reading import Source, chosen_in_reading, read_held_out, report_choices, source_of
from w2vfast.errors import Error, StopTraining
from w2vfast.recommending.mix import Mix
from w2vfast.settings.commands import TRAIN
from w2vfast.settings.keywords import TrainKeywords
from w2vfast.settings.resolving import checked_values, given_values
from w2vfast.settings.settings import Settings, Values
from w2vfast.system.cluster import Cluster, SingleProcess, joined_cluster
from w2vfast.system.cores import Cores
from w2vfast.system.files import PathLike
from w2vfast.system.launcher import sole_writer
from w2vfast.system.progress import logger, progress_shown
from w2vfast.system.scratch import remove_dead_directories
from w2vfast.system.signals import defer_signals
from w2vfast.system.threads import ThreadPool
from w2vfast.training import preflight, ranks
from w2vfast.training.checkpoint import Run
from w2vfast.training.compiling import compiling_beside
from w2vfast.training.defaults import EPOCHS, SAMPLES, fitted_to
from w2vfast.training.export import exported, vector_files, write_file
from w2vfast.training.first_weights import first_weights, model_rows
from w2vfast.training.inheritance import inherited_settings, report_differences
from w2vfast.training.loop import run_epochs
from w2vfast.training.metrics import Metrics
from w2vfast.training.mixing import has_mix, mix_for, terms_of_items
from w2vfast.training.places import Places
from w2vfast.training.schedule import TrainState
from w2vfast.training.strategies import sharing_for
from w2vfast.training.trainer import Trainer
from w2vfast.training.warm_start import read_starting_point
from w2vfast.vectors.formats.contents import Contents
from w2vfast.vectors.ngrams import NgramLists
from w2vfast.vectors.vectors import Vectors, vectors_of

log = logger(__name__)
#: The kinds of data whose old counts say less with each update.
_CHANGING = "sessions", "graph"
OnEpoch = Callable[[dict[str, Any], Vectors], object]


def train(
    corpus: Any, *, progress: bool = False, on_epoch: OnEpoch | None = None, **settings: Unpack[TrainKeywords]
) -> Vectors:
    """Train word vectors, and return them.

    Args:
        corpus: A path (a text file, plain or compressed, a directory, or the result of `w2vfast encode`), a list of
            paths, any iterable of token lists (read once), or a 2-D integer array with a walk in each row. With
            `column`, a table's path or a data frame. With `preset="documents"`, a list of texts.
        progress: Show progress on stderr. It and the warnings always go to the "w2vfast" logger.
        on_epoch: Called after each epoch with its record, as in `--metrics`, and a copy of the vectors. It may raise
            `StopTraining`.
        settings: The options of `w2vfast train --help`, as keywords: `dim=200, min_count=2, checkpoint="run"`.
            No file is written unless one is named. With `output`, a stopped call resumes when it is repeated.

    Raises:
        Error: The input or the settings cannot be used. The message names the cause.
    """
    with progress_shown(progress):
        given = given_values(settings, TRAIN)
        return Job(partial(source_of, corpus, preset=given.get("preset")), given, on_epoch=on_epoch).run()


@dataclass(frozen=True)
class Job:
    open_source: Callable[[Iterable[PathLike]], Source]  # takes the files that an earlier start has written
    given: Values
    options: Sequence[str] = tuple(TRAIN)  # those of the command
    kind: str | None = None  # of data, if the preset does not say it
    stem: str | None = None  # of the default outputs
    on_epoch: OnEpoch | None = None
    write: Callable[[Vectors, Corpus], None] | None = None  # in place of writing the vectors
    cores: Cores | None = None  # in place of real threads

    def run(self) -> Vectors:
        return vectors_of(self.finished())

    def finished(self) -> Contents:
        """Run the job, and return the model, whose matrix may still be in 16 bits.

        Ranks join before their source and settings are checked, so that a fault on one of them ends all.
        """
        with joined_cluster(bool(self.given.get("mpi"))) as cluster, ExitStack() as stack:
            return _Steps(self, cluster, stack).run()


class _Steps:
    """One start of a job. The stack holds its files, locks and threads."""

    def __init__(self, job: Job, cluster: Cluster, stack: ExitStack) -> None:
        self._job = job
        self._cluster = cluster
        self._stack = stack
        self._given = checked_values(job.given)
        own = ranks.given_to_rank(cluster, self._given | {"config": job.given.get("config")})
        self._places = Places(own, job.stem if cluster.rank == 0 else None)
        self._source = job.open_source(self._places.earlier_outputs())
        self._held_out = None
        if "valid" in own:
            self._held_out = source_of(own["valid"], self._places.earlier_outputs(), own.get("preset"))
        ranks.require_same_job(cluster, self._given, self._source.paths)
        self._inputs = [*self._source.paths, *(self._held_out.paths if self._held_out else ())]
        self._places.check(self._inputs)
        stack.enter_context(sole_writer([] if own.get("mpi") else self._places.files))
        self._metrics = stack.enter_context(closing(Metrics(own.get("metrics"))))
        self._checkpoint = self._places.open_checkpoint(stack)

    def run(self) -> Contents:
        with self._metrics.phase("read"):
            self._read()
        with self._metrics.phase("prepare"):
            self._prepare()
        with self._metrics.phase("train"):
            valid = self._valid.ids if self._valid else None
            run_epochs(self._trainer, self._run.corpus.tokens, valid, self._checkpoint, self._report, self._blend)
        traffic = self._cluster.traffic()
        with self._metrics.phase("write"):
            model = self._write()
        self._metrics.end(self._trainer.state.epochs, traffic)
        try:
            self._checkpoint.outputs_are_written()
            if self._metrics.failure:
                raise self._metrics.failure
        except Error as error:
            vars(error)["vectors"] = vectors_of(model)  # a caller in Python may have named no output
            raise
        return model

    def _resolve(self) -> Settings:
        resumed = self._cluster.gather(self._checkpoint.resumed_settings(self._given))[0]
        start = self._start = read_starting_point(self._given, is_resumed=bool(resumed))
        inherited = inherited_settings(start, self._given, self._source, self._job.options) if start else {}
        implied = {"threads": self._cluster.own_cpus(), **self._source.implied}
        return resolve_with_phrases(self._places.given, implied=implied, inherited=inherited, resumed=resumed)

    def _read(self) -> None:
        settings = self._resolve()
        start = self._start
        remove_dead_directories(settings.job.temp_dir)
        pool = self._pool = self._stack.enter_context(ThreadPool(settings.job.threads))
        self._wait_for_compiler = self._stack.enter_context(compiling_beside(settings))
        corpus = self._checkpoint.stored_corpus(self._source, settings, pool)
        if corpus is None:
            corpus = self._source.read(settings, pool, fingerprinted=bool(settings.job.checkpoint or settings.job.mpi))
        corpus = choose_words(corpus, settings, pool, start.vocabulary() if start else None)
        preflight.check_memory(settings.hyper, len(corpus.vocabulary))
        self._run = self._fitted(corpus, settings)
        self._valid = read_held_out(self._held_out, corpus, settings, pool) if self._held_out else None

    def _kind(self, settings: Settings) -> str:
        return self._job.kind or settings.job.preset

    def _fitted(self, corpus: Corpus, settings: Settings) -> Run:
        """Let the corpus decide the settings that are still open, and say what it chose."""
        hyper = fitted_to(corpus, settings.hyper, self._kind(settings), is_new=not self._start)
        derived = {name: value for name, value in vars(hyper).items() if getattr(settings.hyper, name) is None}
        chosen = chosen_in_reading(corpus, settings)
        if settings.job.preset != "text" and "preset" not in self._given:
            chosen["preset"] = settings.job.preset
        usual = {
            "sample": SAMPLES[0],
            "epochs": 1 if self._job.kind == "graph" else EPOCHS,
            "min_learning_rate": hyper.min_learning_rate,
            "weight_decay": 0,
        }
        report_choices(chosen | {name: value for name, value in derived.items() if value != usual.get(name)})
        if settings.vocabulary.min_count is None:
            derived["min_count"] = corpus.min_count
        settings = settings.replaced(**derived, tokenize=corpus.preparation.tokenize)
        start = self._start.digest() if self._start and self._places.checkpoint else None
        return Run(self._given, settings, list(derived), self._source, corpus, start, self._places.files)

    def _prepare(self) -> None:
        cluster = self._cluster
        start = self._start
        earlier = self._checkpoint.resumable(self._run)
        state = None
        if saved := cluster.gather(earlier and replace(earlier, arrays={}))[0]:
            state = saved.state
            kept = {name: value for name, value in saved.settings.items() if hasattr(self._run.settings.hyper, name)}
            # A later release may have other defaults.
            self._run = self._run._replace(settings=self._run.settings.replaced(**kept), derived=saved.derived)
        settings = self._run.settings
        hyper = settings.hyper
        corpus = self._run.corpus
        if start:
            report_differences(start, settings)

        rows, ngrams = model_rows(corpus, settings, start, state is not None, self._kind(settings) in _CHANGING)
        self._rows = rows
        ranks.require_same_input(cluster, corpus, self._valid, rows.words)
        self._files = vector_files(settings, rows, self._places.npz)
        if self._files and self._files[0].path == self._places.npz:
            self._places.add_npz(self._inputs)
        self._run = self._run._replace(outputs=self._places.files)
        sharing = self._stack.enter_context(sharing_for(settings, len(corpus.ids), cluster, state, self._job.cores))
        trainer = self._trainer = Trainer(corpus.ids, corpus.vocabulary.counts, hyper, sharing, state, ngrams=ngrams)
        preflight.check_run(settings, corpus, rows, self._files, trainer.extra_rows())
        output_bytes = preflight.check_disks(settings, rows, self._files)[self._places.checkpoint_device()]
        weight_bytes = 4 * hyper.dim * (len(rows.words) * (1 + len(hyper.objectives)) + rows.ngram_rows)
        if has_mix(settings):
            self._add_mix(earlier.arrays.get("mix") if earlier else None, ngrams, state)
        self._checkpoint.begin(self._run, rows.arrays(), weight_bytes, output_bytes)
        if settings.vocabulary.save_vocab and not self._job.write:
            corpus.vocabulary.save(settings.vocabulary.save_vocab)

        weights, scales, self._blend = first_weights(
            settings, corpus, rows, start, self._pool, state.one if state else None
        )
        for name, matrix in weights.matrices.items():
            if earlier:
                weights.assign(name, earlier.arrays[name])
            cluster.broadcast(matrix)
        self._start = None  # its matrices may be large
        if state:
            done = trainer.tokens_done / hyper.epochs / corpus.tokens
            log.info("resuming from %s at %.0f%%", self._places.checkpoint, 100 * done)
        is_long = trainer.is_long(hyper.epochs * corpus.tokens, settings.job.threads)
        if not is_long:
            self._wait_for_compiler()
        trainer.start(weights, scales, is_long)
        values = settings.values()
        recorded = {name: values[name] for name in (*TRAIN, *self._job.options)}
        self._metrics.start(recorded, corpus, len(rows.words), trainer.state.epochs)

    def _add_mix(self, mix: Array | None, ngrams: NgramLists | None, state: TrainState | None) -> None:
        """Fit the recommender's weights on rank 0, unless an earlier start has."""
        corpus = self._run.corpus
        rows = self._rows
        if mix is None and self._cluster.rank == 0:
            self._wait_for_compiler()
            sharing_of = partial(sharing_for, cluster=SingleProcess(), state=state, cores=self._job.cores)
            mix = mix_for(corpus, self._run.settings, rows, ngrams, self._start, self._pool, sharing_of).to_array()
        rows.mix = np.array(self._cluster.gather(mix)[0])  # a copy, since Windows cannot remove a mapped checkpoint
        assert rows.mix is not None and rows.counts is not None
        rows.popularity = terms_of_items(corpus, rows.counts) @ Mix.from_array(rows.mix).items

    def _report(self, record: dict[str, Any]) -> None:
        """Report an epoch. `on_epoch` runs on rank 0, and if it stops the training, all ranks stop."""
        self._metrics.epoch(record)
        stops = False
        if self._job.on_epoch and self._cluster.rank == 0:
            values = self._trainer.weights.values
            model = exported(self._rows, lambda name: np.array(values(name)), self._run.settings, self._run.derived)
            try:
                self._job.on_epoch(dict(record), vectors_of(model))
            except StopTraining:
                stops = True
        if any(self._cluster.gather(stops)):
            raise StopTraining

    def _write(self) -> Contents:
        """Write the outputs. If that fails, the weights are saved, so that the same command need only write them."""
        trainer = self._trainer
        settings = self._run.settings
        names = list(trainer.weights.matrices)
        taken: dict[str, Matrix] = {}

        def matrix(name: str) -> Matrix:
            with defer_signals():
                if name not in taken:
                    taken[name] = trainer.weights.take(name)
            return taken[name]

        try:
            model = exported(self._rows, matrix, settings, self._run.derived)
            if self._job.write:
                self._job.write(vectors_of(model), self._run.corpus)
            else:
                for file in self._files:
                    write_file(file, model, self._rows, matrix, settings)
        except BaseException:
            if trainer.is_finished:
                with defer_signals():
                    self._checkpoint.save(trainer.state, {name: matrix(name) for name in names})
            raise
        return model
