import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from w2vfast.vectors.ranking import top_k


@given(st.integers(1, 3000), st.integers(1, 12), st.sampled_from([2, 500, 10**6]), st.integers(0, 9))
def test_top_k_is_the_start_of_a_stable_sort(columns, top, levels, seed):
    scores = np.random.default_rng(seed).integers(levels, size=(5, columns)).astype(np.float32)
    scores[scores == 0] = -np.inf
    expected = np.argsort(-scores, kind="stable")[:, :top]
    found, values = top_k(scores, min(top, columns))
    assert found.tolist() == expected.tolist()
    assert values.tolist() == np.take_along_axis(scores, expected, 1).tolist()
