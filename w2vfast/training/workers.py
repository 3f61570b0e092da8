"""Puts together what one thread trains with: a model, an objective and room to work in."""

from functools import reduce
from typing import Any

import numpy as np

from w2vfast.arrays import Array
from w2vfast.config import Settings
from w2vfast.kernels.chunks import CHUNK_TOKENS, TALLY_SIZE, Worker
from w2vfast.kernels.objectives import Both
from w2vfast.kernels.rows import address_list, aligned_zeros, scratch_rows
from w2vfast.kernels.windows import Cbow, SkipGram
from w2vfast.training.plans import hidden_rows


def _model(inputs: Any, frozen: Array, settings: Settings) -> SkipGram | Cbow:
    dim, hidden, context = settings.dim, hidden_rows(settings), min(2 * settings.window, CHUNK_TOKENS)
    if settings.model == "skipgram":
        return SkipGram(inputs, frozen, scratch_rows(hidden, dim), address_list(hidden, dim))
    shares = aligned_zeros(context, np.float32).reshape(1, context)
    return Cbow(inputs, frozen, address_list(context, dim), shares, scratch_rows(1, dim), scratch_rows(1, dim))


def new_worker(inputs: Any, frozen: Array, objectives: list[Any], settings: Settings) -> Worker:
    words, lines = aligned_zeros(CHUNK_TOKENS, np.uint32), aligned_zeros(CHUNK_TOKENS, np.uint32)
    tally = aligned_zeros(TALLY_SIZE, np.float64)
    return Worker(_model(inputs, frozen, settings), reduce(Both, objectives), words, lines, tally)
