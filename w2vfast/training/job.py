"""A training job, in order: read, prepare, train, write."""

from collections.abc import Callable
from contextlib import ExitStack, closing, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any, Unpack

import numpy as np

from w2vfast.arrays import Array
from w2vfast.corpus.encoded import Corpus
from w2vfast.corpus.hints import warn_of_lone_words
from w2vfast.corpus.preparing import with_phrases_loaded
from w2vfast.corpus.reading import choose_words, read_held_out, read_tokens
from w2vfast.corpus.sources import Source
from w2vfast.errors import StopTraining
from w2vfast.model.weights import Weights, new_weights
from w2vfast.settings.declarations import Settings
from w2vfast.settings.keywords import TrainKeywords
from w2vfast.settings.layers import Layer, resolved, user_layers
from w2vfast.settings.option import options_in
from w2vfast.subwords.lists import trained_ngrams
from w2vfast.system.cluster import Cluster, SingleProcess, joined_cluster
from w2vfast.system.cores import Cores
from w2vfast.system.launcher import sole_writer
from w2vfast.system.progress import logger, messages_shown
from w2vfast.system.threads import ThreadPool
from w2vfast.training import preflight, ranks
from w2vfast.training.blending import NO_BLEND, Blend, blend_with
from w2vfast.training.checkpoint import Checkpoint, opened_checkpoint
from w2vfast.training.compiling import compiling_beside
from w2vfast.training.export import exported, write_outputs
from w2vfast.training.inheritance import inherited_settings, report_differences
from w2vfast.training.learning_rate import with_learning_rate
from w2vfast.training.loop import run_epochs
from w2vfast.training.metrics import Metrics
from w2vfast.training.rows import ModelRows
from w2vfast.training.trainer import Trainer
from w2vfast.training.warm_start import StartingPoint, read_starting_point
from w2vfast.training.ways import sharing_for
from w2vfast.vectors.ngrams import Hashing, NgramLists
from w2vfast.vectors.vectors import Vectors, vectors_of

log = logger(__name__)
OnEpoch = Callable[[dict[str, Any], Vectors], object]


def train(
    corpus: Any, *, progress: bool = False, on_epoch: OnEpoch | None = None, **settings: Unpack[TrainKeywords]
) -> Vectors:
    """Train word vectors, and return them.

    Args:
        corpus: A path (a text file, plain or compressed, a directory, or the result of `w2vfast encode`), a list of
            paths, any iterable of token lists (read once), or a 2-D integer array with a walk in each row. With
            `column`, a table's path or a data frame.
        progress: Show progress on stderr. It and the warnings always go to the "w2vfast" logger.
        on_epoch: Called after each epoch with its record, as in `--metrics`, and a copy of the vectors. It may raise
            `StopTraining`.
        settings: The options of `w2vfast train --help`, as keywords: `dim=200, min_count=2, checkpoint="run"`.
            No file is written unless one is named.

    Raises:
        Error: The input or the settings cannot be used. The message names the cause.
    """
    layers = user_layers(settings, list(options_in(Settings)))
    return run_job(lambda: Source(corpus), Settings, layers, progress, on_epoch)


def run_job(
    source: Callable[[], Source], kind: type[Settings], layers: list[Layer], progress: bool, on_epoch: OnEpoch | None
) -> Vectors:
    """Ranks join before their source and settings are checked, so that a fault on one of them ends all."""
    chosen, _ = resolved(layers)
    with messages_shown() if progress else nullcontext(), joined_cluster(bool(chosen.get("mpi"))) as cluster:
        vectors, _ = Job(source(), kind.from_layers(layers), cluster).run(on_epoch)
    return vectors


@dataclass(frozen=True)
class Job:
    source: Source
    chosen: Settings  # by the user
    cluster: Cluster = field(default_factory=SingleProcess)
    cores: Cores | None = None  # in place of real threads

    def run(self, on_epoch: OnEpoch | None = None) -> tuple[Vectors, Corpus]:
        source = self.source
        cluster = self.cluster
        chosen = ranks.settings_of_rank(cluster, self.chosen, source)
        held_out = None if chosen.valid is None else Source(chosen.valid)
        preflight.check_paths(chosen, source, held_out)
        with ExitStack() as stack:
            stack.enter_context(sole_writer([] if chosen.mpi else chosen.outputs))
            metrics = stack.enter_context(closing(Metrics(chosen.metrics)))
            pool = stack.enter_context(ThreadPool(chosen.threads))

            with metrics.phase("read"):
                checkpoint = stack.enter_context(opened_checkpoint(chosen))
                start = read_starting_point(chosen)
                settings = self._all_settings(chosen, checkpoint, start)
                wait_for_compiler = stack.enter_context(compiling_beside(settings))
                corpus = self._read(settings, checkpoint, start, pool)
                settings = with_learning_rate(settings, corpus.occurrences)
                valid = read_held_out(held_out, corpus, settings, pool) if held_out else None

            with metrics.phase("prepare"):
                rows, ngrams = _rows(corpus, settings, start)
                ranks.require_same_input(cluster, corpus, valid, rows.words)
                state = cluster.gather(checkpoint.state)[0]
                sharing = stack.enter_context(sharing_for(settings, len(corpus.ids), cluster, state, self.cores))
                trainer = Trainer(corpus.ids, corpus.vocabulary.counts, settings, sharing, state, ngrams=ngrams)
                preflight.check_run(settings, corpus, rows, trainer.extra_rows(), checkpoint.disk_needs(corpus, source))
                checkpoint.begin(corpus, source, settings, start.digest if start else None)
                if settings.save_vocab:
                    corpus.vocabulary.save(settings.save_vocab)
                weights, scales, blend = _first_weights(settings, corpus, rows, start, pool)
                checkpoint.restore(weights, rows)
                for matrix in weights.matrices.values():
                    cluster.broadcast(matrix)
                del start  # its matrices may be large
                log.info("learning rate %g", settings.learning_rate)
                if state:
                    done = trainer.tokens_done / settings.epochs / corpus.tokens
                    log.info("resuming from %s at %.0f%%", settings.checkpoint, 100 * done)
                is_long = trainer.is_long(settings.epochs * corpus.tokens, settings.threads)
                if not is_long:
                    wait_for_compiler()
                trainer.start(weights, scales, is_long)
                metrics.start(settings, corpus, len(rows.words), trainer.state.epochs)

            def report(record: dict[str, Any]) -> None:
                metrics.epoch(record)
                self._call_back(on_epoch, record, lambda: vectors_of(exported(rows, weights.copy_of, settings)))

            with metrics.phase("train"):
                run_epochs(trainer, corpus.tokens, valid.ids if valid else None, checkpoint, report, blend)
            traffic = cluster.traffic()

            with metrics.phase("write"):
                vectors = write_outputs(rows, weights, settings)
            metrics.end(trainer.state.epochs, traffic)
        return vectors, corpus

    def _all_settings(self, chosen: Settings, checkpoint: Checkpoint, start: StartingPoint | None) -> Settings:
        resumed = self.cluster.gather(checkpoint.resumed_settings(chosen))[0]
        inherited = inherited_settings(start, chosen, self.source)
        settings = with_phrases_loaded(chosen.with_layers(resumed, inherited)).consistent()
        if start:
            report_differences(start, settings)
        return settings

    def _read(
        self, settings: Settings, checkpoint: Checkpoint, start: StartingPoint | None, pool: ThreadPool
    ) -> Corpus:
        corpus = checkpoint.stored_corpus(self.source, settings, pool)
        if corpus is None:
            corpus = read_tokens(self.source, settings, pool, fingerprinted=bool(settings.checkpoint or settings.mpi))
        corpus = choose_words(corpus, settings, pool, start.vocabulary() if start else None)
        preflight.check_memory(settings, len(corpus.vocabulary))
        if settings.group_by or settings.keep_output or settings.update:
            warn_of_lone_words(corpus, start.vectors.words if start else [])
        return corpus

    def _call_back(self, on_epoch: OnEpoch | None, record: dict[str, Any], vectors: Callable[[], Vectors]) -> None:
        """On rank 0. If it stops the training, all ranks stop."""
        stops = False
        if on_epoch and self.cluster.rank == 0:
            try:
                on_epoch(dict(record), vectors())
            except StopTraining:
                stops = True
        if any(self.cluster.gather(stops)):
            raise StopTraining


def _rows(corpus: Corpus, settings: Settings, start: StartingPoint | None) -> tuple[ModelRows, NgramLists | None]:
    counts = corpus.vocabulary.counts
    rows = ModelRows(corpus.vocabulary.words(), counts=counts, preparation=corpus.preparation)
    if start:
        rows = start.added_to(rows, keep_rows=settings.update is not None)
    if not settings.subwords:
        return rows, None
    hashing = Hashing(settings.min_n, settings.max_n, settings.buckets)
    ngrams, buckets = trained_ngrams(hashing, rows.words, counts)
    return replace(rows, hashing=hashing, buckets=buckets), ngrams


def _first_weights(
    settings: Settings, corpus: Corpus, rows: ModelRows, start: StartingPoint | None, pool: ThreadPool
) -> tuple[Weights, Array, Blend]:
    """With the share of its gradient that each word takes, which is empty unless some words are frozen."""
    weights = new_weights(len(rows.words), settings, pool, rows.ngram_rows if settings.subwords else None)
    scales = np.zeros(0, np.float32)
    if start is None:
        return weights, scales, NO_BLEND
    is_old = start.copy_into(weights, rows)
    if settings.freeze:
        scales = (~is_old).astype(np.float32)
    if not settings.update:
        return weights, scales, NO_BLEND
    return weights, scales, blend_with(start, rows, corpus.vocabulary.counts, weights)
