"""Stochastic gradient descent: one worker moves along the words of a task."""

from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.jit import inline
from w2vfast.compiler.rng import random_bits, uniform_u32
from w2vfast.compiler.rows import aligned_zeros
from w2vfast.model.chunks import CHUNK_TOKENS, Epoch, rate_at, subsample
from w2vfast.model.protocols import MAX_TARGETS, Batch, Model, Objective

#: Positions from one merge of the hottest rows to the next.
BATCH_SIZE = 512
#: Places in a worker's statistics. KEPT counts the tokens that survive subsampling.
TOKENS, STEPS, PREDICTIONS, LOSS, KEPT, STATS_SIZE = range(6)
_SUBSAMPLING, _RADII, _MEASURING, _NOISE = range(4)


class Worker(NamedTuple):
    """What one thread works with."""

    model: Model
    objective: Objective
    words: Array  # room for the chunk's words after subsampling
    lines: Array  # and for the number of the line that each is on
    stats: Array


def new_worker(model: Model, objective: Objective) -> Worker:
    words, lines = aligned_zeros(2 * (CHUNK_TOKENS + MAX_TARGETS), np.uint32).reshape(2, -1)
    return Worker(model, objective, words, lines, aligned_zeros(STATS_SIZE, np.float64))


@inline
def train_task(worker: Worker, epoch: Epoch, task: int, batch_index: int) -> int:
    """Returns the batch index, which counts this worker's batches."""
    model, objective, parts = worker.model, worker.objective, epoch.tasks_per_chunk
    chunk, part = epoch.order[task // parts], task % parts
    key = random_bits(epoch.key, chunk)
    known, size = subsample(epoch, chunk, random_bits(key, _SUBSAMPLING), worker.words, worker.lines)
    worker.stats[TOKENS] += known * (part + 1) // parts - known * part // parts
    start, end = size * part // parts, size * (part + 1) // parts
    worker.stats[KEPT] += end - start
    first_rate, measuring = rate_at(epoch, task), random_bits(key, _MEASURING)
    fall_per_word = (first_rate - rate_at(epoch, task + 1)) / max(1, end - start)

    objective.begin(random_bits(key, _NOISE + part))
    for first in range(start, end, BATCH_SIZE):
        batch = Batch(worker.words, worker.lines, size, first, min(first + BATCH_SIZE, end), random_bits(key, _RADII))
        objective.prepare(batch)
        for position in range(first, batch.stop, model.stride):
            rate = first_rate - fall_per_word * (position - start)
            measured = uniform_u32(random_bits(measuring, position)) < epoch.measured
            _record(worker.stats, measured, model.train(objective, batch, position, rate, measured))
        batch_index += 1
        merge_views(worker, batch_index)
    model.inputs.end_task()
    return batch_index


@inline
def _record(stats: Array, measured: bool, outcome: tuple[float, float]) -> None:
    loss, predictions = outcome
    stats[STEPS] += predictions > 0
    if measured:
        stats[LOSS] += loss
        stats[PREDICTIONS] += predictions


@inline
def merge_views(worker: Worker, batch_index: int) -> None:
    worker.model.inputs.merge(batch_index)
    worker.objective.merge(batch_index)
