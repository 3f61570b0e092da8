"""When each row is merged. A row that is used half as much as another is merged half as often.

The step is a batch for Hogwild and subwords, and a sync step for replicas and ranks.
"""

from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.jit import inline_methods

#: A row with this share of its matrix's uses is merged after every batch.
MERGED_EACH_BATCH = 1 / 128


@inline_methods
class MergeSchedule(NamedTuple):
    """The first rows[k] rows are merged after every 2^k steps. Later rows have no period."""

    rows: Array

    def rows_due(self, step: int) -> int:
        """Return how many rows are due after this step, which is counted from 1."""
        level = 0
        while level + 1 < len(self.rows) and step % (2 << level) == 0:
            level += 1
        return int(self.rows[level])

    def steps_unmerged(self, step: int, first: int, stop: int) -> Array:
        """Return the steps since each row's last merge, including this one."""
        level = np.searchsorted(self.rows, np.arange(first, stop), "right")
        return np.where(level < len(self.rows), (step - 1) % 2**level + 1, step)


def merge_schedule(uses: Array, least_share: float, longest_period: float) -> MergeSchedule:
    """Schedule the merges. A row that has at least that share of the matrix's uses is merged after every step.

    The busiest rows are taken to be the first: the commonest words and n-grams, or the top of the Huffman tree.
    """
    periods = 2 ** np.arange(max(1, int(longest_period)).bit_length())
    least_uses = least_share * uses.sum() / periods
    return MergeSchedule(np.array([np.count_nonzero(uses >= least) for least in least_uses], np.int64))
