"""Graph walks and click streams: w2vfast against gensim on seeded data."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import click
import numpy as np
from gensim.models import Word2Vec
from scipy.cluster.vq import kmeans2
from scipy.optimize import linear_sum_assignment

import w2vfast
from benchmarks import options
from benchmarks.reporting import Table
from benchmarks.synthetic import block_model_walks, click_streams
from benchmarks.trainers import Job
from w2vfast.arrays import Array
from w2vfast.vectors.cosines import unit

Train = Callable[[Array, Job, float], w2vfast.Vectors]


def _w2vfast(rows: Array, job: Job, noise_exponent: float, **changes: Any) -> w2vfast.Vectors:
    return w2vfast.train(rows, noise_exponent=noise_exponent, **job._asdict() | changes)


def _gensim(rows: Array, job: Job, noise_exponent: float) -> w2vfast.Vectors:
    trained = Word2Vec(rows.astype(str).tolist(), ns_exponent=noise_exponent, **job.gensim_keywords()).wv
    return w2vfast.Vectors(trained.index_to_key, trained.vectors)


def _communities(train: Train, job: Job, rng: np.random.Generator) -> tuple[float, float]:
    """The share of nodes that k-means (the best of ten starts) puts in their true block, and the training time."""
    walks, blocks = block_model_walks(rng)
    started, vectors = time.perf_counter(), train(walks, job._replace(window=10), 0.75)
    seconds, points, count = time.perf_counter() - started, unit(vectors.matrix), blocks.max() + 1
    tries = [kmeans2(points, count, 30, minit="++", seed=rng) for _ in range(10)]
    _, found = min(tries, key=lambda result: np.square(points - result[0][result[1]]).sum())
    together = np.zeros((count, count))
    np.add.at(together, (found, blocks[list(map(int, vectors.words))]), 1)
    return together[linear_sum_assignment(together, maximize=True)].sum() / len(points), seconds


def _recall(train: Train, job: Job, rng: np.random.Generator, noise_exponent: float) -> tuple[float, float]:
    """How often a held-out session's last click is among the ten items nearest to the click before."""
    held_out, sessions = np.split(click_streams(rng), [5000])
    started, vectors = time.perf_counter(), train(sessions, job._replace(window=3), noise_exponent)
    seconds, pairs = time.perf_counter() - started, held_out[:, -2:].astype(str)
    return np.mean([last in vectors and wanted in dict(vectors.similar(last)) for last, wanted in pairs]), seconds


@options.command
@options.threads
@click.option("--seeds", default=3)
def main(threads: int, seeds: int) -> None:
    """Community recovery from walks, and next-item recall@10, with skip-gram and negative sampling."""
    table, job = Table(), Job(dim=64, sample=0, min_count=1, threads=threads)
    _w2vfast(np.arange(100).reshape(10, 10), job, 1)  # compiles
    tasks: dict[str, Any] = {
        "communities": _communities,
        "recall@10, noise exponent -0.5": lambda *arguments: _recall(*arguments, -0.5),
        "recall@10, noise exponent 0.75": lambda *arguments: _recall(*arguments, 0.75),
    }
    trainers: dict[str, Train] = {
        "gensim": _gensim,
        "w2vfast at gensim's rate": _w2vfast,
        "the same with independent negatives": partial(_w2vfast, independent_negatives=True),
        "w2vfast at its default rate": partial(_w2vfast, learning_rate=None),
    }
    for name, task in tasks.items():
        for trainer, train in trainers.items():
            scores, times = np.transpose([task(train, job, np.random.default_rng(seed)) for seed in range(seeds)])
            table.add({"task": name, "trainer": trainer, "score": scores.mean(), "seconds": times.mean()})


if __name__ == "__main__":
    main()
