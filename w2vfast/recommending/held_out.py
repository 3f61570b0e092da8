"""The score is fitted on events that the vectors have not seen. So a shorter run without those events comes first."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from w2vfast.arrays import Array
from w2vfast.corpus.encoded import Corpus
from w2vfast.corpus.events import PERIODS
from w2vfast.corpus.vocabulary import Vocabulary
from w2vfast.errors import TrainingFailed
from w2vfast.formats.model import OutputSide
from w2vfast.model.objectives import score_offsets
from w2vfast.recommending.baskets import (
    HeldOut,
    group_bounds,
    hold_out_after,
    hold_out_baskets,
    last_period_before_the_stretch,
)
from w2vfast.recommending.fitting import Examples, fitted_popularity, fitted_weights
from w2vfast.recommending.score import USUAL, Histories, ScoreWeights, item_terms
from w2vfast.recommending.trends import Trends
from w2vfast.settings.hyperparameters import Hyperparameters, fits_int16
from w2vfast.system.progress import logger
from w2vfast.token_ids import word_of
from w2vfast.training.recipe import Fitting

if TYPE_CHECKING:
    from w2vfast.recommending.catalogue import Catalogue

log = logger(__name__)
#: Of last baskets. More would reach further back in time, and so underrate what is popular now.
_USERS = 500
_LEAST_USERS = 30
#: The last stretch of time is used if it has so many users with a history.
_USERS_OF_THE_STRETCH = 2000
_LEAST_USERS_OF_THE_STRETCH = 100
_SHARE_OF_EPOCHS = 0.2
#: A higher rate makes up for the missing epochs.
_MOST_SPEEDUP = 3.0
#: The short run is in no checkpoint, so it trains at most about this many tokens.
_MOST_TOKENS = 200_000_000
#: Below this share of the events, repeats are taken for faults of the log.
_LEAST_REPEATS = 0.005
#: An update with less than this share of all events keeps the model's weights.
_LEAST_SHARE_TO_FIT_AGAIN = 0.2
#: The prior counts as much as about this many users. That of an earlier model has been fitted, and counts more.
_PRIOR_STRENGTH = 5
_PRIOR_STRENGTH_OF_A_MODEL = 100
#: The whole run follows its own events more closely than the short one, so on later events its vectors count less.
_SHARE_OF_MEANS = 0.8
#: Without a fit, a user of whom nothing is known gets the commonest items.
_BY_COUNT = np.array([1.0, 0, 0, 0, 0, 0])


class FittedScore(NamedTuple):
    weights: ScoreWeights
    of_popularity: Array = _BY_COUNT  # the weights of the items' terms for a user without a history
    of_attributes: Array | None = None

    def arrays(self) -> dict[str, Array]:
        arrays = self.weights.arrays() | {"popularity_weights": self.of_popularity}
        return arrays if self.of_attributes is None else arrays | {"attribute_weights": self.of_attributes}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        weights = ScoreWeights.from_arrays(arrays)
        return cls(
            weights, arrays.get("popularity_weights", _BY_COUNT + weights.items), arrays.get("attribute_weights")
        )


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


def _usable(held_out: HeldOut, is_listed: Array, repeats: bool) -> tuple[list[Array], list[Array]]:
    """Return the histories that are not empty, and their baskets, if those have an item that could be listed."""
    histories = []
    baskets = []
    for history, basket in zip(held_out.histories, held_out.baskets, strict=True):
        basket = basket if repeats else np.setdiff1d(basket, history)
        if len(history) and is_listed[basket].any():
            histories.append(history)
            baskets.append(basket)
    return histories, baskets


class _Past(NamedTuple):
    """The items as they were without some held-out events."""

    held_out: HeldOut
    counts: Array
    of_items: Array

    @classmethod
    def of(cls, held_out: HeldOut, fitting: Fitting, trends: Trends, period: int, new_items: int) -> Self:
        assert fitting.rows.counts is not None
        counts = np.pad(fitting.rows.counts, (0, new_items))
        counts[: len(fitting.corpus.occurrences)] -= fitting.corpus.occurrences - held_out.corpus.occurrences
        recent = np.pad(trends.recent_counts(held_out.corpus, period), ((0, new_items), (0, 0)))
        return cls(held_out, counts, item_terms(counts, recent))


def _examples(fitting: Fitting, past: _Past, repeats: bool) -> Examples | None:
    histories, baskets = _usable(past.held_out, past.counts > 0, repeats)
    rest = past.held_out.corpus
    if len(baskets) < _LEAST_USERS or not rest.is_paired.any():
        log.info("too few users have two baskets to fit the score on, so it keeps its weights")
        return None
    log.info("fitting the score on the latest events of %s users", f"{len(baskets):,}")
    vocabulary = Vocabulary(rest.vocabulary.word_bytes, np.maximum(rest.vocabulary.counts, 1))
    short = _short_run(fitting.hyper, rest.tokens)
    model = None
    for rate in short.learning_rate, fitting.hyper.learning_rate:  # the higher one may diverge
        with suppress(TrainingFailed):
            model = model or fitting.train(replace(rest, vocabulary=vocabulary), replace(short, learning_rate=rate))
    if model is None:  # the settings are at fault, and the run itself will say so
        return None
    assert model.output_side
    new_rows = (0, len(past.counts) - len(model.words)), (0, 0)
    inputs = np.pad(np.asarray(model.matrix), new_rows) if new_rows[0][1] else np.asarray(model.matrix)
    outputs = np.pad(model.output_side.matrix, new_rows) if new_rows[0][1] else model.output_side.matrix
    offsets = score_offsets(fitting.hyper, np.maximum(past.counts, 1))
    side = OutputSide(outputs, offsets, model.output_side.history_decay)
    return Examples(inputs, side, past.of_items, Histories(histories), baskets)


def _towards_the_trend(of_items: Array, of_count: float) -> Array:
    """Go half of the way to the weights that rank by the count at the third half-life alone.

    One stretch of time has few hits that rise or fall, however many users it has, so its own weights are noisy.
    """
    return (of_items + np.array([of_count, 0, 0, 1, 0, of_items[-1]])) / 2


def fitted_score(fitting: Fitting, trends: Trends, catalogue: "Catalogue | None") -> FittedScore:
    """Fit on the log's last stretch of time, or if too few users return in that, on each user's last basket."""
    corpus = fitting.corpus
    seed = fitting.hyper.seed
    temp_dir = fitting.settings.job.temp_dir
    assert fitting.rows.counts is not None
    earlier = fitting.start.fitted if fitting.start else {}
    score = FittedScore.from_arrays(earlier) if "mix" in earlier else FittedScore(USUAL._replace(repeats=False))
    strength = _PRIOR_STRENGTH_OF_A_MODEL if "mix" in earlier else _PRIOR_STRENGTH
    is_small_update = "mix" in earlier and corpus.tokens < _LEAST_SHARE_TO_FIT_AGAIN * fitting.rows.counts.sum()
    words = fitting.rows.words
    if catalogue:
        from w2vfast.recommending.attributes import USUAL_WEIGHTS, fitted_attribute_weights

        words = list(dict.fromkeys(words + catalogue.ids))
        if score.of_attributes is None:
            score = score._replace(of_attributes=USUAL_WEIGHTS)
    if is_small_update:
        return score
    if _has_repeats(corpus):
        score = score._replace(weights=score.weights._replace(repeats=True))
    new_items = len(words) - len(fitting.rows.words)

    past = None
    if (period := last_period_before_the_stretch(corpus)) is not None:
        held_out = hold_out_after(corpus, period, _USERS_OF_THE_STRETCH, seed, temp_dir)
        past = _Past.of(held_out, fitting, trends, period, new_items)
        newcomers = [basket for history, basket in zip(*held_out[1:], strict=True) if not len(history)]
        baskets = newcomers if len(newcomers) >= _LEAST_USERS_OF_THE_STRETCH else held_out.baskets
        is_listed = (past.counts > 0) | bool(catalogue)
        of_popularity = fitted_popularity(past.of_items, baskets, score.of_popularity, strength, is_listed)
        score = score._replace(of_popularity=_towards_the_trend(of_popularity, 1))
        if len(held_out.baskets) - len(newcomers) < _LEAST_USERS_OF_THE_STRETCH:
            past = None
    is_by_time = past is not None
    past = past or _Past.of(hold_out_baskets(corpus, _USERS, seed, temp_dir), fitting, trends, PERIODS - 1, new_items)

    examples = _examples(fitting, past, score.weights.repeats)
    if examples is None:
        return score
    weights = fitted_weights(examples, score.weights, strength)
    of_attributes = None
    if catalogue:
        of_attributes, weights = fitted_attribute_weights(
            examples, catalogue, words, past.counts, weights, _PRIOR_STRENGTH
        )
    if is_by_time:
        weights = weights._replace(means=_SHARE_OF_MEANS * weights.means, items=_towards_the_trend(weights.items, 0))
    return score._replace(weights=weights, of_attributes=of_attributes)
