"""The three parts that the SGD loop is written against.

Each is a NamedTuple with inlined methods. A kernel is compiled for the types it is given, so a call costs nothing.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from w2vfast.arrays import Array
from w2vfast.compiler.gemm import TILE_HEIGHT
from w2vfast.compiler.intrinsics import get, put
from w2vfast.compiler.jit import inline, inline_methods
from w2vfast.compiler.numbers import Rounding
from w2vfast.compiler.products import RowQueue
from w2vfast.compiler.rows import Rows, prefetch_row
from w2vfast.settings.hyperparameters import Hyperparameters

#: The most hidden vectors and targets in a block.
MAX_HIDDEN = TILE_HEIGHT
MAX_TARGETS = 16
#: The positions of the text that a block trains. More would share their noise words too widely.
BLOCK_POSITIONS = 4
#: The entries that may be read past the end of an array by position.
SLACK = 2 * MAX_TARGETS
#: How many steps ahead rows are prefetched.
STEPS_AHEAD = 2
_LOOKUPS_AHEAD = 12
_ROWS_AHEAD = 4


class Batch(NamedTuple):
    """Train at positions first..stop-1 of a chunk. Windows reach beyond those, but not beyond their line."""

    words: Array  # after subsampling, with SLACK zeros after them
    lines: Array  # the number of the line that each is on
    size: int
    first: int
    stop: int
    low: int  # the windows lie within low..high-1
    high: int
    key: np.uint64  # of the radii


class Step(NamedTuple):
    """What all updates of one SGD step have in common."""

    rate: float  # in fixed point, times 2^shift
    rounding: Rounding
    measured: bool  # whether to work out the loss
    upcoming: RowQueue


class Block(NamedTuple):
    """What skip-gram learns from: hidden vector i predicts targets[j], and that counts weights[i, j] times."""

    hidden: Rows
    first: int  # the position of the first target
    targets: Array  # the words from there on
    size: int  # of the targets
    weights: Array  # MAX_HIDDEN × MAX_TARGETS, and zero past the targets
    pairs: Array  # the sum of each row of the weights
    context: Array  # the words around the targets


#: A window of CBOW: its positions, and the number of its words besides the centre.
WINDOW = np.dtype([("first", np.int64), ("centre", np.int64), ("size", np.int64)])


@inline_methods
class Predictions(NamedTuple):
    """What CBOW learns from: the mean of each window's context is a hidden vector, and predicts the centre."""

    size: int  # up to BLOCK_POSITIONS
    windows: Array  # of WINDOW
    words: Array  # by position
    hidden: Rows
    contexts: Rows  # those of window i are listed from i · stride on
    scales: Array  # a row for each window: empty, or the share of its gradient that each context word gets
    stride: int

    def centre(self, i: int) -> int:
        return get(self.windows, i).centre

    def target(self, i: int) -> int:
        return get(self.words, self.centre(i))

    def context(self, i: int) -> Rows:
        return self.contexts.part(i * self.stride, get(self.windows, i).size)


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

    def list_rows(self, indices: Array, count: int, uses: int, addresses: Array) -> None:
        """Set the addresses of `count` rows, each of which will be updated `uses` times.

        Up to a group of further indices may be read, and must be valid. As many further addresses may be set.
        """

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


@inline
def list_one_by_one(view: MatrixView, indices: Array, count: int, uses: int, addresses: Array) -> None:
    """Do `list_rows` for a view that must look each row up, and may have to copy it."""
    for at in range(count):
        view.prefetch_lookup(get(indices, min(at + _LOOKUPS_AHEAD, count - 1)))
        prefetch_row(view.prefetch_address(get(indices, min(at + _ROWS_AHEAD, count - 1))), view.shared)
        put(addresses, at, view.row(get(indices, at)))
        view.add_uses(get(indices, at), uses - 1)


class Objective(Protocol):
    """How hidden vectors predict words. It owns an output matrix."""

    def begin(self, key: np.uint64) -> None:
        """Begin a task, with the key of its random draws."""

    def prepare(self, batch: Batch) -> None:
        """Prepare for a batch. It may look up the rows of its words."""

    def prefetch(self, batch: Batch, position: int, count: int, upcoming: RowQueue) -> None:
        """Queue the rows that will be needed when the words from there on are targets. It changes no result."""

    def update_block(self, block: Block, step: Step) -> float:
        """Add rate · (−∂loss) to the output rows and to the hidden vectors. Return the loss, if it is measured."""

    def update_windows(self, predictions: Predictions, step: Step) -> float:
        """Do the same for CBOW, and pass each hidden vector's gradient on to its context's rows."""

    def merge(self, cumulative_rate: float, everything: bool) -> None:
        """Pass the call on to the output matrix's view."""


class Model(Protocol):
    """How context words become hidden vectors. It owns the input matrix."""

    @property
    def inputs(self) -> MatrixView: ...

    @property
    def rows(self) -> Rows:
        """Return room for the address of the input row at each position."""

    @property
    def reach(self) -> int:
        """Return how far from a position its step may use a word."""

    @property
    def upcoming(self) -> RowQueue: ...

    @property
    def stride(self) -> int:
        """Return the positions that one call of `train` covers."""

    def train(self, objective: Objective, batch: Batch, position: int, step: Step) -> Outcome:
        """Form blocks or predictions, and let the objective learn from each."""


class ObjectiveSpec(NamedTuple):
    """What is known of an objective before any weights exist."""

    rows_per_prediction: int  # at most
    rows_per_token: int  # the most that one more token can add to those used
    untrained_loss: float  # when every score is zero
    build: Callable[[MatrixView, float], Objective]  # one worker's instance, for weights in which that stands for 1
    uses: Callable[[Array], Array]  # from each word's chance to be the target, each row's expected uses by a prediction


def windows_at_once(hyper: Hyperparameters) -> int:
    """Return how many of CBOW's windows one step scores. With many noise words each, several would overshoot."""
    return 1 if hyper.objective != "hs" and hyper.negative > 32 else BLOCK_POSITIONS
