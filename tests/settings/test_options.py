import numpy as np
import pytest

import w2vfast
from w2vfast.settings.resolving import resolve


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"dim": 0}, "^dim must be a whole number from 1"),
        ({"dim": 2.5}, "^dim"),
        ({"window": True}, "^window"),
        ({"noise_exponent": float("nan")}, "finite"),
        ({"learning_rate": float("inf")}, "finite"),
        ({"model": "glove"}, "skipgram, cbow"),
        ({"encoding": "rot13"}, "^encoding"),
        ({"epoch": 3}, "did you mean 'epochs'"),
        ({"objective": "hs", "export": "average"}, "tree nodes, not words"),
        ({"objective": "hs", "save_output": "out"}, "tree nodes, not words"),
        ({"objective": "nce", "exclude_window": True}, "biased"),
        ({"model": np.arange(3)}, "^model must"),
        ({"lowercase": np.arange(3)}, "^lowercase must"),
        ({"model": "--dim 3"}, "not '--dim 3'"),
        ({"objective": "hs", "export": "output"}, "under objective='hs'"),
        ({"freeze": True}, "^freeze needs init_from$"),
        ({"learning_rate": 0.01, "min_learning_rate": 0.02}, "must not exceed"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(w2vfast.Error, match=message):
        w2vfast.train([["a", "b"]], **settings)


def test_numpy_numbers_become_plain_ones():
    assert type(resolve({"dim": np.int64(8)}).hyper.dim) is int
