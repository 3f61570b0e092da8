"""What the rows of the matrices stand for, and the vectors that they make."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar, cast

import numpy as np

from w2vfast.arrays import Array, Matrix
from w2vfast.corpus.escapes import from_lines
from w2vfast.corpus.vocabulary import Vocabulary
from w2vfast.formats.model import TrainedModel
from w2vfast.model.weights import NGRAMS
from w2vfast.system.files import PathLike
from w2vfast.text.ngrams import Hashing, NgramLists, Subwords
from w2vfast.text.tokenizer import Tokenizer, tokenizer_array, tokenizer_in

AnyMatrix = TypeVar("AnyMatrix", bound=Matrix)


@dataclass(frozen=True, eq=False)
class RowLayout:
    """The text's words come first, the commonest first. Old words that it lacks follow."""

    words: list[str]
    counts: Array | None  # None in the first version of checkpoints
    tokenizer: Tokenizer
    order: Array | None = None  # the rows as they are given out, if that is another order
    untrained: Array | None = None  # the rows of words that were never in a pair, if there are any
    hashing: Hashing | None = None
    buckets: Array | None = None  # of each row of n-grams
    ngrams: NgramLists | None = None  # the rows of each trained word's n-grams
    fitted: dict[str, Array] = field(default_factory=dict)  # a recipe's arrays, with the words as they are given out

    @property
    def ngram_rows(self) -> int:
        return 0 if self.buckets is None else len(self.buckets)

    def subwords(self, matrix: Callable[[str], Matrix]) -> Subwords | None:
        if self.hashing is None or self.buckets is None:
            return None
        return Subwords(self.hashing, self.buckets, np.asarray(matrix(NGRAMS)))

    def in_order(self, array: AnyMatrix) -> AnyMatrix | Array:
        return array if self.order is None else array[self.order]

    def model(self, matrix: Matrix, subwords: Subwords | None = None) -> TrainedModel:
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
        return TrainedModel(
            words,
            self.in_order(vectors),
            counts=counts,
            tokenizer=self.tokenizer,
            subwords=subwords,
            fitted=dict(self.fitted),
        )

    def arrays(self) -> dict[str, Array]:
        """Return the arrays that a checkpoint stores."""
        arrays = {
            "words": Vocabulary.of(self.words, []).word_bytes,
            "preparation": tokenizer_array(self.tokenizer),
            "counts": self.counts,
            "order": self.order,
            "untrained": self.untrained,
            "hashing": None if self.hashing is None else np.array(self.hashing),
            "buckets": self.buckets,
            **self.fitted,
        }
        return {name: array for name, array in arrays.items() if array is not None}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array], fitted: list[str], name: PathLike) -> "RowLayout":
        return cls(
            from_lines(arrays["words"].tobytes()),
            counts=arrays.get("counts"),
            tokenizer=tokenizer_in(arrays, name),
            order=arrays.get("order"),
            untrained=arrays.get("untrained"),
            hashing=Hashing(*arrays["hashing"].tolist()) if "hashing" in arrays else None,
            buckets=arrays.get("buckets"),
            fitted={name: arrays[name] for name in fitted},
        )
