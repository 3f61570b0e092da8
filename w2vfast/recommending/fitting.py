"""The score's weights: those under which held-out baskets are likeliest. It is a softmax regression over the items."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array
from w2vfast.formats.model import OutputSide
from w2vfast.recommending.score import Histories, ScoreWeights
from w2vfast.vectors.ranking import in_batches, top_k

#: The softmax's sum is exact over a user's likeliest items, and sampled over the rest.
_EXACT_ITEMS = 150
_SAMPLED_ITEMS = 150
_MOST_STEPS = 30
_LEAST_GAIN = 0.05  # in the sum of the users' losses
#: Takes a user's number and the rows of some items, and returns a column for each term that depends on both.
PairTerms = Callable[[int, Array], Array]


class Examples(NamedTuple):
    """Users with their held-out baskets, and a model that has not been trained on those."""

    inputs: Array
    side: OutputSide
    of_items: Array  # as `item_terms` gives them
    histories: Histories
    baskets: list[Array]

    def means(self) -> Array:
        """Return the three means of each history, as users × dim × 3."""
        weights = self.histories.mean_weights(self.side.history_decay)
        return np.stack([self.histories.means(self.inputs, one) for one in weights], axis=2)


class _Choices(NamedTuple):
    """A row for each user and each item that the user is taken to choose from."""

    terms: Array
    offsets: Array  # added to the score as they are
    wanted: Array  # 1 / the basket's size for its items, and else 0
    sizes: Array  # the number of each user's rows


def _contenders(examples: Examples, prior: ScoreWeights) -> Array:
    queries = examples.means() @ prior.means.astype(np.float32)
    offsets = (examples.side.offsets + examples.of_items @ prior.items).astype(np.float32)
    top = min(_EXACT_ITEMS, len(offsets))

    def rank(users: list[int]) -> tuple[Array, Array]:
        some = queries[users].T
        outputs = examples.side.matrix
        return top_k(lambda part: outputs[part] @ some + offsets[part, None], len(users), len(offsets), top)

    return np.concatenate([rows for rows, _ in in_batches(rank, range(len(queries)), top, threads=1)])


def _choices(examples: Examples, pair_terms: PairTerms, prior: ScoreWeights, is_listed: Array) -> _Choices:
    contenders = _contenders(examples, prior)
    owners, seen_rows, seen_terms = examples.histories.seen_terms()
    seen_starts = owners.searchsorted(np.arange(len(examples.baskets) + 1))
    shares = np.exp(0.75 * examples.of_items[:, 0]) * is_listed
    shares /= shares.sum()
    samples = np.random.default_rng(0).choice(len(shares), (len(examples.baskets), _SAMPLED_ITEMS), p=shares)

    parts = []
    for user, basket in enumerate(examples.baskets):
        own = slice(*seen_starts[user : user + 2])
        seen = seen_rows[own]
        basket = basket[is_listed[basket]]
        new = np.setdiff1d(np.append(basket, contenders[user][is_listed[contenders[user]]]), seen)
        exact = np.append(seen, new) if prior.repeats else new
        sampled = samples[user][~np.isin(samples[user], np.append(seen, new))]
        rows = np.append(exact, sampled)
        of_seen = np.zeros((len(rows), len(prior.seen)))
        if prior.repeats:
            of_seen[: len(seen)] = seen_terms[own]
        offsets = examples.side.offsets[rows]
        offsets[len(exact) :] -= np.log(_SAMPLED_ITEMS * shares[sampled])  # each stands for this many others
        is_wanted = np.isin(rows, basket)
        if is_wanted.any():
            terms = np.hstack([pair_terms(user, rows), examples.of_items[rows], of_seen])
            parts.append((terms, offsets, is_wanted / is_wanted.sum(), [len(rows)]))
    return _Choices(*map(np.concatenate, zip(*parts, strict=True)))


def _newton(choices: _Choices, prior: Array, prior_strength: float | Array, users_each: int = 1) -> Array:
    """Minimise the convex loss by Newton's method, with the penalty strength / 2 · |weights − prior|²."""
    starts = np.cumsum(choices.sizes) - choices.sizes
    strength = np.broadcast_to(prior_strength / users_each, prior.shape)
    least_gain = _LEAST_GAIN / users_each

    def loss_at(weights: Array) -> tuple[float, Array]:
        scores = choices.terms @ weights + choices.offsets
        scores -= np.repeat(np.maximum.reduceat(scores, starts), choices.sizes)
        scores -= np.repeat(np.log(np.add.reduceat(np.exp(scores), starts)), choices.sizes)
        return strength / 2 @ (weights - prior) ** 2 - choices.wanted @ scores, np.exp(scores)

    weights = prior
    loss, chances = loss_at(weights)
    for _ in range(_MOST_STEPS):
        weighted = choices.terms * chances[:, None]
        expected = np.add.reduceat(weighted, starts)
        gradient = expected.sum(axis=0) - choices.wanted @ choices.terms + strength * (weights - prior)
        hessian = weighted.T @ choices.terms - expected.T @ expected + np.diag(strength)
        step = np.linalg.solve(hessian, gradient)
        while step @ gradient > least_gain and not (tried := loss_at(weights - step))[0] < loss:
            step /= 2
        if not step @ gradient > least_gain:
            break
        weights = weights - step
        loss, chances = tried
    return weights.round(3)


def fitted_with(
    examples: Examples, pair_terms: PairTerms, of_pairs: Array, prior: ScoreWeights, strength: float, is_listed: Array
) -> tuple[Array, ScoreWeights]:
    """Return the weights of these terms of pairs, whose prior is given, and those of the items and the seen items."""
    choices = _choices(examples, pair_terms, prior, is_listed)
    weights = _newton(choices, np.concatenate([of_pairs, prior.items, prior.seen]), strength)
    of_pairs, items, seen = np.split(weights, np.cumsum([len(of_pairs), len(prior.items)]))
    return of_pairs, prior._replace(items=items, seen=seen)


def fitted_weights(examples: Examples, prior: ScoreWeights, strength: float) -> ScoreWeights:
    """Fit the score of items that have events. The prior says whether seen items may be chosen."""
    means = examples.means()
    is_listed = examples.of_items[:, -1] == 0
    of_means, weights = fitted_with(
        examples, lambda user, rows: examples.side.matrix[rows] @ means[user], prior.means, prior, strength, is_listed
    )
    return weights._replace(means=of_means)


def fitted_popularity(of_items: Array, baskets: list[Array], prior: Array, strength: float, is_listed: Array) -> Array:
    """Fit the weights of the items' terms for users of whom nothing is known."""
    wanted = np.zeros(len(of_items))
    for basket in baskets:
        wanted[basket] += 1 / len(basket)
    wanted = wanted[is_listed]
    if not wanted.any():
        return prior
    choices = _Choices(of_items[is_listed], np.zeros(len(wanted)), wanted / wanted.sum(), np.array([len(wanted)]))
    return _newton(choices, prior, strength, len(baskets))
