"""The mix's weights: those under which held-out baskets are likeliest. It is a softmax regression over the items."""

from typing import NamedTuple

import numpy as np

from w2vfast.arrays import Array, weighted_sums
from w2vfast.formats.model import OutputSide
from w2vfast.recommending.score import Histories, ScoreWeights
from w2vfast.vectors.ranking import in_batches, top_k

#: The softmax's sum is exact over a user's likeliest items, and sampled over the rest.
_EXACT_ITEMS = 150
_SAMPLED_ITEMS = 150
_MOST_STEPS = 30
_LEAST_GAIN = 0.05  # in the sum of the users' losses


class _Choices(NamedTuple):
    """A row for each user and each item that the user is taken to choose from."""

    terms: Array
    offsets: Array  # added to the score as they are
    wanted: Array  # 1 / the basket's size for its items, and else 0
    sizes: Array  # the number of each user's rows


def _contenders(queries: Array, side: OutputSide, offsets: Array) -> Array:
    top = min(_EXACT_ITEMS, len(offsets))

    def rank(users: list[int]) -> tuple[Array, Array]:
        some = queries[users].T
        return top_k(lambda part: side.matrix[part] @ some + offsets[part, None], len(users), len(offsets), top)

    return np.concatenate([rows for rows, _ in in_batches(rank, range(len(queries)), top, threads=1)])


def _choices(
    inputs: Array, side: OutputSide, of_items: Array, histories: Histories, baskets: list[Array], prior: ScoreWeights
) -> _Choices:
    weights = histories.mean_weights(side.history_decay).astype(np.float32)
    means = np.stack([weighted_sums(inputs, histories.rows, one, histories.sizes) for one in weights], axis=2)
    prior_offsets = (side.offsets + of_items @ prior.items).astype(np.float32)
    contenders = _contenders(means @ prior.means.astype(np.float32), side, prior_offsets)
    owners, seen_rows, seen_terms = histories.seen_terms()
    seen_starts = owners.searchsorted(np.arange(len(baskets) + 1))
    shares = np.exp(0.75 * of_items[:, 0])
    shares /= shares.sum()
    samples = np.random.default_rng(0).choice(len(shares), (len(baskets), _SAMPLED_ITEMS), p=shares)

    parts = []
    for user, basket in enumerate(baskets):
        own = slice(*seen_starts[user : user + 2])
        seen = seen_rows[own]
        new = np.setdiff1d(np.append(basket, contenders[user]), seen)
        exact = np.append(seen, new) if prior.repeats else new
        sampled = samples[user][~np.isin(samples[user], np.append(seen, new))]
        rows = np.append(exact, sampled)
        of_seen = np.zeros((len(rows), len(prior.seen)))
        if prior.repeats:
            of_seen[: len(seen)] = seen_terms[own]
        offsets = side.offsets[rows]
        offsets[len(exact) :] -= np.log(_SAMPLED_ITEMS * shares[sampled])  # each stands for this many others
        is_wanted = np.isin(rows, basket)
        if is_wanted.any():
            terms = np.hstack([side.matrix[rows] @ means[user], of_items[rows], of_seen])
            parts.append((terms, offsets, is_wanted / is_wanted.sum(), [len(rows)]))
    return _Choices(*map(np.concatenate, zip(*parts, strict=True)))


def _newton(choices: _Choices, prior: Array, prior_strength: float) -> Array:
    """Minimise the convex loss by Newton's method, with the penalty firmness / 2 · |weights − prior|²."""
    starts = np.cumsum(choices.sizes) - choices.sizes

    def loss_at(weights: Array) -> tuple[float, Array]:
        scores = choices.terms @ weights + choices.offsets
        scores -= np.repeat(np.maximum.reduceat(scores, starts), choices.sizes)
        scores -= np.repeat(np.log(np.add.reduceat(np.exp(scores), starts)), choices.sizes)
        return prior_strength / 2 * np.sum((weights - prior) ** 2) - choices.wanted @ scores, np.exp(scores)

    weights = prior
    loss, chances = loss_at(weights)
    for _ in range(_MOST_STEPS):
        weighted = choices.terms * chances[:, None]
        expected = np.add.reduceat(weighted, starts)
        gradient = expected.sum(axis=0) - choices.wanted @ choices.terms + prior_strength * (weights - prior)
        hessian = weighted.T @ choices.terms - expected.T @ expected + prior_strength * np.eye(len(prior))
        step = np.linalg.solve(hessian, gradient)
        while step @ gradient > _LEAST_GAIN and not (tried := loss_at(weights - step))[0] < loss:
            step /= 2
        if not step @ gradient > _LEAST_GAIN:
            break
        weights = weights - step
        loss, chances = tried
    return weights


def fitted_weights(
    inputs: Array,
    side: OutputSide,
    of_items: Array,
    histories: list[Array],
    baskets: list[Array],
    prior: ScoreWeights,
    prior_strength: float,
) -> ScoreWeights:
    """Fit the score's weights.

    The vectors must not have been trained on the baskets. The prior says whether seen items may be chosen.
    """
    choices = _choices(inputs, side, of_items, Histories(histories), baskets, prior)
    weights = _newton(choices, prior.to_array()[:-1], prior_strength)
    return ScoreWeights.from_array(np.append(weights.round(3), prior.repeats))
