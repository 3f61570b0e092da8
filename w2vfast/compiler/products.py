"""The matrix products of a training step. While they work, they fetch the rows that later steps will need."""

from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler import gemm
from w2vfast.compiler.intrinsics import get, put
from w2vfast.compiler.jit import inline, inline_methods
from w2vfast.compiler.lists import GROUP, copy_entries
from w2vfast.compiler.numbers import Rounding
from w2vfast.compiler.rows import Rows, address_list, aligned_zeros, prefetch_row

_QUEUED_ROWS = 64
_ROWS_BETWEEN_PRODUCTS = 2
_COUNTS = np.dtype([("queued", np.int64), ("fetched", np.int64)])


@inline_methods
class RowQueue(NamedTuple):
    """Rows that will be needed soon."""

    room: Rows
    counts: Array

    def push(self, row: int) -> None:
        counts = self.counts[0]
        put(self.room.addresses, counts.queued, row)
        counts.queued = min(counts.queued + 1, _QUEUED_ROWS)

    def extend(self, addresses: Array, first: int, count: int) -> None:
        """Queue up to two groups of rows."""
        counts = self.counts[0]
        copy_entries(self.room.addresses, counts.queued, addresses, first, count)
        counts.queued = min(counts.queued + count, _QUEUED_ROWS)

    def fetch(self, most: int) -> None:
        counts = self.counts[0]
        stop = min(counts.fetched + most, counts.queued)
        for at in range(counts.fetched, stop):
            prefetch_row(get(self.room.addresses, at), self.room.layout)
        counts.fetched = stop

    def drain(self) -> None:
        """Fetch those that the products have left."""
        counts = self.counts[0]
        self.fetch(counts.queued)
        counts.queued = 0
        counts.fetched = 0


def new_row_queue(kind: np.dtype[np.void]) -> RowQueue:
    return RowQueue(address_list(_QUEUED_ROWS + 2 * GROUP, kind), aligned_zeros(1, _COUNTS))


@inline
def set_dot_products(scores: Array, left: Rows, right: Rows, upcoming: RowQueue) -> None:
    """Set scores = left · rightᵀ."""
    counts = upcoming.counts[0]
    counts.fetched = gemm.set_dot_products(scores, left, right, upcoming.room.head(counts.queued), counts.fetched)
    upcoming.fetch(_ROWS_BETWEEN_PRODUCTS)


@inline
def add_products(result: Rows, factors: Array, left: Rows, right: Rows, rounding: Rounding, upcoming: RowQueue) -> None:
    """Do result += factors · right, and right += factorsᵀ · left. `result` may be `left`."""
    counts = upcoming.counts[0]
    queued = upcoming.room.head(counts.queued)
    counts.fetched = gemm.add_products(result, factors, left, right, rounding, queued, counts.fetched)
