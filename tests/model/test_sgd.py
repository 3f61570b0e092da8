"""What the compiled loop really does, read off the weights that it leaves.

Input vectors are held at one-hot values and the rate is tiny. So, under softmax, an output row's column c sums the
rates of the predictions that word c made of it, less a share of those that it made of any word.
"""

import numpy as np
import pytest

from tests.support import hyperparameters, train_arrays

WORDS, RATE = 16, 1e-7


def summed_rates(lines, **settings):
    """[context word, predicted word], in units of the first rate."""

    def one_hot(weights):
        weights.values("input")[:] = np.eye(WORDS)

    hyper = hyperparameters(**{"objective": "softmax", "learning_rate": RATE, "min_learning_rate": RATE} | settings)
    outputs = train_arrays(lines, np.bincount(lines.ravel(), minlength=WORDS) + 1, hyper, one_hot).values("softmax")
    return (outputs - outputs[-1]).T / RATE  # the last word is never predicted


@pytest.mark.parametrize("fixed", [False, True])
def test_the_radius_is_uniform(fixed):
    pairs = summed_rates(np.tile(np.arange(15), (4000, 1)), window=5, epochs=1, fixed_window=fixed)[:15, :15] / 4000
    distance = np.abs(np.arange(15) - np.arange(15)[:, None])
    expected = (distance > 0) * (distance <= 5) * (1 if fixed else (6 - distance) / 5)
    np.testing.assert_allclose(pairs, expected, atol=0.03)


def test_the_rate_falls_in_one_line_over_all_epochs():
    pairs = summed_rates(np.tile([0, 1], (20_000, 1)), epochs=3, min_learning_rate=RATE / 5)
    assert pairs[0, 1] / 60_000 == pytest.approx(0.6, rel=0.005)


def test_each_word_is_kept_with_the_probability_of_word2vec_c():
    lines = np.repeat([[0, 0], [1, 1], [2, 2]], [80_000, 15_000, 5000], axis=0)
    ratio = 0.02 / np.array([0.8, 0.15, 0.05])
    both_kept = np.diag(summed_rates(lines, sample=0.02, epochs=2))[:3] / (4 * np.array([80_000, 15_000, 5000]))
    np.testing.assert_allclose(np.sqrt(both_kept), np.minimum(1, np.sqrt(ratio) + ratio), rtol=0.03)


def test_the_chunks_are_shuffled():
    """In the order of the text, the first half would get three times the rates of the second."""
    lines = np.repeat([[0, 1], [2, 3]], 1_000_000, axis=0)
    pairs = summed_rates(lines, epochs=1, learning_rate=RATE / 10, min_learning_rate=0)
    assert pairs[0, 1] / pairs[2, 3] == pytest.approx(1, abs=0.2)
