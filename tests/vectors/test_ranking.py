import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from w2vfast.vectors.ranking import top_k_of


@given(
    columns=st.integers(1, 3000),
    top=st.integers(1, 60),
    width=st.sampled_from([7, 100, 500, 5000]),
    levels=st.sampled_from([2, 500, 10**6]),
    is_rising=st.booleans(),
    seed=st.integers(0, 9),
)
def test_top_k_is_the_start_of_a_stable_sort(columns, top, width, levels, is_rising, seed):
    scores = np.random.default_rng(seed).integers(levels, size=(5, columns)).astype(np.float32)
    scores[scores == 0] = -np.inf
    if is_rising:
        scores.sort()
    expected = np.argsort(-scores, kind="stable")[:, :top]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("w2vfast.vectors.ranking._SCORES_PER_TILE", 5 * width)
        found, values = top_k_of(scores, min(top, columns))
    assert found.tolist() == expected.tolist()
    assert values.tolist() == np.take_along_axis(scores, expected, 1).tolist()
