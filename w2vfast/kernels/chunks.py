"""The training loop: from a chunk of word ids to windows, and from windows to steps.

A chunk's random draws depend on the seed, the epoch and its place in the corpus. Nothing but the weights outlives it.
Where windows are costly, a chunk is trained in several pieces, so that a thread is never away for long.
"""

from typing import Any, NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.kernels.hogwild import MERGE_ALL
from w2vfast.kernels.jit import inline, kernel
from w2vfast.kernels.memory import address_of, take_ticket
from w2vfast.kernels.rng import below, coin, random_bits
from w2vfast.kernels.rows import aligned_zeros, prefetch_row
from w2vfast.kernels.target import CACHE_LINE
from w2vfast.kernels.windows import Window
from w2vfast.kernels.words import word_of

CHUNK_TOKENS = 10_000
#: Windows from one merge of the hottest rows to the next.
BATCH_WINDOWS = 128
#: How many windows ahead rows are prefetched.
AHEAD = 2
#: Places in a worker's tally.
TOKENS, WINDOWS, PREDICTIONS, LOSS, TALLY_SIZE = range(5)
_SUBSAMPLING, _WINDOWS, _NOISE = range(3)


class Epoch(NamedTuple):
    """One pass over a corpus, the same for all threads."""

    ids: Array  # per token: 2 · word + whether it starts a line
    vocab_size: int  # words from here on are left out
    keep: Array  # 2^32 times the chance that a word survives subsampling; the last entry stands for all further words
    order: Array  # the chunks, as they are visited
    pieces_per_chunk: int
    window: int
    fixed_window: bool
    first_rate: float
    last_rate: float
    measured: int  # 2^32 times the chance that a window counts towards the loss
    key: np.uint64


class Worker(NamedTuple):
    """What one thread works with."""

    model: Any  # SkipGram or Cbow
    objective: Any
    words: Array  # room for the chunk's words after subsampling
    lines: Array  # and for the number of the line that each is on
    tally: Array


@inline
def pieces_in(epoch: Epoch) -> int:
    return len(epoch.order) * epoch.pieces_per_chunk


@inline
def rate_at(epoch: Epoch, piece: int) -> float:
    return epoch.first_rate - (epoch.first_rate - epoch.last_rate) * piece / pieces_in(epoch)


@inline
def _subsample(worker: Worker, epoch: Epoch, chunk: int, key: np.uint64) -> tuple[int, int]:
    """Fill worker.words and worker.lines. Returns the number of words before and after subsampling."""
    known = kept = line = 0
    for position in range(chunk * CHUNK_TOKENS, min((chunk + 1) * CHUNK_TOKENS, len(epoch.ids))):
        word = word_of(epoch.ids[position])
        line += epoch.ids[position] & 1
        worker.words[kept], worker.lines[kept] = word, line
        survives = coin(random_bits(key, position)) < epoch.keep[min(word, len(epoch.keep) - 1)]
        known += word < epoch.vocab_size
        kept += (word < epoch.vocab_size) & survives
    return known, kept


@inline
def _span(lines: Array, size: int, centre: int, radius: int) -> tuple[int, int]:
    """The positions within the radius that are on the centre's line."""
    first, stop = max(0, centre - radius), min(size, centre + radius + 1)
    while lines[first] != lines[centre]:
        first += 1
    while lines[stop - 1] != lines[centre]:
        stop -= 1
    return first, stop


@inline
def _train_piece(worker: Worker, epoch: Epoch, piece: int, tick: int) -> int:
    """Returns the tick, which counts this thread's batches."""
    model, objective, words, parts = worker.model, worker.objective, worker.words, epoch.pieces_per_chunk
    chunk, part = epoch.order[piece // parts], piece % parts
    key = random_bits(epoch.key, chunk)
    known, size = _subsample(worker, epoch, chunk, random_bits(key, _SUBSAMPLING))
    worker.tally[TOKENS] += known * (part + 1) // parts - known * part // parts
    start, end = size * part // parts, size * (part + 1) // parts
    window_key, noise_key = random_bits(key, _WINDOWS), random_bits(key, _NOISE)
    first_rate = rate_at(epoch, piece)
    fall_per_window = (first_rate - rate_at(epoch, piece + 1)) / max(1, end - start)

    for batch in range(start, end, BATCH_WINDOWS):
        batch_end = min(batch + BATCH_WINDOWS, end)
        objective.prepare(words, batch, min(batch_end + AHEAD, size), noise_key)
        for centre in range(batch, batch_end):
            model.inputs.expect(words[min(centre + epoch.window + 4 * AHEAD, size - 1)])
            entering = words[min(centre + epoch.window + AHEAD, size - 1)]
            prefetch_row(model.inputs.whereabouts(entering), model.inputs.shared)
            objective.prefetch(words, min(centre + AHEAD, size - 1))
            bits = random_bits(window_key, centre)
            radius = epoch.window if epoch.fixed_window else 1 + below(bits, epoch.window)
            first, stop = _span(worker.lines, size, centre, radius)
            if stop - first == 1:
                continue
            rate = first_rate - fall_per_window * (centre - start)
            window = Window(words, first, centre, stop, rate, coin(bits) < epoch.measured, noise_key)
            loss, predictions = model.train(objective, window)
            worker.tally[WINDOWS] += 1
            if window.measured:
                worker.tally[LOSS] += loss
                worker.tally[PREDICTIONS] += predictions
        tick += 1
        _merge(worker, tick)
    return tick


@inline
def _merge(worker: Worker, tick: int) -> None:
    worker.model.inputs.merge(tick)
    worker.objective.merge(tick)


@kernel
def train_pieces(worker: Worker, epoch: Epoch, first: int, stop: int, tickets: Array, own_queue: int) -> None:
    """Train pieces first..stop-1 together with the other threads that were given the same tickets.

    Queue q of n holds every nth piece from q on, and tickets[q], a cache line, counts those taken. A thread empties its
    own queue and then helps with the others', so all end together without a counter that all of them write.
    """
    queues, tick = len(tickets), MERGE_ALL
    for turn in range(queues):
        queue = (own_queue + turn) % queues
        while True:
            piece = first + queue + queues * take_ticket(address_of(tickets, queue))
            if piece >= stop:
                break
            if tick == MERGE_ALL:
                _merge(worker, tick)
            tick = _train_piece(worker, epoch, piece, tick)
    if tick != MERGE_ALL:
        _merge(worker, MERGE_ALL)


def new_tickets(queues: int) -> Array:
    return aligned_zeros(queues * CACHE_LINE, np.uint8).view(np.int64).reshape(queues, -1)
