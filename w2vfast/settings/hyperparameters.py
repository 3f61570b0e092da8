"""The numbers and choices that define what is learnt. docs/objectives.md explains each."""

from dataclasses import dataclass
from typing import Any

from w2vfast.errors import flag
from w2vfast.settings.option import Inherited, Need, model_option, option

MAX_DIM = 16_384
MAX_NEGATIVE = 10_000
MAX_NGRAM = 100
#: In 16 bits, a factor must stay below 1, and a noise word may count nearly four times.
MAX_INT16_RATE = 0.25
#: Beyond this, the first vectors would round to a few integers.
MAX_INT16_DIM = 1024


def _draws_noise(settings: "ModelSettings") -> bool:
    return settings.objective in ("ns", "nce")


def fits_int16(settings: "Hyperparameters | RequestedHyperparameters") -> bool:
    rate = settings.learning_rate or 0
    return settings.objective != "softmax" and rate <= MAX_INT16_RATE and settings.dim <= MAX_INT16_DIM


def _ngram_option(default: int, text: str, high: int, *needs: Need) -> Any:
    subwords = Need(lambda settings: settings.subwords, f"has no effect without {flag('subwords')}")
    return model_option(default, "Model", int, text, "N", 1, high, needs=(subwords, *needs))


_NOISE = Need(_draws_noise, "has no effect, since only the objectives ns and nce draw noise words")


@dataclass(frozen=True, kw_only=True)
class ModelSettings:
    """The settings of the model that are known before the corpus is read."""

    model: str = model_option(
        "skipgram", "Model", ("skipgram", "cbow"), "Predict from each context word, or their mean."
    )
    objective: str = model_option(
        "ns",
        "Model",
        ("ns", "hs", "nce", "softmax"),
        "Negative sampling, hierarchical softmax, noise-contrastive estimation or exact softmax.",
    )
    dim: int = model_option(100, "Model", int, "Numbers in a vector.", "N", low=1, high=MAX_DIM)
    window: int = model_option(5, "Model", int, "Context words on each side, at most.", "N", low=1, high=2**31 - 1)
    fixed_window: bool = model_option(False, "Model", bool, "Use the whole window, not a radius drawn from 1..window.")
    forward_share: float = model_option(
        0.5,
        "Model",
        float,
        "How much later words count among those that a word predicts; 1 leaves out the earlier ones.",
        "X",
        low=0,
        high=1,
        needs=(Need(lambda settings: settings.model == "skipgram", f"has no effect with {flag('model', 'cbow')}"),),
    )
    negative: int = model_option(
        5, "Model", int, "Noise words per prediction (ns, nce).", "K", low=1, high=MAX_NEGATIVE, needs=(_NOISE,)
    )
    noise_exponent: float = model_option(
        0.75, "Model", float, "Draw noise words in proportion to count^X.", "X", needs=(_NOISE,)
    )
    independent_negatives: bool = model_option(
        False,
        "Model",
        bool,
        "Draw noise for each pair, and share none.",
        needs=(Need(_draws_noise, f"needs {flag('objective', 'ns')} or nce", is_strict=True),),
    )
    exclude_window: bool = model_option(
        False,
        "Model",
        bool,
        "Never draw a word of the same window (ns).",
        needs=(
            Need(
                lambda settings: settings.objective == "ns",
                f"needs {flag('objective', 'ns')}: nce would be biased by it, and the others draw no noise",
                is_strict=True,
            ),
        ),
    )
    subwords: bool = model_option(
        False, "Model", bool, "Add character n-grams, so that unknown words get vectors.", negatable=True
    )
    min_n: int = _ngram_option(
        3,
        "Characters in the shortest n-gram.",
        MAX_NGRAM,
        Need(lambda settings: settings.min_n <= settings.max_n, f"must not exceed {flag('max_n')}", is_strict=True),
    )
    max_n: int = _ngram_option(
        6,
        "Characters in the longest n-gram.",
        MAX_NGRAM,
        Need(lambda settings: settings.min_n <= settings.max_n, f"must not be below {flag('min_n')}", is_strict=True),
    )
    buckets: int = _ngram_option(2_000_000, "Rows that n-grams are hashed to.", 2**30)

    seed: int = option(1, "Job", int, "Seed of all random draws.", "N", low=0, high=2**64 - 1)

    #: Train hierarchical softmax beside the objective. Only the word2vec command and gensim's classes offer it.
    also_hs: bool = False
    #: Or else CBOW takes the sum of the context's vectors. Only gensim's classes offer that.
    cbow_mean: bool = True

    @property
    def objectives(self) -> tuple[str, ...]:
        """Return the objectives whose losses are summed."""
        return (self.objective, "hs") if self.also_hs else (self.objective,)

    @property
    def in_blocks(self) -> bool:
        """Return whether skip-gram's steps take several targets.

        A tree, or noise that depends on the window, allows one.
        """
        return not ("hs" in self.objectives or self.independent_negatives or self.exclude_window)


@dataclass(frozen=True, kw_only=True)
class RequestedHyperparameters(ModelSettings):
    """What the user has asked for. None leaves a value to the corpus."""

    sample: float | None = model_option(
        None,
        "Model",
        float,
        "Thin out words more frequent than this; 0 is off.  [default: 0.001, or more for a small vocabulary]",
        "T",
        low=0,
    )
    epochs: int | None = option(
        None, "Schedule", int, "Passes over the corpus.  [default: chosen for the job, and printed]", "N", low=1
    )
    learning_rate: float | None = option(
        None, "Schedule", float, "Rate at the start.  [default: chosen for the job, and printed]", "X", low=1e-30
    )
    min_learning_rate: float | None = option(
        None,
        "Schedule",
        float,
        "Rate at the end.  [default: the first rate × 1e-4]",
        "X",
        low=0,
        needs=(
            Need(
                lambda settings: settings.learning_rate is None or settings.min_learning_rate <= settings.learning_rate,
                f"must not exceed {flag('learning_rate')}",
                is_strict=True,
            ),
        ),
    )
    weight_decay: float | None = option(
        None,
        "Schedule",
        float,
        "Shrink the vectors before each epoch, against overfitting; 0 is off.  [default: chosen for the job]",
        "X",
        low=0,
        high=100,
    )
    precision: str | None = option(
        None,
        "Job",
        ("int16", "float32"),
        "The numbers that training works in. Outputs are float32.  [default: chosen for the job, and printed]",
        needs=(
            Need(
                lambda settings: settings.precision == "float32" or fits_int16(settings),
                f"int16 needs a {flag('learning_rate')} up to {MAX_INT16_RATE}, a {flag('dim')} up to "
                f"{MAX_INT16_DIM:,}, and another {flag('objective')} than softmax",
                is_strict=True,
            ),
        ),
        inherited=Inherited.NEVER,
    )


@dataclass(frozen=True, kw_only=True)
class Hyperparameters(ModelSettings):
    """What training works with. Every value is known."""

    sample: float
    epochs: int
    learning_rate: float
    min_learning_rate: float
    weight_decay: float = 0.0
    precision: str = "float32"
