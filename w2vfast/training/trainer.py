"""Trains matrices on an array of token ids, a round at a time. It knows nothing of files or words."""

import time
from collections.abc import Iterator
from functools import reduce
from typing import Any

import numpy as np

from w2vfast.arrays import Array
from w2vfast.errors import TrainingFailed
from w2vfast.model.architectures import new_model
from w2vfast.model.chunks import Epoch, rate_at, tasks_in
from w2vfast.model.huffman import Paths
from w2vfast.model.hyperparameters import Hyperparameters
from w2vfast.model.objectives import SumObjective, objective_spec
from w2vfast.model.sampling import keep_probabilities
from w2vfast.model.sgd import LOSS, PREDICTIONS, STATS_SIZE, STEPS, TOKENS, new_worker
from w2vfast.model.weights import INPUT, NGRAMS, Weights
from w2vfast.parallel.composed import composed_matrix
from w2vfast.parallel.sharing import Sharing
from w2vfast.system.signals import defer_signals
from w2vfast.system.threads import in_background
from w2vfast.training.schedule import Schedule, TrainState, first_state, learning_rate
from w2vfast.training.usage import matrix_usage
from w2vfast.vectors.ngrams import NgramLists

#: A loss this many times that of an untrained model means divergence.
_DIVERGED = 10
_NO_SCALES = np.zeros(0, np.float32)


def _mean_loss(stats: Any) -> float | None:
    return float(stats[LOSS] / stats[PREDICTIONS]) if stats[PREDICTIONS] else None


class Trainer:
    """Made in two steps, so that the memory it will need is known before any is taken.

    `ids` are as in token_ids.py, and `counts` has an entry for each word. They may be in any order, but training is
    fastest with the commonest words first. `keep` (the chance of surviving subsampling) and `tree` replace those that
    the counts would give. With `ngrams`, the input vectors have subwords.
    """

    def __init__(
        self,
        ids: Array,
        counts: Array,
        hyper: Hyperparameters,
        sharing: Sharing,
        state: TrainState | None = None,
        *,
        keep: Array | None = None,
        tree: Paths | None = None,
        ngrams: NgramLists | None = None,
    ) -> None:
        self.ids = ids
        self.hyper = hyper
        self._sharing = sharing
        self._ngrams = ngrams
        self._specs = {name: in_background(objective_spec, name, counts, hyper, tree) for name in hyper.objectives}
        output_rows = sum(spec.rows_per_prediction for spec in self._specs.values())
        self.state = state or first_state(hyper, output_rows, sharing.replicas, sharing.longest_task)
        if keep is None:
            keep = keep_probabilities(counts, hyper.sample)
        tasks = self.state.tasks_per_chunk
        self.schedule = Schedule(counts, len(ids), hyper, tasks, keep)
        self.usage = matrix_usage(self._specs, counts * keep / counts.sum(), hyper, tasks, ngrams)
        self._epoch = self.schedule.epoch(ids, len(self.state.epochs))

    def extra_rows(self) -> int:
        """Those that threads keep, besides the matrices."""
        return sum(self._sharing.extra_rows(usage) for usage in self.usage.values())

    def start(self, weights: Weights, scales: Array = _NO_SCALES) -> None:
        """`scales` has, for each word, the share of its gradient that its input vector takes."""
        self.weights = weights
        views = {
            name: self._sharing.views(weights.matrices[name][: usage.rows], usage) for name, usage in self.usage.items()
        }
        if self._ngrams:
            updates = self.usage[INPUT].updates_per_lookup
            schedule = self._sharing.batch_schedule(self.usage[INPUT])
            pairs = zip(views[INPUT], views[NGRAMS], strict=True)
            views[INPUT] = [
                composed_matrix(own, ngrams, self._ngrams, self.hyper, updates, schedule) for own, ngrams in pairs
            ]
        self._workers = [
            new_worker(
                new_model(inputs, scales, self.hyper),
                reduce(SumObjective, [spec.build(views[name][own]) for name, spec in self._specs.items()]),
            )
            for own, inputs in enumerate(views[INPUT])
        ]
        self._sharing.start(self._workers, self._epoch)

    def _round(self, epoch: Epoch, first: int) -> tuple[int, Array]:
        """Returns the next task, and the round's statistics."""
        for worker in self._workers:
            worker.stats.fill(0)
        stop = self._sharing.run_round(epoch, first)
        return stop, np.sum([worker.stats for worker in self._workers], axis=0)

    @property
    def is_finished(self) -> bool:
        return len(self.state.epochs) == self.hyper.epochs

    @property
    def epoch_is_trained(self) -> bool:
        return self.state.task == tasks_in(self._epoch)

    @property
    def tokens_done(self) -> int:
        epochs = self.state.epochs
        return (len(epochs) * epochs[0]["tokens"] if epochs else 0) + int(self.state.stats[TOKENS])

    def status(self) -> str:
        rate, loss = rate_at(self._epoch, self.state.task), _mean_loss(self.state.stats)
        return f"epoch {len(self.state.epochs) + 1}, rate {rate:.4g}" + (f", loss {loss:.4f}" if loss else "")

    def train_round(self) -> None:
        state, started = self.state, time.monotonic()
        state.task, stats = self._round(self._epoch, state.task)
        state.stats = (stats[: len(state.stats)] + state.stats).tolist()
        state.seconds += time.monotonic() - started
        if not (_mean_loss(state.stats) or 0) <= _DIVERGED * sum(spec.untrained_loss for spec in self._specs.values()):
            raise self._divergence()

    def _divergence(self) -> TrainingFailed:
        rate = self.hyper.learning_rate
        return TrainingFailed(
            f"training diverged at rate {rate:g}; try a lower --learning-rate, such as {min(rate / 4, 0.025):g}"
        )

    def rounds(self, epoch: Epoch) -> Iterator[Array]:
        """Train a pass that is no part of the run's state, and yield each round's statistics."""
        task = 0
        while task < tasks_in(epoch):
            with defer_signals():
                task, stats = self._round(epoch, task)
            yield stats

    def held_out_loss(self, ids: Array) -> float | None:
        return _mean_loss(sum(self.rounds(self.schedule.validation(ids)), np.zeros(STATS_SIZE)))

    def end_epoch(self, more: dict[str, Any]) -> dict[str, Any]:
        """Move on to the next epoch, and return this one's record."""
        state, number = self.state, len(self.state.epochs) + 1
        record = {
            "event": "epoch",
            "epoch": number,
            "tokens": int(state.stats[TOKENS]),
            "loss": _mean_loss(state.stats),
            "learning_rate": learning_rate(self.hyper, number),
            "seconds": state.seconds,
            **more,
        }
        steps, records = state.steps + state.stats[STEPS], [*state.epochs, record]
        self.state = TrainState(state.tasks_per_chunk, state.replicas, steps=steps, epochs=records)
        self._epoch = self.schedule.epoch(self.ids, number)
        return record

    def check_result(self) -> None:
        if not self.state.steps:
            raise TrainingFailed(
                f"--sample {self.hyper.sample:g} left no two words together; use --sample 0, or more text"
            )
        if not self.weights.are_finite():
            raise self._divergence()
