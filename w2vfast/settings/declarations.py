"""The options of the commands that read a corpus: each one's name, default, range, help, needs and inheritance.

Those of the model are in hyperparameters.py. After a change, run scripts/generate.py.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

from w2vfast.settings.hyperparameters import Hyperparameters
from w2vfast.settings.layers import Layer, Layered, Origin
from w2vfast.settings.option import Inherited, Need, job_option, option, options_in, path_option
from w2vfast.settings.presets import PRESETS
from w2vfast.system.files import PathLike
from w2vfast.system.inputs import UTF8, check_encoding
from w2vfast.system.resources import usable_cpus

FORMATS = ("text", "binary", "glove", "npz", "fasttext", "parquet")
HISTORY_DECAY = 0.3
ENCODING_ERRORS = ("strict", "replace")
TOKENIZERS = ("space", "words")
#: The present version of `--tokenize words`. text/characters.py has all versions.
WORD_RULE = 2

_LEARNING = Need(
    lambda settings: settings.phrases is None,
    "is for learning, but --phrases applies saved phrases and learns nothing; leave one out",
    is_strict=True,
)
_TABLE = Need(lambda settings: settings.column, "has no effect without --column")
_WORD_ROWS = Need(
    lambda settings: settings.objective != "hs",
    "has nothing to write, since under --objective hs the output rows are tree nodes, not words",
    is_strict=True,
)


@dataclass(frozen=True, kw_only=True)
class TextSettings(Layered):
    """How text becomes counted tokens."""

    encoding: str = job_option(UTF8, "Corpus", str, "Encoding of the text.", "NAME")
    encoding_errors: str = job_option("strict", "Corpus", ENCODING_ERRORS, "What to do with bytes that are not text.")
    lowercase: bool = option(False, "Corpus", bool, "Lower-case the text.", inherited=Inherited.ALWAYS)
    tokenize: str = option(
        "space",
        "Corpus",
        TOKENIZERS,
        "Split at white space, or keep only runs of letters and digits.",
        needs=(
            Need(
                lambda settings: not settings.group_by,
                "words cannot be used with --group-by, where each row is one token",
                is_strict=True,
            ),
        ),
        inherited=Inherited.ALWAYS,
    )
    phrases: Any = option(
        None,
        "Corpus",
        object,
        "Join the phrases saved in this file.",
        "PATH",
        fixed=False,
        inherited=Inherited.ALWAYS,
        annotation="PathLike | w2vfast.Phrases",
    )
    min_count: int = option(5, "Corpus", int, "Leave out rarer words.", "N", low=0, high=2**62)
    temp_dir: PathLike | None = path_option("Corpus", "Where the encoded text is kept.  [default: $TMPDIR]", "DIR")

    column: str | None = option(None, "Table", str, "The corpus is a table; this column holds the text.", "NAME")
    group_by: str | list[str] | None = option(
        None,
        "Table",
        str,
        "Each row is one token, and a group's rows form a line. Repeat it for a key of several columns.",
        "NAME",
        repeatable=True,
    )
    order_by: str | None = option(None, "Table", str, "Order a group's rows by this time or number.", "NAME")
    time_format: str | None = option(
        None,
        "Table",
        str,
        "How the times of --order-by are spelt, as for strptime.",
        "FORMAT",
        needs=(Need(lambda settings: settings.order_by, "has no effect without --order-by"),),
    )
    session_gap: float | None = option(
        None,
        "Table",
        float,
        "A longer pause between two events starts a new line.",
        "SECONDS",
        low=0,
        needs=(Need(lambda settings: settings.order_by, "needs --order-by", is_strict=True),),
    )
    no_header: bool = option(
        False, "Table", bool, "The first row is data, and columns are given by number, from 1.", needs=(_TABLE,)
    )
    missing: str | list[str] | None = option(
        None, "Table", str, "This cell means no value. It may be repeated.", "TEXT", needs=(_TABLE,), repeatable=True
    )

    threads: int = job_option(None, "Job", int, "Threads to use.  [default: usable CPUs]", "N", low=1, high=4096)

    #: Models and runs keep the version of `--tokenize words` that they began with.
    word_rule: int = WORD_RULE

    def __post_init__(self) -> None:
        check_encoding(self.encoding)
        if self.threads is None:
            object.__setattr__(self, "threads", usable_cpus())


#: The options that say how to read a table.
TABLE_OPTIONS = {name: declared for name, declared in options_in(TextSettings).items() if declared.group == "Table"}


@dataclass(frozen=True, kw_only=True)
class PhraseSettings(TextSettings):
    threshold: float = option(
        100.0, "Phrases", float, "Join pairs that score above this.", "X", low=0, needs=(_LEARNING,)
    )
    passes: int = option(
        1, "Phrases", int, "Each pass can double the length of a phrase.", "N", low=1, needs=(_LEARNING,)
    )
    connectors: PathLike | None = path_option(
        "Phrases", "Words that may stand inside a phrase, but not at its ends.", "english|FILE", needs=(_LEARNING,)
    )
    output: PathLike | None = path_option("Output", "Write the joined text; - is stdout.")
    save_phrases: PathLike | None = path_option("Output", "Write the phrases, for --phrases.", needs=(_LEARNING,))


@dataclass(frozen=True, kw_only=True)
class CorpusSettings(TextSettings):
    """How tokens become a vocabulary."""

    max_vocab: int | None = option(None, "Corpus", int, "Keep only the N commonest words.", "N", low=1)
    read_vocab: PathLike | None = path_option("Corpus", "Take the words and their counts from this file.")
    save_vocab: PathLike | None = path_option("Output", "Write the words and their counts.")


@dataclass(frozen=True, kw_only=True)
class Settings(Hyperparameters, CorpusSettings):
    """All that `train` can be told."""

    preset: str = option("text", "Options", tuple(PRESETS), "Defaults that suit this kind of data.")

    output: PathLike | None = path_option(
        "Output", "Where the vectors go.  [default: the input's stem + .vec, or .npz for a recommender]"
    )
    format: str | None = job_option(
        None,
        "Output",
        FORMATS,
        "Of the vectors.  [default: binary for .bin, npz for .npz, parquet for .parquet, else text]",
    )
    export: str = option(
        "input",
        "Output",
        ("input", "output", "average"),
        "Which matrix becomes the vectors.",
        needs=(
            _WORD_ROWS,
            Need(lambda settings: not settings.subwords, "must be input with --subwords", is_strict=True),
            Need(
                lambda settings: not settings.freeze, "must be input, the vectors that --freeze holds", is_strict=True
            ),
        ),
        fixed=False,
    )
    save_output: PathLike | None = path_option("Output", "Write the output matrix too.", needs=(_WORD_ROWS,))
    keep_output: bool = option(
        False,
        "Output",
        bool,
        "Keep the output side of the model in the npz file, for `recommend`.",
        needs=(_WORD_ROWS, Need(lambda settings: settings.export == "input", "needs --export input", is_strict=True)),
        fixed=False,
    )
    history_decay: float = option(
        HISTORY_DECAY,
        "Output",
        float,
        "For `recommend`: an item of a history counts this much beside the next.",
        "X",
        low=0,
        high=1,
        needs=(Need(lambda settings: settings.keep_output, "has no effect without --keep-output"),),
        fixed=False,
    )
    metrics: PathLike | None = path_option("Output", "Write settings, losses and times as JSON Lines.")

    valid: Any = job_option(None, "Schedule", object, "Report the loss on this text too.", "CORPUS")

    deterministic: bool = option(
        False,
        "Job",
        bool,
        "Give the same bytes on every run with this many threads.",
        needs=(Need(lambda settings: not settings.mpi, "cannot be used with --mpi", is_strict=True),),
    )
    mpi: bool = job_option(False, "Job", bool, "This process is one rank of a job of mpirun or srun.")
    checkpoint: PathLike | None = path_option("Job", "Save progress here, and resume from it.", "DIR")
    checkpoint_every: float = job_option(
        600.0,
        "Job",
        float,
        "Time between checkpoints.",
        "SECONDS",
        low=0,
        needs=(Need(lambda settings: settings.checkpoint, "has no effect without --checkpoint"),),
    )
    init_from: Any = job_option(
        None,
        "Job",
        object,
        "Go on from a checkpoint or a vectors file.",
        "PATH",
        needs=(Need(lambda settings: settings.update is None, "cannot be used with --update", is_strict=True),),
        annotation="PathLike | w2vfast.Vectors",
    )
    update: PathLike | None = path_option(
        "Job", "Go on from a checkpoint, with its settings. Old words keep their rows.", "CHECKPOINT"
    )
    freeze: bool = option(
        False,
        "Job",
        bool,
        "Hold the vectors of --init-from fixed.",
        needs=(
            Need(
                lambda settings: settings.init_from is not None or settings.update, "needs --init-from", is_strict=True
            ),
            Need(
                lambda settings: not settings.subwords,
                "cannot hold words that share n-grams; leave out --subwords",
                is_strict=True,
            ),
        ),
        inherited=Inherited.NEVER,
    )

    @classmethod
    def from_layers(cls, layers: Iterable[Layer]) -> Self:
        chosen = super().from_layers(layers)
        return chosen.with_layers(Layer(Origin.PRESET, PRESETS[chosen.preset]))

    @property
    def vector_files(self) -> list[PathLike]:
        return [path for path in (self.output, self.save_output) if path]

    @property
    def outputs(self) -> list[PathLike]:
        return [path for path in (*self.vector_files, self.save_vocab, self.metrics) if path]


#: The options of `train` that `tune` takes too. The others belong to one run.
TUNE_OPTIONS = [
    name
    for name, declared in options_in(Settings).items()
    if declared.group in ("Options", "Corpus", "Table", "Model")
    or name in ("epochs", "learning_rate", "history_decay", "threads", "seed")
]
