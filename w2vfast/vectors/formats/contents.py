"""All that a file of vectors may hold. Only the words and the matrix are in every format."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from w2vfast.arrays import Array
from w2vfast.text.lexicon import Lexicon
from w2vfast.vectors.ngrams import Subwords


@dataclass(eq=False)
class Contents(Lexicon):
    matrix: Array
    _: KW_ONLY
    subwords: Subwords | None = None
    #: With these two, a fastText model can be trained further.
    outputs: Array | None = None
    settings: Mapping[str, Any] | None = None
