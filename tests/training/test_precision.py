"""Training in 16 bits is never silently worse."""

import numpy as np
import pytest

import w2vfast
from tests.support import MAIN_MODES, planted_lines, purity, read_records, same, train
from w2vfast.compiler.target import FIXED_POINT_INSTRUCTIONS
from w2vfast.model.weights import FIRST_ONE, from_floats, one_for_start
from w2vfast.system.cores import Threads

WORDS = [f"{group}{number}" for group in "abcde" for number in range(6)]


def chosen(**settings):
    train(planted_lines(100), metrics="m", **settings)
    return read_records("m")[0]["precision"]


@pytest.mark.skipif(not FIXED_POINT_INSTRUCTIONS, reason="this CPU has no vector instructions for 16 bits")
def test_16_bits_is_the_default_where_it_is_as_good(cli, corpus):
    assert chosen() == chosen(subwords=True) == chosen(deterministic=True, threads=2) == "int16"
    assert chosen(objective="softmax") == chosen(learning_rate=1e-4) == chosen(precision="float32") == "float32"
    assert "--precision int16" in cli("train corpus.txt --dim 16").err
    assert cli("train corpus.txt --precision int16 --objective softmax").failed_with("softmax", status=2)


@pytest.mark.parametrize("precision", ["int16", "float32"])
@pytest.mark.parametrize(("model", "objective"), MAIN_MODES)
def test_both_precisions_learn_and_give_float32(model, objective, precision):
    vectors = train(planted_lines(), model=model, objective=objective, precision=precision, output="v.npz")
    assert (purity(vectors), vectors.matrix.dtype, type(vectors.matrix)) == (1, np.float32, np.ndarray)
    assert same(vectors, w2vfast.load("v.npz"))


@pytest.mark.parametrize("size", [1e-7, 0.01, 1, 20, 1e4])
@pytest.mark.parametrize("model", ["skipgram", "cbow"])
def test_frozen_and_absent_rows_come_back_bit_for_bit(model, size):
    words = [*WORDS[:20], "absent"]
    start = w2vfast.Vectors(words, np.random.default_rng(1).normal(0, size, (len(words), 16)))
    settings = {"model": model, "precision": "int16", "learning_rate": min(0.05, 0.05 / size**2), "init_from": start}
    assert train(planted_lines(), **settings, freeze=True)[words].tobytes() == start.matrix.tobytes()
    moved = train(planted_lines(), **settings)
    assert moved["absent"].tobytes() == start["absent"].tobytes()


@pytest.mark.parametrize(("size", "one"), [(1e-7, 1), (0.1, FIRST_ONE), (5, 512), (1e4, 1), (np.inf, 1)])
def test_the_scale_suits_the_starting_vectors(size, one):
    assert one_for_start({"input": np.full((3, 100), size, np.float32) * 4}) == one


def test_the_scale_keeps_every_score_within_32_bits():
    matrices = {name: np.full((4, 300), 1.5, np.float32) for name in ("input", "ns")}
    weights = from_floats(matrices, FIRST_ONE)
    with Threads(2) as threads:
        one = weights.fitting_one(threads)
    assert 2**28 < 300 * (1.5 * one) ** 2 < 2**30
    weights.rescale(one)
    assert np.array_equal(weights.values("ns"), matrices["ns"])


@pytest.mark.parametrize("least", [256, FIRST_ONE])
@pytest.mark.parametrize("threads", [1, 2])
def test_weights_that_outgrow_their_range_go_on_and_resume(monkeypatch, caplog, least, threads):
    monkeypatch.setattr("w2vfast.model.weights._HEADROOM", 16)
    monkeypatch.setattr("w2vfast.model.weights._LEAST_ONE", least)
    caplog.set_level("INFO", "w2vfast")
    settings = {"precision": "int16", "epochs": 8, "threads": threads, "deterministic": True}
    whole = train(planted_lines(), **settings)
    assert (purity(whole), "continues in float32" in caplog.text) == (1, least == FIRST_ONE)
    assert np.any(whole.matrix * FIRST_ONE % 2) == (least == FIRST_ONE)  # the integers were halved

    def stop(record, _):
        if record["epoch"] in (1, 4):
            raise KeyboardInterrupt

    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            train(planted_lines(), **settings, checkpoint="run", on_epoch=stop)
    assert same(train(planted_lines(), **settings, checkpoint="run"), whole)


def test_weight_decay_has_no_bias_in_16_bits():
    weights = from_floats({"input": np.full((2000, 100), 10 / FIRST_ONE, np.float32)}, FIRST_ONE)
    weights.shrink("input", np.full(2000, 0.997, np.float32), np.random.default_rng(1))
    assert weights.numbers("input").mean() == pytest.approx(9.97, abs=0.003)


def test_divergence_is_noticed_though_integers_saturate():
    with pytest.raises(w2vfast.Error, match="diverged"):
        train(planted_lines(200, 40, "a", 4), precision="int16", learning_rate=0.25, window=20, negative=40, epochs=1)
    weights = from_floats({"input": np.eye(16, dtype=np.float32) * 8}, FIRST_ONE)
    assert not weights.have_exploded()
    weights.numbers("input")[3] = -32768
    assert weights.have_exploded()
