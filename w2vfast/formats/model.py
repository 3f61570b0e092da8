"""The one record of a trained model. Training returns it, the formats read and write it, and `Vectors` queries it."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple

from w2vfast.arrays import Array
from w2vfast.text.ngrams import Subwords
from w2vfast.text.tokenizer import Tokenizer

#: The parts of a model that only some formats hold, as messages name them.
NGRAMS = "the n-grams"
OUTPUT_VECTORS = "the output vectors"
TOKENIZER = "the tokenizer"
FITTED = "the pooling or other fitted arrays"
COUNTS = "the counts"


class OutputSide(NamedTuple):
    """What turns a history into scores: log P(word | history) = history · matrix[word] + offsets[word] + a constant."""

    matrix: Array
    offsets: Array
    history_decay: float  # an item counts this much beside the next


def is_per_word(name: str) -> bool:
    """Return whether a recipe's array of this name has a row for each word."""
    return name.endswith("_per_word") or name == "pooling_weights"  # that name is older than the rule


def is_in_vector_space(name: str) -> bool:
    """Return whether the rows of a recipe's array of this name turn with the vectors."""
    return name.endswith("_vectors")


@dataclass(eq=False)
class TrainedModel:
    """Only the words and the matrix are in every format."""

    words: list[str]
    matrix: Array  # float32, words × dim
    _: KW_ONLY
    counts: Array | None = None
    tokenizer: Tokenizer = Tokenizer()
    subwords: Subwords | None = None
    output_side: OutputSide | None = None
    fitted: dict[str, Array] = field(default_factory=dict)  # a recipe's arrays, by their names in a file
    settings: Mapping[str, Any] | None = None
    outputs: Array | None = None  # the output matrix alone, as checkpoints and fastText's models have it


def without_misfits(old: TrainedModel) -> TrainedModel:
    """Return a copy without the parts that no longer fit, after a user has replaced the words or the matrix."""
    model = TrainedModel(old.words, old.matrix, tokenizer=old.tokenizer, settings=old.settings)
    if old.counts is not None and len(old.counts) == len(old.words):
        model.counts = old.counts
    if old.subwords and old.subwords.matrix.shape[1] == old.matrix.shape[1]:
        model.subwords = old.subwords
    if old.output_side and old.output_side.matrix.shape == old.matrix.shape:
        model.output_side = old.output_side
    if all(len(array) == len(old.words) for name, array in old.fitted.items() if is_per_word(name)):
        model.fitted = dict(old.fitted)
    return model


def parts_of(model: TrainedModel) -> list[str]:
    parts = {
        NGRAMS: model.subwords,
        OUTPUT_VECTORS: model.output_side,
        TOKENIZER: model.tokenizer != Tokenizer(),
        FITTED: any(map(is_per_word, model.fitted)),
        COUNTS: model.counts is not None,
    }
    return [name for name, is_there in parts.items() if is_there]
