"""All that a file of vectors may hold. Only the words and the matrix are in every format."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from w2vfast.arrays import Array
from w2vfast.text.preparation import Phrases
from w2vfast.vectors.ngrams import Subwords


class Contents(NamedTuple):
    words: list[str]
    matrix: Array
    counts: Array | None = None
    preparation: Phrases = Phrases()
    subwords: Subwords | None = None
    #: With these two, a fastText model can be trained further.
    outputs: Array | None = None
    settings: Mapping[str, Any] | None = None
