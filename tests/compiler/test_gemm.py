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
    set_sum,
)
from w2vfast.compiler.intrinsics import address_of
from w2vfast.compiler.jit import kernel
from w2vfast.compiler.rows import of_any_width, scratch_rows
from w2vfast.compiler.simd import store


@kernel
def products(scores, weights, left, right, total):
    add_products(left, weights, left, right, right, set_dot_products(scores, left, right, right, 0))
    set_sum(total.addresses[0], 2, right)


@pytest.mark.parametrize("dim", [1, 7, 100, 300])
@pytest.mark.parametrize("fit", [tuple, of_any_width])
def test_products_match_numpy(dim, fit):
    rng, (left, right, total) = np.random.default_rng(1), (scratch_rows(32, dim) for _ in range(3))
    x, y, found = (rows.layout["values"][:, :dim] for rows in (left, right, total))
    for height in range(1, TILE_HEIGHT + 1):
        for width in 1, 2, 3, 4, 5, 12, 25:
            x[:], y[:] = old_x, old_y = np.float32(rng.normal(size=(2, 32, dim)))
            scores, weights = np.float32(rng.normal(size=(2, TILE_HEIGHT, 32)))
            products(scores, weights, *fit((left.head(height), right.head(width), total)))
            weights = np.pad(weights[:height, :width], [(0, 32 - height), (0, 32 - width)])
            np.testing.assert_allclose(scores[:height, :width], old_x[:height] @ old_y[:width].T, atol=1e-4)
            np.testing.assert_allclose(x, old_x + weights @ old_y, atol=1e-4)
            np.testing.assert_allclose(y, old_y + weights.T @ old_x, atol=1e-4)
            np.testing.assert_allclose(found[0], y[:width].sum(axis=0) / 2, atol=1e-4)


@numba.njit(forceinline=True, _nrt=False)
def inlined_by_numba(weights, left, right):
    add_products(left, weights, left, right, right, 0)


@numba.njit(_nrt=False)
def compiled_by_numba(weights, left, right):
    inlined_by_numba(weights, left, right)


def test_a_row_that_is_listed_twice_gets_both_sums_in_numbas_own_pipeline():
    rng = np.random.default_rng(1)
    left, right = scratch_rows(4, 100), scratch_rows(5, 100)
    left.addresses[:] = left.addresses[0]
    x, y = (rows.layout["values"] for rows in (left, right))
    y[:] = old_y = np.float32(rng.normal(size=y.shape))
    weights = np.float32(rng.normal(size=(4, 5)))
    compiled_by_numba(weights, left, right)
    np.testing.assert_allclose(x[0], weights.sum(axis=0) @ old_y, atol=1e-4)


@kernel
def one_row(dots, weights, row, others, scales, results):
    store(address_of(dots, 0), dot_products(row.addresses[0], others, 1))
    add_outer_products(row.addresses[0], weights, others, 0.5, scales, results)


@pytest.mark.parametrize("dim", [1, 100, 300])
@pytest.mark.parametrize("fit", [tuple, of_any_width])
def test_the_products_of_one_row_match_numpy(dim, fit):
    rng = np.random.default_rng(1)
    row, others, results = (scratch_rows(12, dim) for _ in range(3))
    x, y, z = (rows.layout["values"][:, :dim] for rows in (row, others, results))
    dots = np.zeros(8, np.float32)
    for scales in np.zeros(0, np.float32), np.float32(np.arange(12) % 3):
        x[:], y[:], z[:] = old_x, old_y, old_z = np.float32(rng.normal(size=(3, 12, dim)))
        weights = np.float32(rng.normal(size=(1, 12)))
        one_row(dots, weights, *fit((row, others, scales, results)))
        factors = scales if len(scales) else np.ones(12)
        np.testing.assert_allclose(dots[:DOTS_AT_ONCE], old_y[1 : 1 + DOTS_AT_ONCE] @ old_x[0], atol=1e-4)
        np.testing.assert_allclose(y, old_y + np.outer(weights, old_x[0]), atol=1e-4)
        np.testing.assert_allclose(z, old_z + np.outer(factors, 0.5 * weights @ old_y), atol=1e-4)
