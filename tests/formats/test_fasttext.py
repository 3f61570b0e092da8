import struct
from pathlib import Path

import numpy as np
import pytest
from gensim.models import FastText
from gensim.models.fasttext import ft_ngram_hashes, load_facebook_model, load_facebook_vectors, save_facebook_model
from gensim.test.utils import datapath
from hypothesis import given
from hypothesis import strategies as st

import w2vfast
from tests.support import planted_lines, train
from w2vfast.text.ngrams import Hashing

UNKNOWN = ["a1a", "zzzz", "é", "наш", "हिन्दी", "中文😀"]


@pytest.fixture
def vectors():
    lines = [*planted_lines(300), ["наша", "हिन्द", "é"] * 5]
    return train(lines, subwords=True, min_n=1, max_n=4, buckets=500, output="model.bin", format="fasttext")


def assert_alike(ours, theirs):
    words = [word for word in ours.words if word != "</s>"] + UNKNOWN  # gensim, unlike fastText, gives that n-grams
    assert ours.words == theirs.index_to_key
    np.testing.assert_allclose(ours[words], theirs[words], atol=1e-5)


@given(st.lists(st.text(st.characters(exclude_categories=["Cs"]), max_size=9)), st.integers(1, 4), st.integers(0, 4))
def test_ngrams_and_their_hash_are_fasttexts(words, min_n, more):
    starts, buckets = Hashing(min_n, min_n + more, 1999).buckets_of(words)
    expected = [sorted(ft_ngram_hashes(word, min_n, min_n + more, 1999)) for word in words]
    assert [sorted(buckets[starts[at] : starts[at + 1]]) for at in range(len(words))] == expected


def test_our_model_gives_the_same_vectors_everywhere(vectors, cli):
    model = load_facebook_model("model.bin")
    assert model.syn1neg.any()
    assert [cli(line).status for line in ("convert model.bin v.npz", "convert v.npz again --format fasttext")] == [0, 0]
    for ours in vectors, w2vfast.load("model.bin"), w2vfast.load("v.npz", mmap=True), w2vfast.load("again"):
        assert_alike(ours, model.wv)
    assert_alike(vectors, vectors.to_gensim())
    vectors.save("plain.bin")
    assert np.array_equal(w2vfast.load("plain.bin").matrix, vectors.matrix)
    np.testing.assert_allclose(w2vfast.load("model.bin", limit=3).matrix, vectors.matrix[:3], atol=1e-5)


@pytest.mark.parametrize(
    "name", ["lee_fasttext", "lee_fasttext_new", "non_ascii_fasttext", "crime-and-punishment", "toy-model"]
)
def test_models_that_fasttext_wrote(name):
    assert_alike(w2vfast.load(datapath(f"{name}.bin")), load_facebook_vectors(datapath(f"{name}.bin")))


def test_a_model_that_gensim_wrote():
    save_facebook_model(model := FastText(planted_lines(50), vector_size=16, bucket=300, workers=1), "theirs")
    assert_alike(w2vfast.load("theirs"), model.wv)


def test_unknown_words_have_vectors_but_are_not_in_the_vocabulary(vectors, cli):
    assert ("a1a" in vectors, vectors.similar("aa1", 1)[0][0][0]) == (False, "a")
    np.testing.assert_allclose(vectors.embed(["a1a b2"])[0], (vectors.get("a1a") + vectors["b2"]) / 2, atol=1e-6)
    assert cli("similar model.bin aa1 --top 1").out.startswith("a")
    Path("pairs").write_text("aa1 a2 9\naa1 b2 1\n")
    assert w2vfast.evaluate(vectors, "pairs")[0].items() >= {"answered": 2, "score": pytest.approx(1)}.items()


def test_models_that_cannot_be_used(vectors, cli):
    data = Path("model.bin").read_bytes()
    matrix = data.index(struct.pack("<?2q", False, len(vectors) + 500, 16))
    huge = data[:40] + struct.pack("<i", 2**30) + data[44:matrix] + struct.pack("<?q", False, len(vectors) + 2**30)
    for content, message in {
        data[:matrix] + b"\1" + data[matrix + 1 :]: "quantized",
        Path(datapath("pang_lee_polarity_fasttext.bin")).read_bytes(): "supervised",
        huge + data[matrix + 9 :]: "damaged",
        **{data[:size]: "cut short" for size in (70, 200, matrix + 99, len(data) - 1)},
    }.items():
        Path("bad").write_bytes(content)
        assert cli("similar bad a1").failed_with(message)


def test_any_changed_byte_gives_a_result_or_an_error(vectors):
    data, rng, refused = Path("model.bin").read_bytes(), np.random.default_rng(1), 0
    for at in [*range(100), *rng.integers(len(data), size=100)]:
        Path("bad").write_bytes(data[:at] + rng.bytes(1) + data[at + 1 :])
        try:
            assert w2vfast.load("bad").dim == 16
        except w2vfast.Error:
            refused += 1
    assert 20 < refused < 200
