"""The stream of noise words that a worker takes its negatives from.

Fetching a random row costs more than the arithmetic on it. So each word that is drawn serves several steps, some way
apart in the text, while its row is in the cache. Every word of the stream still has the noise distribution.
"""

from typing import Any, NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.jit import inline_methods
from w2vfast.compiler.products import RowQueue
from w2vfast.compiler.rng import random_bits
from w2vfast.compiler.rows import aligned_zeros
from w2vfast.model.protocols import MatrixView
from w2vfast.model.sampling import draw, prefetch_draw

#: The uses of a draw double with each doubling of the vocabulary beyond what a cache holds, up to 8.
CACHED_WORDS = 8192
_MAX_LOG_USES = 3
#: Draws from one use of a word to its next. No step takes as many from one place, so none gets a draw twice.
_GAP = 29
#: Draws are made, and their rows prefetched, this far ahead.
_AHEAD = 6
_RING = 1024
#: The key of the draws, the words that have been taken from the stream, and the draws that have been made.
_STATE = np.dtype([("key", np.uint64), ("taken", np.int64), ("drawn", np.int64)])


@inline_methods
class NoiseStream(NamedTuple):
    table: Array  # of the alias method
    ring: Array  # the latest draws
    state: Array
    log_uses: int

    def restart(self, key: np.uint64) -> None:
        state = self.state[0]
        state.key = key
        state.taken = 0
        state.drawn = 0

    def take(self, count: int, outputs: MatrixView, upcoming: RowQueue) -> Any:
        """Return the place in the stream of the first of the next `count` words."""
        state = self.state[0]
        key = state.key
        first = state.taken
        uses = 1 << self.log_uses
        needed = ((first + count) >> self.log_uses) + (uses - 1) * _GAP + 2 * _AHEAD
        for number in range(state.drawn, needed):
            prefetch_draw(self.table, random_bits(key, number + _AHEAD))
            word = draw(self.table, random_bits(key, number))
            self.ring[number & (_RING - 1)] = word
            outputs.prefetch_lookup(word)
            upcoming.push(outputs.prefetch_address(self.ring[(number - _AHEAD) & (_RING - 1)]))
        state.taken = first + count
        state.drawn = needed
        return first

    def word_at(self, place: int) -> Any:
        use = place & ((1 << self.log_uses) - 1)
        return self.ring[((place >> self.log_uses) + use * _GAP) & (_RING - 1)]


def new_noise_stream(table: Array, reuse: bool) -> NoiseStream:
    log_uses = 0
    if reuse:
        log_uses = min(_MAX_LOG_USES, (len(table) // CACHED_WORDS // 2).bit_length())
    return NoiseStream(table, aligned_zeros(_RING, np.uint32), aligned_zeros(1, _STATE), log_uses)
