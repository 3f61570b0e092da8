"""Rounds in which all threads update the same matrices, without locks."""

import time
from collections.abc import Callable

import numpy as np

from w2vfast.arrays import Array
from w2vfast.kernels.chunks import Epoch, Worker, new_tickets
from w2vfast.kernels.hogwild import HogwildMatrix
from w2vfast.kernels.merging import caution_among
from w2vfast.kernels.rows import aligned_zeros
from w2vfast.threads import Team

#: Between rounds, signals are answered and progress is shown.
ROUND_SECONDS = 0.25
#: With two threads. The more there are, the more of each other's work they miss, so the fewer rows they keep.
PRIVATE_ROWS, FEWEST_PRIVATE_ROWS = 4096, 128
HOTTEST_ROWS = 16
MERGE_INTERVAL = 4


class Hogwild:
    def __init__(self, team: Team) -> None:
        self.workers = team.size
        self._team, self._pieces_per_round = team, team.size

    def _private_rows(self, rows: int, rows_per_token: int) -> int:
        if self.workers == 1:
            return 0
        if rows_per_token >= rows:
            return rows  # softmax writes every row at every step
        return min(rows, max(FEWEST_PRIVATE_ROWS, int(PRIVATE_ROWS / (self.workers - 1) ** 1.5)))

    def extra_rows(self, rows: int, rows_per_token: int) -> int:
        return 2 * self.workers * self._private_rows(rows, rows_per_token)

    def views(self, matrix: Array, rows_per_token: int) -> list[HogwildMatrix]:
        size = self._private_rows(len(matrix), rows_per_token)

        def view(_: int) -> HogwildMatrix:
            private, base = aligned_zeros(size, matrix.dtype), aligned_zeros(size, matrix.dtype)
            private[:] = base[:] = matrix[:size]
            return HogwildMatrix(matrix, private, base, HOTTEST_ROWS, MERGE_INTERVAL, caution_among(self.workers))

        return self._team.each(view, range(self.workers))

    def run_round(self, train: Callable[..., None], workers: list[Worker], epoch: Epoch, first: int, end: int) -> int:
        """Train some pieces from `first` on, and return where the next round starts."""
        stop, tickets, started = min(end, first + self._pieces_per_round), new_tickets(self.workers), time.monotonic()
        self._team.each(lambda own: train(workers[own], epoch, first, stop, tickets, own), range(self.workers))
        fitting = (stop - first) * ROUND_SECONDS / (time.monotonic() - started + 1e-9)
        self._pieces_per_round = int(np.clip(fitting, self.workers, 8 * self._pieces_per_round))
        return stop
