"""Runs the kernel over the corpus, a round at a time."""

import math
import time
from functools import lru_cache
from typing import Any

import numpy as np

from w2vfast.arrays import Array
from w2vfast.config import Settings
from w2vfast.corpus.encoded import Corpus
from w2vfast.errors import Error
from w2vfast.kernels.chunks import (
    CHUNK_TOKENS,
    LOSS,
    PREDICTIONS,
    TALLY_SIZE,
    TOKENS,
    WINDOWS,
    Epoch,
    new_tickets,
    pieces_in,
    rate_at,
    train_pieces,
)
from w2vfast.kernels.jit import specialised
from w2vfast.signals import held
from w2vfast.threads import Team, in_background
from w2vfast.training.hogwild import Hogwild
from w2vfast.training.plans import PLANNERS
from w2vfast.training.replicas import Replicas
from w2vfast.training.schedule import Position, Schedule, first_position, learning_rate
from w2vfast.training.weights import INPUT, Weights
from w2vfast.training.workers import new_worker

#: A loss this many times that of an untrained model means divergence.
_DIVERGED = 10


def _mean_loss(tally: Any) -> float | None:
    return float(tally[LOSS] / tally[PREDICTIONS]) if tally[PREDICTIONS] else None


class Trainer:
    """Made in two steps, so that the memory it will need is known before any is taken."""

    def __init__(self, corpus: Corpus, settings: Settings, team: Team, position: Position | None = None) -> None:
        self.corpus, self.settings = corpus, settings
        counts = corpus.vocabulary.counts
        self._plans = {name: in_background(PLANNERS[name], counts, settings) for name in settings.objectives}
        self.position = position or first_position(corpus, settings, sum(p.rows_per_step for p in self._plans.values()))
        pieces, replicas = self.position.pieces_per_chunk, self.position.replicas
        self.schedule = Schedule(corpus, settings, pieces)
        self._epoch = lru_cache(maxsize=1)(self.schedule.epoch)
        self._threads = Replicas(team, replicas, len(corpus.ids), pieces) if replicas else Hogwild(team)
        # For each matrix: the rows in use, and the most that one more token can add to those touched.
        context = 2 * settings.window
        steps = context if settings.independent_negatives else 1
        self._usage = {name: (plan.rows, steps * plan.rows_per_step) for name, plan in self._plans.items()}
        self._usage[INPUT] = len(counts), 1 + math.ceil(context * (pieces - 1) / CHUNK_TOKENS)  # pieces overlap

    def extra_rows(self) -> int:
        """Those that threads keep, besides the matrices."""
        return sum(self._threads.extra_rows(*usage) for usage in self._usage.values())

    def start(self, weights: Weights, frozen: Array) -> None:
        self.weights = weights
        views = {
            name: self._threads.views(weights.matrices[name][:rows], most) for name, (rows, most) in self._usage.items()
        }
        self._workers = [
            new_worker(
                inputs, frozen, [plan.build(views[name][at]) for name, plan in self._plans.items()], self.settings
            )
            for at, inputs in enumerate(views[INPUT])
        ]
        self._train = specialised(train_pieces, self._workers[0], self._current_epoch(), 0, 0, new_tickets(1), 0)

    def _current_epoch(self) -> Epoch:
        return self._epoch(len(self.position.epochs))

    def _round(self, epoch: Epoch, first: int) -> tuple[int, Array]:
        """Returns the next piece, and the round's tally."""
        for worker in self._workers:
            worker.tally.fill(0)
        stop = self._threads.run_round(self._train, self._workers, epoch, first, pieces_in(epoch))
        return stop, np.sum([worker.tally for worker in self._workers], axis=0)

    @property
    def is_finished(self) -> bool:
        return len(self.position.epochs) == self.settings.epochs

    @property
    def epoch_is_trained(self) -> bool:
        return self.position.piece == pieces_in(self._current_epoch())

    @property
    def tokens_done(self) -> int:
        return len(self.position.epochs) * self.corpus.tokens + int(self.position.tally[TOKENS])

    def status(self) -> str:
        rate, loss = rate_at(self._current_epoch(), self.position.piece), _mean_loss(self.position.tally)
        return f"epoch {len(self.position.epochs) + 1}, rate {rate:.4g}" + (f", loss {loss:.4f}" if loss else "")

    def train_round(self) -> None:
        position, started = self.position, time.monotonic()
        position.piece, tally = self._round(self._current_epoch(), position.piece)
        position.tally = (tally + position.tally).tolist()
        position.seconds += time.monotonic() - started
        if not (_mean_loss(position.tally) or 0) <= _DIVERGED * sum(p.untrained_loss for p in self._plans.values()):
            raise self._divergence()

    def _divergence(self) -> Error:
        rate = self.settings.learning_rate
        return Error(
            f"training diverged at rate {rate:g}; try a lower --learning-rate, such as {min(rate / 4, 0.025):g}"
        )

    def held_out_loss(self, valid: Corpus) -> float | None:
        epoch, piece, total = self.schedule.validation(valid), 0, np.zeros(TALLY_SIZE)
        while piece < pieces_in(epoch):
            with held():
                piece, tally = self._round(epoch, piece)
            total += tally
        return _mean_loss(total)

    def end_epoch(self, more: dict[str, Any]) -> dict[str, Any]:
        """Move on to the next epoch, and return this one's record."""
        position, number = self.position, len(self.position.epochs) + 1
        record = {
            "event": "epoch",
            "epoch": number,
            "tokens": int(position.tally[TOKENS]),
            "loss": _mean_loss(position.tally),
            "learning_rate": learning_rate(self.settings, number),
            "seconds": position.seconds,
            **more,
        }
        windows, records = position.windows + position.tally[WINDOWS], [*position.epochs, record]
        self.position = Position(position.pieces_per_chunk, position.replicas, windows=windows, epochs=records)
        return record

    def check_result(self) -> None:
        if not self.position.windows:
            raise Error(f"--sample {self.settings.sample:g} left no two words together; use --sample 0, or more text")
        if not self.weights.are_finite():
            raise self._divergence()
