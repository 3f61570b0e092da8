"""The defaults that follow from the corpus's counts. docs/objectives.md gives the reasons."""

import math
from dataclasses import replace

import numpy as np

from w2vfast.arrays import Array
from w2vfast.corpus.encoded import Corpus
from w2vfast.model.fixed_point import default_precision
from w2vfast.model.sampling import keep_probabilities
from w2vfast.settings.hyperparameters import Hyperparameters

EPOCHS = 5
#: The first is the usual one. The others are for vocabularies so small that every word is a frequent one.
SAMPLES = (1e-3, 1e-2, 0.0)
LAST_RATE_SHARE = 1e-4
#: The best for text at 5 epochs.
BASE_RATES = {
    "skipgram": {"ns": 0.055, "hs": 0.03, "nce": 0.05, "softmax": 0.05},
    "cbow": {"ns": 0.075, "hs": 0.05, "nce": 0.075, "softmax": 0.075},
}
#: Many epochs harm the cosines of input vectors sooner than they harm the probabilities of next items.
_EPOCH_EXPONENTS = {"text": 0.8, "documents": 0.0, "sessions": 0.4, "graph": 0.8}
_PAIRS = 1200
#: A small text gets the epochs that make this many tokens, within limits.
_TOKENS_TO_TRAIN = 70e6
_MOST_EPOCHS = {"text": 50, "documents": 20}
_EPOCHS_OF_FULL_DECAY = 15
_LEAST_PAIRS_OF_A_NODE = 1600
_MOST_EPOCHS_OF_WALKS = 20


def dropped_share(corpus: Corpus, sample: float) -> float:
    """Return the share of the tokens that subsampling drops."""
    return 1 - float(keep_probabilities(corpus.vocabulary.counts, sample) @ corpus.occurrences) / corpus.tokens


def _epochs_of_walks(corpus: Corpus, window: int) -> int:
    """Return one epoch, or more if the walks are so few or so short that a node has few pairs."""
    steps = len(corpus.ids) - corpus.lines
    pairs = steps * min(window + 1, 2 + steps / corpus.lines) / np.count_nonzero(corpus.is_paired)
    return min(math.ceil(_LEAST_PAIRS_OF_A_NODE / pairs), _MOST_EPOCHS_OF_WALKS)


def _median_pairs(window: int, occurrences: Array) -> float:
    """Return the pairs of the median word in one epoch."""
    return float(np.median(occurrences[occurrences > 0])) * (window + 1)


def default_rate(hyper: Hyperparameters, kind: str, occurrences: Array) -> float:
    """Return the base rate, lowered where many epochs would overfit, or many updates of each word add noise."""
    against_overfitting = (EPOCHS / hyper.epochs) ** _EPOCH_EXPONENTS[kind]
    against_noise = max(0.4, (_PAIRS / (_median_pairs(hyper.window, occurrences) * hyper.epochs)) ** 0.5)
    share = 1 if hyper.weight_decay else min(1, against_overfitting, against_noise)  # decay works against both
    rate = BASE_RATES[hyper.model][hyper.objective] * share
    return max(float(f"{rate:.2g}"), hyper.min_learning_rate or 0)


def _for_rare_words(corpus: Corpus, hyper: Hyperparameters, kind: str) -> Hyperparameters:
    """Give a small text more epochs, with decay.

    Five leave most of its words half trained, and more overfit without decay.
    """
    if hyper.epochs is None:
        hyper = replace(hyper, epochs=min(max(round(_TOKENS_TO_TRAIN / corpus.tokens), EPOCHS), _MOST_EPOCHS[kind]))
    if hyper.weight_decay is None and kind == "text":
        share = (hyper.epochs - EPOCHS) / (_EPOCHS_OF_FULL_DECAY - EPOCHS)
        hyper = replace(hyper, weight_decay=min(max(share, 0.0), 1.0))
    return hyper


def fitted_to(corpus: Corpus, hyper: Hyperparameters, kind: str = "text", is_new: bool = True) -> Hyperparameters:
    """Fill in what is still None. The kind of data is a preset's name, or "graph". A new model has no earlier one."""
    if hyper.sample is None:
        hyper = replace(hyper, sample=next(sample for sample in SAMPLES if dropped_share(corpus, sample) <= 0.5))
    if hyper.epochs is None and kind == "graph":  # they make up for missing walks, and so keep the rate of one
        rate = hyper.learning_rate or default_rate(replace(hyper, epochs=1), kind, corpus.occurrences)
        hyper = replace(hyper, epochs=_epochs_of_walks(corpus, hyper.window), learning_rate=rate)
    if is_new and kind in _MOST_EPOCHS and _median_pairs(hyper.window, corpus.occurrences) * EPOCHS < _PAIRS:
        hyper = _for_rare_words(corpus, hyper, kind)
    if hyper.epochs is None:
        hyper = replace(hyper, epochs=EPOCHS)
    if hyper.weight_decay is None:
        hyper = replace(hyper, weight_decay=0.0)
    if hyper.learning_rate is None:
        hyper = replace(hyper, learning_rate=default_rate(hyper, kind, corpus.occurrences))
    if hyper.min_learning_rate is None:
        hyper = replace(hyper, min_learning_rate=hyper.learning_rate * LAST_RATE_SHARE)
    if hyper.precision is None:
        hyper = replace(hyper, precision=default_precision(hyper))
    return hyper
