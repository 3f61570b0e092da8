"""A recommender's lists beside those of the baselines, for all users and for those that are hardest to serve."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from w2vfast.arrays import Array, unit
from w2vfast.errors import Error, flag
from w2vfast.formats.model import TrainedModel
from w2vfast.recommending.baselines import own_item_lists, pair_counting, popular_lists, sample_of, scored_lists
from w2vfast.recommending.measures import Lists, Truths, are_among, keys_of
from w2vfast.recommending.score import Histories

_NOTHING = np.zeros(0, np.int64)


class User(NamedTuple):
    has_history: bool
    history: list[int]  # the rows of the known items
    later: list[int]
    later_items: int  # distinct ones, with those that the model does not know


#: Takes histories, and whether each item may be listed or None, and returns their lists.
Lister = Callable[[list[list[int]], Array | None], Array]


def _truths(users: list[User]) -> Truths:
    return Truths.of([user.later for user in users], (user.later_items for user in users))


def _part(truths: Truths, lists: Array, top: int) -> dict[str, Any]:
    return {"sessions": int(np.count_nonzero(truths.sizes)), **truths.figures(lists, top)}


def _by_counts(model: TrainedModel, truths: Truths, barred: Array, top: int) -> dict[str, dict[str, float]]:
    """Score the commonest items of all time, and those of the time scale that turns out best."""
    assert model.counts is not None
    recent = model.fitted.get("recent_counts_per_word", model.counts[:, None])
    columns = model.counts, *recent.T
    whole, *trends = (truths.figures(popular_lists(counts, len(truths.sizes), barred, top), top) for counts in columns)
    return {"popularity": whole, "trending": max(trends, key=lambda figures: figures["ndcg"])}


def _personal(
    model: TrainedModel, counted: list[list[int]], histories: list[list[int]], truths: Truths, barred: Array, top: int
) -> dict[str, dict[str, float]]:
    assert model.counts is not None
    directions = unit(model.matrix)

    def cosines(users: Array) -> Array:
        latest = directions[[histories[user][-1] if histories[user] else 0 for user in users.tolist()]]
        return (latest * np.array([[bool(histories[user])] for user in users.tolist()])) @ directions.T

    some = sample_of(len(histories))
    scorers = {"pairs": pair_counting(counted, histories, len(directions)), "cosine": cosines}
    seen = Lists.of(barred, len(histories))
    return {
        name: truths.figures(scored_lists(scorer, some, model.counts, seen, top), top, some)
        for name, scorer in scorers.items()
    }


def _new_items(model: TrainedModel, users: list[User], truths: Truths, lister: Lister, top: int) -> dict[str, Any]:
    """Score lists of only the items that training never saw, for the users who chose one."""
    is_new = np.asarray(model.counts) == 0
    of_new = truths.only(is_new[truths.keys & 0xFFFFFFFF], keeps_unknown=True)
    owners = np.unique(of_new.keys >> 32)
    lists = np.full((len(users), min(top, len(is_new))), -1)
    if len(owners):
        lists[owners] = lister([users[at].history for at in owners.tolist()], is_new)
    return {"share": float(of_new.sizes.sum() / max(1, truths.sizes.sum())), **_part(of_new, lists, top)}


def evaluation(
    model: TrainedModel, everyone: list[User], lister: Lister, top: int, allows_seen: bool
) -> dict[str, Any]:
    assert model.counts is not None
    users = [user for user in everyone if user.has_history and user.later_items]
    if not users:
        raise Error(
            f"no test session has two items; give each session on a line, "
            f"or name {flag('column')} and {flag('group_by')}"
        )
    histories = [user.history for user in users]
    everything = _truths(users)
    if not len(everything.keys):
        raise Error("no test session ends in an item of the model; spell the items as the training data did")
    seen = keys_of(histories)
    is_repeat = are_among(everything.keys[:, None] & 0xFFFFFFFF, seen, everything.keys >> 32)[:, 0]
    repeats = everything.only(is_repeat, keeps_unknown=False)
    unseen = everything.only(~is_repeat, keeps_unknown=True)
    truths, barred = (everything, _NOTHING) if allows_seen else (unseen, seen)
    lists = lister(histories, None)

    baselines = _by_counts(model, truths, barred, top)
    own = popular_lists(model.counts, len(users), seen, top)
    baselines["own_items"] = truths.figures(own_item_lists(Histories(histories), own) if allows_seen else own, top)
    baselines |= _personal(model, [user.history for user in everyone], histories, truths, barred, top)

    strangers = _truths([user for user in everyone if not user.has_history and user.later_items])
    new_users = _part(strangers, np.repeat(lister([[]], None), len(strangers.sizes), axis=0), top)
    return {
        "kind": "next",
        "top": top,
        **_part(truths, lists, top),
        "unknown": len(users) - len(np.unique(everything.keys >> 32)),
        "seen": int(np.count_nonzero(repeats.sizes)),
        "coverage": len(np.unique(lists[lists >= 0])) / len(model.words),
        "repeats": _part(repeats, lists, top),
        "unseen": _part(unseen, lists, top),
        "new_users": new_users | {"baselines": _by_counts(model, strangers, _NOTHING, top)},
        "new_items": _new_items(model, users, truths, lister, top),
        "baselines": baselines,
    }
