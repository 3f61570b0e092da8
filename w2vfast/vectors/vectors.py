"""Words with their vectors, and queries by cosine."""

import difflib
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from w2vfast.arrays import Array
from w2vfast.errors import UnknownWordError, UsageError
from w2vfast.system.files import PathLike
from w2vfast.system.inputs import UTF8
from w2vfast.vectors.formats.dispatch import read_vectors, write_vectors

#: An integer stands for its decimal spelling, as it does in a corpus.
Word: TypeAlias = str | int
Neighbours: TypeAlias = list[tuple[str, float]]

_SUGGESTED_FROM = 100_000
_SCORES_AT_ONCE = 1 << 23


def unit(vectors: Array) -> Array:
    """Scaled to length 1 along the last axis. Zeros stay zeros."""
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors, dtype=np.float64))[..., None]
    return np.divide(vectors, np.where(lengths > 0, lengths, 1), out=np.empty(vectors.shape, np.float32))


def _spelling(word: Any) -> Any:
    return str(word) if isinstance(word, Integral) else word


def _listed(terms: Any) -> list[Any]:
    """One word or vector, or several."""
    is_vector = isinstance(terms, np.ndarray) and terms.ndim == 1 and terms.dtype.kind == "f"
    return [terms] if is_vector or isinstance(terms, str | Integral) else list(terms)


class Vectors:
    """Word vectors: `vectors["king"]`, `"king" in vectors`, `len(vectors)`.

    Attributes:
        words: The words, commonest first.
        matrix: A float32 array with a row for each word.
    """

    def __init__(self, words: Sequence[str], matrix: Array) -> None:
        self.words, self.matrix = list(words), np.asarray(matrix, np.float32)
        if self.matrix.ndim != 2 or len(self.matrix) != len(self.words) or not self.matrix.shape[1]:
            raise UsageError(
                f"{len(self.words):,} words need a matrix with as many rows, not of shape {self.matrix.shape}"
            )

    @cached_property
    def _rows(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self.words)), strict=True))

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "words":
            vars(self).pop("_rows", None)
        super().__setattr__(name, value)

    def _row(self, word: Word) -> int:
        word = _spelling(word)
        if word not in self._rows:
            raise self._unknown(str(word))
        return self._rows[str(word)]

    def _unknown(self, text: str) -> UnknownWordError:
        other_case = [form for form in (text.lower(), text.title(), text.upper()) if form in self._rows]
        close = other_case + difflib.get_close_matches(text[:100], self.words[:_SUGGESTED_FROM], 3, 0.7)
        return UnknownWordError.of(text, list(dict.fromkeys(close)))

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        return _spelling(word) in self._rows

    def __getitem__(self, word: Word) -> Array:
        """A word's vector. An unknown word raises an error that is both a KeyError and a `w2vfast.Error`."""
        return self.matrix[self._row(word)]

    def __repr__(self) -> str:
        return f"<Vectors: {len(self):,} words, dim {self.matrix.shape[1]}>"

    def save(self, path: PathLike, format: str | None = None) -> None:
        """Write "text", "binary", "glove" or "npz", atomically. By default the suffix decides; `.gz` compresses."""
        write_vectors(path, self.words, self.matrix, format)

    def similarity(self, a: Word, b: Word) -> float:
        """The cosine of two words' vectors."""
        return float(np.clip(unit(self[a]) @ unit(self[b]), -1, 1))

    def mean(self, tokens: Iterable[Word]) -> Array:
        """The mean vector of a sentence or basket. Unknown tokens are left out, but one at least must be known."""
        if isinstance(tokens, str):
            raise UsageError("mean takes a list of tokens, such as sentence.split()")
        rows = [self._row(token) for token in tokens if token in self]
        if not rows:
            raise UnknownWordError("none of the tokens has a vector")
        return self.matrix[rows].mean(axis=0)

    def similar(
        self,
        query: Word | Array | Iterable[Word] = (),
        top: int = 10,
        *,
        add: Word | Iterable[Word] = (),
        subtract: Word | Iterable[Word] = (),
        candidates: Iterable[Word] | None = None,
    ) -> Neighbours:
        """The nearest words and their cosines, nearest first. Words of the query are left out.

        Args:
            query: A word, several words, or a raw vector.
            top: How many to return.
            add: Words whose unit vectors are added to the query's.
            subtract: Words whose unit vectors are taken from it.
            candidates: Answer from these words only. Unknown ones are ignored.
        """
        added, subtracted = _listed(query), _listed(subtract)
        if added and all(isinstance(term, float | np.floating) for term in added):
            added = [np.array(added)]
        added += _listed(add)
        if not added + subtracted:
            raise UsageError("similar needs a word or a vector")
        direction = sum(map(self._direction, added)) - sum(map(self._direction, subtracted))
        asked = [self._row(term) for term in added + subtracted if not isinstance(term, np.ndarray)]
        cosines = self._cosines(np.asarray(direction))
        if candidates is not None:
            allowed = np.zeros(len(self), np.bool_)
            allowed[[self._row(word) for word in _listed(candidates) if word in self]] = True
            cosines[~allowed] = -np.inf
        return self._best(cosines, asked, top)

    def analogy(self, a: Word, b: Word, c: Word, top: int = 10) -> Neighbours:
        """a is to b as c is to what: the words nearest to b − a + c."""
        return self.similar([b, c], top, subtract=[a])

    def _similar_to_each(self, words: Sequence[str], top: int) -> Iterator[Neighbours]:
        """As `similar` for each word, with one matrix product for many."""
        rows, step = list(map(self._row, words)), 1 + _SCORES_AT_ONCE // (len(self) + 1)
        for first in range(0, len(rows), step):
            batch = rows[first : first + step]
            for row, cosines in zip(batch, self._cosines(self.matrix[batch]), strict=True):
                yield self._best(cosines, [row], top)

    def _direction(self, term: Word | Array) -> Array:
        vector = term if isinstance(term, np.ndarray) else self[term]
        if vector.shape != self.matrix.shape[1:] or not np.isfinite(vector).all():
            raise UsageError(f"a query vector must hold {self.matrix.shape[1]} finite numbers")
        return unit(vector)

    def _cosines(self, directions: Array) -> Array:
        """The lengths are never cached, since the matrix may be edited in place."""
        units = unit(directions)
        with np.errstate(all="ignore"):
            lengths = np.sqrt(np.einsum("ij,ij->i", self.matrix, self.matrix))
            cosines = units @ self.matrix.T
            cosines /= lengths
        extreme = np.flatnonzero(~((lengths > 1e-15) & (lengths < 1e15)))  # beyond the squares that float32 holds
        cosines[..., extreme] = units @ unit(self.matrix[extreme]).T
        return cosines.clip(-1, 1, out=cosines)

    def _best(self, cosines: Array, left_out: list[int], top: int) -> Neighbours:
        if not isinstance(top, Integral) or top < 1:
            raise UsageError(f"--top must be a whole number from 1 up, not {top!r}")
        cosines[left_out] = -np.inf
        lowest = np.partition(cosines, -top)[-top] if top < len(cosines) else -np.inf
        rows = np.flatnonzero(cosines >= max(lowest, -2))
        return [(self.words[row], float(cosines[row])) for row in rows[np.argsort(-cosines[rows], kind="stable")[:top]]]


def load(
    path: PathLike,
    format: str | None = None,
    *,
    limit: int | None = None,
    encoding: str = UTF8,
    encoding_errors: str = "strict",
) -> Vectors:
    """Read a file of vectors, plain or compressed.

    Args:
        path: The file.
        format: "text", "binary", "glove" or "npz". By default the content decides.
        limit: Read only the first so many words, which are the commonest.
        encoding: Of the words.
        encoding_errors: "replace" reads words that are not valid UTF-8, such as those that word2vec.c has cut.
    """
    return Vectors(*read_vectors(path, format, limit, encoding, encoding_errors))
