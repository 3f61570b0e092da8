"""The quality of vectors, for the columns beside a time."""

from collections.abc import Iterable
from pathlib import Path

from w2vfast import Vectors, evaluate


def scores(vectors: Vectors, test_sets: Iterable[Path], by_kind: bool = False) -> dict[str, float]:
    """Score the vectors.

    `by_kind` splits analogies as Mikolov's set does, where the names of syntactic sections start with "gram".
    """
    found = {}
    for path in test_sets:
        (result,) = evaluate(vectors, path)
        found[path.stem] = result["score"]
        for kind in ("semantic", "syntactic") if by_kind and "sections" in result else ():
            parts = [part for part in result["sections"] if part["section"].startswith("gram") == (kind == "syntactic")]
            correct = sum((part["score"] or 0) * part["answered"] for part in parts)
            found[kind] = correct / max(1, sum(part["answered"] for part in parts))
    return found
