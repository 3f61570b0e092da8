"""New vectors from old: with more rows, rotated, or as gensim's."""

from dataclasses import replace
from typing import Any

import numpy as np

from w2vfast.arrays import Array, unit
from w2vfast.documents.pooling import pooling_of
from w2vfast.errors import UsageError, missing_extra
from w2vfast.formats.model import TrainedModel, is_in_vector_space, is_per_word


def prepended(old: TrainedModel, words: list[str]) -> TrainedModel:
    taken = set(old.words)
    for word in words:
        if word in taken:
            raise UsageError(f"{word!r} would have two rows")
        taken.add(word)
    counts = None if old.counts is None else np.pad(old.counts, (len(words), 0))
    new_rows = (len(words), 0), (0, 0)
    side = old.output_side
    if side:  # the new words are never recommended
        offsets = np.pad(side.offsets, (len(words), 0), constant_values=-np.inf)
        side = side._replace(matrix=np.pad(side.matrix, new_rows), offsets=offsets)
    fitted = dict(old.fitted)
    for name in filter(is_per_word, fitted):
        fitted[name] = np.pad(fitted[name], new_rows[: fitted[name].ndim])
    matrix = np.pad(old.matrix, new_rows)
    return replace(old, words=words + old.words, matrix=matrix, counts=counts, output_side=side, fitted=fitted)


def aligned(old: TrainedModel, ours: Array, theirs: Array) -> TrainedModel:
    """Rotate by orthogonal Procrustes on unit vectors, so that every common word counts alike.

    Cosines stay as they are.
    """
    if ours.shape != theirs.shape:
        raise UsageError(f"vectors of dim {ours.shape[1]} cannot be aligned to those of dim {theirs.shape[1]}")
    if not len(ours):
        raise UsageError("the two sets of vectors have no word in common, so they cannot be aligned")
    if len(ours) < ours.shape[1]:
        raise UsageError(
            f"{len(ours)} common words cannot fix a rotation in {ours.shape[1]} dimensions; it needs as many words"
        )
    left, _, right = np.linalg.svd((unit(ours).T @ unit(theirs)).astype(np.float64))
    rotation = (left @ right).astype(np.float32)
    subwords = old.subwords and replace(old.subwords, matrix=old.subwords.matrix @ rotation)
    side = old.output_side and old.output_side._replace(matrix=old.output_side.matrix @ rotation)
    pooling = pooling_of(old)
    fitted = {name: array @ rotation if is_in_vector_space(name) else array for name, array in old.fitted.items()}
    fitted |= pooling.rotated(rotation).arrays() if pooling else {}
    return replace(old, matrix=old.matrix @ rotation, subwords=subwords, output_side=side, fitted=fitted)


def keyed_vectors(model: TrainedModel) -> Any:
    try:
        from gensim.models.fasttext import FastTextKeyedVectors, KeyedVectors
    except ImportError:
        raise missing_extra("gensim", "to_gensim") from None
    words = model.words
    matrix = model.matrix
    counts = model.counts
    subwords = model.subwords
    result = FastTextKeyedVectors(matrix.shape[1], *subwords.hashing) if subwords else KeyedVectors(matrix.shape[1])
    result.index_to_key = list(words)
    result.key_to_index = {word: row for row, word in enumerate(words)}
    result.vectors = np.array(matrix)
    result.next_index = len(words)
    result.expandos["count"] = np.arange(len(words), 0, -1) if counts is None else counts.copy()
    if subwords:
        result.vectors_ngrams = np.zeros((subwords.hashing.buckets, matrix.shape[1]), np.float32)
        result.vectors_ngrams[subwords.used] = subwords.matrix
        result.vectors_vocab = np.array(matrix)
        subwords.decompose(words, result.vectors_vocab)
        result.recalc_char_ngram_buckets()
    return result
