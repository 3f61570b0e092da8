import numpy as np
import pytest

from w2vfast.compiler.gemm import TILE_HEIGHT, add_products, set_dot_products, set_sum
from w2vfast.compiler.jit import kernel
from w2vfast.compiler.rows import of_any_width, scratch_rows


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
