"""Recall of held-out edges, beside that of degree and of Adamic-Adar."""

import statistics
from pathlib import Path

import click
import numpy as np

import w2vfast
from benchmarks import options
from benchmarks.reporting import Table
from w2vfast.arrays import Array


def split(edges: Array) -> tuple[Array, Array]:
    """Return nine tenths of the edges, and those of the others whose nodes they have."""
    edges = edges[np.random.default_rng(0).permutation(len(edges))]
    held, known = np.split(edges, [len(edges) // 10])
    return known, held[np.isin(held, known).all(axis=1)]


@options.command
@click.argument("path", type=options.EXISTING, metavar="EDGES")
@click.option("--directed", is_flag=True)
@click.option("--bipartite", is_flag=True)
@click.option("--walk-both-ways", is_flag=True, help="Train a directed graph as an undirected one.")
@click.option("--seeds", default=3)
def main(path: Path, directed: bool, bipartite: bool, walk_both_ways: bool, seeds: int) -> None:
    """Measure link prediction.

    EDGES has two integers on each line. A tenth of them is held out, and each node gets a list of 10.
    """
    known, held = split(np.loadtxt(path, int))
    kind = {"directed": directed, "bipartite": bipartite}
    results = []
    for seed in range(1, seeds + 1):
        nodes = w2vfast.train_graph(known, seed=seed, directed=directed and not walk_both_ways, bipartite=bipartite)
        results.append(w2vfast.LinkPredictor(nodes, known, **kind).evaluate(held))
    baselines = {name: figures["recall"] for name, figures in results[0]["baselines"].items()}
    Table().add({"w2vfast": statistics.mean(result["recall"] for result in results), **baselines})


if __name__ == "__main__":
    main()
