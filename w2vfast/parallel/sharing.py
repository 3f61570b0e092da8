"""What a trainer needs of a way of sharing weights."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Protocol

from w2vfast.arrays import Array
from w2vfast.model.chunks import Epoch
from w2vfast.model.protocols import MatrixView
from w2vfast.model.sgd import Worker

#: Between rounds, signals are answered and progress is shown.
ROUND_SECONDS = 0.25


class Usage(NamedTuple):
    """How workers use a matrix."""

    rows: int  # the first so many
    rows_per_token: int  # the most that one more token can add to those that a worker has touched
    updates_per_lookup: float = 1.0  # on average
    uses: Callable[[], Array] | None = None  # works out each row's expected uses by one token of the corpus
    is_output: bool = False


class Sharing(Protocol):
    """Gives each worker its view of each matrix, and runs the workers.

    Between rounds, the matrices hold all that has been learnt, and may be read, saved or changed.
    """

    def extra_rows(self, usage: Usage) -> int:
        """The rows that all views of such a matrix will take."""

    def views(self, matrix: Array, usage: Usage) -> Sequence[MatrixView]:
        """One for each worker."""

    def start(self, workers: list[Worker], epoch: Epoch) -> None:
        """Called once, after `views`. It compiles, so that no round takes long."""

    def run_round(self, epoch: Epoch, first: int) -> int:
        """Train some tasks from `first` on, and return where the next round starts."""


class RoundSize:
    """How many units of work make a round of ROUND_SECONDS."""

    def __init__(self, least: int) -> None:
        self._least = self._units = least

    @contextmanager
    def timed(self, most: int) -> Iterator[int]:
        units, started = min(most, self._units), time.monotonic()
        yield units
        fitting = units * ROUND_SECONDS / (time.monotonic() - started + 1e-9)
        self._units = int(min(max(fitting, self._least), 8 * self._units))
