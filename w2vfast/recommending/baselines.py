"""Simple ways to list next items. A recommender is worth having only if it beats them."""

from collections.abc import Callable, Iterator

import numpy as np

from w2vfast.arrays import Array
from w2vfast.recommending.measures import Lists, filled_list
from w2vfast.recommending.score import Histories

#: Gives some items after a history, with their scores.
Baseline = Callable[[Array], tuple[Array, Array]]
_PAIR_WINDOW = 5
_PAIR_DECAY = 0.5
_LATEST_ITEMS = 10
_MOST_COUNTED_EVENTS = 2_000_000


def _popularity(history: Array) -> tuple[Array, Array]:
    """Score no item, so that the popular ones fill the list."""
    return history[:0], np.zeros(0)


def _own_items(history: Array) -> tuple[Array, Array]:
    return history, np.ones(len(history))


def pair_counting(histories: list[list[int]], items: int) -> Baseline:
    """Count pairs. Two items within 5 places count 1 / distance, and each item's counts sum to 1."""
    enough = np.searchsorted(np.cumsum(list(map(len, histories))), _MOST_COUNTED_EVENTS) + 1
    events = Histories(histories[:enough])
    keys = []
    weights = []
    for distance in range(1, _PAIR_WINDOW + 1):
        first = np.flatnonzero(events.owners[:-distance] == events.owners[distance:])
        one, other = events.rows[first], events.rows[first + distance]
        keys += [one << 32 | other, other << 32 | one]
        weights.append(np.full(2 * len(first), 1 / distance, np.float32))
    distinct, places = np.unique(np.concatenate(keys), return_inverse=True)
    counts = np.bincount(places, np.concatenate(weights))
    chances = counts / np.bincount(distinct >> 32, counts)[distinct >> 32]
    pairs = Lists.of(distinct, items)

    def scored(history: Array) -> tuple[Array, Array]:
        latest = history[::-1][:_LATEST_ITEMS]
        entries = pairs.entries(latest)
        decayed = np.repeat(_PAIR_DECAY ** np.arange(len(latest)), pairs.sizes(latest))
        return pairs.rows[entries], decayed * chances[entries]

    return scored


def baseline_lists(
    histories: list[list[int]], counted: list[list[int]], counts: Array, top: int, allows_seen: bool
) -> dict[str, Iterator[list[int]]]:
    """List by each baseline.

    Pairs are counted in `counted`. The user's own items are listed even where seen ones are not allowed.
    """
    popular = np.argsort(-counts, kind="stable").tolist()

    def lists(baseline: Baseline, allows_seen: bool) -> Iterator[list[int]]:
        for history in histories:
            yield filled_list(*baseline(np.array(history, int)), () if allows_seen else set(history), popular, top)

    return {
        "popularity": lists(_popularity, allows_seen),
        "own_items": lists(_own_items, True),
        "pairs": lists(pair_counting(counted, len(counts)), allows_seen),
    }
