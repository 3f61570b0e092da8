"""Pooling: a weighted sum of whitened word vectors, scaled to length 1. docs/documents.md gives the formula."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array, batches, unit
from w2vfast.errors import UnknownWordError
from w2vfast.formats.model import TrainedModel

#: A direction in which the words hardly vary is stretched no more than one with this share of the mean variance.
_LEAST_VARIANCE = 0.01


class Pooling(NamedTuple):
    mean: Array  # of the corpus's tokens
    whitening: Array  # the matrix that gives those tokens the same variance in every direction
    weights: Array  # of each word: −log of its share of the tokens
    unknown_weight: float  # that of a word which occurred once
    unit_length: bool = False  # whether each whitened word is scaled to length 1, as it is since version 0.5
    rotation: Array | None = None  # of the random vectors, if the model has been aligned to another

    def arrays(self) -> dict[str, Array]:
        """Return the arrays that a model's file has."""
        return {f"pooling_{name}": np.asarray(value) for name, value in self._asdict().items() if value is not None}

    def rotated(self, rotation: Array) -> "Pooling":
        return self._replace(
            mean=self.mean @ rotation,
            whitening=rotation.T @ self.whitening @ rotation,
            rotation=rotation if self.rotation is None else self.rotation @ rotation,
        )

    def terms(self, vectors: Array, tokens: list[str], rows: Array) -> Array:
        """Return what each token adds to a document. One without a vector gets a random one, and so matches itself.

        It works in float64, so that a row's rounding does not depend on the other rows.
        """
        white = (vectors - self.mean).astype(np.float64) @ self.whitening
        if len(missing := np.flatnonzero(~vectors.any(axis=1))):
            random = hashed_vectors([tokens[at] for at in missing], vectors.shape[1])
            white[missing] = random if self.rotation is None else random @ self.rotation.astype(np.float64)
        rarity = np.where(rows >= 0, self.weights[rows], np.float32(self.unknown_weight))
        return (unit(white) if self.unit_length else white.astype(np.float32)) * rarity[:, None]


def pooling_of(model: TrainedModel) -> Pooling | None:
    """Return the model's pooling, if it has one that fits its matrix."""
    if "pooling_weights" not in model.fitted:
        return None
    mean, whitening, weights, unknown_weight = (model.fitted[f"pooling_{name}"] for name in Pooling._fields[:4])
    if weights.shape + mean.shape != model.matrix.shape:
        return None
    is_unit = bool(model.fitted.get("pooling_unit_length", False))
    return Pooling(mean, whitening, weights, float(unknown_weight), is_unit, model.fitted.get("pooling_rotation"))


def fit_pooling(matrix: Array, counts: Array, tokens: int) -> Pooling:
    """Fit pooling for a corpus of this many tokens, including any without a vector.

    Rows of zeros count as having none.
    """
    weights = np.log((tokens + 1) / np.maximum(counts, 1)).astype(np.float32)
    matrix = np.asarray(matrix)
    shares = counts * matrix.any(axis=1)
    shares = shares / max(1, shares.sum())
    mean = np.zeros(matrix.shape[1])
    for rows in batches(matrix):
        mean += shares[rows] @ matrix[rows]
    covariance = np.zeros((len(mean), len(mean)))
    for rows in batches(matrix):
        centred = matrix[rows] - mean
        covariance += (shares[rows] * centred.T) @ centred
    variances, directions = np.linalg.eigh(covariance)
    variances = np.maximum(variances, _LEAST_VARIANCE * variances.mean() or 1)
    # Rotating back makes the matrix unique, whatever signs and order the eigenvectors have.
    whitening = (directions / np.sqrt(variances)) @ directions.T
    return Pooling(mean.astype(np.float32), whitening.astype(np.float32), weights, float(np.log(tokens + 1)), True)


def hashed_vectors(tokens: list[str], dim: int) -> Array:
    """Return a fixed random vector of ±1 for each token, as long as a typical whitened one."""
    noise = b"".join(hashlib.shake_128(token.encode(errors="surrogatepass")).digest(dim) for token in tokens)
    return np.where(np.frombuffer(noise, np.int8).reshape(len(tokens), dim) < 0, np.float32(-1), np.float32(1))


def pooling_for(documents: Iterable[list[str]], rows: Mapping[str, int], matrix: Array) -> Pooling:
    """Fit pooling on the tokens of documents, for vectors that do not say how often their words occur."""
    times = Counter(map(rows.get, chain.from_iterable(documents)))
    total = times.total()
    del times[None]
    if len(times) < 2:
        raise UnknownWordError("pooling needs documents with two of the vectors' words at least; check their language")
    counts = np.zeros(len(matrix), np.int64)
    counts[np.array(list(times))] = list(times.values())
    return fit_pooling(matrix, counts, total)
