"""The likeliest next items after a history."""

from collections.abc import Iterable, Iterator, Mapping, Set
from functools import partial
from itertools import repeat
from typing import Any, TypeAlias

import numpy as np

from w2vfast.arrays import Array
from w2vfast.errors import Error, UsageError, flag
from w2vfast.formats.model import without_misfits
from w2vfast.recommending.evaluation import User, evaluation
from w2vfast.recommending.lists import Entries, barring, best_allowed, joined, with_added
from w2vfast.recommending.rules import Rule, Rules, rules_of
from w2vfast.recommending.score import PLAIN, Histories, ScoreWeights, own_share
from w2vfast.settings.resolving import resolve
from w2vfast.settings.settings import Settings
from w2vfast.system.progress import logger
from w2vfast.text.tokens import plain, tokens_in
from w2vfast.vectors.ranking import Ranking, Tiles, check_room_for_lists, check_top, in_batches, top_k
from w2vfast.vectors.vectors import Vectors, Word, rows_of, vectors_of

log = logger(__name__)
History: TypeAlias = Iterable[Word]
#: Below this sum of the odds, float32 would lose those of items that still matter.
_LEAST_SUM = 1e-8
_LOG2_E = np.float32(np.log2(np.e))
#: In `item_vectors`, an item that is never listed lies so far below the lowest offset, in place of −∞.
_BELOW_ALL = 10
#: The end of a query picks the offset, or for an empty history the popularity.
_LAST_COLUMNS = np.eye(2, 3, dtype=np.float32)
#: A server may be asked about a few new users alone. This many unknown ids, and no known one, are a mistake.
_UNKNOWN_IDS_OF_A_MISTAKE = 5


def _with_sums(log_odds: Tiles, shifts: Array | None, sums: Array) -> Tiles:
    """Turn log odds, less any shifts, into odds. Each history's are added up as the tiles go by."""

    def odds(part: slice) -> Array:
        scores = log_odds(part)
        if shifts is not None:
            scores -= shifts
        np.exp2(scores, out=scores)
        sums[:] += scores.sum() if len(sums) == 1 else np.ones(len(scores), np.float32) @ scores
        return scores

    return odds


def _listed(histories: Any) -> Iterable[Any]:
    if type(histories) is list:
        return histories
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
        fitted = model.fitted
        self._weights = ScoreWeights.from_arrays(fitted) if "mix" in fitted else PLAIN
        is_barred = np.isneginf(self._output.offsets)
        self._is_barred = is_barred if is_barred.any() else None
        with np.errstate(divide="ignore"):
            popularity = fitted.get("popularity_per_word", np.log(model.counts / model.counts.sum()))
        self._popularity = np.where(is_barred, -np.inf, popularity).astype(np.float32)
        self._content = fitted.get("content_per_word")
        if self._content is not None:
            own = own_share(model.counts)
            self._content_weights = (np.column_stack([own, 1 - own]) @ fitted["content_weights"]).astype(np.float32)[
                :, None
            ]

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Restore a pickle of any release. All else follows from the items."""
        Recommender.__init__(self, state["items"])

    def recommend(
        self,
        histories: Iterable[History],
        top: int = 10,
        *,
        allow_seen: bool | None = None,
        candidates: Rule = None,
        exclude: Rule = None,
    ) -> tuple[Array, Array]:
        """Return two matrices with a row for each history: the rows of the likeliest items, and their probabilities.

        The probabilities are among all items. Where fewer than `top` are allowed, the rest have row −1 and score 0.
        Only `candidates` are listed, and no item of `exclude`. Each is one list for all histories, or a list for each.
        """
        check_top(top)
        histories = list(_listed(histories))
        width = min(top, len(self.items))
        check_room_for_lists(len(histories), width)
        rules = rules_of(self.items, len(histories), candidates, exclude)
        return joined(recommend_in_batches(self, histories, top, allow_seen, rules), width)

    def evaluate(
        self,
        sessions: Iterable[History],
        top: int = 10,
        *,
        allow_seen: bool | None = None,
        later: Iterable[Iterable[Word]] | None = None,
    ) -> dict[str, Any]:
        """Return the hit rate, the recall and the NDCG of the lists that `recommend` gives, and of the baselines.

        `later` has the items that came after each session. Without it, each session's last item is held out. An unknown
        item is a miss. Sessions with nothing before are scored apart, as `new_users`.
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
        users = [
            User(bool(past), self._rows(past), self._rows(future), len(set(future)))
            for past, future in zip(pasts, futures, strict=True)
        ]
        if any(user.has_history and user.later for user in users) and not any(user.history for user in users):
            raise self._no_shared_id(next(filter(None, pasts))[0])

        def lists(histories: list[list[int]], is_allowed: Array | None) -> Array:
            rules = Rules(None if is_allowed is None else ~is_allowed)
            return joined(self._ranked(histories, top, allow_seen, rules), min(top, len(self.items)))[0]

        return evaluation(self.items, users, lists, top, self._allows(allow_seen))

    def with_items(self, items: Any, *, column: str | None = None) -> "Recommender":
        """Return a recommender that also has the new items of a table, with vectors from their attributes.

        The table is a path or a data frame. `column` has its ids, by default under the name that they had in training.
        """
        return with_items(self, items, resolve({"column": column} if column else {}))

    def query_vectors(self, histories: Iterable[History]) -> Array:
        """Return a row for each history.

        Its inner product with a row of `item_vectors` is the score of an unseen item, less one number for all items.
        """
        events = Histories(list(self._as_rows(histories)))
        is_empty = events.sizes == 0
        tastes = [] if self._content is None else [self._tastes(events)]
        last_columns = _LAST_COLUMNS[is_empty.view(np.uint8)]
        return np.concatenate([self._mixed_means(events), *tastes, last_columns], axis=1, dtype=np.float32)

    def item_vectors(self) -> Array:
        """Return a row for each item. The rows are centred and of one length, so that any index can search them.

        Inner product, cosine and Euclidean distance then give the same order.
        """
        offsets = np.column_stack([self._output.offsets, self._popularity])
        is_finite = np.isfinite(offsets)
        offsets = np.where(is_finite, offsets, offsets[is_finite].min() - _BELOW_ALL)
        content = [] if self._content is None else [self._content * self._content_weights]
        vectors = np.hstack([self._output.matrix, *content, offsets, np.zeros((len(offsets), 1))], dtype=np.float32)
        vectors -= vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
        squares = np.einsum("ij,ij->i", vectors, vectors)
        vectors[:, -1] = np.sqrt(squares.max() - squares)
        return vectors

    def seen_scores(self, history: History, *, allow_seen: bool | None = None) -> tuple[Array, Array]:
        """Return the rows of a history's own items, and what each adds to its inner product. −∞ bars an item."""
        seen = self._seen(Histories([self._rows(self._tokens(history))]), allow_seen)
        return seen.rows, seen.values if self._allows(allow_seen) else barring(*seen[:2]).values

    def _allows(self, allow_seen: bool | None) -> bool:
        return self._weights.repeats if allow_seen is None else allow_seen

    def _tokens(self, history: Any) -> list[str]:
        if type(history) is list and set(map(type, history)) == {str}:
            return self.items.tokenizer.apply(history)
        if isinstance(history, str | bytes | Mapping | Set) or not isinstance(history, Iterable):
            raise UsageError(
                f"a history is a list of items in order of time, not {repr(history)[:60]}; "
                "give a list of such lists, as in [['a', 'b']]"
            )
        history = list(plain(history))
        for item in history:
            if isinstance(item, tuple | list) and str(item) not in self.items:
                raise UsageError(f"a history is a list of items, without weights or times, and has {item!r}")
        return self.items.tokenizer.apply(tokens_in(history))

    def _no_shared_id(self, example: str) -> Error:
        return Error(
            f"the histories share no id with the model: they have {example!r}, and it has {self.items.words[0]!r}; "
            "spell the items as the training data did"
        )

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
            raise self._no_shared_id(min(examples))
        yield from repeat([], waiting)
        if unknown and given > 1:
            log.warning(
                "%s of the %s histories have no known item, and get the popular ones", f"{unknown:,}", f"{given:,}"
            )

    def _mixed_means(self, events: Histories) -> Array:
        weights = self._weights.means @ events.mean_weights(self._output.history_decay)
        return events.means(self.items.matrix, weights)

    def _tastes(self, events: Histories) -> Array:
        """Return the mean content of each history's items."""
        assert self._content is not None
        return events.means(self._content, 1 / events.sizes[events.owners])

    def _seen(self, events: Histories, allow_seen: bool | None) -> Entries:
        """Score the seen items. If the user allows seen items, none of them scores less for having been seen."""
        queries, rows, terms = events.seen_terms()
        values = (terms @ self._weights.seen * self._weights.repeats).astype(np.float32)
        return Entries(queries, rows, values.clip(min=0) if allow_seen else values)

    def _log_odds(self, events: Histories) -> Tiles:
        """Return the log odds of unseen items. To base 2, since NumPy's exp2 is faster than its exp."""
        vectors = _LOG2_E * self._mixed_means(events).T

        tastes = None if self._content is None else _LOG2_E * self._tastes(events).T
        (empty,) = (events.sizes == 0).nonzero()

        def tiles(part: slice) -> Array:
            outputs = self._output.matrix[part]
            offsets = self._output.offsets[part, None]
            if len(events.sizes) > 2 * self.items.dim:  # then a copy of the rows costs less than a pass over the scores
                scores = np.hstack([outputs, offsets]) @ np.vstack([vectors, np.full_like(vectors[0], _LOG2_E)])
            else:
                scores = outputs @ vectors
                scores += _LOG2_E * offsets
            if self._content is not None:
                scores += self._content[part] @ tastes * self._content_weights[part]
            if len(empty):
                scores[:, empty] = _LOG2_E * self._popularity[part, None]
            return scores

        return tiles

    def _likeliest(
        self, batch: list[tuple[int, list[int]]], top: int, allow_seen: bool | None, rules: Rules
    ) -> Ranking:
        """Rank the items for some histories, each of which comes with its number.

        Only the best scores are divided by the softmax's sum, and its usual shift is left out where it can be.
        """
        numbers, histories = zip(*batch, strict=True)
        events = Histories(histories)
        log_odds = self._log_odds(events)
        if self._weights.repeats:
            seen = self._seen(events, allow_seen)
            log_odds = with_added(log_odds, seen._replace(values=_LOG2_E * seen.values))
        kept = slice(0 if self._allows(allow_seen) else None)
        barred = barring(events.owners[kept], events.rows[kept])
        is_barred = rules.is_barred
        if self._is_barred is not None:
            is_barred = self._is_barred if is_barred is None else self._is_barred | is_barred
        sums = np.zeros(len(histories))

        def best(shifts: Array | None) -> Ranking:
            sums[:] = 0
            odds = rules.applied(_with_sums(log_odds, shifts, sums), numbers)
            return best_allowed(odds, len(histories), top, barred, len(self.items), is_barred)

        with np.errstate(all="ignore"):
            rows, odds = best(None)
            if not (sums.min() > _LEAST_SUM and sums.max() < np.inf):
                _, highest = top_k(log_odds, len(histories), len(self.items), 1)
                rows, odds = best(highest.T)
        return rows, (np.maximum(odds, 0) / sums[:, None]).astype(np.float32)

    def _ranked(
        self,
        histories: Iterable[list[int]],
        top: int,
        allow_seen: bool | None,
        rules: Rules,
        threads: int | None = None,
    ) -> Iterator[Ranking]:
        rank = partial(self._likeliest, top=top, allow_seen=allow_seen, rules=rules)
        return in_batches(rank, enumerate(histories), min(top, len(self.items)), threads)


def recommend_in_batches(
    recommender: Recommender,
    histories: Iterable[History],
    top: int,
    allow_seen: bool | None,
    rules: Rules,
    threads: int | None = None,
    needs_known: bool = False,
) -> Iterator[Ranking]:
    """Yield the lists of `Recommender.recommend` in batches, for more histories than fit in memory."""
    check_top(top)
    return recommender._ranked(recommender._as_rows(histories, needs_known), top, allow_seen, rules, threads)


def with_items(recommender: Recommender, items: Any, settings: Settings) -> Recommender:
    from w2vfast.recommending.attributes import with_new_items  # these import SciPy, which takes a while
    from w2vfast.recommending.catalogue import read_catalogue, unpacked

    model = without_misfits(recommender.items)
    if "attribute_names" not in model.fitted:
        raise UsageError(f"this model knows no attributes; train it with {flag('items')}")
    (trained_on,) = unpacked(model.fitted["attribute_id_column"])
    column = settings.table.column or trained_on
    settings = settings.replaced(lowercase=model.tokenizer.lowercase)
    catalogue = read_catalogue(items, settings, trained_on if column.isdecimal() else column, [], model.words)
    columns = {name.partition(":")[0] for name in unpacked(model.fitted["attribute_names"])}
    if columns.isdisjoint(name.partition(":")[0] for name in catalogue.features):
        raise UsageError(f"the new items have none of the model's attributes, which are {', '.join(sorted(columns))}")
    return Recommender(vectors_of(with_new_items(model, catalogue)))
