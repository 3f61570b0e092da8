"""The course of a run: how it is cut into tasks, the learning rate along it, and how far it has come."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.rng import derive_key, random_bits
from w2vfast.model.chunks import CHUNK_TOKENS, Epoch
from w2vfast.model.sgd import Tally
from w2vfast.settings.hyperparameters import Hyperparameters

_CERTAIN = 2**32
_MULTIPLICATIONS_PER_SECOND = 2e10  # on one thread
_MULTIPLICATIONS_PER_TASK = 4e8  # about 20 ms
#: The loss is measured on a sample of the windows: about this many, or this share if that is more.
_MEASURED_WINDOWS = 20_000
_MEASURED_SHARE = 1 / 128
_LEAST_TOKENS_UNCHECKED = 30_000
_TOKENS_PER_ROW = 5
_CHECK_FACTOR = 1.6
#: The streams of a run's random draws.
_TRAINING = 1
_VALIDATION = 2
_ORDER = 2**64 - 1


@dataclass
class TrainState:
    """All that a run needs to resume, besides the weights."""

    tasks_per_chunk: int
    replicas: int  # 0 unless the run is deterministic on several threads
    one: int = 1  # the number that stands for 1.0 in the weights, which is 1 in float32
    task: int = 0  # the next one of this epoch
    tally: Tally = field(default_factory=Tally)  # of this epoch
    seconds: float = 0  # spent on this epoch
    steps: float = 0  # taken in finished epochs
    epochs: list[dict[str, Any]] = field(default_factory=list)  # the record of each finished one


def multiplications_per_token(hyper: Hyperparameters, output_rows: int) -> int:
    """Estimate them as three products of the hidden vectors with the output rows, and CBOW's mean."""
    context = min(2 * hyper.window if hyper.fixed_window else hyper.window + 1, CHUNK_TOKENS)
    pairs = context * output_rows if hyper.model == "skipgram" else context + output_rows
    return 3 * max(hyper.dim, 32) * pairs * (4 if hyper.independent_negatives else 1)


def cpu_seconds(hyper: Hyperparameters, output_rows: int, tokens: float) -> float:
    """Estimate the time that one core needs to train these tokens."""
    return tokens * multiplications_per_token(hyper, output_rows) / _MULTIPLICATIONS_PER_SECOND


def first_state(hyper: Hyperparameters, output_rows: int, replicas: int, longest_task: int) -> TrainState:
    """Return the state before training. The longest task is in tokens."""
    tasks = CHUNK_TOKENS * multiplications_per_token(hyper, output_rows) / _MULTIPLICATIONS_PER_TASK
    return TrainState(min(math.ceil(max(tasks, CHUNK_TOKENS / longest_task)), CHUNK_TOKENS), replicas)


def next_check(tasks_done: int, rows: int, tasks_per_chunk: int) -> int:
    """Return after how many tasks of the run the range of fixed-point weights is next checked.

    Weights grow ever more slowly, so the checks grow rarer. Each reads all rows, so none comes very early.
    """
    check = math.ceil(max(_LEAST_TOKENS_UNCHECKED, _TOKENS_PER_ROW * rows) * tasks_per_chunk / CHUNK_TOKENS)
    while check <= tasks_done:
        check = math.ceil(_CHECK_FACTOR * check)
    return check


def learning_rate(hyper: Hyperparameters, epochs_done: int) -> float:
    """Return the rate, which falls in one straight line over the whole run."""
    done = epochs_done / hyper.epochs
    return (1 - done) * hyper.learning_rate + done * hyper.min_learning_rate


class Schedule:
    def __init__(self, counts: Array, tokens: int, hyper: Hyperparameters, tasks_per_chunk: int, keep: Array) -> None:
        self._words = len(counts)
        self._hyper = hyper
        self._tasks_per_chunk = tasks_per_chunk
        self._measured = min(1, max(_MEASURED_SHARE, _MEASURED_WINDOWS / max(1, tokens * keep @ counts / counts.sum())))
        self._keep = (keep[: np.flatnonzero(keep < 1).max(initial=-1) + 2] * _CERTAIN).astype(np.int64)

    def _pass(self, ids: Array, key: np.uint64, rates: tuple[float, float], measured: float) -> Epoch:
        chunks = np.arange(-(-len(ids) // CHUNK_TOKENS))
        order = np.argsort(random_bits(derive_key(int(key), _ORDER), chunks))
        return Epoch(ids, self._words, self._keep, order, self._tasks_per_chunk, *rates, int(measured * _CERTAIN), key)

    def epoch(self, ids: Array, number: int) -> Epoch:
        """Return the epoch of this number, counted from 0."""
        rates = learning_rate(self._hyper, number), learning_rate(self._hyper, number + 1)
        return self._pass(ids, derive_key(self._hyper.seed, _TRAINING, number), rates, self._measured)

    def part(self, ids: Array, number: int, rates: tuple[float, float], measured: float) -> Epoch:
        """Return a pass for a caller that cuts up the corpus and sets the rates itself."""
        return self._pass(ids, derive_key(self._hyper.seed, _TRAINING, number), rates, measured)

    def validation(self, ids: Array) -> Epoch:
        """Return a pass at rate 0, with the same draws every time."""
        return self._pass(ids, derive_key(self._hyper.seed, _VALIDATION), (0.0, 0.0), 1)
