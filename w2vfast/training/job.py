"""A training job, in order: read, prepare, train, write."""

from collections.abc import Callable
from contextlib import ExitStack, closing, nullcontext
from dataclasses import fields, replace
from typing import Any, Unpack

import numpy as np

from w2vfast.config import Settings
from w2vfast.corpus.encoded import Corpus
from w2vfast.corpus.preparing import with_phrases_loaded
from w2vfast.corpus.reading import choose_words, read_held_out, read_tokens
from w2vfast.corpus.sources import Source
from w2vfast.descriptions import with_config
from w2vfast.errors import StopTraining
from w2vfast.keywords import TrainKeywords
from w2vfast.model.hyperparameters import Hyperparameters
from w2vfast.model.weights import new_weights
from w2vfast.parallel.deterministic import Deterministic
from w2vfast.parallel.distributed import Distributed
from w2vfast.parallel.hogwild import Hogwild
from w2vfast.parallel.sharing import Sharing
from w2vfast.system.cluster import Cluster, joined_cluster
from w2vfast.system.cores import Cores, Threads
from w2vfast.system.launcher import sole_writer
from w2vfast.system.progress import logger, messages_shown
from w2vfast.system.threads import ThreadPool
from w2vfast.training import preflight, ranks
from w2vfast.training.checkpoint import Checkpoint, checkpoint_store
from w2vfast.training.export import exported, write_outputs
from w2vfast.training.learning_rate import with_learning_rate
from w2vfast.training.lexicon import Lexicon
from w2vfast.training.loop import run_epochs
from w2vfast.training.metrics import Metrics
from w2vfast.training.schedule import TrainState
from w2vfast.training.trainer import Trainer
from w2vfast.training.warm_start import StartingPoint, read_starting_point, settings_after
from w2vfast.vectors.ngrams import Hashing, NgramLists, by_frequency
from w2vfast.vectors.vectors import Vectors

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
    keywords = with_config(settings, [entry.name for entry in fields(Settings) if "option" in entry.metadata])
    with (
        messages_shown() if progress else nullcontext(),
        joined_cluster() if keywords.get("mpi") else nullcontext() as cluster,
    ):
        return Job(Source(corpus), Settings.from_keywords(keywords), cluster).run(on_epoch)[0]


class Job:
    """The settings are completed along the way: from a checkpoint, from earlier vectors, and from the corpus."""

    def __init__(
        self, source: Source, settings: Settings, cluster: Cluster | None = None, cores: Cores | None = None
    ) -> None:
        """`cores` run Hogwild's workers in place of real threads."""
        self.cores = cores
        self.source, self.cluster = source, cluster
        self.settings = ranks.rank_settings(cluster, settings, source) if cluster else settings
        self.checkpoint: Checkpoint | None = None
        self.old: StartingPoint | None = None

    def run(self, on_epoch: OnEpoch | None = None) -> tuple[Vectors, Corpus]:
        held_out = [] if self.settings.valid is None else [Source(self.settings.valid)]
        preflight.check_paths(self.settings, self.source, *held_out)
        with ExitStack() as stack:
            stack.enter_context(sole_writer([] if self.cluster else self.settings.outputs))
            self.metrics = metrics = stack.enter_context(closing(Metrics(self.settings.metrics)))
            self.pool = stack.enter_context(ThreadPool(self.settings.threads))
            with metrics.phase("read"):
                self._complete_settings(stack)
                corpus = self._read()
                valid = read_held_out(held_out[0], corpus, self.settings, self.pool) if held_out else None
            with metrics.phase("prepare"):
                self.lexicon, ngrams = self._rows(corpus)
                if self.cluster:
                    ranks.require_same_input(self.cluster, corpus, valid, self.lexicon.words)
                self.trainer = trainer = self._trainer(corpus, ngrams, stack)
                self._start(corpus)
                metrics.start(self.settings, corpus, len(self.lexicon.words), trainer.state.epochs)
            with metrics.phase("train"):
                valid_ids = valid.ids if valid else None
                run_epochs(
                    trainer, corpus.tokens, valid_ids, self.checkpoint, lambda done: self._report(done, on_epoch)
                )
            traffic = self.cluster.traffic() if self.cluster else {}
            with metrics.phase("write"):
                vectors = write_outputs(self.lexicon, trainer.weights, self.settings)
            metrics.end(trainer.state.epochs, traffic)
        return vectors, corpus

    def _complete_settings(self, stack: ExitStack) -> None:
        settings = self.settings
        if settings.checkpoint:
            stack.enter_context((store := checkpoint_store(settings.checkpoint)).locked())
            self.checkpoint = Checkpoint(store, settings.checkpoint_every)
            settings = self.checkpoint.resumed_settings(settings)
        if old := read_starting_point(settings):
            is_resumed = bool(self.checkpoint and self.checkpoint.state)
            self.old, settings = old, settings_after(old, settings, self.source, is_resumed)
        settings = with_phrases_loaded(settings)
        self.settings = ranks.settings_of_rank_0(self.cluster, settings) if self.cluster else settings

    def _read(self) -> Corpus:
        source, settings, checkpoint = self.source, self.settings, self.checkpoint
        corpus = checkpoint.stored_corpus(source, settings, self.pool) if checkpoint else None
        corpus = corpus or read_tokens(source, settings, self.pool, fingerprinted=bool(checkpoint or self.cluster))
        corpus = choose_words(corpus, settings, self.pool, self.old.vocabulary() if self.old else None)
        preflight.check_memory(settings, len(corpus.vocabulary))
        self.settings = with_learning_rate(settings, corpus.occurrences)
        return corpus

    def _rows(self, corpus: Corpus) -> tuple[Lexicon, NgramLists | None]:
        settings, counts = self.settings, corpus.vocabulary.counts
        lexicon = Lexicon(corpus.vocabulary.words(), counts, corpus.preparation)
        if self.old:
            lexicon = self.old.added_to(lexicon, keep_rows=settings.update is not None)
        if not settings.subwords:
            return lexicon, None
        hashing = Hashing(settings.min_n, settings.max_n, settings.buckets)
        weights = np.pad(counts + 1, (0, len(lexicon.words) - len(counts)))
        (starts, rows), buckets = by_frequency(hashing.buckets_of(lexicon.words), weights)
        trained = NgramLists(starts[: len(counts) + 1], rows[: starts[len(counts)]])
        return replace(lexicon, hashing=hashing, buckets=buckets), trained

    def _trainer(self, corpus: Corpus, ngrams: NgramLists | None, stack: ExitStack) -> Trainer:
        settings, state = self.settings, self.checkpoint.state if self.checkpoint else None
        state = self.cluster.gather(state)[0] if self.cluster else state
        hyper = Hyperparameters.of(settings)
        sharing = self._sharing(len(corpus.ids), hyper, state, stack)
        return Trainer(corpus.ids, corpus.vocabulary.counts, hyper, sharing, state, ngrams=ngrams)

    def _sharing(self, tokens: int, hyper: Hyperparameters, state: TrainState | None, stack: ExitStack) -> Sharing:
        count = self.settings.threads
        if state and self.settings.deterministic:  # it keeps the threads of its first start
            count = max(1, state.replicas)
        threads = stack.enter_context(Threads(count))
        if self.cluster:
            return Distributed(threads, self.cluster, tokens, hyper)
        if self.settings.deterministic and count > 1:
            return Deterministic(threads, tokens)
        return Hogwild(self.cores or threads, tokens, tokens * hyper.epochs, hyper.dim)

    def _check(self, corpus: Corpus, ngrams: int) -> None:
        """Refuse what would fail later, and write what is known before training."""
        settings, checkpoint, words = self.settings, self.checkpoint, self.lexicon.words
        preflight.check_memory(settings, len(words), ngrams + self.trainer.extra_rows())
        preflight.check_disks(
            settings, len(words), ngrams, checkpoint.disk_needs(corpus, self.source) if checkpoint else 0
        )
        preflight.check_vector_files(settings, words)
        preflight.warn_of_costs(corpus, settings)
        if checkpoint:
            checkpoint.begin(corpus, self.source, settings, self.old.digest() if self.old else None)
        if settings.save_vocab:
            corpus.vocabulary.save(settings.save_vocab)

    def _start(self, corpus: Corpus) -> None:
        """Give the trainer its weights."""
        settings, trainer, lexicon = self.settings, self.trainer, self.lexicon
        ngrams = None if lexicon.buckets is None else len(lexicon.buckets)
        self._check(corpus, ngrams or 0)
        log.info("learning rate %g", settings.learning_rate)
        weights, scales = new_weights(len(lexicon.words), trainer.hyper, self.pool, ngrams), np.zeros(0, np.float32)
        if self.old:
            is_old = self.old.copy_into(weights, lexicon)
            scales = (~is_old).astype(np.float32) if settings.freeze else scales
            log.info("%s words from %s, and %s new ones", f"{is_old.sum():,}", self.old.name, f"{(~is_old).sum():,}")
            self.old = None
        if self.checkpoint:
            self.checkpoint.restore(weights, lexicon)
        if self.checkpoint and self.checkpoint.state:
            done = trainer.tokens_done / settings.epochs / corpus.tokens
            log.info("resuming from %s at %.0f%%", settings.checkpoint, 100 * done)
        for matrix in weights.matrices.values() if self.cluster else ():
            self.cluster.broadcast(matrix)  # type: ignore[union-attr]
        trainer.start(weights, scales)

    def _report(self, record: dict[str, Any], on_epoch: OnEpoch | None) -> None:
        self.metrics.epoch(record)
        stops = False
        if on_epoch and not (self.cluster and self.cluster.rank):
            try:
                on_epoch(dict(record), Vectors._of(exported(self.lexicon, self.trainer.weights.copy_of, self.settings)))
            except StopTraining:
                stops = True
        if self.cluster.gather(stops)[0] if self.cluster else stops:
            raise StopTraining
