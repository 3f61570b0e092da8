import numpy as np
import pytest
from gensim.models import KeyedVectors

import w2vfast

WORDS = ["king", "queen", "man", "woman", *map(str, range(60))]
OURS = w2vfast.Vectors(WORDS, np.random.default_rng(1).normal(size=(64, 8)))
THEIRS = KeyedVectors(8)
THEIRS.add_vectors(WORDS, OURS.matrix)


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        (OURS.similar("king"), THEIRS.most_similar("king")),
        (OURS.similar(7, top=99), THEIRS.most_similar("7", topn=99)),
        (OURS.similar(OURS["man"], 3), THEIRS.similar_by_vector(OURS["man"], 3)),
        (OURS.similar(OURS["man"].tolist(), 3), THEIRS.similar_by_vector(OURS["man"], 3)),
        (OURS.similar("king", add="woman", subtract=["man", 1]), THEIRS.most_similar(["king", "woman"], ["man", "1"])),
        (OURS.analogy("man", "king", "woman"), THEIRS.most_similar(["king", "woman"], ["man"])),
    ],
)
def test_queries_agree_with_gensim(found, expected):
    assert list(dict(found)) == list(dict(expected))
    assert dict(found) == pytest.approx(dict(expected), abs=1e-5)


def test_candidates():
    assert set(dict(OURS.similar("king", candidates=["man", "king", "unknown", 3]))) == {"man", "3"}


def test_lookups():
    assert (len(OURS), "king" in OURS, 7 in OURS, "emperor" in OURS) == (64, True, True, False)
    assert OURS.similarity("king", "man") == pytest.approx(THEIRS.similarity("king", "man"), abs=1e-6)
    assert OURS.mean(["king", "unknown", "man"]) == pytest.approx((OURS["king"] + OURS["man"]) / 2)
    with pytest.raises(KeyError, match="none of the tokens"):
        OURS.mean(["unknown"])


@pytest.mark.parametrize("word", ["kingg", "KING"])
def test_an_unknown_word_gets_close_spellings(word):
    with pytest.raises(KeyError, match="close spellings: king"):
        OURS[word]


def test_a_zero_vector_is_no_neighbour():
    assert w2vfast.Vectors(["a", "b", "c"], [[0, 0], [1, 0], [-1, 0]]).similar("b") == [("c", -1)]


@pytest.mark.parametrize("scale", [3, 1e25, 1e-25, np.linspace(0.1, 9, 64)[:, None]])
def test_answers_follow_edits_of_the_matrix(scale):
    vectors = w2vfast.Vectors(WORDS, OURS.matrix.copy())
    before = vectors.similar("king")
    vectors.matrix *= np.float32(scale)
    assert dict(vectors.similar("king")) == pytest.approx(dict(before), abs=1e-5)
    vectors.matrix[:] = vectors.matrix[0] * np.arange(1, 65)[:, None]
    assert all(0.999 < cosine <= 1 for _, cosine in vectors.similar("king", 63))
