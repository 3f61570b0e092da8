"""The default learning rate. docs/objectives.md gives the reasons."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from w2vfast.arrays import Array
from w2vfast.settings.declarations import Settings
from w2vfast.settings.layers import Layer, Origin

#: The best for text at 5 epochs.
BASE_RATES = {
    "skipgram": {"ns": 0.055, "hs": 0.03, "nce": 0.05, "softmax": 0.05},
    "cbow": {"ns": 0.075, "hs": 0.05, "nce": 0.075, "softmax": 0.075},
}
_EPOCHS = 5
#: By preset. Many epochs harm the cosines of input vectors sooner than they harm the probabilities of next items.
_EPOCH_EXPONENTS = {"text": 0.8, "sessions": 0.4}
_PAIRS = 1200
_LAST_RATE_SHARE = 1e-4


def default_rate(hyper: Settings, occurrences: Array) -> float:
    """The base rate, lowered where it would overfit (many epochs) or only add noise (many updates of every word)."""
    pairs = float(np.median(occurrences[occurrences > 0])) * (hyper.window + 1) * hyper.epochs
    against_overfitting = (_EPOCHS / hyper.epochs) ** _EPOCH_EXPONENTS[hyper.preset]
    against_noise = max(0.4, (_PAIRS / pairs) ** 0.5)
    rate = BASE_RATES[hyper.model][hyper.objective] * min(1, against_overfitting, against_noise)
    return max(float(f"{rate:.2g}"), hyper.min_learning_rate or 0)


def with_learning_rate(settings: Settings, occurrences: Array) -> Settings:
    """With the first and the last rate, where no other layer has them."""
    rate = settings.learning_rate or default_rate(settings, occurrences)
    rates = {"learning_rate": rate, "min_learning_rate": rate * _LAST_RATE_SHARE}
    return settings.with_layers(Layer(Origin.DERIVED, rates))


def derived_rates(stored: Mapping[str, Any], counts: Array | None) -> list[str]:
    """Checkpoints before version 3 do not say which rates were given. Those that the defaults yield were not."""
    derived = []
    hyper = Settings(**{name: stored[name] for name in ("model", "objective", "window", "epochs")})
    if counts is not None and stored["learning_rate"] == default_rate(hyper, counts):
        derived.append("learning_rate")
    if stored["min_learning_rate"] == stored["learning_rate"] * _LAST_RATE_SHARE:
        derived.append("min_learning_rate")
    return derived
