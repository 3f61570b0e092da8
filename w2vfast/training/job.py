"""One training job from end to end: read, prepare, train, write."""

import logging
from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from w2vfast.config import Settings
from w2vfast.corpus.encoded import Corpus
from w2vfast.corpus.reading import choose_words, read_held_out, read_tokens
from w2vfast.corpus.sources import Source
from w2vfast.errors import UsageError
from w2vfast.progress import messages_shown
from w2vfast.threads import Team
from w2vfast.training import checks
from w2vfast.training.checkpoint import Checkpoint, checkpoint_store
from w2vfast.training.continuation import StartingPoint, read_starting_point
from w2vfast.training.loop import run_epochs
from w2vfast.training.metrics import Metrics
from w2vfast.training.trainer import Trainer
from w2vfast.training.weights import INPUT, Weights, new_weights
from w2vfast.vectors.table import Vectors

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
    checks.check_paths(settings, source, *held_out)
    metrics = Metrics(settings.metrics)
    with ExitStack() as stack:
        team, checkpoint, old = stack.enter_context(Team(settings.threads)), None, None
        with metrics.phase("read"):
            if settings.checkpoint:
                stack.enter_context((store := checkpoint_store(settings.checkpoint)).locked())
                checkpoint = Checkpoint(store)
                settings = checkpoint.resumed_settings(settings)
            if settings.init_from:
                old = read_starting_point(settings.init_from)
                settings = _with_dim_of(old, settings)
            corpus = _read(source, settings, team, checkpoint, old)
            valid = read_held_out(held_out[0], corpus, settings, team) if held_out else None
        with metrics.phase("prepare"):
            trainer, words = _prepare(corpus, settings, team, checkpoint, old)
            del old
            metrics.start(settings, corpus, len(words), trainer.position.epochs)

        def report(record: dict[str, Any]) -> None:
            metrics.epoch(record)
            if on_epoch:
                on_epoch(dict(record), Vectors(words, trainer.weights.export(settings.export, settings.objective)))

        with metrics.phase("train"):
            run_epochs(trainer, words, valid, checkpoint, report)
        with metrics.phase("write"):
            vectors = _write(words, trainer.weights, settings)
        metrics.end(trainer.position.epochs)
    return vectors, corpus


def _with_dim_of(old: StartingPoint, settings: Settings) -> Settings:
    dim = old.matrices[INPUT].shape[1]
    if settings.dim not in (None, dim):
        raise UsageError(f"{settings.init_from} has vectors of dim {dim}, not {settings.dim}; leave out --dim")
    return replace(settings, dim=dim)


def _read(
    source: Source, settings: Settings, team: Team, checkpoint: Checkpoint | None, old: StartingPoint | None
) -> Corpus:
    corpus = checkpoint.stored_corpus(source, settings) if checkpoint else None
    corpus = corpus or read_tokens(source, settings, team, fingerprinted=checkpoint is not None)
    corpus = choose_words(corpus, settings, team, old.vocabulary() if old else None)
    checks.check_memory(settings, len(corpus.vocabulary))
    if checkpoint:
        checkpoint.begin(corpus, source, settings, old.digest() if old else None)
    if settings.save_vocab:
        corpus.vocabulary.save(settings.save_vocab)
    return corpus


def _prepare(
    corpus: Corpus, settings: Settings, team: Team, checkpoint: Checkpoint | None, old: StartingPoint | None
) -> tuple[Trainer, list[str]]:
    words = old.with_absent(corpus.vocabulary.words()) if old else corpus.vocabulary.words()
    trainer = Trainer(corpus, settings, team, checkpoint.position if checkpoint else None)
    checks.check_memory(settings, len(words), trainer.extra_rows())
    checks.check_vector_files(settings, words)
    checks.warn_of_costs(trainer)
    weights, frozen = new_weights(len(words), settings, team), np.zeros(0, np.bool_)
    if old:
        is_old = old.copy_into(weights, words)
        frozen = is_old if settings.freeze else frozen
        log.info("%s words from %s, and %s new ones", f"{is_old.sum():,}", settings.init_from, f"{(~is_old).sum():,}")
    if checkpoint and checkpoint.position:
        checkpoint.restore(weights)
        log.info(
            "resuming from %s at %.0f%%",
            settings.checkpoint,
            100 * trainer.tokens_done / settings.epochs / corpus.tokens,
        )
    trainer.start(weights, frozen)
    return trainer, words


def _write(words: list[str], weights: Weights, settings: Settings) -> Vectors:
    """Uses up the weights."""
    matrix = weights.pack(INPUT)
    outputs = weights.pack(settings.objective) if settings.export != "input" or settings.save_output else matrix
    if settings.export == "average":
        matrix += outputs
        matrix /= 2
    vectors = Vectors(words, outputs if settings.export == "output" else matrix)
    for path, saved in (settings.output, vectors), (settings.save_output, Vectors(words, outputs)):
        if path is not None:
            saved.save(path, settings.format)
            log.info("wrote %s vectors to %s", f"{len(words):,}", path)
    return vectors
