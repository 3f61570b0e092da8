"""Daily updates on a catalogue and a graph that change, beside models that are trained anew."""

import statistics
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np

import w2vfast
from benchmarks import options
from benchmarks.reporting import Table
from benchmarks.synthetic import zipf
from w2vfast.arrays import Array

_TOPICS = 40
_SLOTS = 50  # of a topic. Each holds one item at a time


def catalogues(days: int, share: float, rng: np.random.Generator) -> Iterator[Array]:
    """Return the item in each slot, on each day."""
    items = np.arange(_TOPICS * _SLOTS)
    for day in range(1, days + 1):
        yield items.reshape(_TOPICS, _SLOTS)
        items = np.where(rng.random(len(items)) < share, np.arange(len(items)) + day * len(items), items)


def sessions_of(catalogue: Array, count: int, rng: np.random.Generator) -> Array:
    """Draw sessions of 6 different items of one topic, by Zipf's law."""
    slots = np.argsort(rng.exponential(size=(count, _SLOTS)) / zipf(_SLOTS))[:, :6]
    return catalogue[rng.integers(_TOPICS, size=(count, 1)), rng.permuted(slots, axis=1)]


def _three_models(
    train: Callable[..., w2vfast.Vectors], days: list[Array], **settings: Any
) -> dict[str, w2vfast.Vectors]:
    with tempfile.TemporaryDirectory() as directory:
        updated = train(days[0], checkpoint=Path(directory, "0"), **settings)
        for day in range(1, len(days)):
            updated = train(days[day], update=Path(directory, str(day - 1)), checkpoint=Path(directory, str(day)))
    return {"updated": updated, "all days": train(np.vstack(days), **settings), "last day": train(days[-1], **settings)}


def hit_rates(days: int, share: float, sessions: int, seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    *earlier, last = catalogues(days + 1, share, rng)
    logs = [sessions_of(catalogue, sessions, rng) for catalogue in (*earlier, last)]
    test = sessions_of(last, 5000, rng).tolist()
    models = _three_models(w2vfast.train, logs, preset="sessions", seed=seed)
    return {name: 100 * w2vfast.Recommender(model).evaluate(test)["hit_rate"] for name, model in models.items()}


def shares_in_community(days: int, share: float, seed: int) -> dict[str, float]:
    """Measure updates on a graph in which, each day, that share of the nodes joins another community."""
    rng = np.random.default_rng(seed)
    communities = rng.integers(10, size=500)
    graphs = []
    for _ in range(days + 1):
        communities = np.where(rng.random(500) < share, rng.integers(10, size=500), communities)
        chances = np.where(communities[:, None] == communities, 0.15, 0.002)
        graphs.append(np.argwhere(np.triu(rng.random(chances.shape) < chances, 1)))
    shares = {}
    for name, model in _three_models(w2vfast.train_graph, graphs, seed=seed).items():
        labels = communities[np.array(model.words, int)]
        shares[name] = 100 * float(np.mean(labels[model.neighbours(10)[0]] == labels[:, None]))
    return shares


@options.command
@click.option("--days", default=15, help="Updates.")
@click.option("--share", default=0.05, help="Of the items or the nodes, that changes each day.")
@click.option("--sessions", default=5000, help="Of a day.")
@click.option("--seeds", default=3)
def main(days: int, share: float, sessions: int, seeds: int) -> None:
    """Print the hit rate at 10 on the last day, and the share of a node's 10 nearest that are in its community."""
    table = Table()
    measures = {
        "catalogue": lambda seed: hit_rates(days, share, sessions, seed),
        "graph": lambda seed: shares_in_community(days, share, seed),
    }
    for data, measure in measures.items():
        runs = [measure(seed) for seed in range(1, seeds + 1)]
        table.add({"data": data} | {name: statistics.mean(run[name] for run in runs) for name in runs[0]})


if __name__ == "__main__":
    main()
