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
    Path("analogies").write_text(
        "".join([": one\n", *questions[:200], ": two\n", *sorted(questions[200:])]), "utf-8", newline=""
    )
    Path("pairs").write_text(
        "".join(f"a{i}\tB{j}\t{i * j % 5}\n" for i, j in rng.integers(44, size=(200, 2))), "utf-8", newline=""
    )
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
    with pytest.raises(w2vfast.Error, match=r"line 1: 'cat dog.*header=True"):
        read(PAIRS.replace("7.5", score))
    assert len(read_test_set("set.txt", header=True).pairs) == 3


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


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("cat\tn\tdog\tn\t9\ndog\tn\tcar\tn\t5\nsky\tn\tcat\tn\t1\n", "1,3,5"),
        ("word1\tword2\tr1\tr2\tr3\ncat\tdog\t4\t9\t9\ncat\tcar\t5\t5\t5\ncat\tsky\t6\t0\t0\n", "word1,word2,r2"),
        ("cat dog 4 9\ncat car 5 5\ncat sky 6 0\n", "1,2,4"),
        ('cat\tdog\tpets\t9\ncat\tcar\t" odd\t5\ncat\tsky\tfar\t1\n', "1,2,4"),
        (",similarity,word1,word2,relation\n0,9.0,cat,dog,x\n1,5.0,cat,car,x\n2,1.0,cat,sky,x\n", None),
        (",word1,word2,similarity\n0,cat,dog,9\n1,cat,car,5\n2,cat,sky,1\n3,,,\n", None),
        ("Word 1,Word 2,Human (mean),1,2\ncat,dog,9,1,1\ncat,car,5,2,2\ncat,sky,1,3,3\n", None),
        ("# Word 1\tWord 2\tSD\tscore\ncat\tdog\t1\t9\ncat\tcar\t2\t5\ncat\tsky\t3\t1\n", None),
        ("9 cat dog\n5 cat car\n1 cat sky\n", None),
        ("1,cat,dog,9\n2,cat,car,5\n3,cat,sky,1\n", None),
    ],
)
def test_columns_are_known_or_asked_for(cli, text, columns):
    Path("v").write_text("5 2\ncat 1 0\ndog 0.9 0.2\ncar 0.5 0.8\nsky -0.3 1\nn -1 -0.1\n")
    Path("set").write_text(text, "utf-8", newline="")
    if columns:
        assert cli("evaluate v set").failed_with("set, line 1", "--columns")
    (result,) = json.loads(cli("evaluate v set --json" + f" --columns {columns}" * bool(columns)).out)
    assert (result["score"], result["answered"], result["total"]) == (pytest.approx(1), 3, 3)


def test_hashtags_are_words_and_headers_are_no_questions():
    assert [a for a, _, _ in read("#made in 2020 by us\n#cat dog 1\n# sun 2\nsun #moon 3\n").pairs] == ["#cat", "sun"]
    assert read(": tags\n#a #b #c #d\n# a b c\n").sections == [("tags", [["#a", "#b", "#c", "#d"]])]
    for text in "word1,word2,word3,target\na,b,c,d\n", ",type,word1,word2,word3,target\n0,x,a,b,c,d\n":
        assert read(text).sections == [("", [["a", "b", "c", "d"]])]


def test_an_accent_matches_in_either_of_its_forms():
    vectors = w2vfast.Vectors(["caf\xe9", "tea", "car"], [[1, 0], [1, 1], [0, 1]])
    Path("pairs").write_text("cafe\u0301 tea 9\ncafe\u0301 car 1\n", "utf-8")
    assert w2vfast.evaluate(vectors, "pairs")[0]["answered"] == 2
