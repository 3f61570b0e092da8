"""A training job, in order: read, prepare, train, write."""

import logging
from collections.abc import Callable
from contextlib import ExitStack, closing, nullcontext
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from w2vfast.arrays import Array
from w2vfast.config import Settings
from w2vfast.corpus.encoded import Corpus
from w2vfast.corpus.reading import choose_words, read_held_out, read_tokens
from w2vfast.corpus.sources import Source
from w2vfast.errors import UsageError
from w2vfast.model.hyperparameters import Hyperparameters
from w2vfast.model.weights import INPUT, Weights, new_weights
from w2vfast.system.progress import messages_shown
from w2vfast.system.threads import ThreadPool
from w2vfast.training import preflight
from w2vfast.training.checkpoint import Checkpoint, checkpoint_store
from w2vfast.training.learning_rate import with_learning_rate
from w2vfast.training.loop import run_epochs
from w2vfast.training.metrics import Metrics
from w2vfast.training.trainer import Trainer
from w2vfast.training.warm_start import StartingPoint, read_starting_point
from w2vfast.vectors.vectors import Vectors

log = logging.getLogger(__name__)
OnEpoch = Callable[[dict[str, Any], Vectors], object]


def train(corpus: Any, *, progress: bool = False, on_epoch: OnEpoch | None = None, **settings: Any) -> Vectors:
    """Train word vectors, and return them.

    Args:
        corpus: A path (a text file, plain or compressed, a directory, or the result of `w2vfast encode`), a list of
            paths, any iterable of token lists (read once), or a 2-D integer array with a walk in each row.
        progress: Show progress and warnings on stderr. They always go to the "w2vfast" logger.
        on_epoch: Called after each epoch with its record, as in `--metrics`, and a copy of the vectors.
        settings: The options of `w2vfast train --help`, as keywords: `dim=200, min_count=2, checkpoint="run"`.
            No file is written unless one is named.

    Raises:
        Error: The input or the settings cannot be used. The message names the cause.
    """
    with messages_shown() if progress else nullcontext():
        return run(Source(corpus), Settings.from_keywords(settings), on_epoch)[0]


def run(source: Source, settings: Settings, on_epoch: OnEpoch | None = None) -> tuple[Vectors, Corpus]:
    held_out = [] if settings.valid is None else [Source(settings.valid)]
    preflight.check_paths(settings, source, *held_out)
    with ExitStack() as stack:
        metrics = stack.enter_context(closing(Metrics(settings.metrics)))
        pool, checkpoint, old = stack.enter_context(ThreadPool(settings.threads)), None, None
        with metrics.phase("read"):
            if settings.checkpoint:
                stack.enter_context((store := checkpoint_store(settings.checkpoint)).locked())
                checkpoint = Checkpoint(store, settings.checkpoint_every)
                settings = checkpoint.resumed_settings(settings)
            if settings.init_from:
                old = read_starting_point(settings.init_from)
                settings = _with_dim_of(old, settings)
            corpus = _read(source, settings, pool, checkpoint, old)
            settings = with_learning_rate(settings, corpus.occurrences)
            log.info("learning rate %g", settings.learning_rate)
            if checkpoint:
                checkpoint.begin(corpus, source, settings, old.digest() if old else None)
            valid = read_held_out(held_out[0], corpus, settings, pool) if held_out else None
        with metrics.phase("prepare"):
            hyper, state = Hyperparameters.of(settings), checkpoint.state if checkpoint else None
            trainer = Trainer(
                corpus.ids, corpus.vocabulary.counts, hyper, settings.threads, settings.deterministic, state
            )
            words = _prepare(stack.enter_context(trainer), corpus, settings, pool, checkpoint, old)
            del old
            metrics.start(settings, corpus, len(words), trainer.state.epochs)

        def report(record: dict[str, Any]) -> None:
            metrics.epoch(record)
            if on_epoch:
                on_epoch(dict(record), Vectors(words, _exported(trainer.weights.copy_of, settings)))

        with metrics.phase("train"):
            run_epochs(trainer, corpus.tokens, valid.ids if valid else None, checkpoint, report)
        with metrics.phase("write"):
            vectors = _write(words, trainer.weights, settings)
        metrics.end(trainer.state.epochs)
    return vectors, corpus


def _with_dim_of(old: StartingPoint, settings: Settings) -> Settings:
    dim = old.matrices[INPUT].shape[1]
    if settings.dim not in (None, dim):
        raise UsageError(f"{settings.init_from} has vectors of dim {dim}, not {settings.dim}; leave out --dim")
    return replace(settings, dim=dim)


def _read(
    source: Source, settings: Settings, pool: ThreadPool, checkpoint: Checkpoint | None, old: StartingPoint | None
) -> Corpus:
    corpus = checkpoint.stored_corpus(source, settings) if checkpoint else None
    corpus = corpus or read_tokens(source, settings, pool, fingerprinted=checkpoint is not None)
    corpus = choose_words(corpus, settings, pool, old.vocabulary() if old else None)
    preflight.check_memory(settings, len(corpus.vocabulary))
    preflight.check_disks(settings, len(corpus.vocabulary), checkpoint.disk_needs(corpus, source) if checkpoint else 0)
    if settings.save_vocab:
        corpus.vocabulary.save(settings.save_vocab)
    return corpus


def _prepare(
    trainer: Trainer,
    corpus: Corpus,
    settings: Settings,
    pool: ThreadPool,
    checkpoint: Checkpoint | None,
    old: StartingPoint | None,
) -> list[str]:
    """Give the trainer its weights. Returns the word of each row."""
    words = old.with_absent(corpus.vocabulary.words()) if old else corpus.vocabulary.words()
    preflight.check_memory(settings, len(words), trainer.extra_rows())
    preflight.check_vector_files(settings, words)
    preflight.warn_of_costs(corpus, settings)
    weights, scales = new_weights(len(words), trainer.hyper, pool), np.zeros(0, np.float32)
    if old:
        is_old = old.copy_into(weights, words)
        scales = (~is_old).astype(np.float32) if settings.freeze else scales
        log.info("%s words from %s, and %s new ones", f"{is_old.sum():,}", settings.init_from, f"{(~is_old).sum():,}")
    if checkpoint:
        checkpoint.restore(weights, words)
    if checkpoint and checkpoint.state:
        log.info(
            "resuming from %s at %.0f%%",
            settings.checkpoint,
            100 * trainer.tokens_done / settings.epochs / corpus.tokens,
        )
    trainer.start(weights, scales)
    return words


def _exported(matrix: Callable[[str], Array], settings: Settings) -> Array:
    """The vectors that --export names. The average overwrites the input matrix that it is given."""
    vectors = matrix(settings.objective if settings.export == "output" else INPUT)
    if settings.export == "average":
        vectors += matrix(settings.objective)
        vectors /= 2
    return vectors


def _write(words: list[str], weights: Weights, settings: Settings) -> Vectors:
    """Uses up the weights."""
    matrix = cache(weights.take)
    vectors = Vectors(words, _exported(matrix, settings))
    outputs = Vectors(words, matrix(settings.objective)) if settings.save_output else vectors
    for path, saved in (settings.output, vectors), (settings.save_output, outputs):
        if path is not None:
            saved.save(path, settings.format)
            log.info("wrote %s vectors to %s", f"{len(words):,}", path)
    return vectors
