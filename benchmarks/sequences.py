"""Graph walks and click streams: w2vfast against gensim, on data that you bring."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np
from gensim.models import Word2Vec
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from xopen import xopen

import w2vfast
from benchmarks import options
from benchmarks.reporting import Table
from benchmarks.trainers import Job
from w2vfast.arrays import Array

Lines = list[list[str]]


def _read(path: Path) -> Lines:
    with xopen(path, encoding="utf-8") as file:
        return [line.split() for line in file if line.strip()]


def _w2vfast(lines: Lines, job: Job, **changes: Any) -> w2vfast.Vectors:
    return w2vfast.train(lines, **job._asdict() | changes)


def _gensim(lines: Lines, job: Job) -> w2vfast.Vectors:
    trained = Word2Vec(lines, **job.gensim_keywords()).wv
    return w2vfast.Vectors(trained.index_to_key, trained.vectors)


def _compare(lines: Lines, job: Job, seeds: int, score: Callable[[w2vfast.Vectors], float]) -> Iterator[dict[str, Any]]:
    _w2vfast(lines[:1000], job._replace(epochs=1))  # compiles
    for name, train in ("gensim", _gensim), ("w2vfast, default rate", partial(_w2vfast, learning_rate=None)):
        runs = []
        for seed in range(seeds):
            started = time.perf_counter()
            vectors = train(lines, job._replace(seed=seed))
            runs.append((time.perf_counter() - started, score(vectors)))
        yield {"epochs": job.epochs, "trainer": name} | dict(zip(("seconds", "score"), np.mean(runs, 0), strict=True))


def _walks(edges: Array, rng: np.random.Generator) -> Lines:
    """Ten uniform walks of 80 nodes from each node, as in DeepWalk."""
    sources, targets = np.unique(np.vstack([edges, np.fliplr(edges)]), axis=0).T
    walks = np.empty((80, 10 * len(nodes := np.unique(sources))), int)
    walks[0] = rng.permuted(np.tile(nodes, (10, 1)), axis=1).ravel()
    for step in range(1, len(walks)):
        first, stop = (np.searchsorted(sources, walks[step - 1], side) for side in ("left", "right"))
        walks[step] = targets[rng.integers(first, stop)]
    return walks.T.astype(str).tolist()


def micro_f1(vectors: w2vfast.Vectors, memberships: Array) -> float:
    """In percent. A classifier sees half of the nodes, and names as many groups for each other node as that has."""
    (nodes, rows), (groups, columns) = (np.unique(part, return_inverse=True) for part in memberships.T)
    features = vectors[nodes]
    truth = np.zeros((len(nodes), len(groups)), int)
    shares = []
    truth[rows, columns] = 1
    for seed in range(3):
        seen, unseen = np.array_split(np.random.default_rng(seed).permutation(len(nodes)), 2)
        classifier = OneVsRestClassifier(LogisticRegression(max_iter=300)).fit(features[seen], truth[seen])
        ranked = np.argsort(-classifier.predict_proba(features[unseen]))
        right = sum(own[order[: own.sum()]].sum() for own, order in zip(truth[unseen], ranked, strict=True))
        shares.append(right / truth[unseen].sum())
    return 100 * float(np.mean(shares))


def _hit_rate(vectors: w2vfast.Vectors, sessions: Lines) -> float:
    """In percent: how often a session's last item is among the ten nearest to the one before."""
    pairs = [session[-2:] for session in sessions if len(set(session[-2:])) == 2]
    rows, _ = vectors.neighbours(10, words=[before for before, _ in pairs])
    wanted = np.array([vectors.index(last) if last in vectors else -1 for _, last in pairs])
    return 100 * float((rows == wanted[:, None]).any(axis=1).mean())


@options.command
@options.threads
@click.option(
    "--graph", type=(options.EXISTING,) * 2, metavar="EDGES GROUPS", help="Lines of `node node`, `node group`."
)
@click.option("--sessions", type=options.EXISTING, help="Each user's items on a line, in order of time.")
@click.option("--seeds", default=3)
def main(threads: int, graph: tuple[Path, Path] | None, sessions: Path | None, seeds: int) -> None:
    """Skip-gram with negative sampling, each trainer at its default rate. Nodes and groups are whole numbers."""
    table = Table()
    job = Job(min_count=1, threads=threads)
    if graph:
        edges, memberships = (np.array(_read(path), int) for path in graph)
        walks = _walks(edges, np.random.default_rng(1))
        score = partial(micro_f1, memberships=memberships)
        for row in _compare(walks, job._replace(dim=128, window=10, epochs=1), seeds, score):
            table.add({"measure": "micro-F1", **row})
    if sessions:
        lines = _read(sessions)
        known = [line[:-1] for line in lines]
        score = partial(_hit_rate, sessions=lines)
        for epochs in 5, 20, 100:
            for row in _compare(known, job._replace(epochs=epochs), seeds, score):
                table.add({"measure": "hit rate", **row})


if __name__ == "__main__":
    main()
