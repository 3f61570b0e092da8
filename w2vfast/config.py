"""Every option's name, default, range and help, for the command line and Python alike."""

import difflib
import math
import os
from collections.abc import Hashable, Mapping
from dataclasses import Field, dataclass, field, fields
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

from w2vfast.errors import UsageError
from w2vfast.system.files import PathLike
from w2vfast.system.inputs import UTF8, check_encoding
from w2vfast.system.resources import usable_cpus

FORMATS = ("text", "binary", "glove", "npz")
ENCODING_ERRORS = ("strict", "replace")
MAX_DIM, MAX_NEGATIVE = 16_384, 10_000

#: What gensim's and fastText's options are called here. Their names are in lower case, without underscores.
_OTHER_NAMES = {
    "--dim": "vectorsize size",
    "--threads": "workers thread",
    "--model": "sg cbow",
    "--objective": "hs loss",
    "--learning-rate": "alpha lr startalpha",
    "--min-learning-rate": "minalpha endalpha",
    "--epochs": "iter epoch",
    "--window": "ws",
    "--negative": "neg",
    "--sample": "t",
    "--min-count": "mincount",
    "--noise-exponent": "nsexponent",
    "--fixed-window": "shrinkwindows",
    "--max-vocab": "maxfinalvocab maxvocabsize",
    "--init-from": "pretrainedvectors",
    "--metrics": "computeloss",
}


class Option(NamedTuple):
    group: str
    kind: Any  # bool, int, float, str, os.PathLike, or a tuple of choices
    help: str
    metavar: str | None = None
    low: float = -math.inf
    high: float = math.inf
    shapes_run: bool = True  # whether a checkpoint stores it; a path never is, since its content is what counts


def _option(default: Any, *description: Any, **details: Any) -> Any:
    return field(default=default, metadata={"option": Option(*description, **details)})


def _path(group: str, text: str, metavar: str = "PATH") -> Any:
    return _option(None, group, os.PathLike, text, metavar, shapes_run=False)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def our_flag(name: str) -> str | None:
    """For an option of gensim or fastText, however it is spelt."""
    plain = name.lower().replace("_", "").replace("-", "")
    return next((ours for ours, others in _OTHER_NAMES.items() if plain in others.split()), None)


def _checked(name: str, value: Any, option: Option) -> Any:
    """The value as a plain Python one, if it is of the option's kind and in its range."""
    kind = option.kind
    if kind is object:
        return value
    if isinstance(kind, tuple):
        valid, expected = isinstance(value, str) and value in kind, "one of " + ", ".join(kind)
    elif kind is bool:
        valid, expected = isinstance(value, Hashable) and value in (True, False), "True or False"
    elif kind in (int, float):
        is_number = isinstance(value, Integral if kind is int else Real) and not isinstance(value, bool)
        valid = is_number and option.low <= value <= option.high and abs(value) < math.inf
        expected = "a whole number" if kind is int else "a finite number"
        if option.low > -math.inf:
            expected += f" from {option.low:,} " + (f"to {option.high:,}" if option.high < math.inf else "up")
    else:
        valid, expected = isinstance(value, str | kind) and value != "", "a name" if kind is str else "a path"
    if not valid:
        raise UsageError(f"{flag(name)} must be {expected}, not {value!r}")
    return kind(value) if kind in (bool, int, float) else value


@dataclass(frozen=True, kw_only=True)
class Options:
    """Checks its fields against their descriptions."""

    #: The values that the user chose. The others are defaults.
    given: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)

    def __post_init__(self) -> None:
        for entry in fields(self):
            value = getattr(self, entry.name)
            if "option" in entry.metadata and not (value is None and entry.default is None):
                object.__setattr__(self, entry.name, _checked(entry.name, value, entry.metadata["option"]))

    @classmethod
    def from_keywords(cls, keywords: dict[str, Any]) -> Self:
        names = [entry.name for entry in fields(cls) if "option" in entry.metadata]
        for unknown in keywords.keys() - names:
            ours = [name for name in names if flag(name) == our_flag(unknown)]
            close = ours or difflib.get_close_matches(unknown, names, 1)
            raise UsageError(f"there is no option {unknown!r}" + (f"; did you mean {close[0]!r}?" if close else ""))
        return cls(**keywords, given={name: value for name, value in keywords.items() if value is not None})

    def with_defaults(self, defaults: Mapping[str, Any]) -> Self:
        """What the user chose, and these values in place of the usual defaults."""
        return type(self)(**{**defaults, **self.given}, given=self.given)

    @classmethod
    def shaping_fields(cls) -> list[Field[Any]]:
        """Those that shape the weights. The others may change from one start of a run to the next."""
        settings = (entry for entry in fields(cls) if entry.name != "given")
        return [entry for entry in settings if "option" not in entry.metadata or entry.metadata["option"].shapes_run]

    def _default_to(self, name: str, value: Any) -> None:
        if getattr(self, name) is None:
            object.__setattr__(self, name, value)


@dataclass(frozen=True, kw_only=True)
class TextSettings(Options):
    """How text becomes counted tokens."""

    encoding: str = _option(UTF8, "Corpus", str, "Encoding of the text.", "NAME", shapes_run=False)
    encoding_errors: str = _option(
        "strict", "Corpus", ENCODING_ERRORS, "What to do with bytes that are not text.", shapes_run=False
    )
    lowercase: bool = _option(False, "Corpus", bool, "Lower-case the text.")
    min_count: int = _option(5, "Corpus", int, "Leave out rarer words.", "N", low=0, high=2**62)
    temp_dir: PathLike | None = _path("Corpus", "Where the encoded text is kept.  [default: $TMPDIR]", "DIR")
    threads: int = _option(
        None, "Job", int, "Threads to use.  [default: usable CPUs]", "N", low=1, high=4096, shapes_run=False
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self._default_to("threads", usable_cpus())
        check_encoding(self.encoding)


@dataclass(frozen=True, kw_only=True)
class PhraseSettings(TextSettings):
    threshold: float = _option(100.0, "Phrases", float, "Join pairs that score above this.", "X", low=0)
    passes: int = _option(1, "Phrases", int, "Each pass can double the length of a phrase.", "N", low=1)


@dataclass(frozen=True, kw_only=True)
class CorpusSettings(TextSettings):
    """How tokens become a vocabulary."""

    max_vocab: int | None = _option(None, "Corpus", int, "Keep only the N commonest words.", "N", low=1)
    read_vocab: PathLike | None = _path("Corpus", "Take the words and their counts from this file.")
    save_vocab: PathLike | None = _path("Output", "Write the words and their counts.")


@dataclass(frozen=True, kw_only=True)
class Settings(CorpusSettings):
    """All that `train` can be told."""

    output: PathLike | None = _path("Output", "Where the vectors go.  [default: the corpus's stem + .vec]")
    format: str | None = _option(
        None, "Output", FORMATS, "[default: binary for .bin, npz for .npz, else text]", shapes_run=False
    )
    export: str = _option(
        "input", "Output", ("input", "output", "average"), "Which matrix becomes the vectors.", shapes_run=False
    )
    save_output: PathLike | None = _path("Output", "Write the output matrix too.")
    metrics: PathLike | None = _path("Output", "Write settings, losses and times as JSON Lines.")

    model: str = _option("skipgram", "Model", ("skipgram", "cbow"), "Predict from each context word, or their mean.")
    objective: str = _option(
        "ns",
        "Model",
        ("ns", "hs", "nce", "softmax"),
        "Negative sampling, hierarchical softmax, noise-contrastive estimation or exact softmax.",
    )
    dim: int = _option(
        None, "Model", int, "Numbers in a vector.  [default: 100, or as in --init-from]", "N", low=1, high=MAX_DIM
    )
    window: int = _option(5, "Model", int, "Context words on each side, at most.", "N", low=1, high=2**31 - 1)
    fixed_window: bool = _option(False, "Model", bool, "Use the whole window, not a radius drawn from 1..window.")
    negative: int = _option(5, "Model", int, "Noise words per prediction (ns, nce).", "K", low=1, high=MAX_NEGATIVE)
    noise_exponent: float = _option(0.75, "Model", float, "Draw noise words in proportion to count^X.", "X")
    independent_negatives: bool = _option(False, "Model", bool, "Draw noise for each pair, not for each window.")
    exclude_window: bool = _option(False, "Model", bool, "Never draw a word of the same window (ns).")
    sample: float = _option(1e-3, "Model", float, "Thin out words more frequent than this; 0 is off.", "T", low=0)

    epochs: int = _option(5, "Schedule", int, "Passes over the corpus.", "N", low=1)
    learning_rate: float = _option(
        None, "Schedule", float, "Rate at the start.  [default: chosen for the job, and printed]", "X", low=1e-30
    )
    min_learning_rate: float = _option(
        None, "Schedule", float, "Rate at the end.  [default: the first rate × 1e-4]", "X", low=0
    )
    valid: Any = _option(None, "Schedule", object, "Report the loss on this text too.", "CORPUS", shapes_run=False)

    seed: int = _option(1, "Job", int, "Seed of all random draws.", "N", low=0, high=2**64 - 1)
    deterministic: bool = _option(False, "Job", bool, "Give the same bytes on every run with this many threads.")
    checkpoint: PathLike | None = _path("Job", "Save progress here, and resume from it.", "DIR")
    checkpoint_every: float = _option(
        600.0, "Job", float, "Time between checkpoints.", "SECONDS", low=0, shapes_run=False
    )
    init_from: PathLike | None = _path("Job", "Go on from a checkpoint or a vectors file.")
    freeze: bool = _option(False, "Job", bool, "Hold the vectors of --init-from fixed.")

    #: Train hierarchical softmax beside the objective. Only the word2vec command offers it.
    also_hs: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._default_to("dim", None if self.init_from else 100)
        if self.learning_rate:
            self._default_to("min_learning_rate", self.learning_rate * 1e-4)
        contradictions = {
            "--min-learning-rate must not exceed --learning-rate": bool(self.learning_rate)
            and self.min_learning_rate > self.learning_rate,
            "under --objective hs the output rows are tree nodes, not words, so --export output, --export average "
            "and --save-output have nothing to write": self.objective == "hs"
            and (self.export != "input" or self.save_output is not None),
            "--independent-negatives needs --objective ns or nce": self.independent_negatives
            and self.objective not in ("ns", "nce"),
            "--exclude-window needs --objective ns: nce would be biased by it, and the others draw no noise": (
                self.exclude_window and self.objective != "ns"
            ),
            "--freeze needs --init-from": self.freeze and self.init_from is None,
            "--freeze holds input vectors fixed, so it needs --export input": self.freeze and self.export != "input",
        }
        for message, holds in contradictions.items():
            if holds:
                raise UsageError(message)

    @property
    def objectives(self) -> tuple[str, ...]:
        return (self.objective, "hs") if self.also_hs else (self.objective,)

    @property
    def outputs(self) -> list[PathLike]:
        return list(filter(None, (self.output, self.save_output, self.save_vocab, self.metrics)))
