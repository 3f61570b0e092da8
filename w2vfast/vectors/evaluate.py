"""Scores on test sets, by the same rules as gensim: case is ignored, and items with an unknown word are left out."""

import os
import unicodedata
from itertools import groupby
from typing import Any

import numpy as np

from w2vfast.arrays import Array, unit
from w2vfast.errors import UsageError
from w2vfast.system.files import PathLike
from w2vfast.system.inputs import UTF8
from w2vfast.vectors.testsets import Analogies, Columns, Similarities, read_test_set
from w2vfast.vectors.vectors import Vectors, load

_SCORES_AT_ONCE = 1 << 24


def _folded(word: str) -> str:
    """Return the word in capitals, with each accent in one form. Files from a Mac may have the other."""
    return unicodedata.normalize("NFC", word).upper()


def _rows_by_word(words: list[str]) -> dict[str, list[int]]:
    """Map each folded word to the rows of its spellings, commonest first."""
    rows: dict[str, list[int]] = {}
    for row, word in enumerate(words):
        rows.setdefault(_folded(word), []).append(row)
    return rows


def _count_correct(questions: list[list[list[int]]], units: Array) -> int:
    """Count the right answers. The answer is the word nearest to b − a + c, other than those three.

    Its cosine is a sum of three cosines, and questions share their words: one product per word serves them all.
    """
    asked = sorted({rows[0] for question in questions for rows in question[:3]})
    half = len(questions) // 2
    if half and len(asked) * len(units) > _SCORES_AT_ONCE:
        return _count_correct(questions[:half], units) + _count_correct(questions[half:], units)
    correct = 0
    cosines = dict(zip(asked, units[asked] @ units.T, strict=True))
    for (a, b), group in groupby(questions, key=lambda question: question[:2]):
        difference = cosines[b[0]] - cosines[a[0]]
        difference[a + b] = -np.inf
        for _, _, c, expected in group:
            scores = difference + cosines[c[0]]
            scores[c] = -np.inf
            correct += int(scores.argmax()) in expected
    return correct


def _score_analogies(vectors: Vectors, analogies: Analogies, restrict: int | None) -> dict[str, Any]:
    def summary(correct: int, answered: int, total: int) -> dict[str, Any]:
        return {"score": correct / answered if answered else None, "answered": answered, "total": total}

    rows = _rows_by_word(vectors.words[:restrict])
    units = unit(vectors.matrix[:restrict])
    sections = []
    sums = np.zeros(3, np.int64)
    for name, questions in analogies.sections:
        known = [found for question in questions if all(found := [rows.get(_folded(word), []) for word in question])]
        counts = _count_correct(known, units) if known else 0, len(known), len(questions)
        sections.append({"section": name, **summary(*counts)})
        sums += counts
    return {"kind": "analogy", **summary(*sums.tolist()), "sections": sections}


def _ranks(values: Array) -> Array:
    """Rank the values. Ties share their mean rank."""
    _, groups, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(sizes) - (sizes - 1) / 2)[groups]


def _score_similarities(vectors: Vectors, similarities: Similarities) -> dict[str, Any]:
    rows = _rows_by_word(vectors.words)

    def spelling(word: str) -> str | None:
        if _folded(word) in rows:
            return vectors.words[rows[_folded(word)][0]]
        return word if vectors.subwords and vectors.get(word) is not None else None

    pairs = ((spelling(a), spelling(b), score) for a, b, score in similarities.pairs)
    known = [pair for pair in pairs if None not in pair]
    spearman = None
    if known:
        firsts, seconds, scores = zip(*known, strict=True)
        cosines = (unit(vectors[firsts]) * unit(vectors[seconds])).sum(axis=1)
        if np.ptp(cosines) and np.ptp(scores):
            spearman = float(np.corrcoef(_ranks(cosines), _ranks(np.array(scores)))[0, 1])
    return {"kind": "similarity", "score": spearman, "answered": len(known), "total": len(similarities.pairs)}


def score(vectors: Vectors, test_set: Analogies | Similarities, restrict: int | None = 30_000) -> dict[str, Any]:
    """Score a test set.

    Analogies are asked and answered among the first `restrict` words. A score that is undefined is None.
    """
    if isinstance(test_set, Analogies):
        return _score_analogies(vectors, test_set, restrict)
    return _score_similarities(vectors, test_set)


def evaluate(
    vectors: Vectors | PathLike,
    *test_sets: PathLike,
    restrict: int | None = 30_000,
    columns: Columns | None = None,
    encoding: str = UTF8,
    delimiter: str | None = None,
    header: bool | None = None,
) -> list[dict[str, Any]]:
    """Score vectors on analogy and similarity sets. Returns the list that `w2vfast evaluate --json` prints.

    Args:
        vectors: The vectors, or their file.
        test_sets: Files with four words a line, or two words and a score.
        restrict: Analogies are asked and answered among the first N words; 0 or None for all.
        columns: Of a similarity set: the names, or numbers from 1, of the two words and the score.
        encoding: The encoding of the test sets.
        delimiter: What lies between their cells.
        header: Whether their first row is a header.
    """
    if not test_sets or not all(isinstance(path, str | os.PathLike) for path in test_sets):
        raise UsageError("evaluate takes the vectors, and then the path of each test set")
    reading = {"encoding": encoding, "delimiter": delimiter, "header": header}
    read = [(os.fspath(path), read_test_set(path, columns, **reading)) for path in test_sets]
    loaded = vectors if isinstance(vectors, Vectors) else load(vectors)
    return [{"file": name, **score(loaded, test_set, restrict or None)} for name, test_set in read]
