"""How a model uses each of its matrices, which a sharing strategy must know."""

import math

import numpy as np

from w2vfast.arrays import Array
from w2vfast.model.chunks import CHUNK_TOKENS
from w2vfast.model.protocols import MAX_TARGETS, ObjectiveSpec
from w2vfast.model.weights import INPUT, NGRAMS
from w2vfast.parallel.sharing import Usage
from w2vfast.settings.hyperparameters import Hyperparameters
from w2vfast.text.ngrams import NgramLists


def _context_size(window: int, is_fixed: bool) -> float:
    """Return the mean number of context words, away from line ends."""
    return 2.0 * window if is_fixed else window + 1.0


def matrix_usage(
    specs: dict[str, ObjectiveSpec], kept: Array, hyper: Hyperparameters, tasks: int, ngrams: NgramLists | None
) -> dict[str, Usage]:
    """Estimate each row's use.

    `kept` has the chance that a token is this word and survives subsampling. A chunk has this many tasks.
    """
    task_tokens = math.ceil(CHUNK_TOKENS / tasks)
    words_per_token = 1
    if tasks > 1:  # windows reach beyond the task
        words_per_token += math.ceil(2 * hyper.window * tasks / CHUNK_TOKENS)
    context = _context_size(hyper.window, hyper.fixed_window)
    updates_per_lookup = 1.0
    if hyper.model == "cbow":  # a row is looked up once for all the windows that it is in
        updates_per_lookup = context
    elif hyper.in_blocks:  # a block looks an input row up once for all its pairs
        updates_per_lookup = _context_size(min(hyper.window, MAX_TARGETS // 2), hyper.fixed_window)

    usage = {}
    for name, spec in specs.items():
        uses = spec.uses(kept / kept.sum()) * kept.sum()
        rows_per_token = words_per_token + spec.rows_per_token
        usage[name] = Usage(uses, task_tokens, rows_per_token, is_output=True, is_dense=name == "softmax")
    usage[INPUT] = Usage(kept * context, task_tokens, words_per_token, updates_per_lookup)
    if ngrams:
        uses = np.bincount(ngrams.rows, np.repeat(kept, ngrams.sizes)) * context
        usage[NGRAMS] = Usage(uses, task_tokens, words_per_token * int(ngrams.sizes.max()), updates_per_lookup)
    return usage
