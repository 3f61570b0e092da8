"""The alias table, the Huffman tree and the merge rule."""

import heapq

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import chisquare

from w2vfast.compiler.rng import random_bits
from w2vfast.compiler.rows import row_type, scratch_rows
from w2vfast.model.huffman import huffman_paths
from w2vfast.model.sampling import alias_table, draw, keep_probabilities, log_noise_probabilities
from w2vfast.parallel.merge import merge_row

falling_counts = st.lists(st.integers(1, 5_000_000_000), min_size=2, max_size=60).map(
    lambda c: np.array(sorted(c)[::-1])
)


@numba.njit
def draws(table, size):
    return np.array([draw(table, random_bits(7, counter)) for counter in range(size)])


@pytest.mark.parametrize("exponent", [0.75, 0, -0.5, 1])
def test_draws_pass_a_chi_square_test(exponent):
    counts = 100_000 // np.arange(1, 301)
    table, weights = alias_table(np.exp(log_noise_probabilities(counts, exponent))), counts ** float(exponent)
    assert chisquare(np.bincount(draws(table, 10**6)), 10**6 * weights / weights.sum()).pvalue > 0.001


@given(falling_counts, st.floats(allow_nan=False, allow_infinity=False))
def test_alias_table_holds_the_distribution_at_any_exponent(counts, exponent):
    wanted = np.exp(log_noise_probabilities(counts, exponent))
    thresholds, aliases = alias_table(wanted).T
    held = thresholds / 2**32 + np.bincount(aliases, 1 - thresholds / 2**32, len(counts))
    np.testing.assert_allclose(held / len(counts), wanted, atol=1e-8)


@given(falling_counts)
def test_huffman_tree_is_optimal_and_its_leaves_sum_to_one(counts):
    starts, steps = huffman_paths(counts)
    heap, cost = sorted(counts.tolist()), 0
    while len(heap) > 1:
        cost += (joined := heapq.heappop(heap) + heapq.heappop(heap))
        heapq.heappush(heap, joined)
    assert np.diff(starts) @ counts == cost
    scores = np.random.default_rng(1).normal(size=len(counts) - 1)
    branches = expit(np.where(steps % 2, 1, -1) * scores[steps // 2])
    assert np.multiply.reduceat(branches, starts[:-1]).sum() == pytest.approx(1)


def test_subsampling_uses_the_formula_of_word2vec_c():
    assert keep_probabilities(np.array([900, 99, 1]), 1e-3) == pytest.approx([1 / 30 + 1 / 900, 99**-0.5 + 1 / 99, 1])


@numba.njit
def append(rows, cumulative_rate):
    merge_row(rows.addresses[0], rows.addresses[1], rows.addresses[2], cumulative_rate, rows.layout)


@pytest.mark.parametrize(("cumulative_rate", "expected"), [(0, [3, 1, 0]), (20, [1, 0.449, 0]), (1e4, [1, 0, 0])])
def test_a_replica_takes_back_earlier_changes_as_its_cumulative_rate_grows(cumulative_rate, expected):
    rows = scratch_rows(3, row_type(3))
    mine, theirs, base = rows.layout["values"][:, :3]
    base[:], mine[:], theirs[:] = (1, 2, 3), (2, 2, 3), (3, 3, 3)
    append(rows, float(cumulative_rate))
    assert mine - base == pytest.approx(expected, abs=1e-3)
