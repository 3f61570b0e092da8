"""Exports are read by the programs that they are for, and small files answer as large ones do."""

import json
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from model2vec import StaticModel
from safetensors import safe_open
from tensorboard.plugins.projector import projector_plugin

import w2vfast
from tests.support import FIXTURES, planted_lines, train

RAW = [
    "I love C++ and C#, really! 😂 #win @bob",
    "E11.9 costs 3.14; don’t see https://example.org/a?b=1.",
    "ΟΔΟΣ, İyi cafe\u0301",
]
TEXTS = [", ".join(dict.fromkeys(line)).title() + "." for line in planted_lines(300)] + RAW


@pytest.fixture(scope="module")
def model():
    return train(TEXTS, preset="documents", epochs=3)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_model2vec_gives_the_vectors_of_embed(cli, model, dtype):
    model.save("m.npz")
    for _ in range(2):
        assert cli(f"convert m.npz served/ --format model2vec --dtype {dtype}") == (0, "", "")
    served = StaticModel.from_pretrained("served")
    np.testing.assert_allclose(served.encode(TEXTS), model.embed(TEXTS), atol=1e-5 if dtype == "float32" else 3e-3)
    np.testing.assert_allclose(served.encode(["a1 unheard"]), model.embed(["a1"]), atol=3e-3)


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({}, "m.npz"),
        ({"lowercase": True}, "m.vec"),
        ({"tokenize": "space"}, "m.vec"),
        ({"word_rule": 1}, "m.npz"),
        ({"word_rule": 2, "lowercase": True}, "m.npz"),
    ],
)
def test_model2vec_gives_the_mean_of_a_model_without_pooling(settings, name):
    Path("corpus.txt").write_text("\n".join(TEXTS), "utf-8")
    train("corpus.txt", output=name, **settings)
    w2vfast.load(name).save("served", "model2vec")
    texts = TEXTS
    np.testing.assert_allclose(
        StaticModel.from_pretrained("served").encode(texts), w2vfast.load(name).embed(texts), atol=1e-5
    )


def test_what_an_export_cannot_reproduce_is_refused(model):
    for message, call in {
        "segment": lambda: train(["我们学习中文，中文很有趣。"] * 9, preset="documents").save("served", "model2vec"),
        "phrases": lambda: train(planted_lines(9), phrases=FIXTURES / "phrases-v1.json").save("served", "model2vec"),
        "cannot hold dtype='int8'": lambda: model.save("m.vec", dtype="int8"),
        "too large": lambda: w2vfast.Vectors(["a"], [[1e9]]).save("m.npz", dtype="float16"),
    }.items():
        with pytest.raises(w2vfast.Error, match=message):
            call()
    assert not list(Path().iterdir())


def test_safetensors_reads_the_matrix_and_the_words(model):
    model.save("v.safetensors")
    with safe_open("v.safetensors", "numpy") as file:
        assert json.loads(file.metadata()["words"]) == model.words
        assert np.array_equal(file.get_tensor("weight"), model.matrix)


def test_tensorboard_reads_the_projector_files():
    vectors = w2vfast.Vectors(["a\tb", "c\nd", " ", "é"], np.random.default_rng(1).normal(size=(4, 3)))
    vectors.save("logs", "projector")
    context = projector_plugin.base_plugin.TBContext(logdir="logs")
    plugin = projector_plugin.ProjectorPlugin(context)
    plugin._update_configs()
    (embedding,) = plugin._configs["."].embeddings
    found = projector_plugin._read_tensor_tsv_file(f"logs/{embedding.tensor_path}")
    np.testing.assert_allclose(found, vectors.matrix, rtol=1e-6)
    assert Path("logs", embedding.metadata_path).read_text("utf-8").split("\n") == ["a b", "c d", "' '", "é", ""]


@pytest.mark.parametrize("mmap", [False, True])
@pytest.mark.parametrize("dtype", ["float16", "int8"])
def test_a_small_file_answers_as_the_model_does(model, dtype, mmap):
    model.save("small.npz", dtype=dtype)
    small = w2vfast.load("small.npz", mmap=mmap)
    assert np.load("small.npz")["ngram_table"].dtype == dtype
    assert np.sum(small.embed([*TEXTS, "a1x"]) * model.embed([*TEXTS, "a1x"]), axis=1).min() > 0.97
    assert small.similar("a1", 1)[0][1] == pytest.approx(model.similar("a1", 1)[0][1], abs=0.01)
    np.testing.assert_allclose(small.neighbours(2)[1], model.neighbours(2)[1], atol=0.01)
    assert w2vfast.load("small.npz", mmap=mmap, limit=3).similarity(*model.words[:2]) < 1
    for name in "again.npz", "again.bin", "again.parquet":
        small.save(name)
        assert np.array_equal(w2vfast.load(name).matrix, small.matrix)
    for other in small.prepend("<pad>"), small.aligned_to(model), pickle.loads(pickle.dumps(small)), small.to_gensim():
        np.testing.assert_allclose(other["a1"], model["a1"], atol=0.05)


def test_a_mapped_small_file_is_never_expanded():
    matrix = np.random.default_rng(1).standard_normal((20_000, 300), np.float32)
    w2vfast.Vectors(list(map(str, range(20_000))), matrix).save("small.npz", dtype="int8")
    tracemalloc.start()
    small = w2vfast.load("small.npz", mmap=True)
    small.similar("7"), small.neighbours(words=["7", "8"]), small.embed(["7 8"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < matrix.nbytes / 4


def test_version_3_of_npz_opens():
    stored = w2vfast.load(FIXTURES / "vectors-v3.npz")
    np.testing.assert_allclose(stored[["a", "b"]], [[1, -2], [30, 40]], rtol=0.01)


def test_info(cli, model):
    model.save("m.npz", dtype="int8")
    facts = json.loads(cli("info m.npz --json").out)
    assert facts == model.info() | {"file": "m.npz", "bytes": Path("m.npz").stat().st_size, "dtype": "int8"}
    assert facts["parts"] == ["counts", "n-grams", "pooling"]
    assert facts["commonest"][0] == {"word": model.words[0], "count": model.counts.max()}
    assert "tokenize=words, lowercase=True" in cli("info m.npz").out


def test_similar_leaves_out_rare_words(cli, model):
    model.save("m.npz")
    listed = [line.split("\t") for line in cli("similar m.npz c++ --counts").out.splitlines()]
    assert [word for word, _, _ in listed] == [word for word, _ in model.similar("c++")]
    assert all(int(count) == model.counts[model.index(word)] >= 5 for word, _, count in listed)
    assert "c#" in dict(model.similar("c++", 99, min_count=1))
    assert "c#" in cli("similar m.npz --all --min-count 1 --top 99").out.split("\t")
    with pytest.raises(w2vfast.Error, match="needs the words' counts"):
        w2vfast.Vectors(model.words, model.matrix).similar("a1", min_count=2)
