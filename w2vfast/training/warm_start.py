"""--init-from and --update: earlier vectors as the starting point for new text."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.corpus.escapes import MAX_TOKEN_BYTES, to_bytes
from w2vfast.corpus.vocabulary import Vocabulary
from w2vfast.errors import Error, UsageError
from w2vfast.model.weights import INPUT, NGRAMS, Weights
from w2vfast.settings.declarations import Settings
from w2vfast.system.files import PathLike
from w2vfast.system.progress import logger
from w2vfast.training.checkpoint import checkpoint_store, digest
from w2vfast.training.learning_rate import derived_rates
from w2vfast.training.rows import ModelRows
from w2vfast.vectors.formats.contents import Contents
from w2vfast.vectors.vectors import Vectors, contents_of, load

log = logger(__name__)
_LEAST_KNOWN_SHARE = 0.05


class StartingPoint(NamedTuple):
    name: str
    vectors: Contents
    outputs: dict[str, Array]  # named as in Weights
    settings: Mapping[str, Any]  # those that a checkpoint stored, less those that were derived

    def recorded_settings(self) -> dict[str, Any]:
        """With those that the vectors themselves show."""
        recorded = dict(self.settings)
        recorded["dim"] = self.vectors.matrix.shape[1]
        preparation = self.vectors.preparation
        if preparation.lowercase:
            recorded["lowercase"] = True
        if preparation.tokenize != "space":
            recorded["tokenize"] = preparation.tokenize
        if preparation.passes:
            recorded["phrases"] = preparation
        if self.vectors.subwords:
            recorded |= {"subwords": True, **self.vectors.subwords.hashing._asdict()}
        return recorded

    def digest(self) -> str:
        words = np.frombuffer("\n".join([*self.vectors.words, ""]).encode(), np.uint8)
        return digest(words, self.vectors.matrix, *self.outputs.values())

    def vocabulary(self) -> Vocabulary:
        """The words that a corpus could hold."""
        tokens = [
            word for word in self.vectors.words if "\0" not in word and 0 < len(to_bytes(word)) <= MAX_TOKEN_BYTES
        ]
        return Vocabulary.of(tokens, [1] * len(tokens))

    def _places(self, words: list[str]) -> Array:
        index = {word: number for number, word in enumerate(words)}
        return np.array([index[word] for word in self.vectors.words], np.int64)

    def _warn_if_unrelated(self, known_share: float, words: list[str]) -> None:
        if known_share < _LEAST_KNOWN_SHARE and self.vectors.words:
            log.warning(
                "only %.1f%% of the new tokens are words of %s; see that both spell them alike: %r is new, and %r old",
                100 * known_share,
                self.name,
                words[0],
                self.vectors.words[0],
            )

    def added_to(self, new: ModelRows, keep_rows: bool) -> ModelRows:
        """Old words that the text lacks come last in training. No objective draws or scores those."""
        words = list(dict.fromkeys(new.words + self.vectors.words))
        places = self._places(words)
        counts = np.zeros(len(words), np.int64)
        if new.counts is not None:
            counts[: len(new.words)] = new.counts
            self._warn_if_unrelated(counts[places].sum() / counts.sum(), new.words)
        if self.vectors.counts is not None:
            counts[places] += self.vectors.counts
        order = None
        if keep_rows:
            order = np.append(places, np.setdiff1d(np.arange(len(words)), places))
        return replace(new, words=words, counts=counts, order=order)

    def copy_into(self, weights: Weights, rows: ModelRows) -> Array:
        """Returns, per word, whether it is an old one."""
        vectors = self.vectors.matrix
        theirs = self.vectors.subwords
        ours = rows.subwords(weights.values)
        if ours and theirs and theirs.hashing == ours.hashing:
            their_rows = theirs.rows_of(ours.used)
            weights.values(NGRAMS)[their_rows >= 0] = theirs.matrix[their_rows[their_rows >= 0]]
        if ours:
            vectors = vectors.copy()
            ours.decompose(self.vectors.words, vectors)
        places = self._places(rows.words)
        for name, matrix in {INPUT: vectors, **self.outputs}.items():
            if name in weights.matrices:
                weights.assign(name, matrix, places)
        is_old = np.zeros(len(rows.words), np.bool_)
        is_old[places] = True
        log.info("%s words from %s, and %s new ones", f"{len(places):,}", self.name, f"{(~is_old).sum():,}")
        return is_old


def _from_checkpoint(path: PathLike) -> StartingPoint:
    fields, arrays = checkpoint_store(path).load()
    if not arrays:
        raise Error(f"the checkpoint {path} has no weights yet")
    stored = fields["settings"]
    rows = ModelRows.from_arrays(arrays, stored["lowercase"], path)
    subwords = rows.subwords(arrays.__getitem__)
    vectors = rows.contents(arrays[INPUT].copy() if subwords else arrays[INPUT], subwords)
    # The rows of hs are the nodes of a tree that new counts will not rebuild.
    outputs: dict[str, Array] = {
        name: rows.in_order(arrays[name]) for name in ("nce", "ns", "softmax") if name in arrays
    }
    derived = fields["derived"] if "derived" in fields else derived_rates(stored, rows.counts)
    return StartingPoint(str(path), vectors, outputs, {name: stored[name] for name in stored if name not in derived})


def _from_file(path: PathLike, settings: Settings) -> Vectors:
    """Ours are UTF-8 whatever the corpus's encoding. Those of other programs have the corpus's."""
    try:
        return load(path)
    except Error:
        if not (settings.is_chosen("encoding") or settings.is_chosen("encoding_errors")):
            raise
    return load(path, encoding=settings.encoding, encoding_errors=settings.encoding_errors)


def read_starting_point(settings: Settings) -> StartingPoint | None:
    given = settings.init_from if settings.update is None else settings.update
    if given is None:
        return None
    if isinstance(given, Vectors):
        if not np.isfinite(given.matrix).all() or len(set(given.words)) < len(given):
            raise UsageError("the vectors of --init-from hold NaN, infinity or a word twice")
        return StartingPoint("the given vectors", contents_of(given), {}, {})
    if not isinstance(given, str | os.PathLike) or given == "":
        raise UsageError(f"--init-from must be a path or a w2vfast.Vectors, not {repr(given)[:60]}")
    if os.path.isdir(given):
        return _from_checkpoint(given)
    if settings.update:
        raise UsageError(f"--update needs the directory of a --checkpoint, not {given}; --init-from takes vectors")
    return StartingPoint(str(given), contents_of(_from_file(given, settings)), {}, {})
