import pickle
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import w2vfast
from tests.support import FIXTURES, planted_lines, write_lines

TEXTS = [", ".join(line).title() + "." for line in planted_lines(600)]
QUICK = {"preset": "documents", "dim": 16, "threads": 1, "epochs": 2}


@pytest.fixture(scope="module")
def model():
    return w2vfast.train(TEXTS, **QUICK)


def test_it_is_the_formula():
    rng = np.random.default_rng(1)
    vectors = w2vfast.Vectors([f"w{number}" for number in range(30)], rng.normal(1, 1, (30, 4)))
    documents = [rng.choice(vectors.words, 12).tolist() for _ in range(40)]
    running = [word for document in documents for word in document]
    tokens = vectors[running].astype(float)
    variances, directions = np.linalg.eigh(np.cov(tokens.T, bias=True))
    expected = []
    for document in documents:
        total = 0
        for word, times in Counter(document).items():
            white = (vectors[word] - tokens.mean(axis=0)) @ directions / np.sqrt(variances)
            total += (
                (1 + np.log(times)) * -np.log(running.count(word) / (len(running) + 1)) * white / np.linalg.norm(white)
            )
        expected.append(total / np.linalg.norm(total))
    found = vectors.with_pooling(documents).embed(documents)
    np.testing.assert_allclose(found @ found.T, np.inner(expected, expected), atol=1e-5)
    assert vectors.pooling is None


@given(st.lists(st.sampled_from(TEXTS[:5]) | st.text(max_size=12) | st.none(), max_size=8))
def test_a_row_does_not_depend_on_the_others(model, texts):
    alone = [model.embed([text])[0].tolist() for text in texts]
    assert model.embed([*TEXTS[:50], *texts])[50:].tolist() == alone


def test_rows_have_length_1_or_0_and_unknown_words_match_themselves(model):
    rows = model.embed(["A1, b2!", "ζζζ", "ΖΖΖ?", "ξξξ", "", " ... ", None, np.nan])
    np.testing.assert_allclose(np.linalg.norm(rows, axis=1), [1, 1, 1, 1, 0, 0, 0, 0], atol=1e-6)
    assert rows[1].tolist() == rows[2].tolist() != rows[3].tolist()


def test_batches_change_nothing(model, monkeypatch):
    expected = model.embed(TEXTS)
    monkeypatch.setattr("w2vfast.documents.embedding._TOKENS_AT_ONCE", 20)
    assert np.array_equal(model.embed(iter(TEXTS)), expected)


def test_the_mean_is_still_there(model):
    assert model.tokenize("A1, b2! a1") == ["a1", "b2", "a1"]
    mean = model[["a1", "b2", "a1"]].mean(axis=0)
    np.testing.assert_allclose(model.embed(["A1, b2! a1"], pooling="mean")[0], mean, atol=1e-6)
    with pytest.raises(w2vfast.Error, match="pooling must be"):
        model.embed(TEXTS, pooling="max")


@pytest.mark.parametrize("name", ["model.npz", "model.parquet"])
def test_it_is_stored(model, name):
    model.save(name)
    assert np.array_equal(w2vfast.load(name).embed(TEXTS), model.embed(TEXTS))
    assert w2vfast.load(name, limit=5).embed(TEXTS).any(axis=1).all()


def test_it_follows_the_vectors(model, caplog):
    expected = model.embed(TEXTS[:20])
    assert np.array_equal(pickle.loads(pickle.dumps(model)).embed(TEXTS[:20]), expected)
    assert np.array_equal(model.prepend("<pad>").embed(TEXTS[:20]), expected)
    rotation, _ = np.linalg.qr(np.random.default_rng(1).normal(size=(16, 16)))
    rotated = model.aligned_to(w2vfast.Vectors(model.words, model.matrix @ rotation))
    np.testing.assert_allclose(rotated.embed(TEXTS[:20]), expected @ rotation, atol=1e-3)
    model.save("model.vec")
    assert "the pooling" in caplog.text


@pytest.mark.parametrize("name", ["documents-0.4.0.npz", "documents-0.4.0.parquet"])
def test_stored_pooling_gives_what_it_gave(name):
    rows = w2vfast.load(FIXTURES / name).embed(["A b, b!", "c unknown"])
    np.testing.assert_allclose(rows, [[-0.7514, 0.6599], [0.8884, 0.4591]], atol=1e-4)


def test_an_earlier_file_gives_the_mean():
    vectors = w2vfast.load(FIXTURES / "vectors-v1.npz")
    np.testing.assert_allclose(vectors.embed([vectors.words[:2]])[0], vectors.matrix[:2].mean(axis=0), atol=1e-6)


def test_texts_in_any_form_give_one_model(model):
    pd.DataFrame({"text": TEXTS}).to_csv("texts.csv")
    Path("texts.txt").write_text("\n".join(TEXTS), "utf-8", newline="")
    forms = [tuple(TEXTS), iter(TEXTS), pd.Series(TEXTS), np.array(TEXTS), [None, *TEXTS], "texts.txt", ["texts.txt"]]
    models = [w2vfast.train(form, **QUICK) for form in forms] + [w2vfast.train("texts.csv", column="text", **QUICK)]
    assert [np.array_equal(other.matrix, model.matrix) for other in models] == [True] * 8


def test_a_text_may_be_the_name_of_a_file():
    write_lines("readme", [["hidden", "words"]])
    assert "hidden" not in w2vfast.train(["readme", *TEXTS], **QUICK)


def test_vectors_from_elsewhere_learn_how_text_becomes_their_words(model):
    foreign = w2vfast.Vectors(model.words, model.matrix)
    np.testing.assert_allclose(foreign.with_pooling(iter(TEXTS)).embed(TEXTS), model.embed(TEXTS), atol=1e-4)
    with pytest.raises(w2vfast.Error, match="check their language"):
        foreign.with_pooling(["nothing known"])


def test_an_update_fits_it_again():
    w2vfast.train(TEXTS, **QUICK, checkpoint="first")
    updated = w2vfast.train(pd.Series([text + " Novel" for text in TEXTS]), update="first", threads=1)
    assert updated.pooling.weights[updated.index("novel")] < updated.pooling.weights[updated.index("a1")]


def test_aligning_keeps_the_cosines_of_documents_with_unknown_words(model):
    rotation, _ = np.linalg.qr(np.random.default_rng(1).normal(size=(16, 16)))
    model.aligned_to(w2vfast.Vectors(model.words, model.matrix @ rotation)).save("turned.npz")
    texts = ["a1 ζζζ", "b2 ξξξ ζζζ"]
    np.testing.assert_allclose(w2vfast.load("turned.npz").embed(texts), model.embed(texts) @ rotation, atol=1e-3)


@pytest.mark.parametrize("pooling", [None, "mean"])
def test_a_huge_document_is_taken_in_parts(model, monkeypatch, pooling):
    texts = ["a1", " ".join([*TEXTS, "ζζζ"]), "b2"]
    expected = model.embed(texts, pooling)
    monkeypatch.setattr("w2vfast.documents.embedding._TOKENS_AT_ONCE", 7)
    np.testing.assert_allclose(model.embed(texts, pooling), expected, atol=1e-5)
