"""Which words of a line are a position's context, and how much each pair counts."""

from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.intrinsics import address_of
from w2vfast.compiler.jit import inline, inline_methods
from w2vfast.compiler.rng import random_bits, uniform_int
from w2vfast.compiler.simd import SCORE_LANES, load_scores, store, total, where_equal
from w2vfast.model.chunks import CHUNK_TOKENS
from w2vfast.model.hyperparameters import Hyperparameters
from w2vfast.model.protocols import MAX_HIDDEN, MAX_TARGETS, Batch

#: In a block, pairs within this share of the window always take part, with their expected weight.
_NEAR_SHARE = 0.6


@inline
def span(batch: Batch, left: int, right: int, radius: int) -> tuple[int, int]:
    """From `radius` before the left position to `radius` after the right one, as far as their lines go."""
    lines, first, stop = batch.lines, max(0, left - radius), min(batch.size, right + radius + 1)
    while lines[np.uint64(first)] != lines[np.uint64(left)]:
        first += 1
    while lines[np.uint64(stop - 1)] != lines[np.uint64(right)]:
        stop -= 1
    return first, stop


@inline_methods
class Windows(NamedTuple):
    """A window's radius is uniform on 1..window, so a pair at distance d counts with chance (window − d + 1) / window.

    A block gives its near pairs that chance as their weight. Its far pairs have weight 1 if one radius, drawn for the
    whole block, reaches them. Either way the expected weight is the same.
    """

    window: int
    fixed: bool
    near: int
    by_distance: Array  # the weights, with distance 0 in the middle
    zeros_then_ones: Array  # read at an offset, it marks the places from some place on

    def radius(self, batch: Batch, position: int) -> int:
        return self.window if self.fixed else 1 + uniform_int(random_bits(batch.key, position), self.window)

    def weigh(self, weights: int, batch: Batch, position: int, first: int, stop: int, radius: int) -> float:
        """Write MAX_TARGETS weights: of a position's pairs with first..stop-1, then zeros. Returns their sum."""
        low, high = max(first, position - radius) - first, min(stop, position + radius + 1) - first
        middle, line, summed = len(self.by_distance) // 2, batch.lines[np.uint64(position)], 0.0
        for j in range(0, MAX_TARGETS, SCORE_LANES):
            from_low = load_scores(address_of(self.zeros_then_ones, MAX_TARGETS + j - min(low, MAX_TARGETS)))
            from_high = load_scores(address_of(self.zeros_then_ones, MAX_TARGETS + j - max(high, 0)))
            expected = load_scores(address_of(self.by_distance, middle + first + j - position))
            pairs = where_equal(address_of(batch.lines, first + j), line, expected * (from_low - from_high))
            store(weights + 4 * j, pairs)
            summed += total(pairs)
        return summed


def new_windows(hyper: Hyperparameters) -> Windows:
    reach = min(hyper.window, CHUNK_TOKENS)
    near = 0 if hyper.fixed_window else min(reach, round(_NEAR_SHARE * hyper.window))
    distances = np.abs(np.arange(-reach - MAX_HIDDEN - MAX_TARGETS, reach + MAX_HIDDEN + MAX_TARGETS + 1))
    weights = np.where(distances <= near, (hyper.window - distances + 1) / hyper.window, 1) * (distances > 0)
    step = np.repeat(np.array([0, 1], np.float32), MAX_TARGETS)
    return Windows(hyper.window, hyper.fixed_window, near, weights.astype(np.float32), step)
