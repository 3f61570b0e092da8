"""Simple ways to list items. A recommender is worth having only if it beats them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from w2vfast.arrays import Array
from w2vfast.recommending.lists import NO_ITEM
from w2vfast.recommending.measures import Lists, are_among
from w2vfast.recommending.score import Histories
from w2vfast.vectors.ranking import top_k_of

_PAIR_WINDOW = 5
_PAIR_DECAY = 0.5
_LATEST_ITEMS = 10
_MOST_COUNTED_EVENTS = 2_000_000
_SCORES_AT_ONCE = 1 << 21
#: A baseline that scores every item for each list takes as long as the model, so it gets at most so many lists.
_MOST_SCORED_LISTS = 4000


def sample_of(lists: int) -> Array:
    return np.sort(np.random.default_rng(0).permutation(lists)[:_MOST_SCORED_LISTS])


def _first_allowed(lists: Array, is_allowed: Array, top: int) -> Array:
    places = np.argsort(~is_allowed, axis=1, kind="stable")[:, :top]
    return np.take_along_axis(np.where(is_allowed, lists, NO_ITEM), places, axis=1)


def popular_lists(counts: Array, users: int, barred: Array, top: int) -> Array:
    """Return the items with the highest counts for each user, without those that `barred` has as keys."""
    order = np.argsort(-counts, kind="stable")
    lists = np.full((users, min(top, len(order))), NO_ITEM)
    owners = np.arange(users)
    width = top + 2
    while len(owners):
        best = np.broadcast_to(order[:width], (len(owners), min(width, len(order))))
        lists[owners] = _first_allowed(best, ~are_among(best, barred, owners), top)
        owners = owners[lists[owners, -1] == NO_ITEM] if width < len(order) else owners[:0]
        width *= 3
    return lists


def own_item_lists(events: Histories, others: Array) -> Array:
    """Return each user's most frequent items, followed by the other lists, which must have none of those."""
    owners, rows, terms = events.seen_terms()
    order = np.lexsort((-terms[:, 1], owners))
    places = np.arange(len(order)) - owners.searchsorted(owners)
    top = others.shape[1]
    own = np.full(others.shape, NO_ITEM)
    own[owners[places < top], places[places < top]] = rows[order][places < top]
    both = np.hstack([own, others])
    return _first_allowed(both, both != NO_ITEM, top)


def scored_lists(scores_of: Callable[[Array], Array], owners: Array, counts: Array, barred: Lists, top: int) -> Array:
    """Rank by a row of scores for each owner. Of items without a score, the commonest come first."""
    ties = (1e-9 * counts / max(1, counts.max())).astype(np.float32)
    parts = []
    for some in np.array_split(owners, len(owners) * len(counts) // _SCORES_AT_ONCE + 1):
        if len(some):
            scores = scores_of(some) + ties
            scores[np.repeat(np.arange(len(some)), barred.sizes(some)), barred.rows[barred.entries(some)]] = -np.inf
            rows, values = top_k_of(scores, min(top, len(counts)))
            parts.append(np.where(values > -np.inf, rows, NO_ITEM))
    return np.concatenate(parts)


def pair_counting(counted: list[list[int]], histories: list[list[int]], items: int) -> Callable[[Array], Array]:
    """Count pairs, and score by each history's latest items.

    Two items within 5 places count 1 / distance, and each item's counts sum to 1.
    """
    from scipy import sparse

    enough = np.searchsorted(np.cumsum(list(map(len, counted))), _MOST_COUNTED_EVENTS) + 1
    events = Histories(counted[:enough])
    pairs: Any = sparse.csr_array((items, items), dtype=np.float32)
    for distance in range(1, _PAIR_WINDOW + 1):
        first = np.flatnonzero(events.owners[:-distance] == events.owners[distance:])
        weights = np.full(len(first), 1 / distance, np.float32)
        pairs += sparse.csr_array((weights, (events.rows[first], events.rows[first + distance])), pairs.shape)
    pairs = pairs + pairs.T
    totals = np.maximum(pairs.sum(axis=1), 1e-9)

    def scores_of(users: Array) -> Array:
        latest = Histories([histories[user][-_LATEST_ITEMS:] for user in users.tolist()])
        weights = (latest.decayed(_PAIR_DECAY) / totals[latest.rows]).astype(np.float32)
        return (sparse.csr_array((weights, (latest.owners, latest.rows)), (len(users), items)) @ pairs).toarray()

    return scores_of
