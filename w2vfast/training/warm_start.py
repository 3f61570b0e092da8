"""--init-from and --update: earlier vectors as the starting point for new text."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.config import TABLE_OPTIONS, Settings
from w2vfast.corpus.escapes import to_bytes
from w2vfast.corpus.sources import Source
from w2vfast.corpus.tokenizer import MAX_TOKEN_BYTES
from w2vfast.corpus.vocabulary import Vocabulary
from w2vfast.descriptions import flag
from w2vfast.errors import Error, UsageError
from w2vfast.model.weights import INPUT, NGRAMS, Weights
from w2vfast.system.files import PathLike
from w2vfast.system.progress import logger
from w2vfast.training.checkpoint import checkpoint_store, digest
from w2vfast.training.lexicon import Lexicon
from w2vfast.vectors.formats.contents import Contents
from w2vfast.vectors.vectors import Vectors, load

log = logger(__name__)
#: Settings that are expected to change from one run to the next.
_OF_ONE_RUN = {"epochs", "learning_rate", "min_learning_rate", "seed", "deterministic", "freeze", *TABLE_OPTIONS}


class StartingPoint(NamedTuple):
    name: str
    vectors: Contents
    outputs: dict[str, Array]  # named as in Weights
    settings: Mapping[str, Any]  # as far as they are known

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

    def added_to(self, new: Lexicon, keep_rows: bool) -> Lexicon:
        """Old words that the text lacks come last in training. No objective draws or scores those."""
        words = list(dict.fromkeys(new.words + self.vectors.words))
        places, counts = self._places(words), np.zeros(len(words), np.int64)
        counts[: len(new.words)] = 0 if new.counts is None else new.counts
        counts[places] += 0 if self.vectors.counts is None else self.vectors.counts
        order = np.append(places, np.setdiff1d(np.arange(len(words)), places)) if keep_rows else None
        return replace(new, words=words, counts=counts, order=order)

    def copy_into(self, weights: Weights, lexicon: Lexicon) -> Array:
        """Returns, per word, whether it is an old one."""
        places, old = self._places(lexicon.words), np.zeros(len(lexicon.words), np.bool_)
        vectors, theirs = self.vectors.matrix, self.vectors.subwords
        if ours := lexicon.subwords(weights.values):
            if theirs and theirs.hashing == ours.hashing:
                rows = theirs.rows_of(ours.used)
                weights.values(NGRAMS)[rows >= 0] = theirs.matrix[rows[rows >= 0]]
            ours.decompose(self.vectors.words, vectors := vectors.copy())
        for name, matrix in {INPUT: vectors, **self.outputs}.items():
            if name in weights.matrices:
                weights.assign(name, matrix, places)
        old[places] = True
        return old


def _from_checkpoint(path: PathLike) -> StartingPoint:
    fields, arrays = checkpoint_store(path).load()
    if not arrays:
        raise Error(f"the checkpoint {path} has no weights yet")
    lexicon = Lexicon.from_arrays(arrays, fields["settings"]["lowercase"], path)
    subwords = lexicon.subwords(arrays.__getitem__)
    vectors = lexicon.contents(arrays[INPUT].copy() if subwords else arrays[INPUT], subwords)
    # The rows of hs are the nodes of a tree that new counts will not rebuild.
    outputs: dict[str, Array] = {
        name: lexicon.in_order(arrays[name]) for name in ("nce", "ns", "softmax") if name in arrays
    }
    return StartingPoint(str(path), vectors, outputs, fields["settings"])


def read_starting_point(settings: Settings) -> StartingPoint | None:
    given = settings.init_from if settings.update is None else settings.update
    if given is None:
        return None
    if isinstance(given, Vectors):
        if not np.isfinite(given.matrix).all() or len(set(given.words)) < len(given):
            raise UsageError("the vectors of --init-from hold NaN, infinity or a word twice")
        return StartingPoint("the given vectors", given._contents(), {}, {})
    if not isinstance(given, str | os.PathLike) or given == "":
        raise UsageError(f"--init-from must be a path or a w2vfast.Vectors, not {repr(given)[:60]}")
    if os.path.isdir(given):
        return _from_checkpoint(given)
    if settings.update:
        raise UsageError(f"--update needs the directory of a --checkpoint, not {given}; --init-from takes vectors")
    return StartingPoint(str(given), load(given)._contents(), {}, {})


def _inherited(old: StartingPoint, settings: Settings, source: Source) -> Settings:
    left_out = {"freeze", *(() if source.looks_like_table or settings.column else TABLE_OPTIONS)}
    left_out |= {"min_learning_rate"} if "learning_rate" in settings.given else set()
    left_out |= {"deterministic"} if settings.mpi else set()
    preparation = old.vectors.preparation
    defaults = {name: value for name, value in old.settings.items() if name not in left_out}
    defaults |= {"lowercase": preparation.lowercase, "tokenize": preparation.tokenize}
    return settings.with_defaults(defaults | {"phrases": preparation if preparation.passes else None})


def settings_after(old: StartingPoint, settings: Settings, source: Source, is_resumed: bool) -> Settings:
    """With the old dim, and under --update with the old run's settings in place of the defaults."""
    dim, preparation = old.vectors.matrix.shape[1], old.vectors.preparation
    if settings.dim not in (None, dim):
        raise UsageError(f"{old.name} has vectors of dim {dim}, not {settings.dim}; leave out --dim")
    if settings.update:
        inherited = _inherited(old, settings, source)
        return replace(settings, phrases=inherited.phrases) if is_resumed else replace(inherited, dim=dim)
    settings = replace(settings, dim=dim)
    known = {"lowercase": True} if preparation.lowercase else {}
    known |= {"subwords": True} if old.vectors.subwords else {}
    earlier = {**old.settings, **known, **({"tokenize": "words"} if preparation.tokenize == "words" else {})}
    differences = [
        f"{flag(name)} {value} (now {getattr(settings, name)})"
        for name, value in earlier.items()
        if name not in _OF_ONE_RUN and value != getattr(settings, name)
    ] + ["phrases"] * (bool(preparation.passes) and settings.phrases is None)
    if differences:
        log.warning("%s was trained with %s; --update keeps a checkpoint's settings", old.name, ", ".join(differences))
    return settings
