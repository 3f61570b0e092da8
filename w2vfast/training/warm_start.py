"""--init-from: earlier vectors as the starting point for new text."""

import os
from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.corpus.tokenizer import MAX_TOKEN_BYTES
from w2vfast.corpus.vocabulary import Vocabulary
from w2vfast.errors import Error
from w2vfast.model.weights import INPUT, Weights
from w2vfast.system.files import PathLike
from w2vfast.training.checkpoint import WORDS, checkpoint_store, digest
from w2vfast.vectors.vectors import load


class StartingPoint(NamedTuple):
    words: list[str]
    matrices: dict[str, Array]  # named as in Weights

    def digest(self) -> str:
        return digest(Vocabulary.of(self.words, []).word_bytes, *self.matrices.values())

    def vocabulary(self) -> Vocabulary:
        """The words that a corpus could hold."""
        tokens = [word for word in self.words if word.split() == [word] and len(word.encode()) <= MAX_TOKEN_BYTES]
        return Vocabulary.of(tokens, [1] * len(tokens))

    def with_absent(self, words: list[str]) -> list[str]:
        """The text's words, and then the old ones that it lacks. No objective draws or scores those."""
        return list(dict.fromkeys(words + self.words))

    def copy_into(self, weights: Weights, words: list[str]) -> Array:
        """Returns, per word, whether it is an old one."""
        index = {word: number for number, word in enumerate(words)}
        places, old = np.array([index[word] for word in self.words], np.int64), np.zeros(len(words), np.bool_)
        for name in self.matrices.keys() & weights.matrices.keys():
            weights.assign(name, self.matrices[name], places)
        old[places] = True
        return old


def read_starting_point(path: PathLike) -> StartingPoint:
    if not os.path.isdir(path):
        vectors = load(path)
        return StartingPoint(vectors.words, {INPUT: vectors.matrix})
    _, arrays = checkpoint_store(path).load()
    if not arrays:
        raise Error(f"the checkpoint {path} has no weights yet")
    arrays.pop("hs", None)  # those rows are the nodes of a tree that new counts will not rebuild
    return StartingPoint(arrays.pop(WORDS).tobytes().decode().split("\n")[:-1], arrays)
