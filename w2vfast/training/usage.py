"""How a model uses each of its matrices, which a way of sharing them must know."""

import math
from functools import partial

import numpy as np

from w2vfast.arrays import Array
from w2vfast.model.chunks import CHUNK_TOKENS
from w2vfast.model.hyperparameters import Hyperparameters
from w2vfast.model.protocols import MAX_TARGETS, ObjectiveSpec
from w2vfast.model.weights import INPUT, NGRAMS
from w2vfast.parallel.sharing import Usage
from w2vfast.vectors.ngrams import NgramLists


def _context_size(window: int, is_fixed: bool) -> float:
    """On average, away from line ends."""
    return 2.0 * window if is_fixed else window + 1.0


def matrix_usage(
    specs: dict[str, ObjectiveSpec], kept: Array, hyper: Hyperparameters, tasks: int, ngrams: NgramLists | None
) -> dict[str, Usage]:
    """`kept` has the chance that a token is this word and survives subsampling. A chunk has so many tasks."""
    words = 1 + math.ceil((tasks > 1) * 2 * hyper.window * tasks / CHUNK_TOKENS)  # per token; tasks overlap
    context = _context_size(hyper.window, hyper.fixed_window)
    # A block of skip-gram looks an input row up once for all its pairs.
    is_block = hyper.model == "skipgram" and hyper.in_blocks
    updates = _context_size(min(hyper.window, MAX_TARGETS // 2), hyper.fixed_window) if is_block else 1.0

    def output_uses(spec: ObjectiveSpec) -> Array:
        return spec.uses(kept / kept.sum()) * kept.sum()

    usage = {
        name: Usage(spec.rows, words + spec.rows_per_token, uses=partial(output_uses, spec), is_output=True)
        for name, spec in specs.items()
    }
    usage[INPUT] = Usage(len(kept), words, updates, lambda: kept * context)
    if ngrams:
        rows, sizes = int(ngrams.rows.max(initial=0)) + bool(len(ngrams.rows)), ngrams.sizes
        usage[NGRAMS] = Usage(
            rows, words * int(sizes.max()), updates, lambda: np.bincount(ngrams.rows, np.repeat(kept, sizes)) * context
        )
    return usage
