"""The three parts that the SGD loop is written against.

Each is a NamedTuple with inlined methods. A kernel is compiled for the types it is given, so a call costs nothing.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.rows import Rows

#: The batch index at which a view merges all its rows.
MERGE_ALL = 0


class Window(NamedTuple):
    """words[centre] is to be predicted from the others of words[first:stop]."""

    words: Array
    first: int
    centre: int
    stop: int
    rate: float
    measured: bool  # whether to work out the loss
    key: np.uint64  # of the chunk's noise draws


class MatrixView(Protocol):
    """How one worker reaches the rows of a matrix. It reads and writes them in no other way."""

    @property
    def shared(self) -> Array:
        """The matrix itself. Its type gives the width of a row."""

    def row(self, index: int) -> int:
        """The address at which to read and update a row. It holds until the next `merge`."""

    def prefetch_lookup(self, index: int) -> None:
        """Start fetching what the view needs to find a row."""

    def prefetch_address(self, index: int) -> int:
        """Where the row is likely to be read from. It changes nothing."""

    def merge(self, batch_index: int) -> None:
        """Exchange changes with other workers. Called after each batch, and with MERGE_ALL around a round."""


class Objective(Protocol):
    """How hidden vectors predict the centre word. It owns an output matrix."""

    def prepare(self, words: Array, first: int, stop: int, key: np.uint64) -> None:
        """Called before a batch of windows, whose centres are words[first:stop]."""

    def prefetch(self, words: Array, centre: int) -> None:
        """Called a few windows ahead of the step. It changes no result."""

    def step(self, window: Window, pair: int, hidden: Rows, gradient: Rows) -> float:
        """Update the outputs, add rate · (−∂loss/∂hidden) to `gradient`, and return the loss.

        `pair` counts the window's hidden vectors that earlier steps have taken.
        """

    def merge(self, batch_index: int) -> None:
        """Pass the call on to the output matrix's view."""


class Model(Protocol):
    """How context words become hidden vectors. It owns the input matrix."""

    @property
    def inputs(self) -> MatrixView: ...

    def train(self, objective: Objective, window: Window) -> tuple[float, int]:
        """Take the SGD step of a window. Returns the summed loss and the number of predictions."""


class ObjectiveSpec(NamedTuple):
    """What is known of an objective before any weights exist."""

    rows: int  # of the output matrix, that may be used
    rows_per_step: int  # at most
    untrained_loss: float  # when every score is zero
    build: Callable[[MatrixView], Objective]  # one worker's instance
