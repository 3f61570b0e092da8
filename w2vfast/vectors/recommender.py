"""The likeliest next items after a history."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from functools import partial
from itertools import chain
from typing import Any, TypeAlias

import numpy as np

from w2vfast.arrays import Array
from w2vfast.errors import Error, UsageError, flag
from w2vfast.system.progress import logger
from w2vfast.text.tokens import plain, tokens_in
from w2vfast.vectors.cosines import cosines_with
from w2vfast.vectors.ranking import Ranking, Tiles, check_room_for_lists, check_top, in_batches, top_k
from w2vfast.vectors.vectors import Vectors, Word, are_candidates, contents_of, rows_of

log = logger(__name__)
History: TypeAlias = Iterable[Word]
#: Older items than this weight reaches are left out of a history's vector.
_LEAST_WEIGHT = 1e-6
_NO_ITEM = -1
#: Of the odds. Below it, float32 would lose those of items that still matter.
_LEAST_SUM = 1e-8
_LOG2_E = np.float32(np.log2(np.e))
#: A way to score the items for some histories, which are given as lists of rows.
_Scoring: TypeAlias = Callable[[list[list[int]]], Tiles]


def _with_sums(log_odds: Tiles, shifts: Array | None, sums: Array) -> Tiles:
    """The odds themselves, less any shifts. Each history's are added up as the tiles go by."""

    def odds(part: slice) -> Array:
        scores = log_odds(part)
        if shifts is not None:
            scores -= shifts
        np.exp2(scores, out=scores)
        sums[:] += np.ones(len(scores), np.float32) @ scores
        return scores

    return odds


def _without(tiles: Tiles, left_out: list[list[int]], is_barred: Array) -> Tiles:
    """Each history's listed rows, and the barred ones, score −∞."""
    owners = np.repeat(np.arange(len(left_out)), list(map(len, left_out)))
    rows = np.fromiter(chain.from_iterable(left_out), np.int64)
    order = np.argsort(rows)
    owners = owners[order]
    rows = rows[order]

    def allowed(part: slice) -> Array:
        scores = tiles(part)
        here = slice(*rows.searchsorted((part.start, part.stop)))
        scores[rows[here] - part.start, owners[here]] = -np.inf
        scores[is_barred[part]] = -np.inf
        return scores

    return allowed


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
                f"train with {flag('preset', 'sessions')} or {flag('keep_output')}, and write an npz file"
            )
        self.items = items
        self._output = contents.output_side
        with np.errstate(divide="ignore"):
            self._popularity = np.log2(contents.counts / contents.counts.sum()).astype(np.float32)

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
        check_top(top)
        histories = list(_listed(histories))
        width = min(top, len(self.items))
        check_room_for_lists(len(histories), width)
        parts = list(recommend_in_batches(self, histories, top, allow_seen, candidates))
        rows = np.concatenate([np.zeros((0, width), np.int64), *(rows for rows, _ in parts)])
        return rows, np.concatenate([np.zeros((0, width), np.float32), *(scores for _, scores in parts)])

    def evaluate(self, sessions: Iterable[History], top: int = 10, *, allow_seen: bool = False) -> dict[str, Any]:
        """The hit rate and the NDCG of each session's last item, given the items before it, among all items.

        Sessions of one item are left out. A last item that is unknown, or seen and not allowed, is a miss. Under
        "baselines" are the same figures for the popular items, and for the cosine to the latest known item.
        """
        baselines: dict[str, _Scoring] = {"popularity": self._popular, "cosine": self._cosines}
        return next_item_figures(self, sessions, top, allow_seen, baselines)

    def _tokens(self, history: Any) -> list[str]:
        if isinstance(history, str | bytes | Mapping | Set) or not isinstance(history, Iterable):
            raise UsageError(
                f"a history is a list of items in order of time, not {repr(history)[:60]}; "
                "give a list of such lists, as in [['a', 'b']]"
            )
        return self.items.preparation.apply(tokens_in(history))

    def _rows(self, tokens: Iterable[str]) -> list[int]:
        return rows_of(self.items, tokens)

    def _mean_vectors(self, histories: list[list[int]]) -> Array:
        vectors = np.zeros((len(histories), self.items.dim), np.float32)
        totals = np.zeros((len(histories), 1), np.float32)
        having = list(range(len(histories)))
        age = 0
        while (weight := self._output.history_decay**age) >= _LEAST_WEIGHT and having:
            having = [at for at in having if len(histories[at]) > age]
            vectors[having] += weight * self.items.matrix[[histories[at][-1 - age] for at in having]]
            totals[having] += weight
            age += 1
        return vectors / np.maximum(totals, 1)

    def _log_odds(self, histories: list[list[int]]) -> Tiles:
        """To base 2, since NumPy's exp2 is faster than its exp."""
        vectors = _LOG2_E * np.vstack([self._mean_vectors(histories).T, np.ones(len(histories), np.float32)])

        def tiles(part: slice) -> Array:
            outputs = self._output.matrix[part]
            offsets = self._output.offsets[part, None]
            if len(histories) > 2 * self.items.dim:  # then a copy of the rows costs less than a pass over the scores
                return np.hstack([outputs, offsets]) @ vectors
            return outputs @ vectors[:-1] + offsets * vectors[-1]

        return self._or_popular(tiles, histories)

    def _popular(self, histories: list[list[int]]) -> Tiles:
        return lambda part: np.repeat(self._popularity[part, None], len(histories), axis=1)

    def _cosines(self, histories: list[list[int]]) -> Tiles:
        latest = self.items.matrix[[history[-1] if history else 0 for history in histories]]
        return self._or_popular(lambda part: cosines_with(self.items.matrix[part], latest).T, histories)

    def _or_popular(self, tiles: Tiles, histories: list[list[int]]) -> Tiles:
        empty = np.flatnonzero([not history for history in histories])

        def filled(part: slice) -> Array:
            scores = tiles(part)
            scores[:, empty] = self._popularity[part, None]
            return scores

        return filled

    def _best(self, tiles: Tiles, histories: list[list[int]], top: int, allow_seen: bool, is_barred: Array) -> Ranking:
        items = len(self.items)
        allowed = _without(tiles, [] if allow_seen else histories, is_barred)
        rows, scores = top_k(allowed, len(histories), items, min(top, items))
        return np.where(scores > -np.inf, rows, _NO_ITEM), scores

    def _likeliest(self, histories: list[list[int]], top: int, allow_seen: bool, is_barred: Array) -> Ranking:
        """Only the best scores are divided by the softmax's sum, and its usual shift is left out where it can be."""
        log_odds = self._log_odds(histories)
        sums = np.zeros(len(histories))
        with np.errstate(all="ignore"):
            rows, odds = self._best(_with_sums(log_odds, None, sums), histories, top, allow_seen, is_barred)
            if not (sums.min() > _LEAST_SUM and sums.max() < np.inf):
                _, highest = top_k(log_odds, len(histories), len(self.items), 1)
                sums[:] = 0
                rows, odds = self._best(_with_sums(log_odds, highest.T, sums), histories, top, allow_seen, is_barred)
        return rows, (odds.clip(min=0) / sums[:, None]).astype(np.float32)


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
    return plain(histories)


def recommend_in_batches(
    recommender: Recommender,
    histories: Iterable[History],
    top: int,
    allow_seen: bool,
    candidates: Iterable[Word] | None,
    threads: int | None = None,
) -> Iterator[Ranking]:
    """As `Recommender.recommend`, for more histories than fit in memory."""
    check_top(top)
    is_barred = np.isneginf(recommender._output.offsets)
    if candidates is not None:
        is_barred |= ~are_candidates(recommender.items, candidates)
    given = 0
    unknown = 0

    def as_rows(history: History) -> list[int]:
        nonlocal given, unknown
        tokens = recommender._tokens(history)
        rows = recommender._rows(tokens)
        given += bool(tokens)
        unknown += bool(tokens) and not rows
        return rows

    rank = partial(recommender._likeliest, top=top, allow_seen=allow_seen, is_barred=is_barred)
    yield from in_batches(rank, map(as_rows, _listed(histories)), min(top, len(is_barred)), threads)
    if unknown and given > 1:
        log.warning("%s of the %s histories have no known item, and get the popular ones", f"{unknown:,}", f"{given:,}")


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
        raise Error(
            f"no test session has two items; give each session on a line, "
            f"or name {flag('column')} and {flag('group_by')}"
        )
    wanted = np.array(targets)
    if (wanted == len(recommender.items)).all():
        raise Error("no test session ends in an item of the model; spell the items as the training data did")

    is_barred = np.zeros(len(recommender.items), np.bool_)

    def figures(scoring: _Scoring) -> dict[str, float]:
        batches = in_batches(
            lambda some: recommender._best(scoring(some), some, top, allow_seen, is_barred), histories, top
        )
        _, places = np.nonzero(np.concatenate([rows for rows, _ in batches]) == wanted[:, None])
        return {"hit_rate": len(places) / len(wanted), "ndcg": float(np.sum(1 / np.log2(places + 2))) / len(wanted)}

    return {
        "kind": "next",
        "top": top,
        "sessions": len(wanted),
        "unknown": int((wanted == len(recommender.items)).sum()),
        "seen": sum(target in history for history, target in zip(histories, targets, strict=True)),
        **figures(recommender._log_odds),
        "baselines": {name: figures(scoring) for name, scoring in baselines.items()},
    }
