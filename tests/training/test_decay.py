import numpy as np
import pytest

import w2vfast
from tests.support import planted_lines, read_records, train, write_lines

SPARSE = [[f"w{word}" for word in line] for line in np.random.default_rng(1).integers(500, size=(500, 10))]


def chosen(lines, **settings):
    train(lines, metrics="m", **settings)
    start = read_records("m")[0]
    return start["epochs"], start["learning_rate"], start["weight_decay"]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, (50, 0.055, 1)),
        ({"epochs": 5}, (5, 0.055, 0)),
        ({"epochs": 10}, (10, 0.055, 0.5)),
        ({"weight_decay": 0}, (50, 0.0087, 0)),
        ({"learning_rate": 0.01, "weight_decay": 2}, (50, 0.01, 2)),
        ({"preset": "sessions"}, (20, 0.029, 0)),
    ],
)
def test_a_small_text_gets_more_epochs_and_what_is_given_wins(settings, expected):
    assert chosen(SPARSE, **settings) == expected


def test_common_words_and_an_earlier_model_keep_five_epochs_without_decay():
    assert chosen(planted_lines())[::2] == (5, 0)
    assert chosen(SPARSE, init_from=train(SPARSE, epochs=1))[::2] == (5, 0)


def test_a_row_shrinks_by_the_root_of_its_count():
    """The rate is so low that SGD moves nothing."""
    settings = {"epochs": 3, "learning_rate": 1e-4, "min_learning_rate": 1e-4}
    before = train(SPARSE, weight_decay=0, **settings)
    after = train(SPARSE, weight_decay=100, **settings)
    factors = np.exp(-3 * 100 * 1e-4 * np.sqrt(before.counts))
    np.testing.assert_allclose(after.matrix, before.matrix * factors[:, None], atol=1e-5)


def test_frozen_rows_and_absent_words_do_not_shrink():
    old = train([*SPARSE[:50], ["absent", "w1"]], epochs=1)
    assert np.array_equal(train(SPARSE, init_from=old, freeze=True, weight_decay=1)[old.words], old.matrix)
    assert np.array_equal(train(SPARSE, init_from=old, weight_decay=1)["absent"], old["absent"])


@pytest.mark.parametrize("settings", [{}, {"objective": "hs", "subwords": True}, {"threads": 2, "deterministic": True}])
def test_a_run_resumes_exactly(settings):
    def stop(record, _):
        if record["epoch"] == 7:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(SPARSE, checkpoint="run", on_epoch=stop, **settings)
    assert np.array_equal(train(SPARSE, checkpoint="run", **settings).matrix, train(SPARSE, **settings).matrix)


def test_the_word2vec_command_has_none(cli, monkeypatch):
    monkeypatch.setattr("w2vfast.training.trainer.shrink", None)
    write_lines("c.txt", SPARSE)
    assert cli("word2vec -train c.txt -output v.txt -iter 20 -size 16 -threads 1").status == 0
    assert len(w2vfast.load("v.txt")) > 400
