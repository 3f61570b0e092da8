"""The highest scores of each query."""

from numbers import Integral

import numpy as np

from w2vfast.arrays import Array
from w2vfast.errors import UsageError
from w2vfast.system.resources import usable_cpus
from w2vfast.system.threads import ThreadPool

_SCORES_AT_ONCE = 3 << 24
_FEWEST_QUERIES = 32
_PARTS = 8
#: Scores whose maximum stands for them in a first selection.
_GROUP = 48


def check_top(top: int) -> None:
    if not isinstance(top, Integral) or top < 1:
        raise UsageError(f"--top must be a whole number from 1 up, not {top!r}")


def queries_at_once(items: int) -> int:
    """As many as keep their scores within a fixed amount of memory."""
    return max(_FEWEST_QUERIES, _SCORES_AT_ONCE // max(1, items))


def _candidates(scores: Array, top: int) -> tuple[Array, Array]:
    """Columns among which each row's highest scores lie, and a bound on its scores in all other columns."""
    queries, columns = scores.shape
    groups = columns // _GROUP
    every_column = np.broadcast_to(np.arange(columns), scores.shape)
    if groups <= 2 * top:
        return every_column, np.full(queries, np.nan)
    maxima = scores[:, : groups * _GROUP].reshape(queries, _GROUP, groups).max(axis=1)
    best_groups = np.argpartition(maxima, -top - 1)[:, -top - 1 :]
    members = best_groups[:, None, 1:] + groups * np.arange(_GROUP)[:, None]
    candidates = np.hstack([members.reshape(queries, -1), every_column[:, groups * _GROUP :]])
    return candidates, maxima[np.arange(queries), best_groups[:, 0]]


def top_k(scores: Array, top: int) -> tuple[Array, Array]:
    """The columns and values of each row's highest scores, highest first. Of equal scores, the first column wins."""
    candidates, bound = _candidates(scores, top)
    values = scores.ravel().take(candidates + scores.shape[1] * np.arange(len(scores))[:, None])
    chosen = np.argpartition(values, -top)[:, -top:]
    columns = np.take_along_axis(candidates, chosen, 1)
    lowest = np.take_along_axis(values, chosen[:, :1], 1)
    is_tied = ((values >= lowest).sum(axis=1) > top) | (bound >= lowest[:, 0])
    for row in np.flatnonzero(is_tied):
        above = np.flatnonzero(scores[row] > lowest[row])
        columns[row] = np.append(above, np.flatnonzero(scores[row] == lowest[row]))[:top]
    values = np.take_along_axis(scores, columns, 1)
    order = np.lexsort((columns, -values))
    return np.take_along_axis(columns, order, 1), np.take_along_axis(values, order, 1)


def ranking_pool() -> ThreadPool:
    return ThreadPool(min(usable_cpus(), _PARTS))


def top_k_in_parts(scores: Array, top: int, pool: ThreadPool) -> tuple[Array, Array]:
    """As `top_k`, on several threads."""
    parts = pool.each(lambda part: top_k(part, top), np.array_split(scores, min(len(scores), _PARTS)))
    return np.concatenate([columns for columns, _ in parts]), np.concatenate([values for _, values in parts])
