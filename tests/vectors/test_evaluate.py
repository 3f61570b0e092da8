import json
from pathlib import Path

import numpy as np
import pytest
from gensim.models import KeyedVectors

import w2vfast
from w2vfast.vectors.testsets import read_test_set

PAIRS = "cat\tdog\t7.5\nsun\tmoon\t6\ncar\tfish\t0.25\nman\twoman\t8.5\n"
QUESTIONS = ": family\nman king woman queen\nboy girl he she\n: gram\ngo went do did\n"


def read(text):
    Path("set.txt").write_bytes(text.encode())
    return read_test_set("set.txt")


@pytest.mark.parametrize("scores_at_once", [1, 1000, 10**6])
def test_scores_agree_with_gensim(cli, monkeypatch, scores_at_once):
    monkeypatch.setattr("w2vfast.vectors.evaluate._SCORES_AT_ONCE", scores_at_once)
    rng = np.random.default_rng(1)
    words = [f"{kind}{n}" for n in range(40) for kind in "ab"] + ["A1", "B2"]
    matrix = np.repeat(rng.normal(size=(41, 9)), 2, axis=0) + rng.normal(0, 0.5, (82, 9))
    matrix[1::2] += 1
    w2vfast.Vectors(words, matrix).save("vectors")
    questions = [f"a{i} B{i} a{j} b{j}\n" for i, j in rng.integers(44, size=(400, 2)) if i != j]
    Path("analogies").write_text("".join([": one\n", *questions[:200], ": two\n", *sorted(questions[200:])]))
    Path("pairs").write_text("".join(f"a{i}\tB{j}\t{i * j % 5}\n" for i, j in rng.integers(44, size=(200, 2))))
    theirs = KeyedVectors.load_word2vec_format("vectors")
    for restrict in 60, 30_000:
        analogies, pairs = json.loads(cli(f"evaluate vectors analogies pairs --restrict {restrict} --json").out)
        accuracy, (*sections, _) = theirs.evaluate_word_analogies("analogies", restrict_vocab=restrict)
        assert 0.2 < analogies["score"] == pytest.approx(accuracy)
        assert [ours["answered"] for ours in analogies["sections"]] == [
            len(s["correct"] + s["incorrect"]) for s in sections
        ]
    _, (spearman, _), unknown_percent = theirs.evaluate_word_pairs("pairs")
    assert pairs["score"] == pytest.approx(spearman, abs=1e-4)
    assert 1 - pairs["answered"] / pairs["total"] == pytest.approx(unknown_percent / 100)
    assert f"{pairs['answered']} of 200 answered" in cli("evaluate vectors pairs").out


def test_no_coverage_gives_no_score(cli):
    w2vfast.Vectors(["x"], [[1]]).save("vectors")
    read(PAIRS)
    assert "none  0 of 4 answered" in cli("evaluate vectors set.txt").out


@pytest.mark.parametrize(
    "text",
    [
        *(PAIRS.replace("\t", gap) for gap in (" ", ",", ", ", " \t ")),
        PAIRS.replace("\t", ";").replace(".", ","),
        "\ufeff# a comment\r\n" + PAIRS.replace("\n", "\r\n"),
        "Word 1,Word 2,Human (mean)\n" + PAIRS.replace("\t", ",") + ",,\n",
        "word1\tword2\tPOS\tscore\tother\n"
        + "".join(f"{a}\t{b}\tN\t{s}\t1\n" for a, b, s in map(str.split, PAIRS.splitlines())),
        ",a,b,score\n" + "".join(f"{n},{line}\n" for n, line in enumerate(PAIRS.replace("\t", ",").splitlines())),
        "".join('"' + line.replace("\t", '","') + '"\n' for line in PAIRS.splitlines()),
    ],
)
def test_similarity_sets_as_published(text):
    assert read(text).pairs == [(a, b, float(score)) for a, b, score in map(str.split, PAIRS.splitlines())]


@pytest.mark.parametrize("score", ["", "NaN", "n/a", "inf", "#DIV/0!", "about 7.5", "７．５"])
def test_a_first_pair_without_a_score_is_not_dropped_silently(score):
    with pytest.warns(UserWarning, match="line 1: 'cat dog"):
        assert len(read(PAIRS.replace("7.5", score)).pairs) == 3


@pytest.mark.parametrize("text", [QUESTIONS.replace(" ", ","), QUESTIONS.replace(" ", "\t"), "Title\n\n" + QUESTIONS])
def test_analogy_sets_as_published(text):
    assert read(text) == read(QUESTIONS)
    assert [(name, len(questions)) for name, questions in read(text).sections] == [("family", 2), ("gram", 1)]


@pytest.mark.parametrize(
    ("text", "message"),
    [(PAIRS + "a\tb\n", "line 5"), (QUESTIONS + "a b c\n", "line 6"), ("a,b,7,5\nc,d,1,5\n", "7.5"), ("", "neither")],
)
def test_faults_are_named(text, message):
    with pytest.raises(w2vfast.Error, match=message):
        read(text)
