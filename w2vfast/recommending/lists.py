"""Lists of the best items that are allowed, for the recommender and for links."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.vectors.ranking import Ranking, Tiles, top_k

NO_ITEM = -1


class Entries(NamedTuple):
    """Some cells of a matrix of scores."""

    queries: Array
    rows: Array
    values: Array


def with_added(tiles: Tiles, entries: Entries) -> Tiles:
    """Add the entries to the tiles. No cell may be listed twice."""
    if not len(entries.rows):
        return tiles
    order = entries.rows.argsort()
    queries, rows, values = entries.queries[order], entries.rows[order], entries.values[order]

    def added(part: slice) -> Array:
        scores = tiles(part)
        here = slice(*rows.searchsorted((part.start, part.stop)).tolist())
        scores[rows[here] - part.start, queries[here]] += values[here]
        return scores

    return added


def barring(queries: Array, rows: Array) -> Entries:
    return Entries(queries, rows, np.full(len(rows), -np.inf, np.float32))


def best_allowed(
    tiles: Tiles, queries: int, top: int, barred: Entries, items: int, is_barred: Array | None = None
) -> Ranking:
    """Rank the allowed items.

    Some items are barred for one query, and some for all. Where too few are left, the rest are NO_ITEM.
    """
    tiles = with_added(tiles, barred)

    def allowed(part: slice) -> Array:
        scores = tiles(part)
        if is_barred is not None:
            np.copyto(scores, -np.inf, where=is_barred[part, None])
        return scores

    rows, scores = top_k(allowed, queries, items, min(top, items))
    return np.where(scores > -np.inf, rows, NO_ITEM), scores


def joined(parts: Iterable[Ranking], width: int) -> Ranking:
    parts = list(parts)
    if len(parts) == 1:
        return parts[0]
    rows, scores = zip((np.zeros((0, width), np.int64), np.zeros((0, width), np.float32)), *parts, strict=True)
    return np.concatenate(rows), np.concatenate(scores)


def only_among(tiles: Tiles, allowed: Entries) -> Tiles:
    """Bar every cell that is not among the entries."""
    order = np.argsort(allowed.rows)
    queries = allowed.queries[order]
    rows = allowed.rows[order]

    def kept(part: slice) -> Array:
        scores = tiles(part)
        here = slice(*rows.searchsorted((part.start, part.stop)))
        cells = rows[here] - part.start, queries[here]
        result = np.full_like(scores, -np.inf)
        result[cells] = scores[cells]
        return result

    return kept


def entries_of(lists: Sequence[Array]) -> Entries:
    """Return entries that bar the rows of each query's list."""
    return barring(np.repeat(np.arange(len(lists)), list(map(len, lists))), np.concatenate(lists))
