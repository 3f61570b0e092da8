"""Stochastic gradient descent: one worker slides the window along the words of a task."""

from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.jit import inline
from w2vfast.compiler.rng import random_bits, uniform_int, uniform_u32
from w2vfast.compiler.rows import aligned_zeros, prefetch_row
from w2vfast.model.chunks import CHUNK_TOKENS, Epoch, rate_at, span, subsample
from w2vfast.model.protocols import Model, Objective, Window

#: Windows from one merge of the hottest rows to the next.
BATCH_WINDOWS = 128
#: How many windows ahead rows are prefetched.
AHEAD = 2
#: Places in a worker's statistics.
TOKENS, WINDOWS, PREDICTIONS, LOSS, STATS_SIZE = range(5)
_SUBSAMPLING, _WINDOWS, _NOISE = range(3)


class Worker(NamedTuple):
    """What one thread works with."""

    model: Model
    objective: Objective
    words: Array  # room for the chunk's words after subsampling
    lines: Array  # and for the number of the line that each is on
    stats: Array


def new_worker(model: Model, objective: Objective) -> Worker:
    words, lines = aligned_zeros(CHUNK_TOKENS, np.uint32), aligned_zeros(CHUNK_TOKENS, np.uint32)
    return Worker(model, objective, words, lines, aligned_zeros(STATS_SIZE, np.float64))


@inline
def train_task(worker: Worker, epoch: Epoch, task: int, batch_index: int) -> int:
    """Returns the batch index, which counts this worker's batches."""
    words, parts = worker.words, epoch.tasks_per_chunk
    chunk, part = epoch.order[task // parts], task % parts
    key = random_bits(epoch.key, chunk)
    known, size = subsample(epoch, chunk, random_bits(key, _SUBSAMPLING), words, worker.lines)
    worker.stats[TOKENS] += known * (part + 1) // parts - known * part // parts
    start, end = size * part // parts, size * (part + 1) // parts
    window_key, noise_key = random_bits(key, _WINDOWS), random_bits(key, _NOISE)
    first_rate = rate_at(epoch, task)
    fall_per_window = (first_rate - rate_at(epoch, task + 1)) / max(1, end - start)

    for batch in range(start, end, BATCH_WINDOWS):
        batch_end = min(batch + BATCH_WINDOWS, end)
        worker.objective.prepare(words, batch, min(batch_end + AHEAD, size), noise_key)
        for centre in range(batch, batch_end):
            _prefetch(worker, epoch, centre, size)
            bits = random_bits(window_key, centre)
            radius = epoch.window if epoch.fixed_window else 1 + uniform_int(bits, epoch.window)
            first, stop = span(worker.lines, size, centre, radius)
            if stop - first > 1:
                rate = first_rate - fall_per_window * (centre - start)
                window = Window(words, first, centre, stop, rate, uniform_u32(bits) < epoch.measured, noise_key)
                _record(worker.stats, window, worker.model.train(worker.objective, window))
        batch_index += 1
        merge_views(worker, batch_index)
    return batch_index


@inline
def _prefetch(worker: Worker, epoch: Epoch, centre: int, size: int) -> None:
    inputs, words = worker.model.inputs, worker.words
    inputs.prefetch_lookup(words[min(centre + epoch.window + 4 * AHEAD, size - 1)])
    prefetch_row(inputs.prefetch_address(words[min(centre + epoch.window + AHEAD, size - 1)]), inputs.shared)
    worker.objective.prefetch(words, min(centre + AHEAD, size - 1))


@inline
def _record(stats: Array, window: Window, outcome: tuple[float, int]) -> None:
    stats[WINDOWS] += 1
    if window.measured:
        stats[LOSS] += outcome[0]
        stats[PREDICTIONS] += outcome[1]


@inline
def merge_views(worker: Worker, batch_index: int) -> None:
    worker.model.inputs.merge(batch_index)
    worker.objective.merge(batch_index)
