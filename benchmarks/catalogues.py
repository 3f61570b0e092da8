"""Recommenders on a log whose catalogue changes: trends, new users, new items, nightly updates and indexes."""

import statistics
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize

import w2vfast
from benchmarks import options
from benchmarks.reporting import Table
from w2vfast.arrays import Array

_COLUMNS = {"column": "item", "group_by": "user", "order_by": "time"}
_DAY = pd.Timedelta(days=1)
_TOP = 10


class Split(NamedTuple):
    past: pd.DataFrame
    histories: list[list[str]]  # of the users who have later events
    later: list[list[str]]

    def evaluated(self, model: w2vfast.Vectors) -> dict[str, Any]:
        return w2vfast.Recommender(model).evaluate(self.histories, _TOP, allow_seen=False, later=self.later)


def read_log(path: Path) -> pd.DataFrame:
    events = pd.read_csv(path, usecols=["user", "item", "time"], dtype={"user": str, "item": str})
    events["time"] = pd.to_datetime(events.time, unit="s" if events.time.dtype.kind == "i" else None)
    return events.sort_values("time", kind="stable")


def split_at(events: pd.DataFrame, start: pd.Timestamp, days: int) -> Split:
    past = events[events.time < start]
    later = events[events.time.between(start, start + days * _DAY, "left")].groupby("user")["item"].agg(list)
    histories = past[past.user.isin(later.index)].groupby("user")["item"].agg(list)
    return Split(past, [histories.get(user, []) for user in later.index], list(later))


def last_weeks(events: pd.DataFrame, weeks: int) -> list[Split]:
    end = events.time.max() + pd.Timedelta(seconds=1)
    return [split_at(events, end - 7 * week * _DAY, 7) for week in range(weeks, 0, -1)]


def means_of(rows: Iterable[dict[str, float]]) -> dict[str, float]:
    rows = list(rows)
    return {name: statistics.mean(row[name] for row in rows) for name in rows[0]}


def _marks(lists: list[list[str]], items: pd.Index) -> Any:
    cells = [(row, column) for row, some in enumerate(lists) for column in set(items.get_indexer(some)) - {-1}]
    return sparse.csr_array((np.ones(len(cells), np.float32), np.transpose(cells)), (len(lists), len(items)))


def _ndcg(scores: Array, split: Split, items: pd.Index) -> float:
    """Score the items that are new to each user who has a history, without the product's own evaluation."""
    scores = np.where(_marks(split.histories, items).toarray() > 0, -np.inf, scores)
    gains = 1 / np.log2(np.arange(_TOP) + 2)
    found = []
    for row, history, later in zip(np.argsort(-scores)[:, :_TOP], split.histories, split.later, strict=True):
        if history and (truth := set(later) - set(history)):
            found.append(gains @ items[row].isin(truth) / gains[: len(truth)].sum())
    return statistics.mean(found)


def peer_scores(split: Split) -> dict[str, float]:
    """Return the best of several settings for the popular items of the last days, and for EASE times that share."""
    items = pd.Index(split.past.item.value_counts().index[:4000])
    seen = _marks(list(split.past.groupby("user")["item"].agg(list)), items)
    ages = (split.past.time.max() - split.past.time) / _DAY
    recent = [split.past.item[ages < days].value_counts().reindex(items).fillna(0).to_numpy() for days in (1, 3, 7, 14)]
    inverse = np.linalg.inv((seen.T @ seen).toarray() + 300 * np.eye(len(items), dtype=np.float32))
    ease = _marks(split.histories, items) @ (np.eye(len(items), dtype=np.float32) - inverse / inverse.diagonal())
    whole = split.past.item.value_counts()[items].to_numpy()
    return {
        "popular lately": max(_ndcg(counts, split, items) for counts in recent),
        "EASE × recent share": max(_ndcg(ease * (counts + 0.1) / whole, split, items) for counts in recent),
    }


@click.group()
def main() -> None:
    """LOG is a CSV file with the columns user, item and time. Each figure is a mean of the seeds, for lists of 10."""


log_argument = click.argument("path", type=options.EXISTING, metavar="LOG")
seeds_option = click.option("--seeds", default=3)
weeks_option = click.option("--weeks", default=3, help="Each of so many last weeks is held out in turn.")


@main.command()
@log_argument
@weeks_option
@seeds_option
def trends(path: Path, weeks: int, seeds: int) -> None:
    """Print the NDCG for items that are new to the user."""

    def scores(split: Split, seed: int) -> dict[str, float]:
        result = split.evaluated(w2vfast.train(split.past, **_COLUMNS, seed=seed))
        return {
            "w2vfast": result["ndcg"],
            "trending": result["baselines"]["trending"]["ndcg"],
            "popularity": result["baselines"]["popularity"]["ndcg"],
            "new users": result["new_users"]["ndcg"],
            "new users, trending": result["new_users"]["baselines"]["trending"]["ndcg"],
        }

    splits = last_weeks(read_log(path), weeks)
    ours = means_of(scores(split, seed) for split in splits for seed in range(1, seeds + 1))
    Table().add(ours | means_of(map(peer_scores, splits)))


def _recalls_of_peers(split: Split, catalogue: pd.DataFrame, model: w2vfast.Vectors) -> dict[str, float]:
    """Rank the items that training never saw, by the TF-IDF of their attributes and by a ridge regression from it."""
    items = pd.Index(catalogue.item)
    features = TfidfVectorizer().fit_transform(catalogue.drop(columns="item").fillna("").agg(" ".join, axis=1))
    is_new = ~items.isin(model.words)
    trained = [model.index(item) for item in items[~is_new]]
    weights = model.counts[trained] / (model.counts[trained] + 10)
    ridge = Ridge().fit(features[~is_new], model.output_side.matrix[trained], sample_weight=weights)
    users = [at for at, later in enumerate(split.later) if split.histories[at] and items[is_new].isin(later).any()]
    histories = [split.histories[at] for at in users]
    queries = w2vfast.Recommender(model).query_vectors(histories)[:, : model.dim]
    scores = {
        "TF-IDF": (normalize(_marks(histories, items) @ features) @ features[is_new].T).toarray(),
        "ridge": queries @ ridge.predict(features[is_new]).T,
    }
    truths = _marks([split.later[at] for at in users], items[is_new]).toarray()
    best = {name: np.take_along_axis(truths, np.argsort(-matrix)[:, :_TOP], 1) for name, matrix in scores.items()}
    return {name: float(np.mean(hits.sum(axis=1) / truths.sum(axis=1))) for name, hits in best.items()}


@main.command()
@log_argument
@click.argument("items", type=options.EXISTING)
@click.option("--day", type=pd.Timestamp, help="Hold out the week from this day on, and not the last ones.")
@weeks_option
@seeds_option
def attributes(path: Path, items: Path, day: pd.Timestamp | None, weeks: int, seeds: int) -> None:
    """Print the recall among new items, and the NDCG of whole lists. ITEMS has the column item, and attributes."""
    catalogue = pd.read_csv(items, dtype=str)
    shuffled = catalogue.assign(item=np.random.default_rng(1).permutation(catalogue.item))

    def scores(split: Split, seed: int) -> dict[str, float]:
        plain, real, useless = (
            w2vfast.train(split.past, **_COLUMNS, seed=seed, items=table) for table in (None, catalogue, shuffled)
        )
        result = split.evaluated(real)
        whole = {
            "NDCG": result["ndcg"],
            "without": split.evaluated(plain)["ndcg"],
            "shuffled": split.evaluated(useless)["ndcg"],
        }
        return {"recall": result["new_items"]["recall"], **_recalls_of_peers(split, catalogue, plain), **whole}

    splits = [split_at(read_log(path), day, 7)] if day else last_weeks(read_log(path), weeks)
    Table().add(means_of(scores(split, seed) for split in splits for seed in range(1, seeds + 1)))


@main.command()
@log_argument
@click.option("--nights", default=8)
@seeds_option
def updates(path: Path, nights: int, seeds: int) -> None:
    """Print the NDCG on the day after each of the last nights, and how much of the lists two more events keep."""
    events = read_log(path)
    first = events.time.max() - (nights + 1) * _DAY

    def scores(seed: int, directory: Path) -> dict[str, float]:
        start = split_at(events, first, 1)
        old = w2vfast.train(start.past, **_COLUMNS, seed=seed, checkpoint=directory / "0")
        days = []
        for night in range(1, nights + 1):
            split = split_at(events, first + night * _DAY, 1)
            new = split.past[split.past.time >= first + (night - 1) * _DAY]
            updated = w2vfast.train(new, update=directory / str(night - 1), checkpoint=directory / str(night))
            models = {
                "updated": updated,
                "trained anew": w2vfast.train(split.past, **_COLUMNS, seed=seed),
                "as it was": old,
            }
            days.append({name: split.evaluated(model)["ndcg"] for name, model in models.items()})
        two = pd.DataFrame({"user": "new", "item": old.words[10:12], "time": first})
        before, after = (
            w2vfast.Recommender(model).recommend(start.histories)[0]
            for model in (old, w2vfast.train(two, update=directory / "0"))
        )
        return means_of(days) | {"kept by two events": (before[:, :, None] == after[:, None]).any(axis=2).mean()}

    with tempfile.TemporaryDirectory() as directory:
        Table().add(means_of(scores(seed, Path(directory, str(seed))) for seed in range(1, seeds + 1)))


@main.command()
@log_argument
@seeds_option
def indexes(path: Path, seeds: int) -> None:
    """Print the share of the exact best items that faiss's HNSW (efSearch 64) and IVF (a tenth of its lists) find."""
    import faiss

    events = read_log(path)
    histories = list(events.groupby("user")["item"].agg(list))[:2000]

    def shares(seed: int) -> dict[str, float]:
        recommender = w2vfast.Recommender(w2vfast.train(events, **_COLUMNS, seed=seed))
        items = recommender.item_vectors()
        queries = recommender.query_vectors(histories)
        exact = np.argpartition(-queries @ items.T, _TOP)[:, :_TOP]
        lists = round(len(items) ** 0.5)
        found = {}
        for metric, name in (faiss.METRIC_INNER_PRODUCT, "inner product"), (faiss.METRIC_L2, "Euclidean"):
            for kind, setting in {"HNSW32": "efSearch=64", f"IVF{lists},Flat": f"nprobe={round(lists / 10)}"}.items():
                index = faiss.index_factory(items.shape[1], kind, metric)
                index.train(items)
                index.add(items)
                faiss.ParameterSpace().set_index_parameters(index, setting)
                rows = index.search(queries, _TOP)[1]
                found[f"{kind[:4].rstrip('0123456789')}, {name}"] = (
                    (rows[:, :, None] == exact[:, None]).any(axis=1).mean()
                )
        return found

    Table().add(means_of(map(shares, range(1, seeds + 1))))


if __name__ == "__main__":
    main()
