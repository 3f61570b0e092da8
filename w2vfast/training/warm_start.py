"""--init-from and --update: earlier vectors as the starting point for new text."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.corpus.escapes import MAX_TOKEN_BYTES, to_bytes
from w2vfast.corpus.vocabulary import Vocabulary
from w2vfast.errors import Error, UsageError, flag
from w2vfast.model.weights import INPUT, NGRAMS, Weights
from w2vfast.settings.option import checked
from w2vfast.settings.settings import OPTIONS, Values
from w2vfast.system.digests import digest
from w2vfast.system.files import PathLike
from w2vfast.system.progress import logger
from w2vfast.training.model_rows import ModelRows
from w2vfast.training.saved_run import checkpoint_store, load_run
from w2vfast.vectors.formats.contents import Contents
from w2vfast.vectors.formats.dispatch import read_vectors
from w2vfast.vectors.vectors import Vectors, contents_of

log = logger(__name__)
_LEAST_KNOWN_SHARE = 0.05


class StartingPoint(NamedTuple):
    name: str
    vectors: Contents
    outputs: dict[str, Array]  # named as in Weights
    settings: Mapping[str, Any]  # those that were stored with it, less those that its corpus decided
    is_checkpoint: bool = False
    mix: Array | None = None  # of a recommender's score

    def recorded_settings(self) -> dict[str, Any]:
        """Return the stored settings, and those that the vectors themselves show."""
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
        outputs = self.outputs.values() if self.is_checkpoint else ()  # released checkpoints hold this hash
        return digest(words, self.vectors.matrix, *outputs)

    def vocabulary(self) -> Vocabulary:
        """Return the words that a corpus could hold."""
        tokens = [
            word for word in self.vectors.words if "\0" not in word and 0 < len(to_bytes(word)) <= MAX_TOKEN_BYTES
        ]
        return Vocabulary.of(tokens, [1] * len(tokens))

    def _places(self, words: list[str]) -> Array:
        index = {word: number for number, word in enumerate(words)}
        return np.array([index[word] for word in self.vectors.words], np.int64)

    def refuse_unrelated(self, new: ModelRows, is_update: bool) -> None:
        """Refuse an unrelated corpus. A few old words may seed a new model, but an update needs much in common."""
        assert new.counts is not None
        old = set(self.vectors.words)
        is_known = np.array([word in old for word in new.words])
        known_share = new.counts[is_known].sum() / new.counts.sum()
        is_a_seed = not is_update and is_known.sum() >= _LEAST_KNOWN_SHARE * len(old)
        if known_share < _LEAST_KNOWN_SHARE and not is_a_seed:
            raise Error(
                f"only {known_share:.1%} of the new tokens are words of {self.name}: {new.words[0]!r} is new, and "
                f"{self.vectors.words[0]!r} old; spell both alike, or train a new model"
            )

    def added_to(self, new: ModelRows, keep_rows: bool, ages: bool) -> ModelRows:
        """Join the old words with the new.

        Those that the text lacks come last in training, and no objective draws or scores them. Old counts that age are
        halved, so that the model follows data that changes.
        """
        words = list(dict.fromkeys(new.words + self.vectors.words))
        places = self._places(words)
        counts = np.zeros(len(words), np.int64)
        if new.counts is not None:
            counts[: len(new.words)] = new.counts
        if self.vectors.counts is not None:
            counts[places] += (self.vectors.counts + 1) // 2 if ages else self.vectors.counts
        order = None
        if keep_rows:
            order = np.append(places, np.setdiff1d(np.arange(len(words)), places))
        untrained = None
        if new.untrained is not None:
            untrained = np.setdiff1d(new.untrained, places[self.vectors.matrix.any(axis=1)])
        return replace(new, words=words, counts=counts, order=order, untrained=untrained)

    def copy_into(self, weights: Weights, rows: ModelRows) -> Array:
        """Copy the old weights into floats, and return for each word whether it is an old one."""
        vectors = self.vectors.matrix
        theirs = self.vectors.subwords
        ours = rows.subwords(weights.numbers)
        if ours and theirs and theirs.hashing == ours.hashing:
            their_rows = theirs.rows_of(ours.used)
            weights.numbers(NGRAMS)[their_rows >= 0] = theirs.matrix[their_rows[their_rows >= 0]]
        if ours:
            vectors = vectors.copy()
            ours.decompose(self.vectors.words, vectors)
        places = self._places(rows.words)
        for name, matrix in {INPUT: vectors, **self.outputs}.items():
            if name in weights.matrices:
                weights.numbers(name)[places] = matrix
        is_old = np.zeros(len(rows.words), np.bool_)
        is_old[places] = self.vectors.matrix.any(axis=1)  # a word that was never trained is as good as new
        log.info("%s words from %s, and %s new ones", f"{len(places):,}", self.name, f"{(~is_old).sum():,}")
        return is_old


def _from_checkpoint(path: PathLike, must_be_finished: bool) -> StartingPoint:
    run = load_run(checkpoint_store(path))
    if run is None or run.state is None:
        raise Error(f"the checkpoint {path} has no weights yet; to finish its run, repeat the command that began it")
    if run.ending == "failed":
        raise Error(f"the run in {path} failed, so its weights are of no use; repeat it with other settings")
    if must_be_finished and not (run.is_finished or run.ending == "early"):
        raise Error(
            f"the run in {path} was stopped in epoch {len(run.state.epochs) + 1} of {run.settings['epochs']}; "
            "to finish it, repeat the command that began it"
        )
    arrays = run.arrays
    rows = ModelRows.from_arrays(arrays, path)
    vectors = rows.contents(arrays[INPUT], rows.subwords(arrays.__getitem__))
    # The rows of hs are the nodes of a tree that new counts will not rebuild.
    outputs: dict[str, Array] = {
        name: rows.in_order(arrays[name]) for name in ("nce", "ns", "softmax") if name in arrays
    }
    settings = {name: value for name, value in run.settings.items() if name not in run.derived}
    return StartingPoint(str(path), vectors, outputs, settings, is_checkpoint=True, mix=arrays.get("mix"))


def _from_vectors(name: str, vectors: Contents) -> StartingPoint:
    settings = {}
    for option, value in (vectors.settings or {}).items():
        with suppress(KeyError, UsageError):  # the header of another program's model may hold anything
            settings[option] = checked(option, value, OPTIONS[option])
    outputs = {} if vectors.outputs is None else {"ns": vectors.outputs}
    if vectors.output_side:
        outputs = {settings.get("objective", "ns"): vectors.output_side.matrix}
        settings |= {"keep_output": True, "history_decay": vectors.output_side.history_decay}
    return StartingPoint(name, vectors, outputs, settings, mix=vectors.output_side.mix if vectors.output_side else None)


def _from_file(path: PathLike, given: Values) -> Contents:
    """Read the starting vectors. Our files are UTF-8, and those of other programs have the corpus's encoding."""
    decoding = {name: given[name] for name in ("encoding", "encoding_errors") if name in given}
    try:
        return read_vectors(path, for_training=True)
    except Error:
        if not decoding:
            raise
    return read_vectors(path, for_training=True, **decoding)


def read_starting_point(given: Values, is_resumed: bool) -> StartingPoint | None:
    old = given.get("update", given.get("init_from"))
    if old is None:
        return None
    if isinstance(old, Vectors):
        if not np.isfinite(old.matrix).all() or len(set(old.words)) < len(old):
            raise UsageError(f"the vectors of {flag('init_from')} hold NaN, infinity or a word twice")
        return _from_vectors("the given vectors", contents_of(old))
    if not isinstance(old, str | os.PathLike) or old == "":
        raise UsageError(f"{flag('init_from')} must be a path or a w2vfast.Vectors, not {repr(old)[:60]}")
    if os.path.isdir(old):
        return _from_checkpoint(old, not is_resumed and ("update" in given or given.get("freeze", False)))
    if "update" in given:
        raise UsageError(
            f"{flag('update')} needs the directory of a {flag('checkpoint')}, not {old}; "
            f"{flag('init_from')} takes vectors"
        )
    return _from_vectors(str(old), _from_file(old, given))
