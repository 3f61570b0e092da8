"""The model's matrices: W_in, and an output matrix for each objective."""

import math
from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array, batches
from w2vfast.compiler.rng import derive_key
from w2vfast.compiler.rows import aligned_zeros, fill_uniformly, row_type
from w2vfast.settings.hyperparameters import Hyperparameters
from w2vfast.system.threads import ThreadPool

INPUT = "input"
NGRAMS = "ngrams"
_HUGE_PAGE = 2 << 20


class Weights(NamedTuple):
    matrices: dict[str, Array]  # of padded rows: INPUT, one under each objective's name, and NGRAMS with subwords
    dim: int

    def values(self, name: str) -> Array:
        """Return a 2-D view without the padding."""
        return self.matrices[name]["values"][:, : self.dim]

    def all_values(self) -> dict[str, Array]:
        return {name: self.values(name) for name in self.matrices}

    def are_finite(self) -> bool:
        return all(
            np.isfinite(values[rows]).all() for values in map(self.values, self.matrices) for rows in batches(values)
        )

    def assign(self, name: str, values: Array, places: Array) -> None:
        for rows in batches(values):
            self.values(name)[places[rows]] = values[rows]

    def copy_of(self, name: str) -> Array:
        return self.values(name).copy()

    def take(self, name: str) -> Array:
        """Remove a matrix, and squeeze its padding out in place: a copy might not fit in memory."""
        values = self.values(name)
        packed = self.matrices.pop(name).view(np.float32)[: values.size].reshape(values.shape)
        for rows in batches(values):
            packed[rows] = values[rows]
        return packed


def _uniform(rows: int, dim: int, limit: float, key: np.uint64, pool: ThreadPool) -> Array:
    """Draw a matrix. Every thread touches some pages first, which spreads them over the memory of all sockets."""
    matrix = aligned_zeros(rows, row_type(dim))
    floats = matrix.view(np.float32).reshape(rows, matrix.itemsize // 4)
    step = max(1, _HUGE_PAGE // matrix.itemsize)
    pool.split(lambda first, stop: fill_uniformly(floats, first, stop, dim, limit, key), rows, step)
    return matrix


def _first_limit(hyper: Hyperparameters) -> float:
    """Return the bound of the first input vectors. CBOW averages them, so with the usual bound it starts slowly."""
    if hyper.model == "cbow" and hyper.objective == "ns":
        return max(1 / hyper.dim, 0.5 / math.sqrt(hyper.dim))
    return 1 / hyper.dim


def new_weights(words: int, hyper: Hyperparameters, pool: ThreadPool, ngram_rows: int | None = None) -> Weights:
    limits = {INPUT: _first_limit(hyper)} | dict.fromkeys(hyper.objectives, 0.0)
    matrices = {name: _uniform(words, hyper.dim, limits[name], derive_key(hyper.seed, 0), pool) for name in limits}
    if ngram_rows is not None:
        matrices[NGRAMS] = _uniform(ngram_rows, hyper.dim, 1 / hyper.dim, derive_key(hyper.seed, 0, 1), pool)
    return Weights(matrices, hyper.dim)
