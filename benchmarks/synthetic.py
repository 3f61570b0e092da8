"""Seeded corpora with a known structure."""

import numpy as np

from w2vfast.arrays import Array


def zipf(size: int, exponent: float = 1) -> Array:
    weights = np.arange(1.0, size + 1) ** -exponent
    return weights / weights.sum()


def large_vocabulary(words: int, rng: np.random.Generator) -> Array:
    """Lines of 100 Zipf-distributed ids, in which each of the words occurs at least once."""
    tokens = np.concatenate([np.arange(words), rng.choice(words, 9 * words, p=zipf(words))])
    return rng.permutation(tokens)[: len(tokens) // 100 * 100].reshape(-1, 100)


def block_model_walks(rng: np.random.Generator, blocks: int = 20, size: int = 100) -> tuple[Array, Array]:
    """Ten walks of 40 steps from each node, and each node's block. A node has 7 edges inside and 9 out, on average."""
    block = np.arange(blocks * size) // size
    chances = np.where(block[:, None] == block, 7 / size, 9 / (len(block) - size))
    edges = np.triu(rng.random(chances.shape) < chances, 1)
    edges |= edges.T
    degrees, neighbours = edges.sum(axis=1), np.argsort(~edges, axis=1, kind="stable")
    steps = [rng.permutation(np.repeat(np.flatnonzero(degrees), 10))]
    while len(steps) < 40:
        steps.append(neighbours[steps[-1], rng.integers(degrees[steps[-1]])])
    return np.stack(steps, axis=1), block


def click_streams(rng: np.random.Generator, sessions: int = 60_000, items: int = 5000) -> Array:
    """Sessions of 12 clicks. Items lie on a ring with Zipf popularity; a click goes to a popular item near the last."""
    popularity, reach = rng.permutation(zipf(items)), np.r_[-20:0, 1:21]
    nearby = (np.arange(items)[:, None] + reach) % items
    bounds = np.cumsum(popularity[nearby], axis=1)
    clicks = [rng.choice(items, sessions, p=popularity)]
    while len(clicks) < 12:
        last = clicks[-1]
        near = nearby[last, (bounds[last] < rng.random((sessions, 1)) * bounds[last, -1:]).sum(axis=1)]
        clicks.append(np.where(rng.random(sessions) < 0.15, rng.choice(items, sessions, p=popularity), near))
    return np.stack(clicks, axis=1)
