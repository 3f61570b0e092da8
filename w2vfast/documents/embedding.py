"""A vector for each document, a batch of documents at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple, Protocol

import numpy as np

from w2vfast.arrays import Array, unit, weighted_sums
from w2vfast.documents.pooling import Pooling, hashed_vectors
from w2vfast.documents.tokenizing import listed_documents
from w2vfast.errors import UnknownWordError

#: A batch's size is its tokens, with each document counting as one more.
_TOKENS_AT_ONCE = 1 << 16


class WordLookup(Protocol):
    def tokenize(self, document: Any) -> list[str]: ...

    def token_vectors(self, tokens: list[str]) -> tuple[Array, Array]:
        """Return the tokens' vectors and rows.

        An unknown token has row −1, and zeros unless n-grams give it a vector.
        """


class _Bags(NamedTuple):
    """An entry for each distinct token of each document, in order of document and then of spelling."""

    documents: int
    tokens: list[str]
    document: Array
    token: Array
    times: Array


def _bags(documents: list[list[str]]) -> _Bags:
    running = list(chain.from_iterable(documents))
    tokens = sorted(set(running))  # so that the order of a sum does not depend on the other documents
    numbers = dict(zip(tokens, range(len(tokens)), strict=True))
    keys = np.fromiter(map(numbers.__getitem__, running), np.int64, len(running))
    keys += np.repeat(np.arange(len(documents)) << 32, list(map(len, documents)))
    keys, times = np.unique(keys, return_counts=True)
    return _Bags(len(documents), tokens, keys >> 32, keys & 0xFFFFFFFF, times.astype(np.float32))


def _weighted_sums(bags: _Bags, weights: Array, vectors: Array) -> Array:
    return weighted_sums(vectors, bags.token, weights, np.bincount(bags.document, minlength=bags.documents))


def _means(bags: _Bags, vectors: Array, has_vector: Array) -> Array:
    times = bags.times * has_vector[bags.token]
    totals = np.bincount(bags.document, times, bags.documents).astype(np.float32)
    return _weighted_sums(bags, times, vectors) / np.maximum(totals, 1)[:, None]


def _pooled(bags: _Bags, vectors: Array, rows: Array, pooling: Pooling) -> Array:
    """Pool each bag. A token without a vector gets a random one, so that it still matches itself."""
    missing = np.flatnonzero(~vectors.any(axis=1))
    vectors = pooling.whitened(vectors)
    vectors[missing] = hashed_vectors([bags.tokens[at] for at in missing], vectors.shape[1])
    rarity = np.where(rows >= 0, pooling.weights[rows], np.float32(pooling.unknown_weight))
    return unit(_weighted_sums(bags, (1 + np.log(bags.times)) * rarity[bags.token], vectors))


def _token_batches(model: WordLookup, documents: Any) -> Iterator[list[list[str]]]:
    batch: list[list[str]] = []
    size = 0
    for tokens in map(model.tokenize, listed_documents(documents)):
        batch.append(tokens)
        size += len(tokens) + 1
        if size >= _TOKENS_AT_ONCE:
            yield batch
            batch = []
            size = 0
    if batch:
        yield batch


@dataclass
class Embedder:
    """Embeds documents, and counts what it has seen. Without pooling it gives the mean of the known tokens."""

    model: WordLookup
    pooling: Pooling | None
    documents: int = 0
    empty: int = 0  # the documents that got zeros
    tokens: int = 0
    known: int = 0  # the tokens that have a vector
    example: str | None = None  # of a token

    def batches(self, documents: Any) -> Iterator[Array]:
        for bags in map(_bags, _token_batches(self.model, documents)):
            vectors, rows = self.model.token_vectors(bags.tokens)
            has_vector = (rows >= 0) | vectors.any(axis=1)
            result = _pooled(bags, vectors, rows, self.pooling) if self.pooling else _means(bags, vectors, has_vector)
            self.documents += bags.documents
            self.empty += bags.documents - int(result.any(axis=1).sum())
            self.tokens += int(bags.times.sum())
            self.known += int(bags.times @ has_vector[bags.token])
            self.example = self.example or next(iter(bags.tokens), None)
            yield result

    def refuse_all_unknown(self) -> None:
        if self.tokens and not self.known:
            raise UnknownWordError(
                f"no token of the documents has a vector, not even {self.example!r}; check their language"
            )
