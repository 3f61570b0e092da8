"""What the rows of the matrices stand for, and the vectors that they make."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar, cast

import numpy as np

from w2vfast.arrays import Array, Matrix
from w2vfast.corpus.escapes import from_lines
from w2vfast.corpus.vocabulary import Vocabulary
from w2vfast.model.weights import NGRAMS
from w2vfast.system.files import PathLike
from w2vfast.text.lexicon import Lexicon
from w2vfast.text.preparation import preparation_array, preparation_in
from w2vfast.vectors.formats.contents import Contents
from w2vfast.vectors.ngrams import Hashing, Subwords

AnyMatrix = TypeVar("AnyMatrix", bound=Matrix)


@dataclass(eq=False, kw_only=True)
class ModelRows(Lexicon):
    """The text's words come first, the commonest first. Old words that it lacks follow."""

    order: Array | None = None  # the rows as they are given out, if that is another order
    untrained: Array | None = None  # the rows of words that were never in a pair, if there are any
    hashing: Hashing | None = None
    buckets: Array | None = None  # of each row of n-grams
    mix: Array | None = None  # of a recommender's score
    popularity: Array | None = None  # what the mix's terms of items add to each one's score

    @property
    def ngram_rows(self) -> int:
        return 0 if self.buckets is None else len(self.buckets)

    def subwords(self, matrix: Callable[[str], Matrix]) -> Subwords | None:
        if self.hashing is None or self.buckets is None:
            return None
        return Subwords(self.hashing, self.buckets, np.asarray(matrix(NGRAMS)))

    def in_order(self, array: AnyMatrix) -> AnyMatrix | Array:
        return array if self.order is None else array[self.order]

    def contents(self, matrix: Matrix, subwords: Subwords | None = None) -> Contents:
        """Return what is saved, and leave the given matrix as it is.

        A word that was never trained has zeros for its own row.
        """
        vectors = np.array(matrix) if subwords or self.untrained is not None else cast(Array, matrix)
        if self.untrained is not None:
            vectors[self.untrained] = 0
        if subwords:
            subwords.compose(self.words, vectors)
        words = self.words if self.order is None else [self.words[row] for row in self.order]
        counts = None if self.counts is None else self.in_order(self.counts)
        return Contents(words, self.in_order(vectors), counts=counts, preparation=self.preparation, subwords=subwords)

    def arrays(self) -> dict[str, Array]:
        """Return the arrays that a checkpoint stores."""
        arrays = {
            "words": Vocabulary.of(self.words, []).word_bytes,
            "preparation": preparation_array(self.preparation),
            "counts": self.counts,
            "order": self.order,
            "untrained": self.untrained,
            "hashing": None if self.hashing is None else np.array(self.hashing),
            "buckets": self.buckets,
            "mix": self.mix,
        }
        return {name: array for name, array in arrays.items() if array is not None}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array], name: PathLike) -> "ModelRows":
        return cls(
            from_lines(arrays["words"].tobytes()),
            counts=arrays.get("counts"),
            preparation=preparation_in(arrays, name),
            order=arrays.get("order"),
            untrained=arrays.get("untrained"),
            hashing=Hashing(*arrays["hashing"].tolist()) if "hashing" in arrays else None,
            buckets=arrays.get("buckets"),
        )
