"""Our lists beside those of popularity, the user's own items, counting, ALS and EASE, on logs that you bring."""

import statistics
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
import pandas as pd
from scipy import sparse
from threadpoolctl import threadpool_limits
from xopen import xopen

import w2vfast
from benchmarks import options
from benchmarks.reporting import Table
from w2vfast.arrays import Array
from w2vfast.recommending.measures import Truths
from w2vfast.vectors.ranking import top_k_of

_USERS_AT_ONCE = 1000
_COLUMNS = {"column": "item", "group_by": "user", "order_by": "time"}


class Split(NamedTuple):
    train: Callable[..., w2vfast.Vectors]
    histories: list[list[str]]
    later: list[list[str]]  # empty for a user who is not tested
    top: int


def _split_of(past: pd.DataFrame, future: pd.DataFrame) -> Split:
    histories = past.groupby("user")["item"].agg(list)
    later = future.groupby("user")["item"].agg(list)
    return Split(
        partial(w2vfast.train, past, **_COLUMNS), list(histories), [later.get(u, []) for u in histories.index], 20
    )


def _events(path: Path, columns: list[str]) -> pd.DataFrame:
    events = pd.read_csv(path, usecols=columns).rename(
        columns=dict(zip(columns, ["user", "item", "time"], strict=True))
    )
    return events.astype({"item": str}).sort_values("time", kind="stable")


def split_by_date(path: Path, columns: list[str], day: str) -> Split:
    """Hold out the week from that day on."""
    events = _events(path, columns)
    days = (pd.to_datetime(events.time) - pd.Timestamp(day)).dt.days
    return _split_of(events[days < 0], events[(days >= 0) & (days < 7)])


def split_by_user(path: Path, columns: list[str]) -> Split:
    """Hold out each user's last 10 events."""
    events = _events(path, columns)
    is_late = events.groupby("user").cumcount(ascending=False) < 10
    return _split_of(events[~is_late], events[is_late])


def split_lines(path: Path) -> Split:
    """Hold out each line's last item."""
    with xopen(path, encoding="utf-8") as file:
        sessions = [line for line in map(str.split, file) if len(line) > 1]
    known = [line[:-1] for line in sessions]
    return Split(partial(w2vfast.train, known, preset="sessions"), known, [line[-1:] for line in sessions], 10)


def _als(seen: Any) -> Iterator[Callable[[Array], Array]]:
    from implicit.als import AlternatingLeastSquares

    for alpha in 5, 40:
        with threadpool_limits(1, "blas"):  # it has threads of its own
            model = AlternatingLeastSquares(factors=100, alpha=alpha, regularization=10, random_state=1)
            model.fit(seen, show_progress=False)
        yield lambda users, model=model: model.user_factors[users] @ model.item_factors.T


def _ease(seen: Any) -> Iterator[Callable[[Array], Array]]:
    """Yield scorers of EASE (Steck 2019), one for each setting."""
    for penalty in 100, 500:
        inverse = np.linalg.inv((seen.T @ seen).toarray() + penalty * np.eye(seen.shape[1], dtype=np.float32))
        weights = -inverse / inverse.diagonal()
        np.fill_diagonal(weights, 0)
        yield lambda users, weights=weights: seen[users] @ weights


def _best_of_peer(peer: Callable[[Any], Iterator[Callable[[Array], Array]]], split: Split) -> dict[str, float]:
    """Return the peer's best scores over its settings, with and without seen items.

    Choosing on the test data favours the peer.
    """
    numbers: dict[str, int] = {}
    rows = [sorted({numbers.setdefault(item, len(numbers)) for item in history}) for history in split.histories]
    starts = np.cumsum([0, *map(len, rows)])
    seen = sparse.csr_matrix((np.ones(starts[-1], np.float32), np.concatenate(rows), starts))
    tested = np.flatnonzero(list(map(len, split.later)))
    later = [split.later[at] for at in tested]
    truths = Truths.of(
        [[numbers.get(item, -1) for item in items] for items in later], (len(set(items)) for items in later)
    )
    results = []
    for scores_of in peer(seen):
        with_seen, without = [], []
        for users in np.array_split(tested, len(tested) // _USERS_AT_ONCE + 1):
            scores = scores_of(users)
            with_seen += top_k_of(scores, split.top)[0].tolist()
            scores[seen[users].nonzero()] = -np.inf
            without += top_k_of(scores, split.top)[0].tolist()
        results += [truths.figures(np.array(lists), split.top) for lists in (with_seen, without)]
    return max(results, key=lambda result: result["ndcg"])


@options.command
@click.argument("path", type=options.EXISTING, metavar="LOG")
@click.option("--columns", help="USER,ITEM,TIME of a CSV file. Without them, LOG has a session on each line.")
@click.option("--week", metavar="DAY", help="Hold out the week from this day on, and not each user's last 10 events.")
@click.option("--seeds", default=3)
@click.option("--peer", "peers", type=click.Choice(["ALS", "EASE"]), multiple=True, help="ALS needs `implicit`.")
def main(path: Path, columns: str | None, week: str | None, seeds: int, peers: tuple[str, ...]) -> None:
    """Score lists of 20 for a table, and lists of 10 for the last item of each line."""
    if not columns:
        split = split_lines(path)
    else:
        split = split_by_date(path, columns.split(","), week) if week else split_by_user(path, columns.split(","))
    table = Table()
    results = []
    for seed in range(1, seeds + 1):
        recommender = w2vfast.Recommender(split.train(seed=seed))
        results.append(recommender.evaluate(split.histories, split.top, later=split.later))
    means = {name: statistics.mean(result[name] for result in results) for name in ("hit_rate", "recall", "ndcg")}
    for method, values in {"w2vfast": means, **results[0]["baselines"]}.items():
        table.add({"method": method, **values})
    for name in peers:
        table.add({"method": name, **_best_of_peer({"ALS": _als, "EASE": _ease}[name], split)})


if __name__ == "__main__":
    main()
