"""An epoch as tasks, and the words that a task trains on.

The corpus is cut into chunks. A chunk's random draws depend on the seed, the epoch and its place in the corpus, so it
does not matter who trains it. Where windows are costly, a chunk is several tasks, so that no task takes long.
"""

from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.intrinsics import get, put
from w2vfast.compiler.jit import inline
from w2vfast.compiler.rng import random_bits, uniform_u32
from w2vfast.model.protocols import SLACK
from w2vfast.token_ids import starts_line, word_of

CHUNK_TOKENS = 10_000


class Epoch(NamedTuple):
    """One pass over a corpus, the same for all threads."""

    ids: Array  # as in token_ids.py
    vocab_size: int  # words from here on are left out
    keep: Array  # 2^32 times the chance that a word survives subsampling; the last entry stands for all further words
    order: Array  # the chunks, as they are visited
    tasks_per_chunk: int
    first_rate: float
    last_rate: float
    measured: int  # 2^32 times the chance that a step counts towards the loss
    key: np.uint64


@inline
def tasks_in(epoch: Epoch) -> int:
    return len(epoch.order) * epoch.tasks_per_chunk


@inline
def rate_at(epoch: Epoch, task: int) -> float:
    return epoch.first_rate - (epoch.first_rate - epoch.last_rate) * task / tasks_in(epoch)


@inline
def subsample(epoch: Epoch, chunk: int, key: np.uint64, words: Array, lines: Array) -> tuple[int, int]:
    """Fill in the words that are kept, and the line of each. Returns the number of words before and after."""
    known = kept = line = 0
    for position in range(chunk * CHUNK_TOKENS, min((chunk + 1) * CHUNK_TOKENS, len(epoch.ids))):
        word = word_of(get(epoch.ids, position))
        line += starts_line(get(epoch.ids, position))
        put(words, kept, word)
        put(lines, kept, line)
        survives = uniform_u32(random_bits(key, position)) < get(epoch.keep, min(word, len(epoch.keep) - 1))
        # Sums in place of branches, which the CPU would guess wrong.
        known += word < epoch.vocab_size
        kept += (word < epoch.vocab_size) & survives
    for position in range(kept, kept + SLACK):
        put(words, position, 0)
        put(lines, position, line + 1)
    return known, kept
