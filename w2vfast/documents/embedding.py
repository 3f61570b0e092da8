"""A vector for each document, a batch of documents at a time."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple, Protocol

import numpy as np

from w2vfast.arrays import Array, unit, weighted_sums
from w2vfast.documents.pooling import Pooling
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
    if len(documents) == 1:
        counts = Counter(documents[0])
        tokens = sorted(counts)
        times = np.array(list(map(counts.__getitem__, tokens)), np.float32)
        return _Bags(1, tokens, np.zeros(len(tokens), np.int64), np.arange(len(tokens)), times)
    running = list(chain.from_iterable(documents))
    tokens = sorted(set(running))  # so that the order of a sum does not depend on the other documents
    numbers = dict(zip(tokens, range(len(tokens)), strict=True))
    keys = np.fromiter(map(numbers.__getitem__, running), np.int64, len(running))
    keys += np.repeat(np.arange(len(documents)) << 32, list(map(len, documents)))
    keys, repeats = np.unique(keys, return_counts=True)
    return _Bags(len(documents), tokens, keys >> 32, keys & 0xFFFFFFFF, repeats.astype(np.float32))


def _parts(bags: _Bags) -> Iterator[_Bags]:
    """Cut the bag of one huge document into parts, whose vectors take little memory."""
    if bags.documents > 1 or len(bags.tokens) <= _TOKENS_AT_ONCE:
        yield bags
        return
    for first in range(0, len(bags.tokens), _TOKENS_AT_ONCE):
        part = slice(first, first + _TOKENS_AT_ONCE)
        yield _Bags(1, bags.tokens[part], bags.document[part], bags.token[part] - first, bags.times[part])


def _token_batches(model: WordLookup, documents: Any) -> Iterator[list[list[str]]]:
    """Yield batches of documents. A long one is a batch of its own."""
    batch: list[list[str]] = []
    size = 0
    for tokens in map(model.tokenize, listed_documents(documents)):
        if batch and size + len(tokens) >= _TOKENS_AT_ONCE:
            yield batch
            batch = []
            size = 0
        batch.append(tokens)
        size += len(tokens) + 1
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

    def _sums(self, bags: _Bags) -> tuple[Array, Array]:
        """Return the sum of each document's terms, and the number of its tokens that have a vector."""
        vectors, rows = self.model.token_vectors(bags.tokens)
        known = bags.times * ((rows >= 0) | vectors.any(axis=1))[bags.token]
        weights = 1 + np.log(bags.times) if self.pooling else known
        terms = self.pooling.terms(vectors, bags.tokens, rows) if self.pooling else vectors
        sums = weighted_sums(terms, bags.token, weights, np.bincount(bags.document, minlength=bags.documents))
        return sums, np.bincount(bags.document, known, bags.documents).astype(np.float32)

    def batches(self, documents: Any) -> Iterator[Array]:
        for bags in map(_bags, _token_batches(self.model, documents)):
            (sums, known), *others = map(self._sums, _parts(bags))
            for more_sums, more_known in others:
                sums += more_sums
                known += more_known
            result = unit(sums) if self.pooling else sums / np.maximum(known, 1)[:, None]
            self.documents += bags.documents
            self.empty += bags.documents - int(result.any(axis=1).sum())
            self.tokens += int(bags.times.sum())
            self.known += int(known.sum())
            self.example = self.example or next(iter(bags.tokens), None)
            yield result

    def refuse_all_unknown(self) -> None:
        if self.tokens and not self.known:
            raise UnknownWordError(
                f"no token of the documents has a vector, not even {self.example!r}; check their language"
            )
