"""The stream of noise words that a worker takes its negatives from.

Fetching a random row costs more than the arithmetic on it. So each word that is drawn serves several steps, some way
apart in the text, while its row is in the cache. Every word that a step takes still has the noise distribution.
"""

from typing import Any, NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.intrinsics import from_place, get, put
from w2vfast.compiler.jit import inline_methods
from w2vfast.compiler.lists import GROUP, copy_entries
from w2vfast.compiler.products import RowQueue
from w2vfast.compiler.rng import random_bits
from w2vfast.compiler.rows import aligned_zeros
from w2vfast.model.protocols import MatrixView
from w2vfast.model.sampling import draw, prefetch_draw

#: The uses of a draw double with each doubling of the vocabulary beyond what a cache holds, up to 8.
CACHED_WORDS = 8192
_MAX_LOG_USES = 3
#: Draws from one use of a word to its next.
_GAP = 29
#: Rows are prefetched this many draws ahead.
_AHEAD = 8
#: Draws are made in a loop of their own. A step takes fewer, and so finds them side by side in the ring.
_DRAWS_AT_ONCE = 2 * GROUP
_RING = 512
#: A task draws at most this many more words than it takes.
SPARE_DRAWS = (_GAP << _MAX_LOG_USES) + _AHEAD + 2 * _DRAWS_AT_ONCE
#: The key of the draws, and the steps, words and draws so far.
_STATE = np.dtype([("key", np.uint64), ("steps", np.int64), ("taken", np.int64), ("drawn", np.int64)])


@inline_methods
class NoiseStream(NamedTuple):
    """The latest draws lie in a ring, whose start is repeated at its end."""

    table: Array  # of the alias method
    word_offsets: Array  # empty, or what is added to each word's score
    words: Array
    addresses: Array
    offsets: Array
    state: Array
    log_uses: int
    updates: int  # of a row, by all uses of one draw

    def restart(self, key: np.uint64) -> None:
        state = self.state[0]
        state.key = key
        state.steps = 0
        state.taken = 0
        state.drawn = 0

    def take(self, count: int, outputs: MatrixView, upcoming: RowQueue) -> Any:
        """Return the place in the ring of the next `count` words. The steps take turns at as many places as uses."""
        state = self.state[0]
        last_use = (1 << self.log_uses) - 1
        oldest = state.taken >> self.log_uses
        place = oldest + (state.steps & last_use) * _GAP
        state.steps += 1
        state.taken += count
        newest = oldest + last_use * _GAP + count + _AHEAD
        new = 1 + (count - 1 >> self.log_uses)
        while state.drawn < newest + new:
            self.draw_more(outputs)
        upcoming.extend(self.addresses, newest & (_RING - 1), new)
        return place & (_RING - 1)

    def draw_more(self, outputs: MatrixView) -> None:
        state = self.state[0]
        key = state.key
        drawn = state.drawn
        first = drawn & (_RING - 1)
        for at in range(_DRAWS_AT_ONCE):
            prefetch_draw(self.table, random_bits(key, drawn + _DRAWS_AT_ONCE + at))
            put(self.words, first + at, draw(self.table, random_bits(key, drawn + at)))
        state.drawn = drawn + _DRAWS_AT_ONCE
        outputs.list_rows(
            from_place(self.words, first), _DRAWS_AT_ONCE, self.updates, from_place(self.addresses, first)
        )
        if len(self.word_offsets):
            for at in range(first, first + _DRAWS_AT_ONCE):
                put(self.offsets, at, get(self.word_offsets, get(self.words, at)))
        if not first:
            copy_entries(self.words, _RING, self.words, 0, _DRAWS_AT_ONCE)
            copy_entries(self.addresses, _RING, self.addresses, 0, _DRAWS_AT_ONCE)
            copy_entries(self.offsets, _RING, self.offsets, 0, _DRAWS_AT_ONCE)


def new_noise_stream(table: Array, offsets: Array, outputs: MatrixView, reuse: bool, sharers: int) -> NoiseStream:
    log_uses = 0
    if reuse:
        log_uses = min(_MAX_LOG_USES, (len(table) // CACHED_WORDS // 2).bit_length())
    words, addresses, in_ring = (
        aligned_zeros(_RING + _DRAWS_AT_ONCE, kind) for kind in (np.uint32, np.int64, np.float32)
    )
    addresses[:] = outputs.shared.ctypes.data  # a tile reads a few rows past those that it was given
    return NoiseStream(
        table, offsets, words, addresses, in_ring, aligned_zeros(1, _STATE), log_uses, sharers << log_uses
    )
