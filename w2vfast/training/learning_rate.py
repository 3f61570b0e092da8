"""The default learning rate. docs/objectives.md gives the reasons."""

from dataclasses import replace

import numpy as np

from w2vfast.arrays import Array
from w2vfast.config import Settings

#: The best for text at 5 epochs.
BASE_RATES = {
    "skipgram": {"ns": 0.055, "hs": 0.03, "nce": 0.05, "softmax": 0.05},
    "cbow": {"ns": 0.075, "hs": 0.05, "nce": 0.075, "softmax": 0.075},
}
_EPOCHS, _PAIRS = 5, 1200


def with_learning_rate(settings: Settings, occurrences: Array) -> Settings:
    """The base rate, lowered where it would overfit (many epochs) or only add noise (many updates of every word)."""
    if settings.learning_rate:
        return settings
    pairs = float(np.median(occurrences[occurrences > 0])) * (settings.window + 1) * settings.epochs
    factor = min(1, (_EPOCHS / settings.epochs) ** 0.8, max(0.4, (_PAIRS / pairs) ** 0.5))
    rate = float(f"{BASE_RATES[settings.model][settings.objective] * factor:.2g}")
    return replace(settings, learning_rate=max(rate, settings.min_learning_rate or 0))
