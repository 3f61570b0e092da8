"""Deterministic rounds: each replica trains its own pieces from the same weights, and then their changes are merged."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.kernels.chunks import CHUNK_TOKENS, Epoch, Worker, new_tickets
from w2vfast.kernels.replica import Replica, merge_replicas
from w2vfast.kernels.rows import aligned_zeros
from w2vfast.threads import Team

#: Tokens that all replicas together train between merges. More would lower the quality, and fewer the speed.
ROUND_TOKENS = 160_000
_MIN_ROUNDS_PER_EPOCH = 64
_MIN_TOKENS_PER_REPLICA = 500
_MAX_PIECES_PER_REPLICA = 8


def tokens_per_replica(tokens: int, replicas: int) -> int:
    return max(_MIN_TOKENS_PER_REPLICA, min(ROUND_TOKENS, tokens // _MIN_ROUNDS_PER_EPOCH) // replicas)


class _Copies(NamedTuple):
    """All replicas of one matrix, as `merge_replicas` takes them."""

    shared: Array
    touched: Array
    slots: Array
    addresses: Array


class Replicas:
    def __init__(self, team: Team, replicas: int, tokens: int, pieces_per_chunk: int) -> None:
        self.workers = replicas
        pieces = tokens_per_replica(tokens, replicas) * pieces_per_chunk // CHUNK_TOKENS
        self._pieces = int(np.clip(pieces, 1, _MAX_PIECES_PER_REPLICA))
        self._tokens = self._pieces * -(-CHUNK_TOKENS // pieces_per_chunk)
        self._team = team
        self._matrices: list[_Copies] = []
        self._views: list[list[Replica]] = []

    def extra_rows(self, rows: int, rows_per_token: int) -> int:
        return self.workers * min(rows, self._tokens * rows_per_token)

    def views(self, matrix: Array, rows_per_token: int) -> list[Replica]:
        most = self.extra_rows(len(matrix), rows_per_token) // self.workers
        touched = np.zeros(len(matrix), np.bool_)
        slots = np.zeros((self.workers, 1 << (3 * most // 2).bit_length(), 2), np.uint32)
        views = [
            Replica(matrix, touched, own, aligned_zeros(1 + most, matrix.dtype), aligned_zeros(1, np.int64))
            for own in slots
        ]
        self._matrices.append(_Copies(matrix, touched, slots, np.array([view.copies.ctypes.data for view in views])))
        self._views.append(views)
        merge_replicas(matrix[:0], *self._matrices[-1][1:], 0, 1)  # compiles it while a signal can still get through
        return views

    def run_round(self, train: Callable[..., None], workers: list[Worker], epoch: Epoch, first: int, end: int) -> int:
        """Train some pieces from `first` on, and return where the next round starts."""

        def train_replica(replica: int) -> None:
            for views in self._views:
                views[replica].slots.fill(0)
                views[replica].used.fill(0)
            start = first + replica * self._pieces
            train(workers[replica], epoch, start, min(end, start + self._pieces), new_tickets(1), 0)

        def merge(thread: int) -> None:
            for copies in self._matrices:
                merge_replicas(*copies, thread, self._team.size)

        self._team.each(train_replica, range(self.workers))
        self._team.each(merge, range(self._team.size))
        return min(end, first + self.workers * self._pieces)
