"""Words with their vectors, and queries by cosine."""

import difflib
import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import compress, repeat
from numbers import Integral
from typing import Any, Literal, TypeAlias

import numpy as np

from w2vfast.arrays import Array, ScaledMatrix, unit
from w2vfast.documents.embedding import Embedder
from w2vfast.documents.pooling import Pooling, pooling_for, pooling_of
from w2vfast.documents.tokenizing import DocumentTokenizer, listed_documents, refuse_file_names
from w2vfast.errors import UnknownSpellingError, UnknownWordError, UsageError, flag
from w2vfast.formats.dispatch import read_vectors
from w2vfast.formats.model import OutputSide, TrainedModel, without_misfits
from w2vfast.settings.reading import MIN_COUNT
from w2vfast.system.files import PathLike
from w2vfast.system.inputs import UTF8
from w2vfast.system.progress import logger
from w2vfast.text.tokens import plain, spelling
from w2vfast.vectors.conversions import aligned, keyed_vectors, prepended
from w2vfast.vectors.cosines import Cosines, nearest
from w2vfast.vectors.exports import save_model
from w2vfast.vectors.info import description
from w2vfast.vectors.ranking import best_of_one, check_room_for_lists, check_top
from w2vfast.vectors.terms import listed, weighted

#: An integer stands for its decimal spelling, as it does in a corpus.
Word: TypeAlias = str | int
Query: TypeAlias = Word | Array | Iterable[Word] | Mapping[Any, float] | Iterable[tuple[Word, float]]
Document: TypeAlias = str | Iterable[Word] | None
Neighbours: TypeAlias = list[tuple[str, float]]

log = logger(__name__)
_SUGGESTED_FROM = 100_000
_SUGGESTIONS = 5  # a search for close spellings is slow


class Vectors(TrainedModel):
    """Word vectors: `vectors["king"]`, `"king" in vectors`, `len(vectors)`.

    Attributes:
        words: The words, commonest first.
        matrix: A float32 array with a row for each word.
        counts: How often each word occurred in training, or None if that is not known.
    """

    def __init__(self, words: Sequence[str], matrix: Array) -> None:
        super().__init__(list(words), matrix if isinstance(matrix, ScaledMatrix) else np.asarray(matrix, np.float32))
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

    def _close_spellings(self, text: str) -> list[str]:
        other_case = [form for form in (text.lower(), text.title(), text.upper()) if form in self._rows]
        close = other_case + difflib.get_close_matches(text[:100], self.words[:_SUGGESTED_FROM], 3, 0.7)
        return list(dict.fromkeys(close))

    def _unknown(self, text: str) -> UnknownWordError:
        return UnknownSpellingError(text, self._close_spellings)

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        return (type(word) is str and word in self._rows) or self._token(word) in self._rows

    @property
    def dim(self) -> int:
        """Return the number of dimensions."""
        return int(self.matrix.shape[1])

    def index(self, word: Word) -> int:
        """Return a word's row. An unknown word raises an error that is both a KeyError and a `w2vfast.Error`."""
        try:
            return self._rows[word]  # type: ignore[index]
        except (KeyError, TypeError):
            token = self._token(word)
        if token not in self._rows:
            raise self._unknown(str(word))
        return self._rows[str(token)]

    def _token(self, given: Any) -> str | None:
        """Return a word as the corpus would have it, or None if that is not one token.

        Every lookup of a word that is not spelt as in the model goes through here.
        """
        word = spelling(given)
        if not isinstance(word, str):  # a graph's node may be any object
            return str(word) if isinstance(word, Hashable) and str(word) in self._rows else None
        if word in self._rows or self.tokenizer.does_nothing:
            return word
        tokens = self.tokenizer.apply([word])
        if len(tokens) == 1 and tokens[0] not in self._rows:  # then it is no item with spaces
            tokens = self.tokenizer.apply(word)
        if len(tokens) == 1:
            return tokens[0]
        phrase = "_".join(tokens)
        return phrase if phrase in self._rows else None

    def _with_vectors(self, tokens: Iterable[str | None]) -> set[str]:
        """Return the tokens that are words, or have a trained n-gram."""
        distinct = {token for token in tokens if token is not None}
        found = {token for token in distinct if token in self._rows}
        if self.subwords and (others := list(distinct - found)):
            found.update(compress(others, self.subwords.are_known(others)))
        return found

    def _known(self, words: list[Any]) -> list[str | None]:
        """Return the token that gives each word's vector, or None."""
        tokens = list(map(self._token, words))
        found = self._with_vectors(tokens)
        return [token if token in found else None for token in tokens]

    def _exact_rows(self, words: list[Any]) -> Array | None:
        """Return the rows, if all the words are spelt as in the model."""
        try:
            return np.fromiter(map(self._rows.__getitem__, words), np.int64, len(words))
        except (KeyError, TypeError):
            return None

    def _lookup(self, words: list[Any]) -> tuple[Array, Array]:
        """Return the words' vectors and rows. A word that has only n-grams has row -1."""
        rows = self._exact_rows(words)
        if rows is not None:
            return self.matrix[rows], rows
        tokens = []
        for word, token in zip(words, self._known(words), strict=True):
            if token is None:
                raise self._unknown(str(word))
            tokens.append(token)
        return self.token_vectors(tokens)

    def token_vectors(self, tokens: list[str]) -> tuple[Array, Array]:
        """Return the vectors and rows of what `tokenize` gave.

        An unknown token has row −1, and zeros or its n-grams' mean.
        """
        numbers = list(map(self._rows.get, tokens, repeat(-1)))
        rows = np.array(numbers, int)
        if -1 not in numbers:
            return self.matrix[rows], rows
        vectors = np.zeros((len(rows), self.dim), np.float32)
        vectors[rows >= 0] = self.matrix[rows[rows >= 0]]
        if self.subwords and (rows < 0).any():
            vectors[rows < 0] = self.subwords.of_unknown([tokens[at] for at in np.flatnonzero(rows < 0)])
        return vectors, rows

    def __getitem__(self, word: Word | Iterable[Word]) -> Array:
        """Return a word's vector, or a matrix for a list of words. Each word must have one."""
        if type(word) is str:
            if word in self._rows:
                return self.matrix[self._rows[word]]
            if not self.subwords and self.tokenizer.does_nothing:
                raise UnknownSpellingError(word, self._close_spellings)
        if type(word) is list:
            return self._lookup(word)[0]
        if isinstance(word, Iterable) and not isinstance(word, str | bytes) and word not in self:
            return self._lookup(list(plain(word)))[0]
        return self.matrix[self.index(word)] if word in self else self._lookup([word])[0][0]  # type: ignore[arg-type]

    def get(self, word: Word, default: Array | None = None) -> Array | None:
        """Return a word's vector, or the default if it has none."""
        if type(word) is str and word in self._rows:
            return self.matrix[self._rows[word]]
        return default if self._known([word]) == [None] else self[word]

    def __repr__(self) -> str:
        return f"<Vectors: {len(self):,} words, dim {self.dim}>"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_rows", "_cosines")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Restore a pickle. Those of earlier releases have other names, and keep a recipe's arrays elsewhere."""
        renamed = {"_preparation": "tokenizer", "preparation": "tokenizer", "_subwords": "subwords"}
        state = {"fitted": {}} | {renamed.get(name, name): value for name, value in state.items()}
        if pooling := state.pop("pooling", None):
            state["fitted"] = pooling.arrays()
        if side := state.get("output_side"):
            state["output_side"] = OutputSide(*side[:3])
            if getattr(side, "mix", None) is not None:
                state["fitted"]["mix"] = side.mix
        vars(self).update(state)

    @property
    def pooling(self) -> Pooling | None:
        """Return what `embed` pools a document's words with, if the model has it."""
        return pooling_of(self)

    def save(self, path: PathLike, format: str | None = None, *, dtype: str = "float32") -> None:
        """Write "text", "binary", "glove", "npz", "fasttext" or "parquet", or export for another program.

        By default the suffix decides; `.gz` compresses. Only npz and Parquet keep all that the vectors hold. The
        exports are "model2vec", "safetensors" and "projector". `dtype="float16"` or `"int8"` makes an npz file smaller.
        """
        save_model(without_misfits(self), path, format, dtype)

    def info(self) -> dict[str, Any]:
        """Return the size, the parts, the tokenizer, the settings and the commonest words."""
        return description(without_misfits(self))

    def prepend(self, words: Word | Iterable[Word]) -> "Vectors":
        """Return new vectors, with a row of zeros for each of these words first, such as `["<pad>", "<unk>"]`."""
        return vectors_of(prepended(without_misfits(self), list(map(str, listed(words, self.__contains__)))))

    def aligned_to(self, other: "Vectors") -> "Vectors":
        """Return new vectors, rotated so that the words which both have lie as near as they can to the other's."""
        common = [word for word in self.words if word in other._rows and self[word].any() and other[word].any()]
        return vectors_of(aligned(without_misfits(self), self[common], other[common]))

    def to_gensim(self) -> Any:
        """Return a copy as gensim's `KeyedVectors`, or `FastTextKeyedVectors` if there are subwords."""
        return keyed_vectors(without_misfits(self))

    def embed(self, documents: Iterable[Document], pooling: Literal["mean"] | None = None) -> Array:
        """Return a matrix with a row for each document: a text, or a list of tokens. An empty document gets zeros.

        It uses the model's pooling. If the model has none, or with `pooling="mean"`, a row is the mean of the
        document's known tokens.
        """
        if pooling not in (None, "mean"):
            raise UsageError(f'pooling must be "mean", or None for that of the model, not {pooling!r}')
        refuse_file_names(documents)
        embedder = Embedder(self, None if pooling else self.pooling)
        rows = np.concatenate([np.zeros((0, self.dim), np.float32), *embedder.batches(documents)])
        if not embedder.pooling:
            embedder.refuse_all_unknown()
        return rows

    def tokenize(self, document: Document) -> list[str]:
        """Return the tokens of a text or of a list, with the case, the tokenizer and the phrases of the corpus."""
        return DocumentTokenizer(self, self._rows)(document)

    def with_pooling(self, documents: Iterable[Document]) -> "Vectors":
        """Return new vectors with the same matrix, and pooling that is fitted on these documents."""
        model = without_misfits(self)
        pooling = pooling_for(map(self.tokenize, listed_documents(documents)), self._rows, self.matrix)
        model.fitted = {name: array for name, array in model.fitted.items() if not name.startswith("pooling_")}
        model.fitted |= pooling.arrays()
        return vectors_of(model)

    def neighbours(self, top: int = 10, *, words: Iterable[Word] | None = None) -> tuple[Array, Array]:
        """Return the rows and cosines of the exact `top` nearest words, for every word or for these. Each is a matrix.

        A word is not its own neighbour, so there are at most `len(vectors) - 1` columns. A word whose vector is zero
        has no neighbours and is none: where too few are left, the rest have row -1 and cosine 0.
        """
        check_top(top)
        queries, own = (
            (self.matrix, np.arange(len(self))) if words is None else self._lookup(listed(words, self.__contains__))
        )
        top = max(0, min(top, len(self) - 1))
        check_room_for_lists(len(own), top)
        rows = np.empty((len(own), top), np.int64)
        cosines = np.empty((len(own), top), np.float32)
        done = 0
        if not top:
            return rows, cosines
        if len(own) == 1 and queries.any():
            found, values = self._nearest_to_one(unit(queries[0]), own, top, None)
            return np.where(values > -np.inf, found, -1)[None], np.where(values > -np.inf, values.clip(-1, 1), 0)[None]
        for found, values in nearest(self.matrix, queries, own, top):
            rows[done : done + len(found)] = found
            cosines[done : done + len(found)] = values
            done += len(found)
        return rows, cosines

    def similarity(self, a: Word, b: Word) -> float:
        """Return the cosine of two words' vectors."""
        first = self[a].astype(np.float64)
        second = self[b].astype(np.float64)
        if first.ndim == second.ndim == 1 and 0 < (squares := first.dot(first) * second.dot(second)) < math.inf:
            return max(-1.0, min(1.0, float(first.dot(second) / math.sqrt(squares))))
        return float(self._direction(a) @ self._direction(b))  # which names the cause

    def mean(self, tokens: Iterable[Word]) -> Array:
        """Return the mean vector of a sentence or basket.

        Unknown tokens are left out, but one at least must be known.
        """
        if isinstance(tokens, str):
            raise UsageError("mean takes a list of tokens, such as sentence.split()")
        words = list(plain(tokens))
        rows = self._exact_rows(words)
        if rows is None:
            words = [token for token in self._known(words) if token is not None]
        if not words:
            raise UnknownWordError("none of the tokens has a vector")
        return (self[words] if rows is None else self.matrix[rows]).sum(axis=0) / len(words)

    def similar(
        self,
        query: Query = (),
        top: int = 10,
        *,
        add: Query = (),
        subtract: Query = (),
        candidates: Iterable[Word] | None = None,
        min_count: int | None = None,
    ) -> Neighbours:
        """Return the nearest words and their cosines, nearest first. Words of the query are left out.

        Args:
            query: A word, several words, a dict of words and weights, or a raw vector. Several words, or the rows of a
                matrix, make one query: `neighbours` answers many.
            top: How many to return.
            add: Words whose unit vectors are added to the query's.
            subtract: Words whose unit vectors are taken from it.
            candidates: Answer from these words only. Unknown ones are ignored.
            min_count: Leave out rarer words. A model of documents leaves out those under 5, unless this is given.
        """
        is_word = self.__contains__
        terms = weighted(query, is_word) + weighted(add, is_word)
        terms += [(term, -weight) for term, weight in weighted(subtract, is_word)]
        if not terms:
            raise UsageError("similar needs a word or a vector")
        direction = sum(weight * self._direction(term) for term, weight in terms)
        if not np.count_nonzero(direction):
            raise UsageError("the terms of the query cancel out, so it has no neighbours")
        asked = rows_or_unknown(self, [term for term, _ in terms if not isinstance(term, np.ndarray)])
        check_top(top)
        is_barred = are_too_rare(self, min_count, top) if candidates is None or min_count is not None else None
        if candidates is not None:
            is_barred = ~are_candidates(self, candidates) | (False if is_barred is None else is_barred)
        if not len(self):
            return []
        return self._with_words(
            *self._nearest_to_one(unit(np.asarray(direction)), asked, min(top, len(self)), is_barred)
        )

    def _nearest_to_one(self, direction: Array, own: Array, top: int, is_barred: Array | None) -> tuple[Array, Array]:
        measure = vars(self).get("_cosines")
        if measure is None or measure.shape != self.matrix.shape:
            measure = self._cosines = Cosines(self.matrix.shape)
        cosines = measure(self.matrix, direction)
        if is_barred is not None:
            np.putmask(cosines, is_barred, -np.inf)
        cosines[own[own >= 0]] = -np.inf
        return best_of_one(cosines, top)

    def analogy(self, a: Word, b: Word, c: Word, top: int = 10) -> Neighbours:
        """Answer "a is to b as c is to what" with the words nearest to b − a + c."""
        return self.similar([b, c], top, subtract=[a])

    def _direction(self, term: Word | Array) -> Array:
        vector = term if isinstance(term, np.ndarray) else self[term]
        if vector.shape != self.matrix.shape[1:] or not np.isfinite(vector).all():
            raise UsageError(f"a query vector must hold {self.matrix.shape[1]} finite numbers")
        if not np.count_nonzero(vector):
            raise _without_direction("a query" if isinstance(term, np.ndarray) else repr(term))
        return unit(vector)

    def _with_words(self, rows: Array, cosines: Array) -> Neighbours:
        pairs = zip(rows.tolist(), cosines.tolist(), strict=True)
        return [
            (self.words[row], max(-1.0, min(1.0, cosine))) for row, cosine in pairs if row >= 0 and cosine > -np.inf
        ]


def _without_direction(name: str) -> UnknownWordError:
    return UnknownWordError(f"{name} has a vector of zeros, as a word that was never trained has, so it has no cosines")


def are_too_rare(vectors: Vectors, min_count: int | None, top: int) -> Array | None:
    """Return whether each word is left out of lists, or None if none is.

    A model of documents keeps every word, and the nearest to any are then its misspellings.
    """
    counts = vectors.counts
    has_counts = counts is not None and len(counts) == len(vectors.words)
    if min_count is None:
        if not has_counts or (vectors.settings or {}).get("preset") != "documents":
            return None
        is_rare = np.less(counts, MIN_COUNT)  # type: ignore[arg-type]
        return is_rare if len(is_rare) - np.count_nonzero(is_rare) > 2 * top else None
    if not isinstance(min_count, Integral) or min_count < 0:
        raise UsageError(f"{flag('min_count')} must be a whole number from 0 up, not {min_count!r}")
    if not has_counts:
        raise UsageError(
            f"{flag('min_count')} needs the words' counts, which only npz, Parquet and fastText files have"
        )
    return np.less(counts, min_count)  # type: ignore[arg-type]


def rows_or_unknown(vectors: Vectors, words: list[Any]) -> Array:
    """Return each word's row, or −1. Most are spelt as in the model, and take one lookup."""
    known = vectors._rows
    try:
        rows = np.fromiter(map(known.get, words, repeat(-1)), np.int64, len(words))
    except TypeError:  # a word may be any object
        rows = np.full(len(words), -1)
    for at in (rows < 0).nonzero()[0].tolist():
        rows[at] = known.get(vectors._token(words[at]), -1)  # type: ignore[arg-type]
    return rows


def are_candidates(vectors: Vectors, candidates: Iterable[Word]) -> Array:
    """Return, for each row, whether it is a candidate. Unknown candidates are counted in a message."""
    given = listed(candidates, vectors.__contains__)
    rows = rows_or_unknown(vectors, given)
    unknown = np.flatnonzero(rows < 0)
    if len(unknown) == len(given):
        raise UsageError("none of the candidates is in the model; spell them as the training data did")
    if len(unknown):
        counts = f"{len(unknown):,}", f"{len(given):,}"
        log.warning("%s of the %s candidates, such as %r, are unknown", *counts, given[unknown[0]])
    allowed = np.zeros(len(vectors), np.bool_)
    allowed[rows[rows >= 0]] = True
    return allowed


def vectors_of(model: TrainedModel, is_mapped: bool = False) -> Vectors:
    vectors = Vectors(model.words, model.matrix if is_mapped else np.asarray(model.matrix))
    vars(vectors).update({name: part for name, part in vars(model).items() if name not in ("words", "matrix")})
    return vectors


def rows_of(vectors: Vectors, tokens: Iterable[str]) -> list[int]:
    """Return the rows of the known tokens."""
    return [row for row in map(vectors._rows.get, tokens) if row is not None]


def similar_to_each(
    vectors: Vectors, words: list[str], top: int, is_barred: Array | None = None
) -> Iterator[Neighbours | UnknownWordError]:
    """Answer `similar` for many words with one matrix product. The first unknown ones get close spellings."""
    tokens = vectors._known(words)
    queries, own_rows = vectors.token_vectors([token for token in tokens if token is not None])
    batches = nearest(vectors.matrix, queries, own_rows, max(1, min(top, len(vectors))), is_barred)
    answers = (answer for rows, cosines in batches for answer in zip(rows, cosines, strict=True))
    unknown = 0
    for word, token in zip(words, tokens, strict=True):
        if token is not None:
            neighbours = vectors._with_words(*next(answers))
            yield neighbours if neighbours or vectors[token].any() else _without_direction(repr(word))
        else:
            unknown += 1
            yield vectors._unknown(word) if unknown <= _SUGGESTIONS else UnknownWordError(f"{word!r} has no vector")


def load(
    path: PathLike,
    format: str | None = None,
    *,
    limit: int | None = None,
    encoding: str = UTF8,
    encoding_errors: str = "strict",
    mmap: bool = False,
) -> Vectors:
    """Read a file of vectors, plain or compressed.

    Args:
        path: The file.
        format: "text", "binary", "glove", "npz", "fasttext" or "parquet". By default the content decides.
        limit: Read only the first N words, which are the commonest.
        encoding: Of the words.
        encoding_errors: "replace" reads words that are not valid UTF-8, such as those that word2vec.c has cut.
        mmap: Map an npz file instead of reading it. The matrix is then read-only, and processes share one copy.
    """
    return vectors_of(read_vectors(path, format, limit, encoding, encoding_errors, mmap), mmap)
