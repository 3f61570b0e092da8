"""All that a file of vectors may hold. Only the words and the matrix are in every format."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

from w2vfast.arrays import Array
from w2vfast.documents.pooling import Pooling
from w2vfast.text.lexicon import Lexicon
from w2vfast.text.preparation import Phrases
from w2vfast.vectors.ngrams import Subwords

#: The parts of a model that only some formats hold, as messages name them.
NGRAMS = "the n-grams"
OUTPUT_VECTORS = "the output vectors"
PREPARATION = "how the text was prepared"
POOLING = "the pooling"
COUNTS = "the counts"


class OutputSide(NamedTuple):
    """What turns a history into scores: log P(word | history) = history · matrix[word] + offsets[word] + a constant."""

    matrix: Array
    offsets: Array
    history_decay: float  # an item counts this much beside the next
    mix: Array | None = None  # the weights of the score's terms, as recommending/mix.py lays them out


@dataclass(eq=False)
class Contents(Lexicon):
    matrix: Array
    _: KW_ONLY
    subwords: Subwords | None = None
    output_side: OutputSide | None = None
    pooling: Pooling | None = None
    #: With these two, a model can be trained further. Only fastText's format has the first.
    outputs: Array | None = None
    settings: Mapping[str, Any] | None = None


def parts_of(contents: Contents) -> list[str]:
    parts = {
        NGRAMS: contents.subwords,
        OUTPUT_VECTORS: contents.output_side,
        PREPARATION: contents.preparation != Phrases(),
        POOLING: contents.pooling,
        COUNTS: contents.counts is not None,
    }
    return [name for name, is_there in parts.items() if is_there]
