"""--update: each old row moves in proportion to the new evidence.

Training on the new text alone makes a model forget the old. So at the end each row goes back to a mean of where it
started and where it has come, weighted by its word's old and new counts. A new word keeps all that it has learnt.
"""

from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array, batches
from w2vfast.model.weights import INPUT, NGRAMS, Weights
from w2vfast.training.rows import RowLayout
from w2vfast.training.warm_start import StartingPoint


class Blend(NamedTuple):
    """The weights that an update is averaged with, by matrix. Without any, it does nothing."""

    starts: dict[str, Array]  # the rows that training may move, as they were
    shares: dict[str, Array]  # of each one's evidence that is new

    def apply(self, weights: Weights) -> None:
        for name, start in self.starts.items():
            values = weights.numbers(name)
            for rows in batches(start):
                values[rows] = start[rows] + self.shares[name][rows, None] * (values[rows] - start[rows])


NO_BLEND = Blend({}, {})


def _ngram_counts(rows: RowLayout, weights: Weights, *word_counts: Array) -> list[Array]:
    subwords = rows.subwords(weights.numbers)
    assert subwords
    lists = subwords.hashing.buckets_of(rows.words)
    ngrams = subwords.rows_of(lists.rows)
    return [np.bincount(ngrams, np.repeat(counts, lists.sizes), rows.ngram_rows) for counts in word_counts]


def blend_with(start: StartingPoint, rows: RowLayout, new_counts: Array, weights: Weights) -> Blend:
    """Prepare to blend the old model, which the weights hold, with the new.

    The new counts are those of the first rows.
    """
    assert rows.counts is not None
    trained = len(new_counts)
    names = [name for name in (INPUT, *start.outputs) if name in weights.matrices]
    starts = {name: weights.values(name)[:trained].copy() for name in names}
    shares = dict.fromkeys(names, (new_counts / rows.counts[:trained]).astype(np.float32))
    if start.model.subwords and start.model.subwords.hashing == rows.hashing:
        new, total = _ngram_counts(rows, weights, np.pad(new_counts, (0, len(rows.words) - trained)), rows.counts)
        starts[NGRAMS] = np.array(weights.values(NGRAMS))
        shares[NGRAMS] = (new / np.maximum(total, 1)).astype(np.float32)
    return Blend(starts, shares)
