"""The three parts that the SGD loop is written against.

Each is a NamedTuple with inlined methods. A kernel is compiled for the types it is given, so a call costs nothing.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.gemm import TILE_HEIGHT
from w2vfast.compiler.products import RowQueue
from w2vfast.compiler.rows import Rows

#: The most hidden vectors and targets in a block.
MAX_HIDDEN = TILE_HEIGHT
MAX_TARGETS = 16
#: The positions of the text that a block trains. More would share their noise words too widely.
BLOCK_POSITIONS = 4


class Batch(NamedTuple):
    """Train at positions first..stop-1 of a chunk. Windows reach beyond those, but not beyond their line."""

    words: Array  # after subsampling, with MAX_TARGETS entries of slack
    lines: Array  # the number of the line that each is on
    size: int
    first: int
    stop: int
    key: np.uint64  # of the radii


class Block(NamedTuple):
    """What one SGD step learns from: hidden vector i predicts targets[j], and that counts weights[i, j] times."""

    hidden: Rows
    targets: Array  # words, with room to read MAX_TARGETS
    size: int  # of the targets
    weights: Array  # MAX_HIDDEN × MAX_TARGETS, and zero past the targets
    context: Array  # the words around the targets
    rate: float
    measured: bool  # whether to work out the loss
    upcoming: RowQueue


class Prediction(NamedTuple):
    """What one step of CBOW learns from: the context's sum / divisor is the hidden vector, and predicts the target."""

    context: Rows
    divisor: float
    share: float  # of the hidden vector's gradient, that each context row gets
    scales: Array  # empty, or a further factor of that for each of the rows
    target: int
    window: Array  # the words of the context, and the target
    is_first: bool  # of the BLOCK_POSITIONS that may share their noise words
    rate: float
    measured: bool
    upcoming: RowQueue


class Outcome(NamedTuple):
    loss: float  # summed, if it was measured
    predictions: float


class MatrixView(Protocol):
    """How one worker reaches the rows of a matrix. It reads and writes them in no other way."""

    @property
    def shared(self) -> Array:
        """Return the matrix itself. Its type gives the width of a row."""

    def row(self, index: int) -> int:
        """Return the address at which to read and update a row. It holds until the next `merge`."""

    def prefetch_lookup(self, index: int) -> None:
        """Start fetching what the view needs to find a row."""

    def prefetch_address(self, index: int) -> int:
        """Return where the row is likely to be read from. It changes nothing."""

    def add_uses(self, index: int, uses: int) -> None:
        """Note that the row was updated `uses` more times than it was looked up. Merges may weigh a change by that."""

    def merge(self, cumulative_rate: float, everything: bool) -> None:
        """Exchange changes with other workers: some after each batch, and everything before and after a round.

        The cumulative rate is the rate times the corpus's tokens that were trained since the last call.
        """

    def end_task(self) -> None:
        """End a task, on the view of the input matrix.

        No result may depend on where a round ends, so it keeps nothing.
        """


class Objective(Protocol):
    """How hidden vectors predict words. It owns an output matrix."""

    def begin(self, key: np.uint64) -> None:
        """Begin a task, with the key of its random draws."""

    def prepare(self, batch: Batch) -> None:
        """Prepare for a batch. It may look things up, and changes no result."""

    def prefetch(self, word: int, upcoming: RowQueue) -> None:
        """Queue the rows that will be needed when the word is a target. It changes no result."""

    def step(self, block: Block) -> float:
        """Add rate · (−∂loss) to the output rows and to the hidden vectors. Returns the loss, if it is measured."""

    def predict(self, prediction: Prediction) -> float:
        """Take the same step for one hidden vector, and pass its gradient on to the context's rows."""

    def merge(self, cumulative_rate: float, everything: bool) -> None:
        """Pass the call on to the output matrix's view."""


class Model(Protocol):
    """How context words become hidden vectors. It owns the input matrix."""

    @property
    def inputs(self) -> MatrixView: ...

    @property
    def upcoming(self) -> RowQueue: ...

    @property
    def stride(self) -> int:
        """Return the positions that one call of `train` covers."""

    def train(self, objective: Objective, batch: Batch, position: int, rate: float, measured: bool) -> Outcome:
        """Form blocks or predictions, and let the objective learn from each."""


class ObjectiveSpec(NamedTuple):
    """What is known of an objective before any weights exist."""

    rows_per_prediction: int  # at most
    rows_per_token: int  # the most that one more token can add to those used
    untrained_loss: float  # when every score is zero
    build: Callable[[MatrixView], Objective]  # one worker's instance
    uses: Callable[[Array], Array]  # from each word's chance to be the target, each row's expected uses by a prediction
