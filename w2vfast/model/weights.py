"""The model's matrices: W_in, and an output matrix for each objective. They hold float32, or 16-bit fixed point."""

import math
from dataclasses import dataclass, field

import numpy as np

from w2vfast.arrays import Array, Matrix, ScaledMatrix, batches
from w2vfast.compiler.rng import derive_key
from w2vfast.compiler.rows import aligned_zeros, extremes, fill_uniformly, of_any_width, row_type
from w2vfast.settings.hyperparameters import Hyperparameters
from w2vfast.system.cores import Cores
from w2vfast.system.threads import ThreadPool

INPUT = "input"
NGRAMS = "ngrams"
#: The integer that stands for 1.0 at first. It is halved as the weights grow, and below the least they become floats.
FIRST_ONE = 4096
_LEAST_ONE = 256
#: Until the next check, a weight may grow by this factor, and so may the product of two rows.
_HEADROOM = 2
#: Starting vectors whose usual number is under this many integer steps would lose too much.
_LEAST_STEPS = 8
_SATURATED = 30_000
_HUGE_PAGE = 2 << 20


def precision_of(one: int) -> str:
    """Return the type of weights in which this number stands for 1."""
    return "float32" if one == 1 else "int16"


def _quantized(values: Array, one: int) -> Array:
    return values if one == 1 else np.rint(values * np.float32(one)).clip(-32767, 32767)


def _one_for(largest: float, lengths: dict[str, float], most: int) -> int:
    """Return the finest scale at which no weight saturates and no score overflows, or 1 if only floats will do."""
    inputs = max(length for name, length in lengths.items() if name in (INPUT, NGRAMS))
    product = inputs * max(length for name, length in lengths.items() if name not in (INPUT, NGRAMS))
    one = most
    while one >= _LEAST_ONE and not (_HEADROOM * largest * one < 2**15 and _HEADROOM * product * one**2 < 2**31):
        one //= 2
    return one if one >= _LEAST_ONE else 1


def one_for_start(matrices: dict[str, Matrix]) -> int:
    """Return the scale for training that starts from these weights."""
    largest = 0.0
    lengths = {INPUT: 0.0, "": 0.0}
    usual = math.inf
    for name, matrix in matrices.items():
        squares = [np.zeros(1)]
        for rows in batches(matrix):
            values = matrix[rows]
            largest = np.maximum(largest, np.abs(values).max())
            squares.append(np.einsum("ij,ij->i", values, values, dtype=np.float64))
        every = np.concatenate(squares)
        lengths[name] = math.sqrt(every.max())
        if name == INPUT and every.any():
            usual = math.sqrt(np.median(every[every > 0]) / matrix.shape[1])
    one = _one_for(largest, lengths, FIRST_ONE)
    random = 0.5 / matrices[INPUT].shape[1]  # so small are first vectors, which have nothing to lose
    return one if usual * one >= _LEAST_STEPS or (one == FIRST_ONE and usual >= random) else 1


@dataclass
class Weights:
    matrices: dict[str, Array]  # of padded rows: INPUT, one under each objective's name, and NGRAMS with subwords
    dim: int
    one: int = 1  # the number that stands for 1.0
    #: In fixed point, the floats that a matrix started from. Its rows that have not moved come back as these.
    originals: dict[str, Matrix] = field(default_factory=dict)

    def numbers(self, name: str) -> Array:
        """Return a 2-D view without the padding."""
        return self.matrices[name]["values"][:, : self.dim]

    def values(self, name: str) -> Matrix:
        """Return the matrix as floats, without a copy."""
        if self.one == 1:
            return self.numbers(name)
        return _Restored(self.numbers(name), np.float32(1 / self.one), self.originals.get(name))

    def all_values(self) -> dict[str, Matrix]:
        return {name: self.values(name) for name in self.matrices}

    def have_exploded(self) -> bool:
        """Return whether a float is not finite, or a whole row of integers has saturated."""
        if self.one == 1:
            return not all(np.isfinite(M[rows]).all() for M in self.all_values().values() for rows in batches(M))
        longest = max(extremes(of_any_width(matrix), 0, len(matrix))[1] for matrix in self.matrices.values())
        return bool(longest > self.dim * _SATURATED**2)

    def assign(self, name: str, values: Matrix) -> None:
        for rows in batches(values):
            self.numbers(name)[rows] = _quantized(values[rows], self.one)

    def take(self, name: str) -> Matrix:
        """Remove a matrix. Floats lose their padding in place, since a copy might not fit in memory."""
        values = self.values(name)
        memory = self.matrices.pop(name)
        if self.one > 1:
            return values
        packed = memory.view(np.float32)[: len(values) * self.dim].reshape(values.shape)
        for rows in batches(values):
            packed[rows] = values[rows]
        return packed

    def fitting_one(self, cores: Cores) -> int:
        """Return the scale that these integers need now. It is never finer than the one that they have."""

        def measure(matrix: Array) -> Array:
            ends = [len(matrix) * own // cores.size for own in range(cores.size + 1)]
            squares = cores.together(lambda own: extremes(of_any_width(matrix), ends[own], ends[own + 1]))
            return np.sqrt(np.max(squares, axis=0)) / self.one

        found = {name: measure(matrix) for name, matrix in self.matrices.items()}
        largest = max(number for number, _ in found.values())
        return _one_for(largest, {name: length for name, (_, length) in found.items()}, self.one)

    def rescale(self, one: int) -> None:
        """Convert to another scale, or with 1 to floats. Views of the old matrices are then of no use."""
        old = self.all_values()
        is_in_place = precision_of(one) == precision_of(self.one)
        self.one = one
        for name in self.matrices:
            if not is_in_place:
                self.matrices[name] = aligned_zeros(len(old[name]), row_type(self.dim, precision_of(one)))
            self.assign(name, old.pop(name))
        if one == 1:
            self.originals = {}

    def shrink(self, name: str, factors: Array, rng: np.random.Generator) -> None:
        """Multiply the first rows by these factors. Integers are rounded without bias."""
        numbers = self.numbers(name)[: len(factors)]
        noise = None
        for rows in batches(numbers):
            change = numbers[rows] * (factors[rows, None] - 1)
            if self.one > 1:
                noise = rng.random(change.shape, np.float32) - 0.5 if noise is None else noise
                change = np.rint(change + noise[: len(change)]).astype(np.int16)
            numbers[rows] += change


@dataclass(frozen=True)
class _Restored(ScaledMatrix):
    originals: Matrix | None

    def __getitem__(self, rows: slice | Array) -> Array:
        values = super().__getitem__(rows)
        if self.originals is not None:
            originals = self.originals[rows]
            is_unmoved = (_quantized(originals, int(1 / self.scales)) == self.numbers[rows]).all(axis=-1)
            values[is_unmoved] = originals[is_unmoved]
        return values


def from_floats(matrices: dict[str, Matrix], one: int) -> Weights:
    """Return weights that start from these values. In fixed point, they must stay as they are while it trains."""
    dim = matrices[INPUT].shape[1]
    kind = row_type(dim, precision_of(one))
    weights = Weights({name: aligned_zeros(len(matrix), kind) for name, matrix in matrices.items()}, dim, one)
    for name, matrix in matrices.items():
        weights.assign(name, matrix)
    weights.originals = dict(matrices) if one > 1 else {}
    return weights


def _uniform(rows: int, dim: int, one: int, limit: float, key: np.uint64, pool: ThreadPool) -> Array:
    """Draw a matrix. Every thread touches some pages first, which spreads them over the memory of all sockets."""
    matrix = aligned_zeros(rows, row_type(dim, precision_of(one)))
    numbers = of_any_width(matrix)
    step = max(1, _HUGE_PAGE // matrix.itemsize)
    if limit:
        pool.split(lambda first, stop: fill_uniformly(numbers, first, stop, dim, one * limit, key), rows, step)
    else:
        pool.split(lambda first, stop: numbers[first:stop].fill(0), rows, step)
    return matrix


def _first_limit(hyper: Hyperparameters) -> float:
    """Return the bound of the first input vectors. CBOW averages them, so with the usual bound it starts slowly."""
    if hyper.model == "cbow" and hyper.objective == "ns":
        return max(1 / hyper.dim, 0.5 / math.sqrt(hyper.dim))
    return 1 / hyper.dim


def new_weights(
    words: int, hyper: Hyperparameters, pool: ThreadPool, ngram_rows: int | None = None, one: int = 1
) -> Weights:
    dim = hyper.dim
    limits = {INPUT: _first_limit(hyper)} | dict.fromkeys(hyper.objectives, 0.0)
    matrices = {name: _uniform(words, dim, one, limits[name], derive_key(hyper.seed, 0), pool) for name in limits}
    if ngram_rows is not None:
        matrices[NGRAMS] = _uniform(ngram_rows, dim, one, 1 / dim, derive_key(hyper.seed, 0, 1), pool)
    return Weights(matrices, dim, one)
