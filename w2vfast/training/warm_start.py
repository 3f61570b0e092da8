"""--init-from and --update: the model that a run starts from, and the settings that it passes on."""

import os
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from w2vfast.arrays import Array, digest
from w2vfast.corpus.escapes import MAX_TOKEN_BYTES, to_bytes
from w2vfast.corpus.reading import Source
from w2vfast.corpus.vocabulary import Vocabulary
from w2vfast.errors import Error, UsageError, flag
from w2vfast.formats.dispatch import read_vectors
from w2vfast.formats.model import TrainedModel, without_misfits
from w2vfast.model.weights import INPUT, NGRAMS, Weights
from w2vfast.settings.commands import TABLE
from w2vfast.settings.option import Inherited, checked
from w2vfast.settings.settings import OPTIONS, Settings, Values
from w2vfast.system.files import PathLike
from w2vfast.system.inputs import UTF8
from w2vfast.system.progress import logger
from w2vfast.tables.ids import id_rules_of
from w2vfast.training.rows import RowLayout
from w2vfast.training.saved_run import checkpoint_store, load_run

log = logger(__name__)
_LEAST_KNOWN_SHARE = 0.05


class StartingPoint(NamedTuple):
    name: str
    model: TrainedModel  # its settings lack those that its corpus decided
    is_checkpoint: bool = False

    @property
    def outputs(self) -> dict[str, Array]:
        """Return the output matrix, if there is one, under its name in Weights."""
        model = self.model
        matrix = model.output_side.matrix if model.output_side else model.outputs
        return {} if matrix is None else {(model.settings or {}).get("objective", "ns"): matrix}

    def recorded_settings(self) -> dict[str, Any]:
        """Return the stored settings, and those that the vectors themselves show."""
        recorded = dict(self.model.settings or {})
        recorded["dim"] = self.model.matrix.shape[1]
        tokenizer = self.model.tokenizer
        if tokenizer.lowercase:
            recorded["lowercase"] = True
        if tokenizer.tokenize != "space":
            recorded["tokenize"] = tokenizer.tokenize
        if tokenizer.passes:
            recorded["phrases"] = tokenizer
        if self.model.subwords:
            recorded |= {"subwords": True, **self.model.subwords.hashing._asdict()}
        return recorded

    def digest(self) -> str:
        words = np.frombuffer("\n".join([*self.model.words, ""]).encode(), np.uint8)
        outputs = self.outputs.values() if self.is_checkpoint else ()  # released checkpoints hold this hash
        return digest(words, self.model.matrix, *outputs)

    def vocabulary(self) -> Vocabulary:
        """Return the words that a corpus could hold."""
        tokens = [word for word in self.model.words if "\0" not in word and 0 < len(to_bytes(word)) <= MAX_TOKEN_BYTES]
        return Vocabulary.of(tokens, [1] * len(tokens))

    def _places(self, words: list[str]) -> Array:
        index = {word: number for number, word in enumerate(words)}
        return np.array([index[word] for word in self.model.words], np.int64)

    def refuse_unrelated(self, new: RowLayout, is_update: bool) -> None:
        """Refuse an unrelated corpus. A few old words may seed a new model, but an update needs much in common."""
        assert new.counts is not None
        old = set(self.model.words)
        is_known = np.array([word in old for word in new.words])
        known_share = new.counts[is_known].sum() / new.counts.sum()
        is_a_seed = not is_update and is_known.sum() >= _LEAST_KNOWN_SHARE * len(old)
        if known_share < _LEAST_KNOWN_SHARE and not is_a_seed:
            raise Error(
                f"only {known_share:.1%} of the new tokens are words of {self.name}: {new.words[0]!r} is new, and "
                f"{self.model.words[0]!r} old; spell both alike, or train a new model"
            )

    def added_to(self, new: RowLayout, old_counts: Array | None, keep_rows: bool) -> RowLayout:
        """Join the old words with the new.

        Those that the text lacks come last in training, and no objective draws or scores them.
        """
        words = list(dict.fromkeys(new.words + self.model.words))
        places = self._places(words)
        counts = np.zeros(len(words), np.int64)
        if new.counts is not None:
            counts[: len(new.words)] = new.counts
        if old_counts is not None:
            counts[places] += old_counts
        order = None
        if keep_rows:
            order = np.append(places, np.setdiff1d(np.arange(len(words)), places))
        untrained = None
        if new.untrained is not None:
            untrained = np.setdiff1d(new.untrained, places[self.model.matrix.any(axis=1)])
        return replace(new, words=words, counts=counts, order=order, untrained=untrained)

    def copy_into(self, weights: Weights, rows: RowLayout) -> Array:
        """Copy the old weights into floats, and return for each word whether it is an old one."""
        vectors = self.model.matrix
        theirs = self.model.subwords
        ours = rows.subwords(weights.numbers)
        if ours and theirs and theirs.hashing == ours.hashing:
            their_rows = theirs.rows_of(ours.used)
            weights.numbers(NGRAMS)[their_rows >= 0] = theirs.matrix[their_rows[their_rows >= 0]]
        if ours:
            vectors = vectors.copy()
            ours.decompose(self.model.words, vectors)
        places = self._places(rows.words)
        for name, matrix in {INPUT: vectors, **self.outputs}.items():
            if name in weights.matrices:
                weights.numbers(name)[places] = matrix
        is_old = np.zeros(len(rows.words), np.bool_)
        is_old[places] = self.model.matrix.any(axis=1)  # a word that was never trained is as good as new
        log.info(
            "%s words from %s, and %s new ones", f"{len(places):,}", self.name, f"{len(rows.words) - len(places):,}"
        )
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
    rows = RowLayout.from_arrays(arrays, run.fitted, path)
    model = rows.model(arrays[INPUT], rows.subwords(arrays.__getitem__))
    model.settings = {name: value for name, value in run.settings.items() if name not in run.derived}
    if run.settings["objective"] != "hs":  # its rows are the nodes of a tree that new counts will not rebuild
        model.outputs = rows.in_order(arrays[run.settings["objective"]])
    return StartingPoint(str(path), model, is_checkpoint=True)


def _from_vectors(name: str, model: TrainedModel) -> StartingPoint:
    settings = {}
    for option, value in (model.settings or {}).items():
        with suppress(KeyError, UsageError):  # the header of another program's model may hold anything
            settings[option] = checked(option, value, OPTIONS[option])
    if model.output_side:
        settings |= {"keep_output": True, "history_decay": model.output_side.history_decay}
    return StartingPoint(name, replace(model, settings=settings))


def _from_file(path: PathLike, given: Values) -> TrainedModel:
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
    if isinstance(old, TrainedModel):
        if not np.isfinite(old.matrix).all() or len(set(old.words)) < len(old.words):
            raise UsageError(f"the vectors of {flag('init_from')} hold NaN, infinity or a word twice")
        return _from_vectors("the given vectors", without_misfits(old))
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


_TOKENIZING = "lowercase", "tokenize", "phrases"
#: With another value of one of these, some of the old model is of no use.
_FOUNDATIONS = *_TOKENIZING, "subwords", "min_n", "max_n", "buckets"


def inherited_settings(start: StartingPoint, given: Values, source: Source, options: Collection[str]) -> dict[str, Any]:
    """Return the old model's settings that this command accepts."""
    recorded = start.recorded_settings()
    if given.get("dim", recorded["dim"]) != recorded["dim"]:
        raise UsageError(
            f"{start.name} has vectors of dim {recorded['dim']}, not {given['dim']}; leave out {flag('dim')}"
        )

    is_update = "update" in given
    wanted = {Inherited.ALWAYS, Inherited.BY_UPDATE} if is_update else {Inherited.ALWAYS}
    names = {name for name in options if OPTIONS[name].inherited in wanted}
    if source.text is None and not is_update:  # it is prepared already
        names -= set(_TOKENIZING)
    column = recorded.get("column")
    if is_update and column and "column" not in given:
        reading = Settings.of({"encoding": given.get("encoding", UTF8)})
        if not (source.text and source.text.looks_like_table(column, reading)):
            names -= set(TABLE)
            log.info(
                "%s was trained on a table, and the new corpus is read as text, since it lacks %r", start.name, column
            )
    values = {name: value for name, value in recorded.items() if name in names}
    if values.get("group_by") or given.get("group_by") or source.text is None:
        values |= id_rules_of(start.model.words)
    values.pop("word_rule", None)
    if start.model.tokenizer.tokenize != "space" or start.model.tokenizer.lowercase:
        values["word_rule"] = start.model.tokenizer.word_rule
    return values


def report_differences(start: StartingPoint, values: Values) -> None:
    recorded = start.recorded_settings()
    differences = []
    for name in filter(recorded.__contains__, _FOUNDATIONS):
        if name == "phrases":
            if values[name] is None or values[name].passes != recorded[name].passes:
                differences.append("other phrases")
        elif recorded[name] != values[name]:
            differences.append(f"{flag(name, recorded[name])} (now {values[name]})")
    if differences:
        log.warning("%s was trained with %s", start.name, ", ".join(differences))
