"""A recommender's mix is fitted on baskets that its vectors have not seen.

So a shorter run without those baskets comes first. The model itself is then trained on all events.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace

import numpy as np

from w2vfast.arrays import Array
from w2vfast.corpus.baskets import HeldOut, group_bounds, hold_out_baskets, recent_counts
from w2vfast.corpus.encoded import Corpus
from w2vfast.corpus.token_ids import word_of
from w2vfast.errors import TrainingFailed
from w2vfast.model.objectives import score_offsets
from w2vfast.model.weights import INPUT
from w2vfast.parallel.sharing import Sharing
from w2vfast.recommending.fitting import fitted_mix
from w2vfast.recommending.mix import USUAL, Mix, item_terms
from w2vfast.settings.hyperparameters import fits_int16
from w2vfast.settings.settings import Settings
from w2vfast.system.progress import logger, silenced
from w2vfast.system.threads import ThreadPool
from w2vfast.training.checkpoint import Checkpoint
from w2vfast.training.first_weights import first_weights
from w2vfast.training.loop import run_epochs
from w2vfast.training.model_rows import ModelRows
from w2vfast.training.trainer import Trainer
from w2vfast.training.warm_start import StartingPoint
from w2vfast.vectors.formats.contents import OutputSide
from w2vfast.vectors.ngrams import NgramLists

log = logger(__name__)
#: More would reach further back in time, and so underrate what is popular now.
_USERS = 500
_LEAST_USERS = 30
_SHARE_OF_EPOCHS = 0.2
#: A higher rate makes up for the missing epochs.
_MOST_SPEEDUP = 3.0
#: The short run is in no checkpoint, so it trains at most about this many tokens.
_MOST_TOKENS = 200_000_000
#: Below this share of the events, repeats are taken for faults of the log.
_LEAST_REPEATS = 0.005
#: The prior counts as much as about this many users. That of an earlier model has been fitted, and counts more.
_FIRMNESS = 5
_FIRMNESS_OF_A_MODEL = 100


def has_mix(settings: Settings) -> bool:
    return settings.job.preset == "sessions" and settings.outputs.keep_output


def terms_of_items(corpus: Corpus, counts: Array) -> Array:
    """Return each item's terms of the score.

    The counts are those of all rows, of which the corpus's words are the first.
    """
    recent = recent_counts(corpus)
    return item_terms(counts, np.pad(recent, (0, len(counts) - len(recent))))


def _has_repeats(corpus: Corpus) -> bool:
    starts, ends = group_bounds(corpus)
    step = max(1, len(starts) // _USERS)
    users = [word_of(corpus.ids[start:end]) for start, end in zip(starts[::step], ends[::step], strict=True)]
    users = [words[words < len(corpus.vocabulary)] for words in users]
    events = sum(map(len, users))
    return events - sum(len(np.unique(words)) for words in users) > _LEAST_REPEATS * events


def _short_run(settings: Settings, tokens: int) -> Settings:
    epochs = max(1, round(min(_SHARE_OF_EPOCHS * settings.hyper.epochs, _MOST_TOKENS / tokens)))
    speedup = min(settings.hyper.epochs / epochs, _MOST_SPEEDUP)
    short = settings.replaced(epochs=epochs, learning_rate=speedup * settings.hyper.learning_rate)
    return short if fits_int16(short.hyper) else short.replaced(precision="float32")


def _usable(held_out: HeldOut, counts: Array, repeats: bool) -> tuple[list[Array], list[Array]]:
    """Return the baskets without the items that could not be listed, and their histories."""
    histories = []
    baskets = []
    for history, basket in zip(held_out.histories, held_out.baskets, strict=True):
        basket = basket[counts[basket] > 0]
        basket = basket if repeats else np.setdiff1d(basket, history)
        if len(basket):
            histories.append(history)
            baskets.append(basket)
    return histories, baskets


def mix_for(
    corpus: Corpus,
    settings: Settings,
    rows: ModelRows,
    ngrams: NgramLists | None,
    start: StartingPoint | None,
    pool: ThreadPool,
    sharing_of: Callable[[Settings, int], AbstractContextManager[Sharing]],
) -> Mix:
    assert rows.counts is not None
    earlier = start.mix if start else None
    prior = USUAL._replace(repeats=False) if earlier is None else Mix.from_array(earlier)
    if _has_repeats(corpus):
        prior = prior._replace(repeats=True)
    held_out = hold_out_baskets(corpus, _USERS, settings.hyper.seed, settings.job.temp_dir)
    rest = held_out.corpus
    counts = rows.counts.copy()
    counts[: len(rest.occurrences)] -= corpus.occurrences - rest.occurrences
    histories, baskets = _usable(held_out, counts, prior.repeats)
    if len(baskets) < _LEAST_USERS or not rest.is_paired.any():
        log.info("too few users have two baskets to fit the score on, so it keeps its weights")
        return prior

    log.info("fitting the score on the last baskets of %s users", f"{len(baskets):,}")
    settings = _short_run(settings, rest.tokens)
    with sharing_of(settings, len(rest.ids)) as sharing:
        trainer = Trainer(rest.ids, np.maximum(rest.vocabulary.counts, 1), settings.hyper, sharing, ngrams=ngrams)
        with silenced():
            weights, scales, blend = first_weights(settings, corpus, rows, start, pool)
        trainer.start(weights, scales, trainer.is_long(settings.hyper.epochs * rest.tokens, settings.job.threads))
        try:
            run_epochs(trainer, rest.tokens, None, Checkpoint(), lambda _: None, blend)
        except TrainingFailed:  # if the settings are at fault, the run itself will say so
            return prior
    trainer.to_floats()
    inputs = replace(rows, order=None).contents(weights.values(INPUT), rows.subwords(weights.values)).matrix
    offsets = score_offsets(settings.hyper, np.maximum(counts, 1))
    side = OutputSide(weights.numbers(settings.hyper.objective), offsets, settings.outputs.history_decay)
    firmness = _FIRMNESS if earlier is None else _FIRMNESS_OF_A_MODEL
    return fitted_mix(inputs, side, terms_of_items(rest, counts), histories, baskets, prior, firmness)
