"""Which words of a line are a position's context, and how much each pair counts."""

from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.intrinsics import address_of, get
from w2vfast.compiler.jit import inline, inline_methods
from w2vfast.compiler.rng import random_bits, uniform_int
from w2vfast.compiler.scores import entries, set_cells
from w2vfast.compiler.simd import SCORE_LANES, where_at_most, where_equal
from w2vfast.model.chunks import CHUNK_TOKENS
from w2vfast.model.protocols import BLOCK_POSITIONS, MAX_TARGETS, Batch
from w2vfast.settings.hyperparameters import Hyperparameters

#: Steps that share a radius let the CPU foresee where their loops end.
POSITIONS_PER_RADIUS = 16
#: In a block, pairs within this share of the window always take part, with their expected weight.
_NEAR_SHARE = 0.6


@inline
def span(batch: Batch, left: int, right: int, before: int, after: int) -> tuple[int, int]:
    """Return the range from left − before to right + after, cut at the ends of their lines."""
    first = max(0, left - before)
    while get(batch.lines, first) != get(batch.lines, left):
        first += 1
    stop = min(batch.size, right + after + 1)
    while get(batch.lines, stop - 1) != get(batch.lines, right):
        stop -= 1
    return first, stop


@inline
def context_position(first: int, centre: int, number: int) -> int:
    """Return where word `number` of the window that starts at `first` is, not counting its centre."""
    return first + number + (first + number >= centre)


@inline_methods
class Windows(NamedTuple):
    """A window's radius is uniform on 1..window, so a pair at distance d counts with chance (window − d + 1) / window.

    A block gives its near pairs that chance as their weight. Its far pairs have weight 1 if one radius, drawn for the
    whole block, reaches them. Either way the expected weight is the same.
    """

    window: int
    fixed: bool
    near: int
    forward: float  # the factor of a pair in which the earlier word predicts the later
    backward: float  # and the other way round
    by_distance: Array  # the weights, with distance 0 in the middle
    distances: Array  # of those

    def radius(self, batch: Batch, position: int) -> int:
        return self.window if self.fixed else 1 + uniform_int(random_bits(batch.key, position), self.window)

    def opposite(self, radius: int) -> int:
        """Return the radius that, on the other side, gives all windows one size. It is uniform too."""
        return self.window if self.fixed else self.window + 1 - radius

    def weigh(self, weights: Array, batch: Batch, position: int, first: int, radius: int) -> None:
        """Fill in the weights of the pairs of a block's positions with the MAX_TARGETS from `first` on."""
        for i in range(BLOCK_POSITIONS):
            at = len(self.by_distance) // 2 + first - position - i
            reach = radius if position + i < batch.stop else -1
            for j in range(0, MAX_TARGETS, SCORE_LANES):
                in_reach = where_at_most(entries(self.distances, at + j), reach, entries(self.by_distance, at + j))
                on_line = where_equal(address_of(batch.lines, first + j), get(batch.lines, position + i), in_reach)
                set_cells(weights, i, j, on_line)


def new_windows(hyper: Hyperparameters) -> Windows:
    reach = min(hyper.window, CHUNK_TOKENS)
    near = 0 if hyper.fixed_window else min(reach, round(_NEAR_SHARE * hyper.window))
    furthest = reach + BLOCK_POSITIONS + MAX_TARGETS
    distances = np.abs(np.arange(-furthest, furthest + 1))
    weights = np.where(distances <= near, (hyper.window - distances + 1) / hyper.window, 1)
    forward = 2.0 * hyper.forward_share
    backward = 2.0 - forward
    weights[:furthest] *= backward
    weights[furthest] = 0
    weights[furthest + 1 :] *= forward
    by_distance = weights.astype(np.float32)
    return Windows(hyper.window, hyper.fixed_window, near, forward, backward, by_distance, distances.astype(np.float32))
