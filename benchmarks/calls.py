"""Each public call for one query, beside gensim or the same arithmetic in plain NumPy."""

import timeit
from collections.abc import Callable
from contextlib import suppress

import click
import numpy as np
from threadpoolctl import threadpool_limits

import w2vfast
from benchmarks import options
from benchmarks.reporting import Table
from w2vfast.arrays import Array
from w2vfast.formats.model import OutputSide
from w2vfast.recommending.score import USUAL

Calls = dict[str, tuple[Callable[[], object], Callable[[], object]]]


def _unknown(vectors: object) -> None:
    with suppress(KeyError):
        vectors["unknown"]


def _best(scores: Array) -> tuple[Array, Array]:
    rows = np.argpartition(-scores, 10)[:10]
    rows = rows[np.argsort(-scores[rows])]
    return rows, scores[rows]


def _of_vectors(ours: w2vfast.Vectors) -> Calls:
    theirs = ours.to_gensim()
    words = ours.words[:10]
    text = " ".join(words)
    pooled = ours.with_pooling([ours.words])
    return {
        "`vectors[word]`": (lambda: ours["w7"], lambda: theirs["w7"]),
        "`vectors[unknown]`": (lambda: _unknown(ours), lambda: _unknown(theirs)),
        "`vectors[words]`": (lambda: ours[words], lambda: theirs[words]),
        "`in`": (lambda: "w7" in ours, lambda: "w7" in theirs),
        "`index`": (lambda: ours.index("w7"), lambda: theirs.get_index("w7")),
        "`get`": (lambda: ours.get("w7"), lambda: theirs.get_vector("w7")),
        "`token_vectors`": (lambda: ours.token_vectors(words), lambda: theirs[words]),
        "`similarity`": (lambda: ours.similarity("w7", "w8"), lambda: theirs.similarity("w7", "w8")),
        "`mean`": (lambda: ours.mean(words), lambda: theirs.get_mean_vector(words, pre_normalize=False)),
        "`similar`": (lambda: ours.similar("w7"), lambda: theirs.most_similar("w7")),
        "`analogy`": (lambda: ours.analogy("w7", "w8", "w9"), lambda: theirs.most_similar(["w8", "w9"], ["w7"])),
        "`neighbours`": (lambda: ours.neighbours(words=["w7"]), lambda: theirs.most_similar("w7")),
        "`embed`, with pooling": (
            lambda: pooled.embed([text]),
            lambda: theirs.get_mean_vector(text.split(), pre_normalize=False),
        ),
    }


def _of_recommender(items: w2vfast.Vectors) -> Calls:
    outputs = items.matrix[::-1] / np.float32(5)
    offsets = np.zeros(len(items), np.float32)
    items.counts = np.ones(len(items), np.int64)
    items.output_side = OutputSide(outputs, offsets, 0.3)
    items.fitted = USUAL.arrays()
    ours = w2vfast.Recommender(items)
    index = {word: row for row, word in enumerate(items.words)}
    history = items.words[:10]
    half = items.words[::2]

    def query() -> Array:
        rows = [index[item] for item in history if item in index]
        weights = np.array([[0.3], [0.8], [1]]) ** np.arange(len(rows))[::-1]
        return (USUAL.means @ (weights / weights.sum(axis=1, keepdims=True))).astype(np.float32) @ items.matrix[rows]

    def seen() -> tuple[Array, Array]:
        rows, places, times = np.unique([index[item] for item in history], return_inverse=True, return_counts=True)
        sums = [np.sqrt(np.bincount(places, decay ** np.arange(len(places))[::-1])) for decay in (0.7, 0.99)]
        return rows, USUAL.seen @ [np.ones(len(rows)), np.log1p(times), *sums]

    def recommend(candidates: list[str] | None = None) -> object:
        scores = outputs @ query() + offsets
        rows, changes = seen()
        scores[rows] += changes
        odds = np.exp(scores - scores.max())
        odds /= odds.sum()
        return _best(odds if candidates is None else odds[[index[item] for item in candidates]])

    return {
        "`recommend`": (lambda: ours.recommend([history]), recommend),
        "`recommend`, half as candidates": (
            lambda: ours.recommend([history], candidates=half),
            lambda: recommend(half),
        ),
        "`query_vectors`": (lambda: ours.query_vectors([history]), lambda: np.append(query(), [1, 0, 0])),
        "`seen_scores`": (lambda: ours.seen_scores(history), seen),
    }


def _of_links(nodes: w2vfast.Vectors) -> Calls:
    size = len(nodes)
    neighbours = (np.arange(size)[:, None] + [-2, -1, 1, 2]) % size
    ours = w2vfast.LinkPredictor(
        nodes, [(f"w{node}", f"w{(node + step) % size}") for node in range(size) for step in (1, 2)]
    )
    index = {word: row for row, word in enumerate(nodes.words)}
    directions = nodes.matrix / np.linalg.norm(nodes.matrix, axis=1, keepdims=True)
    targets = np.hstack([directions, directions[neighbours].mean(axis=1), np.ones((size, 1), np.float32)])

    def query(row: int) -> Array:
        mean = directions[neighbours[row]].sum(axis=0)
        return np.concatenate([4 * mean / np.linalg.norm(mean), 4 * directions[row], [1]], dtype=np.float32)

    def predict(row: int) -> object:
        scores = targets @ query(row) + np.log1p(len(neighbours[row]), dtype=np.float32)
        scores[[row, *neighbours[row]]] = -np.inf
        return _best(scores)

    return {
        "`predict`": (lambda: ours.predict(["w7"]), lambda: predict(index["w7"])),
        "`score`": (
            lambda: ours.score([("w7", "w9")]),
            lambda: targets[index["w9"]] @ query(index["w7"]) + np.log1p(4),
        ),
    }


def _microseconds(calls: tuple[Callable[[], object], ...]) -> list[float]:
    """Return the median times of calls that take turns."""
    timeit.timeit(lambda: [call() for call in calls], number=1)
    number = max(1, round(0.004 / timeit.timeit(calls[0], number=1)))
    return np.median(
        [[1e6 * timeit.timeit(call, number=number) / number for call in calls] for _ in range(15)], 0
    ).tolist()


@options.command
@click.option("--rows", "sizes", multiple=True, default=(10_000, 100_000), help="Of dim 100.")
def main(sizes: tuple[int, ...]) -> None:
    """Print microseconds with one BLAS thread, on random vectors. The peer is gensim for `Vectors`, and else NumPy."""
    rows: dict[str, dict[str, object]] = {}
    with threadpool_limits(1):
        for size in sizes:
            matrix = np.random.default_rng(1).standard_normal((size, 100), np.float32)
            for calls_of in _of_vectors, _of_recommender, _of_links:
                for name, calls in calls_of(w2vfast.Vectors([f"w{row}" for row in range(size)], matrix)).items():
                    ours, theirs = _microseconds(calls)
                    rows.setdefault(name, {"call": name}).update(
                        {f"µs, {size:,} rows": ours, f"ratio, {size:,}": ours / theirs}
                    )
    table = Table()
    for row in rows.values():
        table.add(row)


if __name__ == "__main__":
    main()
