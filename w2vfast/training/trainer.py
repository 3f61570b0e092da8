"""Trains matrices on an array of token ids, a round at a time. It knows nothing of files or words."""

import time
from collections.abc import Iterator
from functools import reduce
from typing import Any, Self

import numpy as np

from w2vfast.arrays import Array
from w2vfast.errors import TrainingFailed
from w2vfast.model.architectures import new_model
from w2vfast.model.chunks import CHUNK_TOKENS, Epoch, rate_at, tasks_in
from w2vfast.model.huffman import Paths
from w2vfast.model.hyperparameters import Hyperparameters
from w2vfast.model.objectives import SumObjective, objective_spec
from w2vfast.model.sampling import keep_probabilities
from w2vfast.model.sgd import LOSS, PREDICTIONS, STATS_SIZE, STEPS, TOKENS, new_worker
from w2vfast.model.weights import INPUT, NGRAMS, Weights
from w2vfast.parallel.composed import composed_matrix
from w2vfast.parallel.deterministic import MIN_TOKENS_PER_REPLICA, Deterministic, tokens_per_replica
from w2vfast.parallel.distributed import Distributed, tokens_per_rank
from w2vfast.parallel.hogwild import Hogwild
from w2vfast.parallel.sharing import Sharing
from w2vfast.system.cluster import Cluster
from w2vfast.system.signals import defer_signals
from w2vfast.system.threads import ThreadPool, in_background
from w2vfast.training.schedule import Schedule, TrainState, first_state, learning_rate
from w2vfast.training.usage import matrix_usage
from w2vfast.vectors.ngrams import NgramLists

#: A loss this many times that of an untrained model means divergence.
_DIVERGED = 10
_NO_SCALES = np.zeros(0, np.float32)


def _mean_loss(stats: Any) -> float | None:
    return float(stats[LOSS] / stats[PREDICTIONS]) if stats[PREDICTIONS] else None


class Trainer:
    """Made in two steps, so that the memory it will need is known before any is taken. Use it in a `with` block.

    `ids` are as in token_ids.py, and `counts` has an entry for each word. They may be in any order, but training is
    fastest with the commonest words first. `keep` (the chance of surviving subsampling) and `tree` replace those that
    the counts would give. With `ngrams`, the input vectors have subwords.
    """

    def __init__(
        self,
        ids: Array,
        counts: Array,
        hyper: Hyperparameters,
        threads: int,
        deterministic: bool = False,
        state: TrainState | None = None,
        *,
        keep: Array | None = None,
        tree: Paths | None = None,
        ngrams: NgramLists | None = None,
        cluster: Cluster | None = None,
    ) -> None:
        self.ids, self.hyper = ids, hyper
        self._specs = {name: in_background(objective_spec, name, counts, hyper, tree) for name in hyper.objectives}
        output_rows = sum(spec.rows_per_prediction for spec in self._specs.values())
        replicas = threads if deterministic and threads > 1 else 0
        longest = tokens_per_replica(len(ids), replicas) if replicas else CHUNK_TOKENS
        if cluster:  # every thread should have a task in a sync step
            longest = max(MIN_TOKENS_PER_REPLICA, tokens_per_rank(len(ids), hyper, cluster.size, threads) // threads)
        self.state = state or first_state(hyper, output_rows, replicas, longest)
        tasks, replicas = self.state.tasks_per_chunk, self.state.replicas
        keep = keep_probabilities(counts, hyper.sample) if keep is None else keep
        self.schedule = Schedule(counts, len(ids), hyper, tasks, keep)
        self._epoch = self.schedule.epoch(ids, len(self.state.epochs))
        self._pool = ThreadPool(replicas or (1 if deterministic else threads))
        self._sharing: Sharing = (
            Deterministic(self._pool, len(ids), tasks) if replicas else Hogwild(self._pool, hyper.dim)
        )
        if cluster:
            self._sharing = Distributed(Hogwild(self._pool, hyper.dim), self._pool, cluster, len(ids), hyper, tasks)
        self._ngrams, self._usage = (
            ngrams,
            matrix_usage(self._specs, counts * keep / counts.sum(), hyper, tasks, ngrams),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: Any) -> None:
        self._pool.__exit__(*exception)

    def extra_rows(self) -> int:
        """Those that threads keep, besides the matrices."""
        return sum(self._sharing.extra_rows(usage) for usage in self._usage.values())

    def start(self, weights: Weights, scales: Array = _NO_SCALES) -> None:
        """`scales` has, for each word, the share of its gradient that its input vector takes."""
        self.weights = weights
        views = {
            name: self._sharing.views(weights.matrices[name][: usage.rows], usage)
            for name, usage in self._usage.items()
        }
        if self._ngrams:
            updates = self._usage[INPUT].updates_per_lookup
            pairs = zip(views[INPUT], views[NGRAMS], strict=True)
            views[INPUT] = [composed_matrix(own, ngrams, self._ngrams, self.hyper, updates) for own, ngrams in pairs]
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
