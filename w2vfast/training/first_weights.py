"""The rows of a run's matrices, and their values before any training."""

from dataclasses import replace

import numpy as np

from w2vfast.arrays import Array
from w2vfast.corpus.encoded import Corpus
from w2vfast.model.weights import FIRST_ONE, Weights, from_floats, new_weights, one_for_start
from w2vfast.settings.hyperparameters import Hyperparameters
from w2vfast.settings.running import StartSettings
from w2vfast.system.progress import logger
from w2vfast.system.threads import ThreadPool
from w2vfast.text.ngrams import Hashing, trained_ngrams
from w2vfast.training.blending import NO_BLEND, Blend, blend_with
from w2vfast.training.rows import RowLayout
from w2vfast.training.warm_start import StartingPoint

log = logger(__name__)


def row_layout(
    corpus: Corpus,
    hyper: Hyperparameters,
    start: StartingPoint | None,
    old_counts: Array | None,
    is_update: bool,
    is_resumed: bool,
) -> RowLayout:
    counts = corpus.vocabulary.counts
    untrained = None if corpus.is_paired.all() else np.flatnonzero(~corpus.is_paired)
    rows = RowLayout(corpus.vocabulary.words(), counts, corpus.tokenizer, untrained=untrained)
    if start:
        if not is_resumed:
            start.refuse_unrelated(rows, is_update)
        rows = start.added_to(rows, old_counts, keep_rows=is_update)
    if rows.untrained is not None and len(rows.untrained) and not hyper.subwords:
        log.warning(
            "%s of the %s tokens, such as %r, never stand beside another. Their vectors are zero, "
            "and are no one's neighbour",
            f"{len(rows.untrained):,}",
            f"{len(rows.words):,}",
            rows.words[rows.untrained[0]],
        )
    if not hyper.subwords:
        return rows
    hashing = Hashing(hyper.min_n, hyper.max_n, hyper.buckets)
    ngrams, buckets = trained_ngrams(hashing, rows.words, counts)
    return replace(rows, hashing=hashing, buckets=buckets, ngrams=ngrams)


def first_weights(
    settings: StartSettings,
    hyper: Hyperparameters,
    corpus: Corpus,
    rows: RowLayout,
    start: StartingPoint | None,
    pool: ThreadPool,
    one: int | None = None,
) -> tuple[Weights, Array, Blend]:
    """Return the first weights, and each word's share of its gradient, which is empty unless some are frozen.

    A resumed run gives the scale that its weights have by now.
    """
    if hyper.precision == "float32":
        one = 1
    ngram_rows = rows.ngram_rows if hyper.subwords else None
    weights = new_weights(len(rows.words), hyper, pool, ngram_rows, 1 if start else one or FIRST_ONE)
    scales = np.zeros(0, np.float32)
    if start is None:
        return weights, scales, NO_BLEND
    is_old = start.copy_into(weights, rows)
    if settings.freeze:
        scales = (~is_old).astype(np.float32)
    blend = blend_with(start, rows, corpus.vocabulary.counts, weights) if settings.update else NO_BLEND
    if one is None:
        one = one_for_start(weights.all_values())
    if one == 1 and hyper.precision == "int16":
        log.info("the vectors of %s do not fit in 16 bits, so training works in float32", start.name)
    return (weights if one == 1 else from_floats(weights.all_values(), one)), scales, blend
