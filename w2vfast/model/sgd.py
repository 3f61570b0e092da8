"""Stochastic gradient descent: one worker moves along the words of a task."""

from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.intrinsics import from_place
from w2vfast.compiler.jit import inline
from w2vfast.compiler.numbers import Rounding
from w2vfast.compiler.rng import random_bits, uniform_u32
from w2vfast.compiler.rows import aligned_zeros
from w2vfast.model.chunks import CHUNK_TOKENS, Epoch, rate_at, subsample
from w2vfast.model.fixed_point import scaled_rate, shift_for
from w2vfast.model.protocols import BLOCK_POSITIONS, SLACK, Batch, Model, Objective, Step

#: Positions from one merge of the hottest rows to the next.
BATCH_SIZE = 512
#: The streams of a chunk's random draws.
_SUBSAMPLING, _RADII, _STEPS, _NOISE = range(4)


class Tally(NamedTuple):
    """What some training has covered."""

    tokens: float = 0
    steps: float = 0
    predictions: float = 0  # those whose loss was measured
    loss: float = 0
    kept: float = 0  # the tokens that survived subsampling

    def plus(self, other: "Tally") -> "Tally":
        return Tally(*np.add(self, other).tolist())

    @property
    def mean_loss(self) -> float | None:
        return self.loss / self.predictions if self.predictions else None


_TALLY = np.dtype([(name, np.float64) for name in Tally._fields])
#: The task that a worker is at. It trains at positions start..end-1 of the chunk's `size` words.
_TASK = np.dtype(
    [
        ("key", np.uint64),
        ("size", np.int64),
        ("start", np.int64),
        ("end", np.int64),
        ("position", np.int64),  # of the next batch
        ("first_rate", np.float64),
        ("fall_per_word", np.float64),
        ("tokens_per_word", np.float64),  # before subsampling, for each word after it
    ]
)


class Worker(NamedTuple):
    """What one thread works with."""

    model: Model
    objective: Objective
    words: Array  # room for the chunk's words after subsampling
    lines: Array  # and for the number of the line that each is on
    task: Array
    tally: Array


def new_worker(model: Model, objective: Objective) -> Worker:
    words = aligned_zeros(CHUNK_TOKENS + SLACK, np.uint32)
    lines = aligned_zeros(CHUNK_TOKENS + SLACK, np.uint32)
    return Worker(model, objective, words, lines, aligned_zeros(1, _TASK), aligned_zeros(1, _TALLY))


def take_tally(workers: list[Worker]) -> Tally:
    """Return the sum of the workers' tallies, and reset those."""
    tallies = [worker.tally.view(np.float64) for worker in workers]
    total = np.sum(tallies, axis=0)
    for tally in tallies:
        tally.fill(0)
    return Tally(*total.tolist())


@inline
def begin_task(worker: Worker, epoch: Epoch, number: int) -> None:
    """Subsample the task's chunk, and find the task's part of it."""
    parts = epoch.tasks_per_chunk
    part = number % parts
    chunk = epoch.order[number // parts]
    key = random_bits(epoch.key, chunk)
    tokens, size = subsample(epoch, chunk, random_bits(key, _SUBSAMPLING), worker.words, worker.lines)

    task = worker.task[0]
    task.key = key
    task.size = size
    task.start = size * part // parts
    task.end = size * (part + 1) // parts
    task.position = task.start
    task.first_rate = rate_at(epoch, number)
    task.fall_per_word = (task.first_rate - rate_at(epoch, number + 1)) / max(1, task.end - task.start)
    task.tokens_per_word = tokens / max(1, size)

    worker.tally[0].tokens += tokens * (part + 1) // parts - tokens * part // parts
    worker.tally[0].kept += task.end - task.start
    worker.objective.begin(random_bits(key, _NOISE + part))


@inline
def has_batch(worker: Worker) -> bool:
    """Return whether any of the task is left."""
    return worker.task[0].position < worker.task[0].end


@inline
def train_batch(worker: Worker, epoch: Epoch) -> None:
    """Train at the task's next positions, and then exchange changes with the other workers."""
    model = worker.model
    tally = worker.tally[0]
    task = worker.task[0]
    stop = min(task.position + BATCH_SIZE, task.end)
    low = max(0, task.position - model.reach)
    high = min(task.size, stop + model.reach) + BLOCK_POSITIONS - 1  # a last block is filled up
    batch = Batch(worker.words, worker.lines, task.size, task.position, stop, low, high, random_bits(task.key, _RADII))
    stepping = random_bits(task.key, _STEPS)

    model.inputs.list_rows(from_place(batch.words, low), high - low, 1, from_place(model.rows.addresses, low))
    worker.objective.prepare(batch)
    first_rate = task.first_rate - task.fall_per_word * (batch.first - task.start)
    shift = shift_for(first_rate, model.inputs.shared)
    for position in range(batch.first, batch.stop, model.stride):
        rate = first_rate - task.fall_per_word * (position - batch.first)
        bits = random_bits(stepping, position)
        measured = uniform_u32(bits) < epoch.measured
        rounding = Rounding(shift, int(np.int64(bits >> np.uint64(32))))
        step = Step(scaled_rate(rate, shift, bits), rounding, measured, model.upcoming)
        outcome = model.train(worker.objective, batch, position, step)
        model.upcoming.drain()
        if outcome.predictions:
            tally.steps += 1
        if measured:
            tally.loss += outcome.loss
            tally.predictions += outcome.predictions
    task.position = stop

    tokens = (batch.stop - batch.first) * task.tokens_per_word
    merge_views(worker, rate * tokens, False)
    if not has_batch(worker):
        model.inputs.end_task()


@inline
def train_task(worker: Worker, epoch: Epoch, number: int) -> None:
    begin_task(worker, epoch, number)
    while has_batch(worker):
        train_batch(worker, epoch)


@inline
def merge_views(worker: Worker, cumulative_rate: float, everything: bool) -> None:
    worker.model.inputs.merge(cumulative_rate, everything)
    worker.objective.merge(cumulative_rate, everything)
