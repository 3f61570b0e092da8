"""Every option's name, default, range and help, for the command line and Python alike."""

from dataclasses import dataclass
from typing import Any

from w2vfast.descriptions import Options, option, path_option
from w2vfast.errors import UsageError
from w2vfast.system.files import PathLike
from w2vfast.system.inputs import UTF8, check_encoding
from w2vfast.system.resources import usable_cpus

FORMATS = ("text", "binary", "glove", "npz", "fasttext")
ENCODING_ERRORS = ("strict", "replace")
TOKENIZERS = ("space", "words")
MAX_DIM, MAX_NEGATIVE, MAX_NGRAM = 16_384, 10_000, 100
#: The options that say how to read a table.
TABLE_OPTIONS = "column", "group_by", "order_by"


def _refuse(contradictions: dict[str, Any]) -> None:
    for message, holds in contradictions.items():
        if holds:
            raise UsageError(message)


@dataclass(frozen=True, kw_only=True)
class TextSettings(Options):
    """How text becomes counted tokens."""

    encoding: str = option(UTF8, "Corpus", str, "Encoding of the text.", "NAME", shapes_run=False)
    encoding_errors: str = option(
        "strict", "Corpus", ENCODING_ERRORS, "What to do with bytes that are not text.", shapes_run=False
    )
    lowercase: bool = option(False, "Corpus", bool, "Lower-case the text.")
    tokenize: str = option(
        "space", "Corpus", TOKENIZERS, "Split at white space, or keep only runs of letters and digits."
    )
    column: str | None = option(None, "Corpus", str, "The corpus is a table; this column holds the text.", "NAME")
    group_by: str | None = option(None, "Corpus", str, "Each row is one token, and a group's rows form a line.", "NAME")
    order_by: str | None = option(None, "Corpus", str, "Order a group's rows by this time or number.", "NAME")
    phrases: Any = option(None, "Corpus", object, "Join the phrases saved in this file.", "PATH", shapes_run=False)
    min_count: int = option(5, "Corpus", int, "Leave out rarer words.", "N", low=0, high=2**62)
    temp_dir: PathLike | None = path_option("Corpus", "Where the encoded text is kept.  [default: $TMPDIR]", "DIR")
    threads: int = option(
        None, "Job", int, "Threads to use.  [default: usable CPUs]", "N", low=1, high=4096, shapes_run=False
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self._default_to("threads", usable_cpus())
        check_encoding(self.encoding)


@dataclass(frozen=True, kw_only=True)
class PhraseSettings(TextSettings):
    threshold: float = option(100.0, "Phrases", float, "Join pairs that score above this.", "X", low=0)
    passes: int = option(1, "Phrases", int, "Each pass can double the length of a phrase.", "N", low=1)
    connectors: PathLike | None = path_option(
        "Phrases", "Words that may stand inside a phrase, but not at its ends.", "english|FILE"
    )
    output: PathLike | None = path_option("Output", "Write the joined text; - is stdout.")
    save_phrases: PathLike | None = path_option("Output", "Write the phrases, for --phrases.")

    def __post_init__(self) -> None:
        super().__post_init__()
        learns = self.given.keys() & {"threshold", "passes", "connectors", "save_phrases", "min_count"}
        message = "--phrases applies saved phrases and learns nothing; leave out the options for learning"
        _refuse({message: self.phrases is not None and learns})


@dataclass(frozen=True, kw_only=True)
class CorpusSettings(TextSettings):
    """How tokens become a vocabulary."""

    max_vocab: int | None = option(None, "Corpus", int, "Keep only the N commonest words.", "N", low=1)
    read_vocab: PathLike | None = path_option("Corpus", "Take the words and their counts from this file.")
    save_vocab: PathLike | None = path_option("Output", "Write the words and their counts.")


@dataclass(frozen=True, kw_only=True)
class Settings(CorpusSettings):
    """All that `train` can be told."""

    output: PathLike | None = path_option("Output", "Where the vectors go.  [default: the corpus's stem + .vec]")
    format: str | None = option(
        None, "Output", FORMATS, "[default: binary for .bin, npz for .npz, else text]", shapes_run=False
    )
    export: str = option(
        "input", "Output", ("input", "output", "average"), "Which matrix becomes the vectors.", shapes_run=False
    )
    save_output: PathLike | None = path_option("Output", "Write the output matrix too.")
    metrics: PathLike | None = path_option("Output", "Write settings, losses and times as JSON Lines.")

    model: str = option("skipgram", "Model", ("skipgram", "cbow"), "Predict from each context word, or their mean.")
    objective: str = option(
        "ns",
        "Model",
        ("ns", "hs", "nce", "softmax"),
        "Negative sampling, hierarchical softmax, noise-contrastive estimation or exact softmax.",
    )
    dim: int = option(
        None, "Model", int, "Numbers in a vector.  [default: 100, or as in --init-from]", "N", low=1, high=MAX_DIM
    )
    window: int = option(5, "Model", int, "Context words on each side, at most.", "N", low=1, high=2**31 - 1)
    fixed_window: bool = option(False, "Model", bool, "Use the whole window, not a radius drawn from 1..window.")
    negative: int = option(5, "Model", int, "Noise words per prediction (ns, nce).", "K", low=1, high=MAX_NEGATIVE)
    noise_exponent: float = option(0.75, "Model", float, "Draw noise words in proportion to count^X.", "X")
    independent_negatives: bool = option(False, "Model", bool, "Draw noise for each pair, and share none.")
    exclude_window: bool = option(False, "Model", bool, "Never draw a word of the same window (ns).")
    sample: float = option(1e-3, "Model", float, "Thin out words more frequent than this; 0 is off.", "T", low=0)
    subwords: bool = option(False, "Model", bool, "Add character n-grams, so that unknown words get vectors.")
    min_n: int = option(3, "Model", int, "Characters in the shortest n-gram.", "N", low=1, high=MAX_NGRAM)
    max_n: int = option(6, "Model", int, "Characters in the longest n-gram.", "N", low=1, high=MAX_NGRAM)
    buckets: int = option(2_000_000, "Model", int, "Rows that n-grams are hashed to.", "N", low=1, high=2**30)

    epochs: int = option(5, "Schedule", int, "Passes over the corpus.", "N", low=1)
    learning_rate: float = option(
        None, "Schedule", float, "Rate at the start.  [default: chosen for the job, and printed]", "X", low=1e-30
    )
    min_learning_rate: float = option(
        None, "Schedule", float, "Rate at the end.  [default: the first rate × 1e-4]", "X", low=0
    )
    valid: Any = option(None, "Schedule", object, "Report the loss on this text too.", "CORPUS", shapes_run=False)

    seed: int = option(1, "Job", int, "Seed of all random draws.", "N", low=0, high=2**64 - 1)
    deterministic: bool = option(False, "Job", bool, "Give the same bytes on every run with this many threads.")
    mpi: bool = option(False, "Job", bool, "This process is one rank of a job of mpirun or srun.", shapes_run=False)
    checkpoint: PathLike | None = path_option("Job", "Save progress here, and resume from it.", "DIR")
    checkpoint_every: float = option(
        600.0, "Job", float, "Time between checkpoints.", "SECONDS", low=0, shapes_run=False
    )
    init_from: Any = option(None, "Job", object, "Go on from a checkpoint or a vectors file.", "PATH", shapes_run=False)
    update: PathLike | None = path_option(
        "Job", "Go on from a checkpoint, with its settings. Old words keep their rows.", "CHECKPOINT"
    )
    freeze: bool = option(False, "Job", bool, "Hold the vectors of --init-from fixed.")

    #: Train hierarchical softmax beside the objective. Only the word2vec command offers it.
    also_hs: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        is_warm = self.init_from is not None or self.update is not None
        self._default_to("dim", None if is_warm else 100)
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
            "--freeze needs --init-from": self.freeze and not is_warm,
            "give --init-from or --update, not both": self.init_from is not None and self.update is not None,
            "--min-n must not exceed --max-n": self.min_n > self.max_n,
            "with --subwords, only --export input gives word vectors": self.subwords and self.export != "input",
            "--freeze cannot hold words that share n-grams; leave out --subwords": self.subwords and self.freeze,
            "--mpi cannot be --deterministic": self.mpi and self.deterministic,
            "--freeze holds input vectors fixed, so it needs --export input": self.freeze and self.export != "input",
        }
        _refuse(contradictions)

    @property
    def objectives(self) -> tuple[str, ...]:
        return (self.objective, "hs") if self.also_hs else (self.objective,)

    @property
    def outputs(self) -> list[PathLike]:
        return list(filter(None, (self.output, self.save_output, self.save_vocab, self.metrics)))
