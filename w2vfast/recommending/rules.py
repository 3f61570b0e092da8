"""The candidates and the exclusions of a request, for all its histories or for each."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from w2vfast.arrays import Array
from w2vfast.errors import UsageError
from w2vfast.recommending.lists import entries_of, only_among, with_added
from w2vfast.vectors.ranking import Tiles
from w2vfast.vectors.terms import listed
from w2vfast.vectors.vectors import Vectors, Word, are_candidates, rows_or_unknown

Rule: TypeAlias = Iterable[Word] | Iterable[Iterable[Word]] | None


class Rules(NamedTuple):
    is_barred: Array | None = None  # for every history
    candidates: list[Array] | None = None  # the rows for each history
    excluded: list[Array] | None = None

    def applied(self, tiles: Tiles, histories: Sequence[int]) -> Tiles:
        """Return the tiles of these histories, with what each may not list barred."""
        if self.candidates:
            tiles = only_among(tiles, entries_of([self.candidates[at] for at in histories]))
        if self.excluded:
            tiles = with_added(tiles, entries_of([self.excluded[at] for at in histories]))
        return tiles


def _rows_for_each(items: Vectors, lists: list[Any], histories: int, name: str) -> list[Array] | None:
    """Return each history's known rows, or None if the rule is one list for all."""
    if not lists or isinstance(lists[0], str) or not isinstance(lists[0], Iterable) or lists[0] in items:
        return None
    if len(lists) != histories:
        raise UsageError(f"{histories:,} histories need one list for {name}, or as many lists, and not {len(lists):,}")
    rows = [rows_or_unknown(items, listed(one, items.__contains__)) for one in lists]
    if name == "candidates" and any(map(len, rows)) and not any((one >= 0).any() for one in rows):
        raise UsageError("none of the candidates is in the model; spell them as the training data did")
    return [np.unique(one[one >= 0]) for one in rows]


def rules_of(items: Vectors, histories: int, candidates: Rule, exclude: Rule) -> Rules:
    rules = Rules()
    if candidates is not None:
        given = listed(candidates, items.__contains__)
        each = _rows_for_each(items, given, histories, "candidates")
        rules = Rules(~are_candidates(items, given)) if each is None else Rules(candidates=each)
    if exclude is None:
        return rules
    given = listed(exclude, items.__contains__)
    if each := _rows_for_each(items, given, histories, "exclude"):
        return rules._replace(excluded=each)
    rows = rows_or_unknown(items, given)
    is_barred = np.zeros(len(items), np.bool_) if rules.is_barred is None else rules.is_barred
    is_barred[rows[rows >= 0]] = True
    return rules._replace(is_barred=is_barred)
