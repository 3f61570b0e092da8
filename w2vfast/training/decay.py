"""Weight decay: before each epoch, a row that will be used n times shrinks by exp(−decay · rate · √n).

The noise that SGD adds to a row grows with √n, and so does this pull towards zero. docs/objectives.md has the scores.
"""

import numpy as np

from w2vfast.arrays import Array
from w2vfast.model.protocols import ObjectiveSpec
from w2vfast.model.weights import INPUT, NGRAMS, Weights
from w2vfast.text.ngrams import NgramLists


def decay_strengths(kept: Array, specs: dict[str, ObjectiveSpec], ngrams: NgramLists | None) -> dict[str, Array]:
    """Return √n for the rows of each matrix. `kept` has each word's count after subsampling."""
    uses = {name: spec.uses(kept) if name == "hs" else kept for name, spec in specs.items()}
    uses[INPUT] = kept
    if ngrams:
        uses[NGRAMS] = np.bincount(ngrams.rows, np.repeat(kept, ngrams.sizes))
    return {name: np.sqrt(counts).astype(np.float32) for name, counts in uses.items()}


def shrink(weights: Weights, strengths: dict[str, Array], amount: float, key: np.uint64) -> None:
    rng = np.random.default_rng(int(key))
    for name, strength in strengths.items():
        weights.shrink(name, np.exp(-np.float32(amount) * strength), rng)
