"""The stream of noise words that a worker takes its negatives from.

Fetching a random row costs more than the arithmetic on it. So each word that is drawn serves several steps, some way
apart in the text, while its row is in the cache. Every word of the stream still has the noise distribution.
"""

from typing import Any, NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.intrinsics import address_of, prefetch
from w2vfast.compiler.jit import inline_methods
from w2vfast.compiler.rng import random_bits, uniform_int
from w2vfast.compiler.rows import RowQueue, aligned_zeros
from w2vfast.model.protocols import MatrixView
from w2vfast.model.sampling import draw

#: The uses of a draw double with each doubling of the vocabulary beyond what a cache holds, up to 8.
CACHED_WORDS, _MAX_LOG_USES = 8192, 3
#: Draws from one use of a word to its next. No step takes as many from one place, so none gets a draw twice.
_GAP = 29
#: Draws are made, and their rows prefetched, this far ahead.
_AHEAD = 6
_RING = 1024
_KEY, _TAKEN, _DRAWN = range(3)


@inline_methods
class NoiseStream(NamedTuple):
    table: Array  # of the alias method
    ring: Array  # the latest draws
    state: Array
    log_uses: int

    def restart(self, key: np.uint64) -> None:
        self.state[_KEY], self.state[_TAKEN], self.state[_DRAWN] = np.int64(key), 0, 0

    def take(self, count: int, outputs: MatrixView, upcoming: RowQueue) -> Any:
        """Returns the place in the stream of the first of the next `count` words."""
        key, first = self.state[_KEY], self.state[_TAKEN]
        needed = ((first + count) >> self.log_uses) + ((1 << self.log_uses) - 1) * _GAP + 2 * _AHEAD
        for number in range(self.state[_DRAWN], needed):
            prefetch(address_of(self.table, uniform_int(random_bits(key, number + _AHEAD), len(self.table))))
            word = self.ring[number & (_RING - 1)] = draw(self.table, random_bits(key, number))
            outputs.prefetch_lookup(word)
            upcoming.push(outputs.prefetch_address(self.ring[(number - _AHEAD) & (_RING - 1)]))
        self.state[_TAKEN], self.state[_DRAWN] = first + count, needed
        return first

    def word_at(self, place: int) -> Any:
        use = place & ((1 << self.log_uses) - 1)
        return self.ring[((place >> self.log_uses) + use * _GAP) & (_RING - 1)]


def new_noise_stream(table: Array, reuse: bool) -> NoiseStream:
    log_uses = min(_MAX_LOG_USES, (len(table) // CACHED_WORDS // 2).bit_length()) if reuse else 0
    return NoiseStream(table, aligned_zeros(_RING, np.uint32), aligned_zeros(3, np.int64), log_uses)
