"""`--preset sessions`: the defaults for logs of events, and the weights of the score.

Those are fitted on baskets that the vectors have not seen, so a shorter run without those baskets comes first.
"""

from dataclasses import replace
from types import MappingProxyType

import numpy as np

from w2vfast.arrays import Array
from w2vfast.corpus.encoded import Corpus
from w2vfast.corpus.vocabulary import Vocabulary
from w2vfast.errors import TrainingFailed
from w2vfast.formats.model import TrainedModel
from w2vfast.model.objectives import score_offsets
from w2vfast.recommending.baskets import HeldOut, group_bounds, hold_out_baskets, recent_counts
from w2vfast.recommending.fitting import fitted_weights
from w2vfast.recommending.score import USUAL, ScoreWeights, item_terms
from w2vfast.settings.hyperparameters import Hyperparameters, fits_int16
from w2vfast.settings.settings import Settings, Values
from w2vfast.system.progress import logger
from w2vfast.token_ids import word_of
from w2vfast.training.defaults import EPOCHS, Schedules
from w2vfast.training.recipe import Fitting, Recipe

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
_PRIOR_STRENGTH = 5
_PRIOR_STRENGTH_OF_A_MODEL = 100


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


def _short_run(hyper: Hyperparameters, tokens: int) -> Hyperparameters:
    epochs = max(1, round(min(_SHARE_OF_EPOCHS * hyper.epochs, _MOST_TOKENS / tokens)))
    speedup = min(hyper.epochs / epochs, _MOST_SPEEDUP)
    short = replace(hyper, epochs=epochs, learning_rate=speedup * hyper.learning_rate)
    return short if fits_int16(short) else replace(short, precision="float32")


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


def _score_weights(fitting: Fitting) -> ScoreWeights:
    corpus = fitting.corpus
    assert fitting.rows.counts is not None
    earlier = fitting.start.fitted.get("mix") if fitting.start else None
    prior = USUAL._replace(repeats=False) if earlier is None else ScoreWeights.from_array(earlier)
    if _has_repeats(corpus):
        prior = prior._replace(repeats=True)
    held_out = hold_out_baskets(corpus, _USERS, fitting.hyper.seed, fitting.settings.job.temp_dir)
    rest = held_out.corpus
    counts = fitting.rows.counts.copy()
    counts[: len(rest.occurrences)] -= corpus.occurrences - rest.occurrences
    histories, baskets = _usable(held_out, counts, prior.repeats)
    if len(baskets) < _LEAST_USERS or not rest.is_paired.any():
        log.info("too few users have two baskets to fit the score on, so it keeps its weights")
        return prior

    log.info("fitting the score on the last baskets of %s users", f"{len(baskets):,}")
    vocabulary = Vocabulary(rest.vocabulary.word_bytes, np.maximum(rest.vocabulary.counts, 1))
    try:
        model = fitting.train(replace(rest, vocabulary=vocabulary), _short_run(fitting.hyper, rest.tokens))
    except TrainingFailed:  # if the settings are at fault, the run itself will say so
        return prior
    assert model.output_side
    side = model.output_side._replace(offsets=score_offsets(fitting.hyper, np.maximum(counts, 1)))
    strength = _PRIOR_STRENGTH if earlier is None else _PRIOR_STRENGTH_OF_A_MODEL
    terms = terms_of_items(rest, counts)
    return fitted_weights(np.asarray(model.matrix), side, terms, histories, baskets, prior, strength)


class Sessions(Recipe):
    # Every event counts, since a log is small beside a text and its popular items are no stop words. nce learns
    # probabilities, which ns only comes near. Later items are the ones to predict, but earlier ones tell something too.
    defaults = MappingProxyType(
        {
            "ids": True,
            "min_count": 1,
            "sample": 0.0,
            "objective": "nce",
            "negative": 25,
            "noise_exponent": 0.5,
            "window": 10,
            "forward_share": 0.75,
            "epochs": 20,
            "keep_output": True,
        }
    )
    #: Many epochs harm the probabilities of next items later than they harm the cosines of words.
    schedules = Schedules(epoch_exponent=0.4, most_epochs=EPOCHS, decays=False)

    def is_implied_by(self, given: Values) -> bool:
        return bool(given.get("group_by"))

    def old_counts(self, start: TrainedModel, corpus: Corpus) -> Array | None:
        """Halve them, so that the model follows a catalogue that changes."""
        return None if start.counts is None else (start.counts + 1) // 2

    def fit(self, fitting: Fitting) -> dict[str, Array]:
        if not fitting.settings.outputs.keep_output:
            return {}
        assert fitting.rows.counts is not None
        weights = ScoreWeights.from_array(fitting.saved["mix"]) if fitting.saved else _score_weights(fitting)
        popularity = terms_of_items(fitting.corpus, fitting.rows.counts) @ weights.items
        return {"mix": weights.to_array(), "popularity_per_word": fitting.rows.in_order(popularity)}

    def finish(self, model: TrainedModel, settings: Settings) -> TrainedModel:
        if not model.output_side:
            return replace(model, fitted={})
        offsets = model.output_side.offsets + model.fitted.pop("popularity_per_word")
        return replace(model, output_side=model.output_side._replace(offsets=offsets.astype(np.float32)))
