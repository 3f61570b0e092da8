"""Deterministic rounds: each replica trains its own pieces from the same weights, and then their changes are merged.

A round has several turns. The commonest rows are merged after each turn, rows twice as far down half as often, and
all rows at the round's end.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from w2vfast.arrays import Array
from w2vfast.kernels.chunks import CHUNK_TOKENS, Epoch, Worker, new_tickets, rate_at
from w2vfast.kernels.replica import SLOT_SIZE, Copies, Replica, merge_replicas
from w2vfast.kernels.rows import aligned_zeros
from w2vfast.threads import Team

#: Tokens that two replicas together train in a turn; more replicas get half. More tokens cost quality, and fewer speed.
TURN_TOKENS = 160_000
TURNS = 4
HOTTEST_ROWS = 2048
_MIN_TURNS_PER_EPOCH = 64
_MIN_TOKENS_PER_REPLICA = 500


def tokens_per_replica(tokens: int, replicas: int) -> int:
    """In one turn."""
    together = min(TURN_TOKENS // (1 if replicas == 2 else 2), tokens // _MIN_TURNS_PER_EPOCH)
    return max(_MIN_TOKENS_PER_REPLICA, together // replicas)


class Replicas:
    def __init__(self, team: Team, replicas: int, tokens: int, pieces_per_chunk: int) -> None:
        self.workers, self._team = replicas, team
        self._pieces = max(1, tokens_per_replica(tokens, replicas) // CHUNK_TOKENS)  # of one replica in one turn
        self._tokens = TURNS * self._pieces * -(-CHUNK_TOKENS // pieces_per_chunk)  # of one replica in a round
        self._matrices: list[Copies] = []
        self._views: list[list[Replica]] = []

    def extra_rows(self, rows: int, rows_per_token: int) -> int:
        return self.workers * min(rows, self._tokens * rows_per_token)

    def views(self, matrix: Array, rows_per_token: int) -> list[Replica]:
        most = self.extra_rows(len(matrix), rows_per_token) // self.workers
        touched = np.zeros(len(matrix), np.bool_)
        slots = np.zeros((self.workers, 1 << min(len(matrix), 3 * most // 2).bit_length(), SLOT_SIZE), np.uint32)
        views = [
            Replica(matrix, touched, own, aligned_zeros(1 + most, matrix.dtype), aligned_zeros(1, np.int64))
            for own in slots
        ]
        addresses = np.array([view.copies.ctypes.data for view in views])
        self._matrices.append(Copies(matrix, touched, slots, addresses))
        self._views.append(views)
        self._merge(0, False, 0.0, 0)  # compiles it while a signal can still get through
        return views

    def _merge(self, due: int, final: bool, rate: float, thread: int) -> None:
        for copies in self._matrices:
            rows = len(copies.shared) if final else min(due, len(copies.shared))
            merge_replicas(copies, rows, final, rate, thread, self._team.size)

    def run_round(self, train: Callable[..., None], workers: list[Worker], epoch: Epoch, first: int, end: int) -> int:
        """Train some pieces from `first` on, and return where the next round starts."""

        def train_replica(turn_start: int, replica: int) -> None:
            for views in self._views if turn_start == first else ():
                views[replica].slots.fill(0)
                views[replica].used.fill(0)
            start = turn_start + replica * self._pieces
            train(workers[replica], epoch, start, min(end, start + self._pieces), new_tickets(1), 0)

        stop = min(end, first + TURNS * self.workers * self._pieces)
        starts = range(first, stop, self.workers * self._pieces)
        for turn, start in enumerate(starts, 1):
            self._team.each(partial(train_replica, start), range(self.workers))
            merge = partial(self._merge, HOTTEST_ROWS * (turn & -turn), turn == len(starts), rate_at(epoch, start))
            self._team.each(merge, range(self._team.size))
        return stop
