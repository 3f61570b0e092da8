"""What was trained is kept: in the default files, through `convert`, and as the start of another run."""

import pickle
import struct
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from gensim.models import KeyedVectors

import w2vfast
from tests.support import FIXTURES, FLAGS, planted_lines, read_records, same, train, write_lines
from w2vfast import Vectors
from w2vfast.formats.arrays import arrays_of
from w2vfast.text.ngrams import Hashing

PLANE = w2vfast.Vectors(["a", "b", "7", "d"], [[1, 0], [0, 1], [9, 1], [1, 9]])
LINES = [[f"word{word}" for word in line] for line in planted_lines(300)]


def assert_whole(found, expected):
    assert found.words == expected.words
    np.testing.assert_equal(arrays_of(found), arrays_of(expected))


@pytest.mark.parametrize(
    "flags",
    ["--subwords", "--lowercase", "--tokenize words", "--keep-output", f"--phrases {FIXTURES / 'phrases-v2.json'}"],
)
def test_the_npz_file_is_written_too(cli, corpus, flags):
    ended = cli(f"train corpus.txt {FLAGS} {flags}")
    assert "warning" not in ended.err
    assert same(w2vfast.load("corpus.npz"), w2vfast.load("corpus.vec"))
    assert "v.bin leaves out" in cli("convert corpus.npz v.bin").err


def test_a_plain_model_gets_one_file_that_gensim_reads_unless_names_have_spaces(cli, corpus):
    assert cli(f"train corpus.txt {FLAGS}").status == 0
    assert len(KeyedVectors.load_word2vec_format("corpus.vec")) == 30
    Path("cities.txt").write_text("New York\tBoston\nBoston\tLos Angeles\n")
    assert cli("graph cities.txt --dim 16").status == 0
    assert sorted(path.name for path in Path().iterdir()) == ["cities.npz", "cities.txt", "corpus.txt", "corpus.vec"]
    assert "New York" in w2vfast.load("cities.npz")


def test_parquet_holds_everything(cli):
    model = train(LINES, preset="sessions", subwords=True, lowercase=True, output="m.npz")
    assert cli("convert m.npz m.parquet") == (0, "", "")
    assert_whole(w2vfast.load("m.parquet"), model)
    assert_whole(w2vfast.load("m.parquet", limit=7), w2vfast.load("m.npz", limit=7))
    table = pd.read_parquet("m.parquet")
    scores = np.stack(table["output_vector"]) @ table["vector"][3] * model.fitted["mix"][:3].sum()
    scores += table["output_offset"].to_numpy()
    scores[3] = -np.inf
    rows, _ = w2vfast.Recommender(model).recommend([[table["word"][3]]], allow_seen=False)
    assert rows[0].tolist() == np.argsort(-scores)[:10].tolist()


def test_both_versions_of_parquet_open():
    assert w2vfast.load(FIXTURES / "vectors-v1.parquet").matrix.tolist() == [[1, 2], [3, 4]]
    model = w2vfast.load(FIXTURES / "vectors-v2.parquet")
    assert model.embed(["A1X"]).any()
    assert w2vfast.Recommender(model).recommend([["a1"]], 1)[0].shape == (1, 1)


@pytest.mark.parametrize("form", ["object", "m.npz", "m.parquet", "run"])
def test_init_from_inherits_the_whole_model(form):
    old = train(LINES, preset="sessions", window=3, subwords=True, min_n=5, lowercase=True, checkpoint="run")
    old.save("m.parquet" if form == "m.parquet" else "m.npz")
    new = w2vfast.train(LINES, init_from=old if form == "object" else form, learning_rate=1e-20, metrics="m", threads=1)
    assert read_records("m")[0].items() >= {"objective": "nce", "window": 3, "epochs": 20, "lowercase": True}.items()
    np.testing.assert_allclose(new["worda99"], old["worda99"], atol=1e-6)
    np.testing.assert_allclose(new.output_side.matrix, old.output_side.matrix, atol=1e-6)


def test_a_recommender_of_the_last_release_is_inherited_too():
    old = w2vfast.load(FIXTURES / "recommender-0.3.0.npz")
    new = w2vfast.train(FIXTURES / "corpus.txt", init_from=old, learning_rate=1e-20, metrics="m", threads=1)
    assert read_records("m")[0]["objective"] == "nce"
    np.testing.assert_allclose(new.output_side.matrix, old.output_side.matrix, atol=1e-6)


def test_a_fasttext_model_keeps_its_output_matrix(cli):
    train(LINES, subwords=True, buckets=500, output="a.bin", format="fasttext", save_output="outputs.npz")
    assert cli("convert a.bin b.bin --format fasttext").status == 0
    assert (
        Path("b.bin").read_bytes()[-30 * 16 * 4 :] == Path("a.bin").read_bytes()[-30 * 16 * 4 :] != bytes(30 * 16 * 4)
    )
    new = train(LINES, init_from="b.bin", learning_rate=1e-20, keep_output=True)
    np.testing.assert_allclose(new.output_side.matrix, w2vfast.load("outputs.npz").matrix, atol=1e-6)


def test_an_inherited_setting_can_be_turned_off(cli):
    train(LINES, subwords=True, output="old.npz")
    write_lines("new.txt", LINES)
    for flags in "--no-subwords", "--freeze":
        assert cli(f"train new.txt --init-from old.npz {flags} -o new.npz").status == 0
        assert w2vfast.load("new.npz").subwords is None


def test_unknown_words_are_hashed_in_the_models_own_encoding():
    train([["cafXs", "th"]] * 9, subwords=True, buckets=50, output="m.bin", format="fasttext")
    Path("m.bin").write_bytes(Path("m.bin").read_bytes().replace(b"cafXs", b"caf\xe9s"))
    model = w2vfast.load("m.bin", encoding="latin-1")
    rows = model.subwords.rows_of(Hashing(3, 6, 50).buckets_of([b"caf\xe9"]).rows)
    expected = model.subwords.matrix[rows[rows >= 0]].sum(axis=0) / len(rows)
    model.save("m.npz")
    model.save("again.bin", "fasttext")
    for vectors in model, w2vfast.load("m.npz"), w2vfast.load("again.bin", encoding="latin-1"):
        np.testing.assert_allclose(vectors["café"], expected, atol=1e-7)


@pytest.mark.parametrize("form", ["%.18e", "%.3f", "%d"])
def test_a_bare_matrix_is_refused(form):
    np.savetxt("matrix.txt", np.random.default_rng(1).normal(size=(20, 4)), form)
    with pytest.raises(w2vfast.Error, match="matrix without words"):
        w2vfast.load("matrix.txt")


@pytest.mark.parametrize("longest", [1, 30, 2000, 1_000_000])
def test_words_take_their_own_length_in_npz(longest):
    words = [*map(str, range(9999)), "an item " * (longest // 8) + "é\0"[: longest % 8]]
    vectors = Vectors(words, np.random.default_rng(1).normal(size=(len(words), 50)))
    vectors.save("v.npz")
    assert Path("v.npz").stat().st_size < 1.1 * (vectors.matrix.nbytes + len("".join(words)))
    assert same(w2vfast.load("v.npz"), vectors)
    assert same(w2vfast.load("v.npz", mmap=True), vectors)
    assert ("words" in np.load("v.npz")) == (longest == 1)


def test_version_2_of_npz_and_of_phrases_and_a_pickle_of_the_second_release_open():
    stored = w2vfast.load(FIXTURES / "vectors-v2.npz", mmap=True)
    assert (stored.words, stored.matrix.tolist()) == (["don't", "red shoe"], [[1, 2], [3, 4]])
    assert stored.embed(["DON’T"]).tolist() == [[1, 2]]
    assert w2vfast.Phrases.load(FIXTURES / "phrases-v2.json").apply("DON’T") == ["don't"]
    pickled = pickle.loads((FIXTURES / "vectors-0.2.0.pickle").read_bytes())
    expected = w2vfast.load(FIXTURES / "vectors-v1-subwords.npz")
    assert pickled.tokenizer == expected.tokenizer
    assert pickled.embed(["WARS"]).tolist() == expected.embed(["WARS"]).tolist() != [[0] * pickled.dim]


def test_convert_keeps_a_fasttext_header(cli, corpus):
    train(corpus, model="cbow", window=3, negative=7, output="a.bin", format="fasttext")
    assert cli("convert a.bin b.bin --format fasttext").status == 0
    assert Path("b.bin").read_bytes()[:64] == Path("a.bin").read_bytes()[:64]


@pytest.mark.parametrize("name", ["v.csv", "v.npy", "v.JSON.gz"])
def test_a_suffix_of_another_format_needs_the_format(name):
    with pytest.raises(w2vfast.Error, match="or name the format"):
        PLANE.save(name)
    PLANE.save(name, "text")
    assert same(w2vfast.load(name), PLANE)


def test_an_unsupervised_fasttext_model_may_list_labels():
    PLANE.save("m.bin", "fasttext")
    data = Path("m.bin").read_bytes()
    end = data.index(b"d\0\1") + 2 + 9
    label = b"__label__a\0" + struct.pack("<qb", 5, 1)
    Path("m.bin").write_bytes(data[:64] + struct.pack("<3i", 5, 4, 1) + data[76:end] + label + data[end:])
    assert same(w2vfast.load("m.bin"), PLANE)
