"""The defaults that follow from the corpus's counts. docs/objectives.md gives the reasons."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.corpus.encoded import Corpus
from w2vfast.model.fixed_point import default_precision
from w2vfast.model.sampling import keep_probabilities
from w2vfast.settings.hyperparameters import Hyperparameters, ModelSettings, RequestedHyperparameters

EPOCHS = 5
#: The first is the usual one. The others are for vocabularies so small that every word is a frequent one.
SAMPLES = (1e-3, 1e-2, 0.0)
LAST_RATE_SHARE = 1e-4
#: The best for text at 5 epochs.
BASE_RATES = {
    "skipgram": {"ns": 0.055, "hs": 0.03, "nce": 0.05, "softmax": 0.05},
    "cbow": {"ns": 0.075, "hs": 0.05, "nce": 0.075, "softmax": 0.075},
}
_PAIRS = 1200
#: A small text gets the epochs that make this many tokens, within limits.
_TOKENS_TO_TRAIN = 70e6
_EPOCHS_OF_FULL_DECAY = 15


class Schedules(NamedTuple):
    """How the epochs, the rate and the decay follow from the corpus, for one kind of data."""

    epoch_exponent: float = 0.8  # beyond the usual epochs, the rate falls with this power of their number
    most_epochs: int = 50  # that a small corpus gets
    decays: bool = True  # whether many epochs on a small corpus get weight decay


def dropped_share(corpus: Corpus, sample: float) -> float:
    """Return the share of the tokens that subsampling drops."""
    return 1 - float(keep_probabilities(corpus.vocabulary.counts, sample) @ corpus.occurrences) / corpus.tokens


def _median_pairs(window: int, occurrences: Array) -> float:
    """Return the pairs of the median word in one epoch."""
    return float(np.median(occurrences[occurrences > 0])) * (window + 1)


_FOR_TEXT = Schedules()


def default_rate(
    hyper: ModelSettings, epochs: int, occurrences: Array, exponent: float = 0.8, weight_decay: float = 0
) -> float:
    """Return the base rate, lowered where many epochs would overfit, or many updates of each word add noise."""
    against_overfitting = (EPOCHS / epochs) ** exponent
    against_noise = max(0.4, (_PAIRS / (_median_pairs(hyper.window, occurrences) * epochs)) ** 0.5)
    share = 1 if weight_decay else min(1, against_overfitting, against_noise)  # decay works against both
    return float(f"{BASE_RATES[hyper.model][hyper.objective] * share:.2g}")


def _are_ids(corpus: Corpus) -> bool:
    """Return whether most tokens are numbers or long codes. What suits rare words harms the neighbours of items."""
    vocabulary = corpus.vocabulary
    tokens = vocabulary.take(np.arange(min(len(vocabulary), 1000), dtype=np.uint32)).words()
    return 2 * sum(token.isdecimal() or sum(map(str.isdigit, token)) > 3 for token in tokens) > len(tokens)


def resolved(
    asked: RequestedHyperparameters, corpus: Corpus, schedules: Schedules = _FOR_TEXT, is_new: bool = True
) -> Hyperparameters:
    """Decide what the user has left open.

    A new model of a small text gets more epochs, with decay. Five leave most of its words half trained, and more
    overfit without decay.
    """
    sample = asked.sample
    if sample is None:
        sample = next(sample for sample in SAMPLES if dropped_share(corpus, sample) <= 0.5)
    is_small = is_new and _median_pairs(asked.window, corpus.occurrences) * EPOCHS < _PAIRS and not _are_ids(corpus)
    epochs = asked.epochs or EPOCHS
    if asked.epochs is None and is_small:
        epochs = min(max(round(_TOKENS_TO_TRAIN / corpus.tokens), EPOCHS), schedules.most_epochs)
    decay = asked.weight_decay or 0.0
    if asked.weight_decay is None and is_small and schedules.decays:
        decay = min(max((epochs - EPOCHS) / (_EPOCHS_OF_FULL_DECAY - EPOCHS), 0.0), 1.0)
    usual_rate = default_rate(asked, epochs, corpus.occurrences, schedules.epoch_exponent, decay)
    rate = asked.learning_rate or max(usual_rate, asked.min_learning_rate or 0)
    last_rate = rate * LAST_RATE_SHARE if asked.min_learning_rate is None else asked.min_learning_rate
    return hyperparameters_of(
        asked, sample=sample, epochs=epochs, weight_decay=decay, learning_rate=rate, min_learning_rate=last_rate
    )


def hyperparameters_of(asked: RequestedHyperparameters, **decided: Any) -> Hyperparameters:
    """Complete the request with these values, and with the precision that suits them."""
    hyper = Hyperparameters(**vars(asked) | decided)
    return replace(hyper, precision=asked.precision or default_precision(hyper))
