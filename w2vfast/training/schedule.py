"""The course of a run: how it is cut into pieces, the learning rate along it, and how far it has come."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from w2vfast.arrays import Array
from w2vfast.config import Settings
from w2vfast.corpus.encoded import Corpus
from w2vfast.kernels.chunks import CHUNK_TOKENS, TALLY_SIZE, Epoch
from w2vfast.kernels.rng import derive_key, random_bits
from w2vfast.training.replicas import tokens_per_replica
from w2vfast.training.sampling import keep_probabilities

_CERTAIN = 2**32
_MULTIPLICATIONS_PER_PIECE = 4e8  # about 20 ms
#: The loss is measured on a sample of the windows: about this many, or this share if that is more.
_MEASURED_WINDOWS, _MEASURED_SHARE = 20_000, 1 / 128
_TRAINING, _VALIDATION, _ORDER = 1, 2, -1


@dataclass
class Position:
    """With the weights, all that a run needs to go on."""

    pieces_per_chunk: int
    replicas: int  # 0 for Hogwild
    piece: int = 0  # the next one of this epoch
    tally: list[float] = field(default_factory=lambda: [0.0] * TALLY_SIZE)  # of this epoch
    seconds: float = 0  # spent on this epoch
    windows: float = 0  # trained in finished epochs
    epochs: list[dict[str, Any]] = field(default_factory=list)  # the record of each finished one


def multiplications_per_token(settings: Settings, output_rows: int) -> int:
    """Roughly: three products of the hidden vectors with the output rows, and CBOW's mean."""
    context = min(2 * settings.window if settings.fixed_window else settings.window + 1, CHUNK_TOKENS)
    pairs = context * output_rows if settings.model == "skipgram" else context + output_rows
    return 3 * max(settings.dim, 32) * pairs * (4 if settings.independent_negatives else 1)


def first_position(corpus: Corpus, settings: Settings, output_rows: int) -> Position:
    pieces = CHUNK_TOKENS * multiplications_per_token(settings, output_rows) / _MULTIPLICATIONS_PER_PIECE
    replicas = settings.threads if settings.deterministic and settings.threads > 1 else 0
    if replicas:
        pieces = max(pieces, CHUNK_TOKENS / tokens_per_replica(len(corpus.ids), replicas))
    return Position(min(math.ceil(pieces), CHUNK_TOKENS), replicas)


def learning_rate(settings: Settings, epochs_done: int) -> float:
    """One straight line over the whole run."""
    done = epochs_done / settings.epochs
    return (1 - done) * settings.learning_rate + done * settings.min_learning_rate


class Schedule:
    def __init__(self, corpus: Corpus, settings: Settings, pieces_per_chunk: int) -> None:
        self._corpus, self._settings, self._pieces_per_chunk = corpus, settings, pieces_per_chunk
        keep = keep_probabilities(corpus.vocabulary.counts, settings.sample)
        self.kept_tokens = float((keep * corpus.occurrences).sum())
        self._keep = (keep[: np.count_nonzero(keep < 1) + 1] * _CERTAIN).astype(np.int64)

    def _pass(self, ids: Array, key: np.uint64, rates: tuple[float, float], measured: float) -> Epoch:
        chunks = np.arange(-(-len(ids) // CHUNK_TOKENS))
        order = np.argsort(random_bits(derive_key(int(key), _ORDER % 2**64), chunks))
        words, window, fixed = len(self._corpus.vocabulary), self._settings.window, self._settings.fixed_window
        return Epoch(
            ids, words, self._keep, order, self._pieces_per_chunk, window, fixed, *rates, int(measured * _CERTAIN), key
        )

    def epoch(self, number: int) -> Epoch:
        """Counted from 0."""
        rates = learning_rate(self._settings, number), learning_rate(self._settings, number + 1)
        measured = min(1, max(_MEASURED_SHARE, _MEASURED_WINDOWS / max(1, self.kept_tokens)))
        return self._pass(self._corpus.ids, derive_key(self._settings.seed, _TRAINING, number), rates, measured)

    def validation(self, valid: Corpus) -> Epoch:
        """A pass at rate 0, with the same draws every time."""
        return self._pass(valid.ids, derive_key(self._settings.seed, _VALIDATION), (0.0, 0.0), 1)
