"""Document vectors beside TF-IDF, LSA and gensim's Doc2Vec, each fitted on a set's training texts alone."""

import statistics
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
import pandas as pd
from gensim.models.doc2vec import Doc2Vec, TaggedDocument
from gensim.utils import simple_preprocess
from scipy.stats import spearmanr
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize

import w2vfast
from benchmarks import options
from benchmarks.measuring import median_seconds
from benchmarks.reporting import Table

Embed = Callable[[list[str]], Any]
_DIM = 100
_QUERY_WORDS = 8


class Task(NamedTuple):
    name: str
    texts: list[str]  # to fit on
    score: Callable[[Embed], float]


def _cosines(queries: Any, texts: Any) -> np.ndarray:
    products = normalize(queries) @ normalize(texts).T
    return products.toarray() if hasattr(products, "toarray") else products


def similarity_task(train: Path, test: Path) -> Task:
    fitted, pairs = (pd.read_csv(path, header=None) for path in (train, test))

    def score(embed: Embed) -> float:
        return spearmanr(_cosines(embed(list(pairs[0])), embed(list(pairs[1]))).diagonal(), pairs[2]).statistic

    return Task(f"{test.stem}: ρ", [*fitted[0], *fitted[1]], score)


def neighbours_task(train: Path, test: Path) -> Task:
    known, new = pd.read_csv(train), pd.read_csv(test)[::2]

    def score(embed: Embed) -> float:
        nearest = np.argpartition(-_cosines(embed(list(new.text)), embed(list(known.text))), 10, axis=1)[:, :10]
        return (known.label.to_numpy()[nearest] == new.label.to_numpy()[:, None]).mean()

    return Task(f"{test.stem}: precision at 10", list(known.text), score)


def classifying_task(train: Path, test: Path) -> Task:
    known, new = pd.read_csv(train), pd.read_csv(test)

    def score(embed: Embed) -> float:
        classifier = LogisticRegression(C=10, max_iter=1000).fit(normalize(embed(list(known.text))), known.label)
        return classifier.score(normalize(embed(list(new.text))), new.label)

    return Task(f"{test.stem}: accuracy", list(known.text), score)


def finding_task(path: Path) -> Task:
    """Build a retrieval task. An article's first words are the query, and are left out of the article."""
    words = [text.split() for text in pd.read_csv(path).text.drop_duplicates()]
    bodies = [" ".join(text[_QUERY_WORDS:]) for text in words]

    def score(embed: Embed) -> float:
        cosines = _cosines(embed([" ".join(text[:_QUERY_WORDS]) for text in words]), embed(bodies))
        return (1 / (cosines >= cosines.diagonal()[:, None]).sum(axis=1)).mean()

    return Task(f"{path.stem}: mean reciprocal rank", bodies, score)


def _ours(texts: list[str], seed: int) -> Iterator[tuple[str, Embed]]:
    model = w2vfast.train(texts, preset="documents", seed=seed)
    yield "w2vfast", model.embed
    yield "w2vfast, the plain mean", partial(model.embed, pooling="mean")


def _sparse(texts: list[str], seed: int) -> Iterator[tuple[str, Embed]]:
    yield "TF-IDF, sparse", TfidfVectorizer(sublinear_tf=True).fit(texts).transform
    lsa = make_pipeline(TfidfVectorizer(sublinear_tf=True), TruncatedSVD(_DIM, random_state=seed))
    yield "LSA", lsa.fit(texts).transform


def _doc2vec(texts: list[str], seed: int) -> Iterator[tuple[str, Embed]]:
    tagged = [TaggedDocument(simple_preprocess(text), [number]) for number, text in enumerate(texts)]
    model = Doc2Vec(tagged, dm=0, vector_size=_DIM, epochs=20, min_count=1, seed=seed, workers=2)
    yield "Doc2Vec", lambda some: np.array([model.infer_vector(simple_preprocess(text)) for text in some])


def compare_speed(texts: list[str], count: int) -> None:
    many = (texts * (count // len(texts) + 1))[:count]
    calls = w2vfast.train(texts, preset="documents").embed, TfidfVectorizer().fit(texts).transform
    ours, theirs = median_seconds([partial(call, many) for call in calls], 3)
    print(f"{count:,} texts: embed {ours:.1f} s, TfidfVectorizer.transform {theirs:.1f} s, ratio {ours / theirs:.2f}")


_two_files = partial(click.option, nargs=2, multiple=True, type=options.EXISTING, metavar="TRAIN TEST")


@options.command
@_two_files("--pairs", help="CSV files without a header: two texts and their similarity.")
@_two_files("--neighbours", help="CSV files with the columns text and label.")
@_two_files("--classes", help="The same, scored by a linear classifier.")
@click.option("--articles", multiple=True, type=options.EXISTING, help="A CSV file with long texts in the column text.")
@click.option("--seeds", default=3)
@click.option("--speed", default=0, help="In place of the scores, time the embedding of this many of each set's texts.")
def main(pairs: Any, neighbours: Any, classes: Any, articles: Any, seeds: int, speed: int) -> None:
    """Print each method's scores in percent, as the mean of the seeds."""
    tasks = [similarity_task(*files) for files in pairs] + [neighbours_task(*files) for files in neighbours]
    tasks += [finding_task(path) for path in articles] + [classifying_task(*files) for files in classes]
    table = Table()
    for task in tasks:
        if speed:
            compare_speed(task.texts, speed)
            continue
        scores: dict[str, list[float]] = {}
        for seed in range(1, seeds + 1):
            for methods in _ours, _sparse, _doc2vec:
                for name, embed in methods(task.texts, seed):
                    scores.setdefault(name, []).append(100 * task.score(embed))
        table.add({"task": task.name} | {name: statistics.mean(values) for name, values in scores.items()})


if __name__ == "__main__":
    main()
