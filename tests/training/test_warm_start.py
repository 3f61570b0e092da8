import shutil
from pathlib import Path

import numpy as np
import pytest

import w2vfast
from tests.support import FIXTURES, FLAGS, SMALL, planted_lines, purity, read_records, same, train


def with_new_words(groups):
    return [[word.replace("5", "new") for word in line] for line in planted_lines(groups=groups, seed=2)]


NEW = with_new_words("abc")


@pytest.fixture
def old(corpus):
    return train(corpus, output="old.bin", checkpoint="old")


@pytest.mark.parametrize("start", ["old.bin", "old"])
@pytest.mark.parametrize("model", ["skipgram", "cbow"])
@pytest.mark.parametrize("more", [{}, {"threads": 3}, {"threads": 3, "deterministic": True}, {"objective": "hs"}])
def test_frozen_words_keep_their_bytes_and_new_ones_join_them(corpus, start, model, more):
    old = train(corpus, output="old.bin", checkpoint="old", model=model, **more)
    vectors = train(with_new_words("abcde"), init_from=start, freeze=True, model=model, **more)
    assert all(vectors[word].tobytes() == old[word].tobytes() for word in old)
    assert purity(vectors, ["anew", "bnew", "cnew"]) == 1


@pytest.mark.parametrize("more", [{}, {"objective": "nce"}, {"noise_exponent": -1}, {"objective": "softmax"}])
def test_absent_words_are_kept_and_never_drawn(old, corpus, more):
    before = train(corpus, checkpoint="first", save_output="before.bin", **more)
    vectors = train(NEW, init_from="first", save_output="after.bin", **more)
    assert set(vectors) == set(old) | {"anew", "bnew", "cnew"}
    assert (vectors["e1"] == before["e1"]).all()
    assert (w2vfast.load("after.bin")["e1"] == w2vfast.load("before.bin")["e1"]).all()
    assert (vectors["a1"] != before["a1"]).any()


def test_old_huffman_nodes_are_not_used(corpus):
    train(corpus, objective="hs", checkpoint="old", output="old.bin")
    assert same(*(train(NEW, objective="hs", init_from=start) for start in ("old", "old.bin")))


def test_subsampling_follows_the_new_text(caplog):
    train([[f"w{n}" for n in range(2000)]] * 3 + [["rare", "w1"]], output="old.bin")
    train([["rare"] * 99 + ["w1"]] * 100, init_from="old.bin", sample=1e-3)
    assert "sample=0.001 drops 96%" in caplog.text


def test_old_words_are_trained_below_min_count(old):
    vectors = train([*NEW, ["e1", "a1", "unseen"]], init_from="old.bin", min_count=5)
    assert "unseen" not in vectors
    assert not np.array_equal(vectors["e1"], old["e1"])


def test_dim_comes_from_the_old_vectors(old, cli, corpus):
    assert w2vfast.train(corpus, init_from="old.bin").matrix.shape == (30, 16)
    assert cli(f"train corpus.txt {FLAGS} --init-from old.bin --dim 20").failed_with("dim 16, not 20", status=2)


def test_a_checkpoint_knows_its_starting_point(old, cli):
    assert cli(f"train corpus.txt {FLAGS} --init-from old.bin --checkpoint run").status == 0
    assert cli(f"train corpus.txt {FLAGS} --init-from old --checkpoint run").failed_with("another --init-from")
    assert cli(f"train corpus.txt {FLAGS} --init-from old --checkpoint old").failed_with("overwrite", status=2)


def test_output_rows_stay_with_their_words_over_two_updates():
    train(planted_lines(groups="abc"), checkpoint="1")
    train(planted_lines(groups="dc"), update="1", checkpoint="2", save_output="before.npz")
    train(planted_lines(groups="bd"), update="2", learning_rate=1e-20, save_output="after.npz")
    before, after = w2vfast.load("before.npz"), w2vfast.load("after.npz")
    np.testing.assert_allclose(after[before.words], before.matrix, atol=1e-9)


def test_updates_inherit_the_settings_and_keep_the_rows():
    first = train(planted_lines(groups="abc"), model="cbow", window=2, lowercase=True, checkpoint="1")
    second = w2vfast.train(
        [*planted_lines(groups="cD"), ["once", "c0"]], update="1", checkpoint="2", metrics="m", epochs=4, threads=1
    )
    third = w2vfast.train(planted_lines(groups="ea"), update="2", threads=1)
    assert read_records("m")[0].items() >= {"model": "cbow", "window": 2, "min_count": 1, "epochs": 4}.items()
    assert (second.words[:18], third.words[:25]) == (first.words, second.words)
    assert {"once", "d0"} < set(second.words)
    assert np.array_equal(third["b0"], first["b0"])
    assert (second.counts.sum(), third.counts.sum()) == (2 * 18_000 + 2, 3 * 18_000 + 2)
    assert purity(third, [word for word in third if word[0] in "ae"]) == 1


@pytest.mark.parametrize("name", ["checkpoint-v1", "checkpoint-v2"])
def test_a_stored_checkpoint_can_be_updated(name):
    shutil.copytree(FIXTURES / name, "old")
    words = next(Path("old").glob("words-*")).read_text("utf-8").split()
    assert w2vfast.train([["new", "words", words[0]] * 9], update="old", threads=1, sample=0).words == [
        *words,
        "new",
        "words",
    ]


def test_version_2_of_the_stores_opens():
    shutil.copytree(FIXTURES / "checkpoint-v2", "run")
    vectors = w2vfast.train(FIXTURES / "checkpoint-v2/corpus", init_from="run", **SMALL, subwords=True, buckets=50)
    assert vectors.embed(["WAR!"]).any()
    stored = w2vfast.load(FIXTURES / "vectors-v1-subwords.npz", mmap=True)
    assert (stored.counts.tolist(), stored["wars"].any()) == ([9] * 4, True)


def test_init_from_takes_vectors_and_their_settings(corpus, caplog):
    old = train(corpus, window=2, checkpoint="run", output="old.npz")
    assert same(train(corpus, init_from=old), train(corpus, init_from="old.npz"))
    train(corpus, init_from="run", metrics="m")
    assert read_records("m")[0]["window"] == 2
    assert not caplog.text
