"""The likeliest next items after a history."""

from collections.abc import Iterable, Iterator, Mapping, Set
from functools import partial
from itertools import repeat
from typing import Any, TypeAlias

import numpy as np

from w2vfast.arrays import Array, weighted_sums
from w2vfast.errors import Error, UsageError, flag
from w2vfast.formats.model import without_misfits
from w2vfast.recommending.baselines import baseline_lists
from w2vfast.recommending.lists import Entries, barring, best_allowed, joined, lists_in, with_added
from w2vfast.recommending.measures import Truth, figures
from w2vfast.recommending.score import PLAIN, Histories, ScoreWeights
from w2vfast.system.progress import logger
from w2vfast.text.tokens import plain, tokens_in
from w2vfast.vectors.cosines import cosines_with
from w2vfast.vectors.ranking import Ranking, Tiles, check_room_for_lists, check_top, in_batches, top_k
from w2vfast.vectors.vectors import Vectors, Word, are_candidates, rows_of

log = logger(__name__)
History: TypeAlias = Iterable[Word]
#: Below this sum of the odds, float32 would lose those of items that still matter.
_LEAST_SUM = 1e-8
_LOG2_E = np.float32(np.log2(np.e))
#: Stands for −∞ in `item_vectors`, where 0 · −∞ would be NaN.
_LOWEST = -1e9
#: A server may be asked about a few new users alone. This many unknown ids, and no known one, are a mistake.
_UNKNOWN_IDS_OF_A_MISTAKE = 5


def _with_sums(log_odds: Tiles, shifts: Array | None, sums: Array) -> Tiles:
    """Turn log odds, less any shifts, into odds. Each history's are added up as the tiles go by."""

    def odds(part: slice) -> Array:
        scores = log_odds(part)
        if shifts is not None:
            scores -= shifts
        np.exp2(scores, out=scores)
        sums[:] += np.ones(len(scores), np.float32) @ scores
        return scores

    return odds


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


class Recommender:
    """Ranks items by P(item | history). It takes vectors that were trained with `preset="sessions"` or `keep_output`.

    A history is a list of items, oldest first. Unknown items are skipped, and a history without a known one gets the
    popular items. `allow_seen` says whether a history's own items may be listed; with None, the model decides.
    """

    def __init__(self, items: Vectors) -> None:
        if not isinstance(items, Vectors):
            raise UsageError(f"a Recommender takes what w2vfast.train or w2vfast.load returns, not {repr(items)[:60]}")
        model = without_misfits(items)
        if model.output_side is None or model.counts is None:
            raise Error(
                "these vectors lack the model's output vectors; "
                f"train with {flag('preset', 'sessions')} or {flag('keep_output')}, and write an npz file"
            )
        self.items = items
        self._output = model.output_side
        self._counts = model.counts
        self._weights = ScoreWeights.from_array(model.fitted["mix"]) if "mix" in model.fitted else PLAIN
        with np.errstate(divide="ignore"):
            self._popularity = np.log(model.counts / model.counts.sum()).astype(np.float32)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Restore a pickle of any release. All else follows from the items."""
        Recommender.__init__(self, state["items"])

    def recommend(
        self,
        histories: Iterable[History],
        top: int = 10,
        *,
        allow_seen: bool | None = None,
        candidates: Iterable[Word] | None = None,
    ) -> tuple[Array, Array]:
        """Return two matrices with a row for each history: the rows of the likeliest items, and their probabilities.

        The probabilities are among all items. Where fewer than `top` are allowed, the rest have row −1 and score 0.
        With `candidates`, only those items are listed.
        """
        check_top(top)
        histories = list(_listed(histories))
        width = min(top, len(self.items))
        check_room_for_lists(len(histories), width)
        return joined(recommend_in_batches(self, histories, top, allow_seen, candidates), width)

    def evaluate(
        self,
        sessions: Iterable[History],
        top: int = 10,
        *,
        allow_seen: bool | None = None,
        later: Iterable[Iterable[Word]] | None = None,
    ) -> dict[str, Any]:
        """Return the hit rate, the recall and the NDCG of the lists that `recommend` gives, and of the baselines.

        `later` has the items that came after each session. Without it, each session's last item is held out.
        Sessions with nothing before or after are left out. An item that is unknown, or not allowed, is a miss.
        """
        check_top(top)
        pasts = list(map(self._tokens, _listed(sessions)))
        if later is None:
            futures = [tokens[-1:] for tokens in pasts]
            pasts = [tokens[:-1] for tokens in pasts]
        else:
            futures = [self._tokens(list(items) if isinstance(items, Set) else items) for items in _listed(later)]
        if len(futures) != len(pasts):
            raise UsageError(f"{len(pasts):,} sessions need as many lists of later items, not {len(futures):,}")
        return _evaluation(self, pasts, futures, top, allow_seen)

    def query_vectors(self, histories: Iterable[History]) -> Array:
        """Return a row for each history.

        Its inner product with a row of `item_vectors` is the score of an unseen item.
        """
        events = Histories(list(self._as_rows(histories)))
        is_empty = events.sizes == 0
        return np.column_stack([self._mixed_means(events), ~is_empty, is_empty])

    def item_vectors(self) -> Array:
        """Return a row for each item: its output vector, its offset, and the log of its share of the events."""
        terms = np.column_stack([self._output.offsets, self._popularity])
        return np.hstack([self._output.matrix, terms.clip(min=_LOWEST)], dtype=np.float32)

    def seen_scores(self, history: History, *, allow_seen: bool | None = None) -> tuple[Array, Array]:
        """Return the rows of a history's own items, and what each adds to its inner product. −∞ bars an item."""
        seen = self._seen(Histories([self._rows(self._tokens(history))]), allow_seen)
        return seen.rows, seen.values if self._allows(allow_seen) else barring(*seen[:2]).values

    def _allows(self, allow_seen: bool | None) -> bool:
        return self._weights.repeats if allow_seen is None else allow_seen

    def _tokens(self, history: Any) -> list[str]:
        if isinstance(history, str | bytes | Mapping | Set) or not isinstance(history, Iterable):
            raise UsageError(
                f"a history is a list of items in order of time, not {repr(history)[:60]}; "
                "give a list of such lists, as in [['a', 'b']]"
            )
        return self.items.tokenizer.apply(tokens_in(history))

    def _rows(self, tokens: Iterable[str]) -> list[int]:
        return rows_of(self.items, tokens)

    def _as_rows(self, histories: Iterable[History], needs_known: bool = False) -> Iterator[list[int]]:
        """Yield each history's rows, once a known item has been found, so that a refusal precedes all output."""
        given = 0
        unknown = 0
        waiting = 0
        examples: set[str] = set()
        for tokens in map(self._tokens, _listed(histories)):
            rows = self._rows(tokens)
            given += bool(tokens)
            unknown += bool(tokens) and not rows
            if given == unknown:
                waiting += 1
                examples.update(tokens[:_UNKNOWN_IDS_OF_A_MISTAKE] if len(examples) < _UNKNOWN_IDS_OF_A_MISTAKE else ())
                continue
            yield from repeat([], waiting)
            waiting = 0
            yield rows
        if given and given == unknown and (needs_known or (given > 1 and len(examples) >= _UNKNOWN_IDS_OF_A_MISTAKE)):
            raise Error(
                f"the histories share no id with the model: they have {min(examples)!r}, and it has "
                f"{self.items.words[0]!r}; spell the items as the training data did"
            )
        yield from repeat([], waiting)
        if unknown and given > 1:
            log.warning(
                "%s of the %s histories have no known item, and get the popular ones", f"{unknown:,}", f"{given:,}"
            )

    def _mixed_means(self, events: Histories) -> Array:
        weights = self._weights.means @ events.mean_weights(self._output.history_decay)
        return weighted_sums(self.items.matrix, events.rows, weights.astype(np.float32), events.sizes)

    def _seen(self, events: Histories, allow_seen: bool | None) -> Entries:
        """Score the seen items. If the user allows seen items, none of them scores less for having been seen."""
        queries, rows, terms = events.seen_terms()
        values = (terms @ self._weights.seen * self._weights.repeats).astype(np.float32)
        return Entries(queries, rows, values.clip(min=0) if allow_seen else values)

    def _log_odds(self, events: Histories) -> Tiles:
        """Return the log odds of unseen items. To base 2, since NumPy's exp2 is faster than its exp."""
        vectors = _LOG2_E * np.vstack([self._mixed_means(events).T, np.ones(len(events.sizes), np.float32)])

        def tiles(part: slice) -> Array:
            outputs = self._output.matrix[part]
            offsets = self._output.offsets[part, None]
            if len(events.sizes) > 2 * self.items.dim:  # then a copy of the rows costs less than a pass over the scores
                return np.hstack([outputs, offsets]) @ vectors
            return outputs @ vectors[:-1] + offsets * vectors[-1]

        return self._or_popular(tiles, events)

    def _or_popular(self, tiles: Tiles, events: Histories) -> Tiles:
        empty = np.flatnonzero(events.sizes == 0)

        def filled(part: slice) -> Array:
            scores = tiles(part)
            scores[:, empty] = _LOG2_E * self._popularity[part, None]
            return scores

        return filled

    def _barred(self, seen: Entries, allow_seen: bool | None) -> Entries:
        kept = slice(0 if self._allows(allow_seen) else None)
        return barring(seen.queries[kept], seen.rows[kept])

    def _likeliest(self, histories: list[list[int]], top: int, allow_seen: bool | None, is_barred: Array) -> Ranking:
        """Rank the items.

        Only the best scores are divided by the softmax's sum, and its usual shift is left out where it can be.
        """
        events = Histories(histories)
        seen = self._seen(events, allow_seen)
        log_odds = self._log_odds(events)
        if self._weights.repeats:
            log_odds = with_added(log_odds, seen._replace(values=_LOG2_E * seen.values))
        best = partial(
            best_allowed, queries=len(histories), top=top, barred=self._barred(seen, allow_seen), is_barred=is_barred
        )
        sums = np.zeros(len(histories))
        with np.errstate(all="ignore"):
            rows, odds = best(_with_sums(log_odds, None, sums))
            if not (sums.min() > _LEAST_SUM and sums.max() < np.inf):
                _, highest = top_k(log_odds, len(histories), len(self.items), 1)
                sums[:] = 0
                rows, odds = best(_with_sums(log_odds, highest.T, sums))
        return rows, (odds.clip(min=0) / sums[:, None]).astype(np.float32)

    def _nearest_to_latest(self, histories: list[list[int]], top: int, allow_seen: bool | None) -> Ranking:
        events = Histories(histories)
        latest = self.items.matrix[[history[-1] if history else 0 for history in histories]]
        tiles = self._or_popular(lambda part: cosines_with(self.items.matrix[part], latest).T, events)
        barred = self._barred(self._seen(events, allow_seen), allow_seen)
        return best_allowed(tiles, len(histories), top, barred, np.zeros(len(self.items), np.bool_))


def recommend_in_batches(
    recommender: Recommender,
    histories: Iterable[History],
    top: int,
    allow_seen: bool | None,
    candidates: Iterable[Word] | None = None,
    threads: int | None = None,
    needs_known: bool = False,
) -> Iterator[Ranking]:
    """Yield the lists of `Recommender.recommend` in batches, for more histories than fit in memory."""
    check_top(top)
    is_barred = np.isneginf(recommender._output.offsets)
    if candidates is not None:
        is_barred |= ~are_candidates(recommender.items, candidates)
    rank = partial(recommender._likeliest, top=top, allow_seen=allow_seen, is_barred=is_barred)
    return in_batches(rank, recommender._as_rows(histories, needs_known), min(top, len(is_barred)), threads)


def list_figures(
    recommender: Recommender, histories: Iterable[History], truths: list[Truth], top: int, allow_seen: bool | None
) -> dict[str, float]:
    lists = recommend_in_batches(recommender, histories, top, allow_seen, needs_known=True)
    return figures(lists_in(lists), truths, top)


def _evaluation(
    recommender: Recommender, pasts: list[list[str]], futures: list[list[str]], top: int, allow_seen: bool | None
) -> dict[str, Any]:
    tested = [at for at, (past, future) in enumerate(zip(pasts, futures, strict=True)) if past and future]
    if not tested:
        raise Error(
            f"no test session has two items; give each session on a line, "
            f"or name {flag('column')} and {flag('group_by')}"
        )
    truths = [Truth(set(recommender._rows(futures[at])), len(set(futures[at]))) for at in tested]
    if not any(truth.rows for truth in truths):
        raise Error("no test session ends in an item of the model; spell the items as the training data did")
    counted = list(map(recommender._rows, pasts))
    histories = [counted[at] for at in tested]
    ours = list_figures(recommender, (pasts[at] for at in tested), truths, top, allow_seen)
    baselines = baseline_lists(histories, counted, recommender._counts, top, recommender._allows(allow_seen))
    nearest = partial(recommender._nearest_to_latest, top=top, allow_seen=allow_seen)
    baselines["cosine"] = lists_in(in_batches(nearest, histories, top))
    return {
        "kind": "next",
        "top": top,
        "sessions": len(truths),
        "unknown": sum(not truth.rows for truth in truths),
        "seen": sum(not truth.rows.isdisjoint(history) for history, truth in zip(histories, truths, strict=True)),
        **ours,
        "baselines": {name: figures(lists, truths, top) for name, lists in baselines.items()},
    }
