"""One trial: training with some settings, and scoring the result."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple

import numpy as np

from w2vfast.api import corpus_job, trained_vectors
from w2vfast.corpus.encoded import Corpus, corpus_store, save_corpus
from w2vfast.errors import Error, TrainingFailed, flag
from w2vfast.recommending.baskets import HeldOut
from w2vfast.recommending.measures import Truths
from w2vfast.recommending.recommender import Recommender
from w2vfast.system.files import PathLike
from w2vfast.system.progress import silenced
from w2vfast.system.scratch import scratch_directory
from w2vfast.tuning.records import Trial
from w2vfast.vectors.evaluate import score
from w2vfast.vectors.vectors import Vectors, rows_of

_TOP = 10
Scorer = Callable[[Vectors], float]


class _TooSlow(Exception):
    pass


def scorer_of_test_sets(tests: list[Any]) -> Scorer:
    def scorer(vectors: Vectors) -> float:
        scores = [score(vectors, test)["score"] for test in tests]
        if None in scores:
            raise Error(
                f"a {flag('test_set')} has too few items whose words are all in the corpus; check its case and language"
            )
        return float(np.mean(scores))

    return scorer


def scorer_of_next_items(held_out: HeldOut, allow_seen: bool | None) -> Scorer:
    """Score by the mean of the hit rate and the NDCG, which varies less than either."""
    if not held_out.baskets:
        raise Error("tune needs sessions to hold out, and fewer than two have two baskets; give more")
    words = held_out.corpus.vocabulary.words()
    histories = [[words[word] for word in history] for history in held_out.histories]
    baskets = [[words[word] for word in basket] for basket in held_out.baskets]

    def scorer(vectors: Vectors) -> float:
        truths = Truths.of([rows_of(vectors, basket) for basket in baskets], map(len, baskets))
        figures = truths.figures(Recommender(vectors).recommend(histories, _TOP, allow_seen=allow_seen)[0], _TOP)
        return (figures["hit_rate"] + figures["ndcg"]) / 2

    return scorer


@contextmanager
def encoded_copy(corpus: Corpus, temp_dir: PathLike | None) -> Iterator[Path]:
    with scratch_directory(temp_dir) as directory:
        save_corpus(corpus, corpus_store(directory))
        yield directory


class Runner(NamedTuple):
    corpus: Path  # encoded
    given: dict[str, Any]
    scorer: Scorer

    def run(self, searched: dict[str, Any], seconds: float) -> Trial:
        """Run a trial, and give it up as soon as it is clear that it would take longer."""
        given = {name: value for name, value in (self.given | searched).items() if name != "read_vocab"}
        started = monotonic()

        def watch(record: dict[str, Any], _: Vectors) -> None:
            if monotonic() - started + record["seconds"] * (given["epochs"] - record["epoch"]) > seconds:
                raise _TooSlow

        try:
            with silenced():
                vectors = trained_vectors(corpus_job(self.corpus, given), watch)
        except (_TooSlow, TrainingFailed):
            return Trial(searched, None, monotonic() - started)
        return Trial(searched, self.scorer(vectors), monotonic() - started)
