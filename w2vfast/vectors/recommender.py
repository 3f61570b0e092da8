"""The likeliest next items after a history."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from itertools import chain, islice
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from w2vfast.arrays import Array
from w2vfast.errors import Error, UsageError
from w2vfast.system.progress import logger
from w2vfast.vectors.cosines import cosines_with
from w2vfast.vectors.ranking import check_top, queries_at_once, ranking_pool, top_k
from w2vfast.vectors.terms import tokens_in
from w2vfast.vectors.vectors import Vectors, Word, contents_of

log = logger(__name__)
History: TypeAlias = Iterable[Word]
#: Older items than this weight reaches are left out of a history's vector.
_LEAST_WEIGHT = 1e-6
#: The scores that a thread works on at once. Those of a softmax stay in the cache.
_SCORES_PER_PART = 1 << 22
_SCORES_PER_SOFTMAX = 1 << 18
_NO_ITEM = -1


class _Scoring(NamedTuple):
    """A way to rank the items for histories, which are given as lists of rows."""

    products: Callable[[list[list[int]], Array], None]  # writes a row of scores for each
    finish: Callable[[list[list[int]], Array], None] | None = None  # what is left to do, a few rows at a time


def _softmax(scores: Array) -> None:
    scores -= scores.max(axis=1, keepdims=True)
    np.exp(scores, out=scores)
    scores *= 1 / scores.sum(axis=1, keepdims=True)


class Recommender:
    """Ranks items by P(item | history). It takes vectors that were trained with `preset="sessions"` or `keep_output`.

    A history is a list of items, oldest first. Its vector is the mean of their input vectors, in which recent ones
    count more. Unknown items are skipped, and a history without a known one gets the popular items.
    """

    def __init__(self, items: Vectors) -> None:
        if not isinstance(items, Vectors):
            raise UsageError(f"a Recommender takes what w2vfast.train or w2vfast.load returns, not {repr(items)[:60]}")
        contents = contents_of(items)
        if contents.output_side is None or contents.counts is None:
            raise Error(
                "these vectors lack the output side of the model; "
                "train with --preset sessions or --keep-output, and write an npz file"
            )
        self.items = items
        self._output = contents.output_side
        self._popularity = (contents.counts / contents.counts.sum()).astype(np.float32)

    def recommend(
        self,
        histories: Iterable[History],
        top: int = 10,
        *,
        allow_seen: bool = False,
        candidates: Iterable[Word] | None = None,
    ) -> tuple[Array, Array]:
        """Two matrices with a row for each history: the rows of the likeliest items, and their probabilities.

        The probabilities are among all items. Where fewer than `top` are allowed, the rest have row -1 and score 0.

        Args:
            histories: Lists of items, oldest first.
            top: How many to return, at most the number of items.
            allow_seen: A history's own items may be recommended.
            candidates: Recommend only these. Unknown ones are ignored.
        """
        parts = list(recommend_in_batches(self, histories, top, allow_seen, candidates))
        width = min(top, len(self.items))
        rows = np.concatenate([np.zeros((0, width), np.int64), *(rows for rows, _ in parts)])
        return rows, np.concatenate([np.zeros((0, width), np.float32), *(scores for _, scores in parts)])

    def evaluate(self, sessions: Iterable[History], top: int = 10, *, allow_seen: bool = False) -> dict[str, Any]:
        """The hit rate and the NDCG of each session's last item, given the items before it, among all items.

        Sessions of one item are left out. A last item that is unknown, or seen and not allowed, is a miss. Under
        "baselines" are the same figures for the popular items, and for the cosine to the latest known item.
        """
        scorings = {
            "popularity": _Scoring(self._popular),
            "cosine": _Scoring(self._cosines),
        }
        return next_item_figures(self, sessions, top, allow_seen, scorings)

    def _tokens(self, history: Any) -> list[str]:
        if isinstance(history, str | bytes | Mapping | Set) or not isinstance(history, Iterable):
            raise UsageError(
                f"a history is a list of items in order of time, not {repr(history)[:60]}; "
                "give a list of such lists, as in [['a', 'b']]"
            )
        return self.items.preparation.apply(tokens_in(history))

    def _rows(self, tokens: Iterable[str]) -> list[int]:
        return [row for row in map(self.items._rows.get, tokens) if row is not None]

    def _products(self, histories: list[list[int]], scores: Array) -> None:
        vectors = np.zeros((len(histories), self.items.dim), np.float32)
        totals = np.zeros((len(histories), 1), np.float32)
        having = range(len(histories))
        age = 0
        while (weight := self._output.history_decay**age) >= _LEAST_WEIGHT and having:
            having = [at for at in having if len(histories[at]) > age]  # type: ignore[assignment]
            vectors[having] += weight * self.items.matrix[[histories[at][-1 - age] for at in having]]
            totals[having] += weight
            age += 1
        np.matmul(vectors / np.maximum(totals, 1), self._output.matrix.T, out=scores)

    def _to_probabilities(self, histories: list[list[int]], scores: Array) -> None:
        step = max(1, _SCORES_PER_SOFTMAX // scores.shape[1])
        for first in range(0, len(scores), step):
            part = scores[first : first + step]
            part += self._output.offsets
            _softmax(part)
        scores[[not history for history in histories]] = self._popularity

    def _popular(self, histories: list[list[int]], scores: Array) -> None:
        scores[:] = self._popularity

    def _cosines(self, histories: list[list[int]], scores: Array) -> None:
        latest = [history[-1] if history else 0 for history in histories]
        scores[:] = cosines_with(self.items.matrix, self.items.matrix[latest])
        scores[[not history for history in histories]] = self._popularity

    def _ranked(
        self, scoring: _Scoring | None, histories: Iterable[list[int]], top: int, allow_seen: bool, barred: Array
    ) -> Iterator[tuple[Array, Array]]:
        """A batch at a time, by the model unless another scoring is given. The barred rows are never among them."""
        scoring = scoring or _Scoring(self._products, self._to_probabilities)
        items = len(self.items)
        room = np.empty((queries_at_once(items), items), np.float32)

        def rank(histories: list[list[int]], scores: Array) -> tuple[Array, Array]:
            if scoring.finish:
                scoring.finish(histories, scores)
            scores[:, barred] = -np.inf
            if not allow_seen:
                owners = np.repeat(np.arange(len(histories)), list(map(len, histories)))
                scores[owners, np.fromiter(chain.from_iterable(histories), np.int64)] = -np.inf
            rows, values = top_k(scores, min(top, items))
            return np.where(values > -np.inf, rows, _NO_ITEM), np.where(values > -np.inf, values, 0)

        step = max(1, _SCORES_PER_PART // items)
        waiting = iter(histories)
        with ranking_pool() as pool:
            while batch := list(islice(waiting, len(room))):
                scoring.products(batch, room[: len(batch)])
                yield from pool.split(lambda first, stop: rank(batch[first:stop], room[first:stop]), len(batch), step)


def _listed(histories: Any) -> Iterable[Any]:
    if (
        isinstance(histories, str | bytes | Mapping)
        or hasattr(histories, "columns")
        or not isinstance(histories, Iterable)
    ):
        raise UsageError(
            "give a list of histories, each a list of items; for a data frame, "
            "frame.sort_values('time').groupby('user')['item'].agg(list) makes one"
        )
    return histories


def recommend_in_batches(
    recommender: Recommender,
    histories: Iterable[History],
    top: int,
    allow_seen: bool,
    candidates: Iterable[Word] | None,
) -> Iterator[tuple[Array, Array]]:
    """As `Recommender.recommend`, for more histories than fit in memory."""
    check_top(top)
    is_barred = np.isneginf(recommender._output.offsets)
    if candidates is not None:
        allowed = recommender._rows(
            recommender._tokens([candidates] if isinstance(candidates, str) else list(candidates))
        )
        if not allowed:
            raise UsageError("none of the candidates is an item of the model; spell them as the training data did")
        is_barred |= ~np.isin(np.arange(len(is_barred)), allowed)
    given = 0
    known = 0

    def as_rows(history: History) -> list[int]:
        nonlocal given, known
        tokens = recommender._tokens(history)
        rows = recommender._rows(tokens)
        given += len(tokens)
        known += len(rows)
        return rows

    yield from recommender._ranked(None, map(as_rows, _listed(histories)), top, allow_seen, np.flatnonzero(is_barred))
    if given > 1 and not known:
        log.warning("no item of the histories is in the model, so all get the popular items; check their spelling")


def next_item_figures(
    recommender: Recommender, sessions: Iterable[History], top: int, allow_seen: bool, baselines: dict[str, _Scoring]
) -> dict[str, Any]:
    check_top(top)
    histories = []
    targets = []
    for tokens in map(recommender._tokens, _listed(sessions)):
        if len(tokens) > 1:
            histories.append(recommender._rows(tokens[:-1]))
            targets.append(next(iter(recommender._rows(tokens[-1:])), len(recommender.items)))
    if not histories:
        raise Error("no test session has two items; give each session on a line, or name --column and --group-by")
    wanted = np.array(targets)
    if (wanted == len(recommender.items)).all():
        raise Error("no test session ends in an item of the model; spell the items as the training data did")

    def figures(scoring: _Scoring | None) -> dict[str, float]:
        batches = recommender._ranked(scoring, histories, top, allow_seen, np.zeros(0, np.int64))
        _, places = np.nonzero(np.concatenate([rows for rows, _ in batches]) == wanted[:, None])
        return {"hit_rate": len(places) / len(wanted), "ndcg": float(np.sum(1 / np.log2(places + 2))) / len(wanted)}

    return {
        "kind": "next",
        "top": top,
        "sessions": len(wanted),
        "unknown": int((wanted == len(recommender.items)).sum()),
        "seen": sum(target in history for history, target in zip(histories, targets, strict=True)),
        **figures(None),
        "baselines": {name: figures(scoring) for name, scoring in baselines.items()},
    }
