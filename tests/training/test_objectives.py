"""On a corpus with known conditionals, each objective finds what theory says it should."""

import numpy as np
import pytest
from scipy.special import expit, softmax

from tests.support import hyperparameters, train_arrays
from w2vfast.model.huffman import huffman_paths

WORDS, K = 6, 5


def trained(model, objective):
    """Returns p(word | other word) on lines of two words, the counts, and the model's scores."""
    rng = np.random.default_rng(1)
    joint = rng.uniform(0.2, 1, (WORDS, WORDS)) ** 2 / rng.permutation(np.arange(1, WORDS + 1))  # counts in no order
    joint = (joint + joint.T) / (2 * joint.sum())
    pairs = np.stack(np.divmod(rng.choice(WORDS**2, 200_000, p=joint.ravel()), WORDS), axis=1)
    counts, hyper = np.bincount(pairs.ravel()), hyperparameters(model=model, objective=objective, learning_rate=0.01)
    weights = train_arrays(pairs, counts, hyper)
    return joint / joint.sum(axis=1, keepdims=True), counts, weights.values("input") @ weights.values(objective).T


@pytest.mark.parametrize("model", ["skipgram", "cbow"])
class TestRecovery:
    def test_softmax(self, model):
        p, _, scores = trained(model, "softmax")
        np.testing.assert_allclose(softmax(scores, axis=1), p, atol=0.015)

    def test_hs(self, model):
        p, counts, scores = trained(model, "hs")
        starts, steps = huffman_paths(counts)
        branches = expit(np.where(steps % 2, 1, -1) * scores[:, steps // 2])
        np.testing.assert_allclose(np.multiply.reduceat(branches, starts[:-1], axis=1), p, atol=0.015)

    def test_nce_without_normalising(self, model):
        p, counts, scores = trained(model, "nce")
        np.testing.assert_allclose(counts / counts.sum() * np.exp(scores), p, atol=0.015)

    def test_ns_finds_the_ratio_to_noise(self, model):
        p, counts, scores = trained(model, "ns")
        q = counts**0.75 / (counts**0.75).sum()
        not_skipped = 1 - p  # a draw is skipped when it is the target
        np.testing.assert_allclose(scores, np.log(p / (K * q * not_skipped)), atol=0.12)
