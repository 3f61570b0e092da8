"""The highest scores of each query. Scores are made a tile at a time, and dropped while they are in the cache."""

import math
import threading
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from numbers import Integral
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from w2vfast.arrays import Array
from w2vfast.errors import UsageError, flag
from w2vfast.system.resources import usable_cpus, usable_memory
from w2vfast.system.shared_state import SharedChange
from w2vfast.system.threads import ThreadPool

Query = TypeVar("Query")
#: Gives the scores of some items: a matrix with a row for each item and a column for each query.
Tiles: TypeAlias = Callable[[slice], Array]
#: A row for each query: its best items, best first, and their scores.
Ranking: TypeAlias = tuple[Array, Array]

QUERIES_PER_TILE = 512
_SCORES_PER_TILE = 1 << 19
#: Scores whose maximum stands for them in a first selection.
_GROUP = 16
_BATCHES_PER_THREAD = 15
#: More would wait for the GIL.
_MOST_THREADS = 16
_ALWAYS_FITS = 1e8  # bytes
#: A batch's lists have at most about this many entries together.
_ENTRIES_PER_BATCH = 1 << 17
_blas_on_one_thread = SharedChange(lambda: threadpool_limits(1, "blas"))


def check_top(top: int) -> None:
    if not isinstance(top, int | Integral) or top < 1:
        raise UsageError(f"{flag('top')} must be a whole number from 1 up, not {top!r}")


class _Entries(NamedTuple):
    queries: Array
    items: Array
    scores: Array


def _contenders(tile: Array, first_item: int, to_beat: Array, top: int) -> _Entries:
    """Return the scores above their query's threshold, in the order of the items. A threshold of NaN lets all pass."""
    items, queries = tile.shape
    group = math.gcd(items, _GROUP) if items >= 2 * _GROUP * top else 1
    members = tile.reshape(group, -1)
    maxima = np.maximum.reduce(members).reshape(-1, queries)
    is_out = maxima <= to_beat
    if len(maxima) > top and is_out.size - np.count_nonzero(is_out) > 2 * top * queries:
        lowest = np.partition(maxima, -top, axis=0)[-top]  # the tile itself has enough that reach this
        is_out |= maxima < lowest
        to_beat = np.fmax(to_beat, np.where(lowest > -np.inf, np.nextafter(lowest, -np.inf), np.nan))
    groups = np.flatnonzero(~is_out)
    scores = members[:, groups]
    member, place = np.nonzero(~(scores <= to_beat[groups % queries]))
    item, query = np.divmod(member * maxima.size + groups[place], queries)
    return _Entries(query, first_item + item, scores[member, place])


def _best_of(found: list[_Entries], queries: int, top: int) -> _Entries:
    """Return the best `top` for each query, in order. The sort is stable, so of equal scores the earlier wins."""
    entries = _Entries(*map(np.concatenate, zip(*found, strict=True)))
    order = np.lexsort((-entries.scores, entries.queries.astype(np.min_scalar_type(queries))))  # narrow sorts faster
    firsts = np.searchsorted(entries.queries[order], np.arange(queries))
    kept = order[firsts[:, None] + np.arange(top)].ravel()
    return _Entries(entries.queries[kept], entries.items[kept], entries.scores[kept])


def best_of_one(scores: Array, top: int) -> Ranking:
    """Rank one query's scores, with the few calls of NumPy that a server can afford."""
    groups = len(scores) // _GROUP
    maxima = scores[: groups * _GROUP].reshape(_GROUP, -1).max(axis=0) if groups > 2 * top else scores.copy()
    maxima.partition(-top)
    (rows,) = (~(scores < maxima[-top])).nonzero()
    rows = rows[(-scores[rows]).argsort(kind="stable")[:top]]
    return rows, scores[rows]


def top_k(tiles: Tiles, queries: int, items: int, top: int) -> Ranking:
    """Rank at least `top` items for each query. Of equal scores, the first item wins."""
    if queries == 1 and items <= _SCORES_PER_TILE:
        rows, scores = best_of_one(tiles(slice(0, items))[:, 0], top)
        return rows[None], scores[None]
    step = _GROUP * math.ceil(_SCORES_PER_TILE / queries / _GROUP)
    to_beat = np.full(queries, np.nan, np.float32)
    found = []
    unsorted = 0
    for first in range(0, items, step):
        stop = min(first + step, items)
        found.append(_contenders(tiles(slice(first, stop)), first, to_beat, top))
        unsorted += len(found[-1].scores)
        if stop == items or (stop >= top and unsorted >= queries * top):
            best = _best_of(found, queries, top)
            to_beat = best.scores[top - 1 :: top].copy()
            found = [best]
            unsorted = 0
    return best.items.reshape(queries, top), best.scores.reshape(queries, top)


def top_k_of(scores: Array, top: int) -> Ranking:
    """Rank a matrix of scores that has a row for each query."""
    return top_k(lambda part: scores[:, part].T, len(scores), scores.shape[1], top)


def check_room_for_lists(queries: int, top: int) -> None:
    """Refuse a result that cannot fit in memory. Its parts are held once more while they are joined."""
    if (needed := 24 * queries * top) > _ALWAYS_FITS and needed > usable_memory():
        raise UsageError(
            f"{queries:,} lists of {top:,} need {needed / 1e9:,.1f} GB of memory; lower {flag('top')}, or ask for fewer"
        )


def in_batches(
    rank: Callable[[list[Query]], Ranking], queries: Iterable[Query], top: int, threads: int | None = None
) -> Iterator[Ranking]:
    """Rank in batches.

    Given enough, each thread ranks its own, since BLAS's threads would spin while NumPy works on a product.
    """
    waiting = iter(queries)
    size = min(QUERIES_PER_TILE, math.ceil(_ENTRIES_PER_BATCH / top))
    batches: Iterator[list[Query]] = iter(lambda: list(islice(waiting, size)), [])
    first = list(islice(batches, 2))
    if len(first) < 2 and threads is None:
        yield from map(rank, first)
        return
    batches = chain(first, batches)
    is_limited = threads is not None and threads < usable_cpus()
    worker = threading.local()

    def rank_on_one_thread(batch: list[Query]) -> Ranking:
        if not vars(worker):  # under MKL and OpenMP a limit holds only for the thread that sets it
            worker.limits = threadpool_limits(1, "blas")
        return rank(batch)

    with ThreadPool(min(threads or usable_cpus(), _MOST_THREADS)) as pool:
        while first := list(islice(batches, pool.size)):
            if len(first) < pool.size and not is_limited:
                yield from map(rank, first)
                continue
            with _blas_on_one_thread.held():
                rankings = pool.each(rank_on_one_thread, chain(first, islice(batches, _BATCHES_PER_THREAD * pool.size)))
            yield from rankings
