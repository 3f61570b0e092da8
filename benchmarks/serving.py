"""The neighbours of all items against the bare matrix product, and mapped vectors against loaded ones."""

import sys
import tempfile
import tracemalloc
from pathlib import Path

import click
import numpy as np

import w2vfast
from benchmarks import options
from benchmarks.measuring import median_seconds, run_process
from benchmarks.reporting import Table

_SERVER = "import sys, w2vfast; w2vfast.load(sys.argv[1], mmap=sys.argv[2] == 'True').similar('w1')"


def _random_vectors(words: int, dim: int) -> w2vfast.Vectors:
    matrix = np.random.default_rng(1).standard_normal((words, dim), np.float32)
    return w2vfast.Vectors([f"w{number}" for number in range(words)], matrix)


def _neighbours(table: Table, vectors: w2vfast.Vectors) -> None:
    def product() -> None:
        room = np.empty((1000, len(vectors)), np.float32)
        for first in range(0, len(vectors), len(room)):
            rows = vectors.matrix[first : first + len(room)]
            np.matmul(rows, vectors.matrix.T, out=room[: len(rows)])

    ours, bare = median_seconds([lambda: vectors.neighbours(20), product], 3)
    tracemalloc.start()
    vectors.neighbours(20)
    megabytes = (tracemalloc.get_traced_memory()[1] + vectors.matrix.nbytes) / 1e6
    tracemalloc.stop()
    table.add({"top 20 of all, s": ours, "bare product, s": bare, "ratio": ours / bare, "megabytes": megabytes})


def _mapping(table: Table, path: Path) -> None:
    for mmap in True, False:
        (seconds,) = median_seconds([lambda mmap=mmap: w2vfast.load(path, mmap=mmap)], 3)
        megabytes = run_process([sys.executable, "-c", _SERVER, path, mmap]).megabytes
        table.add({"mmap": mmap, "seconds to open": seconds, "private megabytes after a query": megabytes})


@options.command
@click.option("--items", default=100_000, help="Of dim 100, for the neighbours.")
@click.option("--words", default=1_000_000, help="Of dim 300, in the mapped file.")
def main(items: int, words: int) -> None:
    """Measure with random vectors."""
    table = Table()
    _neighbours(table, _random_vectors(items, 100))
    with tempfile.TemporaryDirectory() as directory:
        _random_vectors(words, 300).save(path := Path(directory, "vectors.npz"))
        _mapping(table, path)


if __name__ == "__main__":
    main()
