"""What a trainer needs of a sharing strategy."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Protocol

from w2vfast.arrays import Array
from w2vfast.model.chunks import Epoch
from w2vfast.model.protocols import MatrixView
from w2vfast.model.sgd import Worker
from w2vfast.parallel.merge_schedule import MergeSchedule
from w2vfast.system.cores import Cores

#: Between rounds, signals are answered and progress is shown.
ROUND_SECONDS = 0.25


class Usage(NamedTuple):
    """How workers use a matrix."""

    uses: Array  # of each row that may be used: its expected updates by one token of the corpus
    task_tokens: int  # the most that a task has
    rows_per_token: int  # the most that one more token can add to the rows that a worker has touched
    updates_per_lookup: float = 1.0  # on average
    is_output: bool = False
    is_dense: bool = False  # every step writes every row

    @property
    def rows(self) -> int:
        return len(self.uses)

    def damping(self, workers: int) -> float:
        """Return how many times an expected update counts when this many threads or ranks merge.

        Two overshoot little, and would only lose each other's work. With less for input rows, 16 ranks overshoot on
        text, and 32 threads on a small graph.
        """
        if workers <= 2:
            return 0.25
        return 1.0 if self.is_output else 4.0


class Sharing(Protocol):
    """Gives each worker its view of each matrix, and runs the workers.

    Between rounds, the matrices hold all that has been learnt, and may be read, saved or changed.
    """

    @property
    def cores(self) -> Cores:
        """Return what runs the workers."""

    @property
    def replicas(self) -> int:
        """Return the number of replicas, which is 0 unless the run is deterministic on several threads."""

    @property
    def longest_task(self) -> int:
        """Return the most tokens in a task. With longer ones, some thread would have none."""

    def batch_schedule(self, usage: Usage) -> MergeSchedule:
        """Return the schedule for copies of rows that a worker keeps from one batch to the next."""

    def extra_rows(self, usage: Usage) -> int:
        """Return the rows that all views of such a matrix will take."""

    def views(self, matrix: Array, usage: Usage) -> Sequence[MatrixView]:
        """Return a view for each worker."""

    def start(self, workers: list[Worker], epoch: Epoch, is_long: bool) -> None:
        """Take the workers of the latest `views`, and compile now, so that no round takes long."""

    def run_round(self, epoch: Epoch, first: int, limit: int) -> int:
        """Train some of the tasks from `first` up to about `limit`, and return where the next round starts."""


class RoundSize:
    """How many units of work make a round of ROUND_SECONDS."""

    def __init__(self, least: int, clock: Callable[[], float]) -> None:
        self._least = least
        self._units = least
        self._clock = clock

    @contextmanager
    def timed(self, most: int) -> Iterator[int]:
        units = min(most, self._units)
        started = self._clock()
        yield units
        fitting = units * ROUND_SECONDS / (self._clock() - started + 1e-9)
        self._units = int(min(max(fitting, self._least), 8 * self._units))
