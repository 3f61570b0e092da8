"""Neighbours and recommendations against the bare matrix product, and mapped vectors against loaded ones."""

import sys
import tempfile
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import click
import numpy as np

import w2vfast
from benchmarks import options
from benchmarks.measuring import median_seconds, run_process
from benchmarks.reporting import Table
from w2vfast.formats.model import OutputSide

_TASKS = "neighbours", "recommend", "map"
_SERVER = "import sys, w2vfast; w2vfast.load(sys.argv[1], mmap=sys.argv[2] == 'True').similar('w1')"


def _random_vectors(words: int, dim: int) -> w2vfast.Vectors:
    matrix = np.random.default_rng(1).standard_normal((words, dim), np.float32)
    return w2vfast.Vectors([f"w{number}" for number in range(words)], matrix)


def _against_the_product(
    table: Table, task: str, vectors: w2vfast.Vectors, query: Callable[[], object], turns: int
) -> None:
    def product() -> None:
        room = np.empty((1000, len(vectors)), np.float32)
        for first in range(0, len(vectors), len(room)):
            rows = vectors.matrix[first : first + len(room)]
            np.matmul(rows, vectors.matrix.T, out=room[: len(rows)])

    ours, bare = median_seconds([query, product], turns)
    tracemalloc.start()
    query()
    matrices = 2 if vectors.output_side else 1
    megabytes = (tracemalloc.get_traced_memory()[1] + matrices * vectors.matrix.nbytes) / 1e6
    tracemalloc.stop()
    table.add({"task": task, "seconds": ours, "bare product, s": bare, "ratio": ours / bare, "megabytes": megabytes})


def _recommendations(table: Table, items: w2vfast.Vectors, turns: int) -> None:
    """Time recommending for as many histories as there are items, of ten items each."""
    rng = np.random.default_rng(1)
    items.counts = np.ones(len(items), np.int64)
    items.output_side = OutputSide(items.matrix[::-1] / np.float32(5), np.zeros(len(items), np.float32), 0.3)
    histories = [[items.words[row] for row in rows] for rows in rng.integers(len(items), size=(len(items), 10))]
    _against_the_product(table, "recommend", items, lambda: w2vfast.Recommender(items).recommend(histories), turns)


def _mapping(table: Table, path: Path) -> None:
    for mmap in True, False:
        (seconds,) = median_seconds([lambda mmap=mmap: w2vfast.load(path, mmap=mmap)], 3)
        megabytes = run_process([sys.executable, "-c", _SERVER, path, mmap]).megabytes
        table.add({"mmap": mmap, "seconds to open": seconds, "private megabytes after a query": megabytes})


@options.command
@click.option("--items", default=100_000, help="Of dim 100, for the neighbours.")
@click.option("--words", default=1_000_000, help="Of dim 300, in the mapped file.")
@click.option("--task", "tasks", type=click.Choice(_TASKS), multiple=True, default=_TASKS)
@click.option("--turns", default=3)
def main(items: int, words: int, tasks: tuple[str, ...], turns: int) -> None:
    """Measure with random vectors."""
    table = Table()
    vectors = _random_vectors(items, 100)
    if "neighbours" in tasks:
        _against_the_product(table, "top 20 of all", vectors, lambda: vectors.neighbours(20), turns)
    if "recommend" in tasks:
        _recommendations(table, vectors, turns)
    if "map" not in tasks:
        return
    with tempfile.TemporaryDirectory() as directory:
        _random_vectors(words, 300).save(path := Path(directory, "vectors.npz"))
        _mapping(table, path)


if __name__ == "__main__":
    main()
