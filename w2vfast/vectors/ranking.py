"""The highest scores of each query. Scores are made a tile at a time, and dropped while they are in the cache."""

import threading
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from numbers import Integral
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from w2vfast.arrays import Array
from w2vfast.errors import UsageError
from w2vfast.system.resources import usable_cpus
from w2vfast.system.threads import ThreadPool

Query = TypeVar("Query")
#: Gives each query's scores in some columns, as a matrix that the caller may change.
Tiles: TypeAlias = Callable[[slice], Array]
#: The columns and the values of each query's highest scores, highest first.
Ranking: TypeAlias = tuple[Array, Array]

QUERIES_PER_TILE = 256
_SCORES_PER_TILE = 1 << 17
_BATCHES_PER_THREAD = 8
#: More would wait for the GIL.
_MOST_THREADS = 16
#: BLAS has one setting for the whole process, so calls that change it take turns.
_blas_lock = threading.Lock()


def check_top(top: int) -> None:
    if not isinstance(top, Integral) or top < 1:
        raise UsageError(f"--top must be a whole number from 1 up, not {top!r}")


class _Entries(NamedTuple):
    """Some scores, and where they are."""

    queries: Array
    columns: Array
    values: Array


def _contenders(tile: Array, first_column: int, to_beat: Array, top: int) -> _Entries:
    """The scores above their query's threshold. One that is NaN lets all pass."""
    is_out = tile <= to_beat
    if tile.shape[1] > top and tile.size - np.count_nonzero(is_out) > 4 * top * len(tile):
        is_out |= tile < np.partition(tile, -top)[:, -top, None]
    queries, columns = np.divmod(np.flatnonzero(~is_out), tile.shape[1])
    return _Entries(queries, first_column + columns, tile[queries, columns])


def _best_of(found: list[_Entries], queries: int, top: int) -> _Entries:
    """`top` for each query, in order. The sort is stable, so of equal scores the earlier wins."""
    entries = _Entries(*map(np.concatenate, zip(*found, strict=True)))
    order = np.lexsort((-entries.values, entries.queries))
    firsts = np.searchsorted(entries.queries[order], np.arange(queries))
    kept = order[firsts[:, None] + np.arange(top)].ravel()
    return _Entries(entries.queries[kept], entries.columns[kept], entries.values[kept])


def top_k(tiles: Tiles, queries: int, columns: int, top: int) -> Ranking:
    """Of equal scores, the first column wins. There must be `top` columns at least."""
    width = max(1, _SCORES_PER_TILE // queries)
    to_beat = np.full((queries, 1), np.nan, np.float32)
    found = []
    unsorted = 0
    for first in range(0, columns, width):
        stop = min(first + width, columns)
        found.append(_contenders(tiles(slice(first, stop)), first, to_beat, top))
        unsorted += len(found[-1].values)
        if stop == columns or (stop >= top and unsorted >= queries * top):
            best = _best_of(found, queries, top)
            to_beat = best.values.reshape(queries, top)[:, -1:].copy()
            found = [best]
            unsorted = 0
    return best.columns.reshape(queries, top), best.values.reshape(queries, top)


def top_k_of(scores: Array, top: int) -> Ranking:
    return top_k(lambda part: scores[:, part], len(scores), scores.shape[1], top)


def in_batches(rank: Callable[[list[Query]], Ranking], queries: Iterable[Query]) -> Iterator[Ranking]:
    """Each thread ranks its own batches. BLAS's threads would only spin while NumPy works on their products."""
    waiting = iter(queries)
    batches = iter(lambda: list(islice(waiting, QUERIES_PER_TILE)), [])
    with ThreadPool(min(usable_cpus(), _MOST_THREADS)) as pool:
        while some := list(islice(batches, _BATCHES_PER_THREAD * pool.size)):
            if len(some) == 1:
                yield rank(some[0])
                continue
            with _blas_lock, threadpool_limits(1, "blas"):
                rankings = pool.each(rank, some)
            yield from rankings
