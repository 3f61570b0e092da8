import numba
import numpy as np
import pytest

from w2vfast.compiler.gemm import (
    DOTS_AT_ONCE,
    TILE_HEIGHT,
    add_outer_products,
    add_products,
    dot_products,
    set_dot_products,
    set_mean,
)
from w2vfast.compiler.intrinsics import address_of
from w2vfast.compiler.jit import kernel
from w2vfast.compiler.numbers import Rounding, as_factors
from w2vfast.compiler.rows import add_row, of_any_width, row_type, scratch_rows
from w2vfast.compiler.scores import cells, set_cells
from w2vfast.compiler.simd import SCORE_LANES, store

PRECISIONS = pytest.mark.parametrize("precision", ["float32", "int16"])


def random_rows(rng, precision, *shape):
    return rng.normal(0, 300, shape).astype(precision)


def tolerance(precision, terms):
    """Each product of integers is rounded to the nearest."""
    return 0.01 if precision == "float32" else 0.55 * terms


@kernel
def to_factors(table, layout):
    for i in range(len(table)):
        for j in range(0, table.shape[1], SCORE_LANES):
            set_cells(table, i, j, as_factors(cells(table, i, j), layout))


def factors_of(weights, rows):
    to_factors(table := weights.copy(), rows.layout)
    return table


@kernel
def products(scores, weights, left, right, total, rounding):
    add_products(left, weights, left, right, rounding, right, set_dot_products(scores, left, right, right, 0))
    set_mean(total.addresses[0], right.size, right)


@PRECISIONS
@pytest.mark.parametrize("dim", [1, 7, 100, 300])
@pytest.mark.parametrize("fit", [tuple, of_any_width])
def test_products_match_numpy(dim, fit, precision):
    rng, (left, right, total) = np.random.default_rng(1), (scratch_rows(32, row_type(dim, precision)) for _ in range(3))
    x, y, found = (rows.layout["values"][:, :dim] for rows in (left, right, total))
    for height in range(1, TILE_HEIGHT + 1):
        for width in 1, 2, 3, 4, 5, 12, 25:
            x[:], y[:] = old_x, old_y = random_rows(rng, precision, 2, 32, dim).astype(float)
            scores, weights = np.float32(rng.uniform(-0.9, 0.9, (2, TILE_HEIGHT, 32)))
            rows = fit((left.head(height), right.head(width), total))
            products(scores, factors_of(weights, left), *rows, Rounding(0, 12345))
            weights = np.pad(weights[:height, :width], [(0, 32 - height), (0, 32 - width)])
            np.testing.assert_allclose(scores[:height, :width], old_x[:height] @ old_y[:width].T, 1e-6, 2)
            np.testing.assert_allclose(x, old_x + weights @ old_y, atol=tolerance(precision, width))
            np.testing.assert_allclose(y, old_y + weights.T @ old_x, atol=tolerance(precision, height))
            np.testing.assert_allclose(found[0], y[:width].mean(axis=0), atol=tolerance(precision, width))


@kernel
def mean_changes(sums, weights, left, right, shift, all_bits):
    """Each update starts from the same rows."""
    for bits in all_bits:
        left.layout[0, :] = 1000
        right.layout[0, :] = -3000
        add_products(left, weights, left, right, Rounding(shift, bits), right, 0)
        for column in range(sums.shape[1]):
            sums[0, column] += (left.layout[0, column] - 1000) / len(all_bits)
            sums[1, column] += (right.layout[0, column] + 3000) / len(all_bits)


@pytest.mark.parametrize("shift", [2, 7, 12])
@pytest.mark.parametrize("factor", [0.2, -0.036])
def test_rounding_has_no_bias_in_any_column(shift, factor):
    left, right = of_any_width(tuple(scratch_rows(1, row_type(40, "int16")) for _ in range(2)))
    all_bits = np.random.default_rng(1).integers(2**32, size=200_000)
    sums = np.zeros((2, 40))
    mean_changes(sums, factors_of(np.full((1, 16), factor, np.float32), left), left, right, shift, all_bits)
    expected = np.repeat([[-3000 * factor], [1000 * factor]], 40, axis=1) / 2**shift
    np.testing.assert_allclose(sums, expected, atol=0.005)


@kernel
def grow(weights, left, right):
    add_products(left, weights, left, right, Rounding(0, 0), right, 0)
    add_row(right.addresses[0], right.addresses[1], right.layout)


@pytest.mark.parametrize("sign", [1, -1])
def test_no_weight_wraps_around(sign):
    left, right = (scratch_rows(size, row_type(32, "int16")) for size in (1, 30))
    left.layout["values"] = right.layout["values"] = sign * 30_000
    grow(factors_of(np.full((1, 32), 0.9, np.float32), left), left, right)
    assert all((sign * rows.layout["values"].astype(int) >= 32767).all() for rows in (left, right))


@numba.njit(forceinline=True, _nrt=False)
def inlined_by_numba(weights, left, right):
    add_products(left, weights, left, right, Rounding(0, 0), right, 0)


@numba.njit(_nrt=False)
def compiled_by_numba(weights, left, right):
    inlined_by_numba(weights, left, right)


def test_a_row_that_is_listed_twice_gets_both_sums_in_numbas_own_pipeline():
    rng = np.random.default_rng(1)
    left, right = scratch_rows(4, row_type(100)), scratch_rows(5, row_type(100))
    left.addresses[:] = left.addresses[0]
    x, y = (rows.layout["values"] for rows in (left, right))
    y[:] = old_y = np.float32(rng.normal(size=y.shape))
    weights = np.float32(rng.normal(size=(4, 5)))
    compiled_by_numba(weights, left, right)
    np.testing.assert_allclose(x[0], weights.sum(axis=0) @ old_y, atol=1e-4)


@kernel
def one_row(dots, weights, row, others, scales, results):
    store(address_of(dots, 0), dot_products(row.addresses[0], others, 1))
    add_outer_products(row.addresses[0], address_of(weights, 0), others, Rounding(0, 0), scales, results)


@PRECISIONS
@pytest.mark.parametrize("dim", [1, 100, 300])
@pytest.mark.parametrize("fit", [tuple, of_any_width])
def test_the_products_of_one_row_match_numpy(dim, fit, precision):
    rng = np.random.default_rng(1)
    row, others, results = (scratch_rows(12, row_type(dim, precision)) for _ in range(3))
    x, y, z = (rows.layout["values"][:, :dim] for rows in (row, others, results))
    dots = np.zeros(8, np.float32)
    for scales in np.zeros((1, 0), np.float32), np.float32([np.arange(12) % (2 if precision == "int16" else 3)]):
        x[:], y[:], z[:] = old_x, old_y, old_z = random_rows(rng, precision, 3, 12, dim).astype(float)
        weights = np.float32(rng.uniform(-0.9, 0.9, (1, 16)))
        one_row(dots, factors_of(weights, row), *fit((row, others, scales, results)))
        factors = scales if scales.size else np.ones(12)
        np.testing.assert_allclose(dots[:DOTS_AT_ONCE], old_y[1 : 1 + DOTS_AT_ONCE] @ old_x[0], 1e-6, 2)
        np.testing.assert_allclose(y, old_y + np.outer(weights[0, :12], old_x[0]), atol=tolerance(precision, 1))
        np.testing.assert_allclose(z, old_z + np.outer(factors, weights[0, :12] @ old_y), atol=tolerance(precision, 12))
