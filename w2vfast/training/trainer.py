"""Trains matrices on an array of token ids, a round at a time. It knows nothing of files or words."""

import math
import sys
import time
from collections.abc import Iterator
from functools import reduce
from typing import Any

import numpy as np

from w2vfast.arrays import Array
from w2vfast.errors import TrainingFailed, flag
from w2vfast.model.cbow import new_cbow
from w2vfast.model.chunks import Epoch, rate_at, tasks_in
from w2vfast.model.huffman import Paths
from w2vfast.model.objectives import SumObjective, objective_spec
from w2vfast.model.sampling import keep_probabilities
from w2vfast.model.sgd import Tally, new_worker, take_tally
from w2vfast.model.skipgram import new_skipgram
from w2vfast.model.weights import INPUT, NGRAMS, Weights
from w2vfast.parallel.sharing import Sharing
from w2vfast.settings.hyperparameters import Hyperparameters
from w2vfast.subwords.composed import composed_matrix
from w2vfast.system.progress import logger
from w2vfast.system.signals import defer_signals
from w2vfast.system.threads import in_background
from w2vfast.text.ngrams import NgramLists
from w2vfast.training.decay import decay_strengths, shrink
from w2vfast.training.schedule import Schedule, TrainState, cpu_seconds, first_state, learning_rate, next_check
from w2vfast.training.usage import matrix_usage

log = logger(__name__)
#: A loss this many times that of an untrained model means divergence.
_DIVERGED = 10
_LONG_JOB_SECONDS = 3
_NO_SCALES = np.zeros(0, np.float32)


class Trainer:
    """Runs the epochs. It is made in two steps, so that the memory it will need is known before any is taken.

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
        self._other_tasks = 0  # of the passes that `rounds` has trained
        self._specs = {name: in_background(objective_spec, name, counts, hyper, tree) for name in hyper.objectives}
        self._output_rows = sum(spec.rows_per_prediction for spec in self._specs.values())
        self.state = state or first_state(hyper, self._output_rows, sharing.replicas, sharing.longest_task)
        if keep is None:
            keep = keep_probabilities(counts, hyper.sample)
        tasks = self.state.tasks_per_chunk
        self.schedule = Schedule(counts, len(ids), hyper, tasks, keep)
        self._usage = matrix_usage(self._specs, counts * keep / counts.sum(), hyper, tasks, ngrams)
        self._epoch = self.schedule.epoch(ids, len(self.state.epochs))
        self._decay = decay_strengths(counts * keep, self._specs, ngrams) if hyper.weight_decay else {}

    def extra_rows(self) -> int:
        """Return the number of rows that threads keep, besides the matrices."""
        return sum(self._sharing.extra_rows(usage) for usage in self._usage.values())

    def is_long(self, tokens: float, threads: int) -> bool:
        """Return whether a job of `tokens` in all repays code that is compiled for its own --dim."""
        return cpu_seconds(self.hyper, self._output_rows, tokens) / threads > _LONG_JOB_SECONDS

    def start(self, weights: Weights, scales: Array = _NO_SCALES, is_long: bool = False) -> None:
        """Build the workers. `scales` has, for each word, the share of its gradient that its input vector takes."""
        self.weights = weights
        self._scales = scales
        self._is_long = is_long
        if self._decay and len(scales):  # frozen rows stay as they are
            self._decay[INPUT] *= scales[: len(self._decay[INPUT])]
        self._build_workers()

    def _build_workers(self) -> None:
        weights = self.weights
        self.state.one = weights.one
        views = {}
        for name, usage in self._usage.items():
            views[name] = self._sharing.views(weights.matrices[name][: usage.rows], usage)
        new_model = new_cbow if self.hyper.model == "cbow" else new_skipgram
        self._workers = []
        for own, inputs in enumerate(views[INPUT]):
            if self._ngrams:
                usage = self._usage[INPUT]
                schedule = self._sharing.batch_schedule(usage)
                inputs = composed_matrix(inputs, views[NGRAMS][own], self._ngrams, self.hyper, usage, schedule)
            objectives = [spec.build(views[name][own], weights.one) for name, spec in self._specs.items()]
            self._workers.append(
                new_worker(new_model(inputs, self._scales, self.hyper), reduce(SumObjective, objectives))
            )
        self._sharing.start(self._workers, self._epoch, self._is_long)

    @property
    def is_finished(self) -> bool:
        return len(self.state.epochs) == self.hyper.epochs

    @property
    def epoch_is_trained(self) -> bool:
        return self.state.task == tasks_in(self._epoch)

    @property
    def tokens_done(self) -> int:
        epochs = self.state.epochs
        done = int(self.state.tally.tokens)
        if epochs:
            done += len(epochs) * epochs[0]["tokens"]
        return done

    def status(self) -> str:
        status = f"epoch {len(self.state.epochs) + 1}, rate {rate_at(self._epoch, self.state.task):.4g}"
        loss = self.state.tally.mean_loss
        return f"{status}, loss {loss:.4f}" if loss else status

    def train_round(self) -> None:
        state = self.state
        started = time.perf_counter()
        if self._decay and not state.task:  # where the other rounds begin depends on timing
            rate = rate_at(self._epoch, tasks_in(self._epoch) // 2)
            shrink(self.weights, self._decay, self.hyper.weight_decay * rate, self._epoch.key)
        state.task, tally = self._run_round(self._epoch, state.task, len(state.epochs) * tasks_in(self._epoch))
        state.tally = state.tally.plus(tally)
        state.seconds += time.perf_counter() - started
        if self.has_diverged(state.tally):
            raise self._divergence()

    def _run_round(self, epoch: Epoch, first: int, tasks_before: int) -> tuple[int, Tally]:
        """Train a round of a pass that follows so many tasks, and return where the next starts, and its tally.

        In fixed point, a round ends where the weights' range is checked. Those places do not depend on timing.
        """
        check = sys.maxsize
        if self.weights.one > 1 and epoch.first_rate:
            rows = sum(map(len, self.weights.matrices.values()))
            check = next_check(tasks_before + first, rows, epoch.tasks_per_chunk) - tasks_before
        stop = self._sharing.run_round(epoch, first, min(check, tasks_in(epoch)))
        tally = take_tally(self._workers)
        if stop >= check and (one := self.weights.fitting_one(self._sharing.cores)) < self.weights.one:
            if one == 1:
                log.info("the weights have outgrown 16 bits, so training continues in float32")
            self._workers = []
            self.weights.rescale(one)
            self._build_workers()
        return stop, tally

    def to_floats(self) -> None:
        """Turn the weights into floats, once training has ended."""
        if self.weights.one > 1:
            self.weights.rescale(1)
            self.state.one = 1

    def has_diverged(self, tally: Tally) -> bool:
        untrained_loss = sum(spec.untrained_loss for spec in self._specs.values())
        loss = tally.mean_loss or 0
        return math.isnan(loss) or loss > _DIVERGED * untrained_loss

    def _divergence(self) -> TrainingFailed:
        rate = self.hyper.learning_rate
        return TrainingFailed(
            f"training diverged at rate {rate:g}; try a lower {flag('learning_rate')}, such as {min(rate / 4, 0.025):g}"
        )

    def rounds(self, epoch: Epoch) -> Iterator[Tally]:
        """Train a pass that is no part of the run's state, and yield what each round has covered."""
        task = 0
        while task < tasks_in(epoch):
            with defer_signals():
                task, tally = self._run_round(epoch, task, self._other_tasks)
            yield tally
        self._other_tasks += task

    def held_out_loss(self, ids: Array) -> float | None:
        return reduce(Tally.plus, self.rounds(self.schedule.validation(ids)), Tally()).mean_loss

    def end_epoch(self, more: dict[str, Any]) -> dict[str, Any]:
        """Move on to the next epoch, and return this one's record."""
        state = self.state
        number = len(self.state.epochs) + 1
        record = {
            "event": "epoch",
            "epoch": number,
            "tokens": int(state.tally.tokens),
            "loss": state.tally.mean_loss,
            "learning_rate": learning_rate(self.hyper, number),
            "seconds": state.seconds,
            **more,
        }
        steps = state.steps + state.tally.steps
        records = [*state.epochs, record]
        self.state = TrainState(state.tasks_per_chunk, state.replicas, state.one, steps=steps, epochs=records)
        self._epoch = self.schedule.epoch(self.ids, number)
        return record

    def check_result(self, needs_pairs: bool = True) -> None:
        if needs_pairs and not self.state.steps:
            raise TrainingFailed(
                f"{flag('sample', self.hyper.sample)} left no two words together; use {flag('sample', 0)}, or more text"
            )
        if self.weights.have_exploded():
            raise self._divergence()
