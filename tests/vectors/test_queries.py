"""Every form of a query, and those that have no answer."""

import pickle
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import w2vfast
from tests.support import COMMAND, run, train
from w2vfast import Vectors

TEXT = ["New York is awful, and york is new"] * 20
PHRASES = w2vfast.Phrases(True, "words", passes=(frozenset({("new", "york")}),))
PLANE = Vectors(["a", "b", "7", "d"], [[1, 0], [0, 1], [9, 1], [1, 9]])


@pytest.fixture(scope="module")
def with_subwords():
    return train(pd.Series(TEXT), phrases=PHRASES, subwords=True)


def test_a_word_without_a_trained_ngram_has_no_vector(with_subwords, cli):
    vectors = with_subwords
    assert (vectors.get("zqzq"), vectors.get("awfull").any()) == (None, True)
    with pytest.raises(KeyError, match="zqzq"):
        vectors.similar("zqzq")
    np.testing.assert_allclose(vectors.embed(["awful zqzq"])[0], vectors["awful"])
    Path("pairs").write_text("awful zqzq 1\nis and 2\nAwfull york 3\n")
    assert w2vfast.evaluate(vectors, "pairs")[0]["answered"] == 2
    vectors.save("v.npz")
    assert cli("similar v.npz zqzq").failed_with("no vector")


@pytest.mark.parametrize("subwords", [False, True])
def test_an_unknown_query_is_prepared_as_the_corpus_was(subwords):
    vectors = train(pd.Series(TEXT), phrases=PHRASES, subwords=subwords)
    assert vectors.similar("Awful!") == vectors.similar("awful")
    assert vectors.similar("New York") == vectors.similar("new_york")
    assert ("Awful" in vectors, vectors.get("is awful")) == (True, None)


@pytest.mark.parametrize("query", [{"a": 2, "b": 0.1}, [("a", 2.0), ("b", 0.1)], [("a", 20), "b"]])
def test_weights_count(query):
    found = PLANE.similar(query)
    expected = PLANE.to_gensim().most_similar([("a", 2.0), ("b", 0.1)])
    assert found == [(word, pytest.approx(cosine)) for word, cosine in expected]


def test_the_rows_of_a_matrix_are_one_query():
    assert PLANE.similar(np.eye(2)) == PLANE.similar(np.ones(2))


def test_questions_without_an_answer_are_errors():
    train([["a", "b"]] * 9, checkpoint="run")
    for message, call in {
        "cancel out": lambda: PLANE.similar("a", subtract="a"),
        "vector of zeros": lambda: PLANE.similar(np.zeros(2)),
        "cannot fix a rotation": lambda: PLANE.aligned_to(Vectors(["a", "z"], np.eye(2))),
        "only 1.0% of the new tokens": lambda: train([["x", "y"]] * 49 + [["a", "x"]], update="run"),
        "only 0.0% of the new tokens": lambda: train([["x", "y"]], init_from="run"),
        "no token of the documents": lambda: PLANE.embed(["x y", "", "z"]),
        "a token is": lambda: PLANE.embed(["a", object()]),
        "not a dict": lambda: PLANE.embed([{"a": "b"}]),
    }.items():
        with pytest.raises(w2vfast.Error, match=message):
            call()


def test_embed_takes_arrows_columns():
    expected = PLANE.embed(["a b", None, "d"]).tolist()
    assert PLANE.embed(pa.chunked_array([["a b", None], ["d"]])).tolist() == expected
    assert PLANE.embed(list(pa.array([["a", "b"], None, ["d"]]))).tolist() == expected


def test_every_lookup_takes_a_word_in_one_way():
    vectors = train(pd.Series(TEXT), phrases=PHRASES)
    nodes = w2vfast.train_graph(grid := nx.grid_2d_graph(3, 3), dim=16, threads=1)
    for model, word, stored in (vectors, "New York", "new_york"), (nodes, (0, 1), "(0, 1)"):
        assert word in model
        assert model.index(word) == model.words.index(stored)
        for found in model.get(word), model[word], model[[word]][0], model.mean([word]):
            assert found.tolist() == model[stored].tolist()
        assert model.similar(word) == model.similar([word]) == model.similar(stored)
        assert model.similar(model.words[-1], candidates=[word])[0][0] == stored
        assert model.neighbours(words=word)[0].tolist() == model.neighbours(words=[stored])[0].tolist()
    assert nodes[list(grid)].shape == (9, 16)


def test_embed_takes_rows_of_a_frame_and_floats():
    rows = pd.DataFrame({"text": ["a b", None, "d"]})[["text"]].values
    assert PLANE.embed(rows).tolist() == [[0.5, 0.5], [0, 0], [1, 9]]
    assert PLANE.embed([[7.0, np.nan], 7.0, np.array([7.0])]).tolist() == [[9, 1]] * 3
    with pytest.raises(w2vfast.Error, match="a token is"):
        PLANE.embed([[["a", "b"]]])


def test_a_very_long_token_is_the_mean_of_its_ngrams(with_subwords):
    subwords, token = with_subwords.subwords, "awful" * 20_000
    rows = subwords.rows_of(subwords.hashing.buckets_of([token]).rows)
    expected = subwords.matrix[rows[rows >= 0]].sum(axis=0, dtype=float) / len(rows)
    np.testing.assert_allclose(with_subwords.embed([token])[0], expected, rtol=1e-3)


def test_every_table_of_neighbours_is_quoted_alike(cli):
    Vectors(['"open', "-x"], [[1, 0], [1, 1]]).save("v.npz")
    asked = run(f"{COMMAND} similar v.npz", b'"open\n-x\n').out
    assert asked == cli("similar v.npz --all").out == '"""open"\t"-x"\t0.7071\n"-x"\t"""open"\t0.7071\n'


@given(st.lists(st.tuples(st.integers(0, 699), st.sampled_from([0, 1e-25, 1e-3, -1, 7, 1e25])), max_size=4))
def test_answers_follow_every_edit_of_the_matrix(edits):
    rng = np.random.default_rng(1)
    vectors = Vectors(list(map(str, range(700))), rng.normal(size=(700, 100)))
    query = rng.normal(size=100)
    for row, factor in [(0, 1), *edits]:
        vectors[row][:] = factor * (query + rng.normal(size=100))
        exact = vectors.matrix.astype(float)
        lengths = np.linalg.norm(exact, axis=1) * np.linalg.norm(query)
        expected = np.sort((exact @ query)[lengths > 0] / lengths[lengths > 0])[::-1][:5]
        np.testing.assert_allclose([cosine for _, cosine in vectors.similar(query, 5)], expected, atol=1e-5)


def test_close_spellings_are_sought_only_when_the_message_is_read(monkeypatch):
    vectors = Vectors(["king", "queen"], np.eye(2))
    with monkeypatch.context() as patch, pytest.raises(KeyError) as caught:
        patch.delattr("difflib.get_close_matches")
        vectors["kingg"]
    assert str(pickle.loads(pickle.dumps(caught.value))) == "'kingg' has no vector; close spellings: king"
