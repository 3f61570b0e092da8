from pathlib import Path

import numpy as np
import pytest

import w2vfast
from tests.support import purity, train

WORD2VEC = "word2vec -train corpus.txt -size 16 -threads 1 -sample 0"


@pytest.mark.parametrize(
    ("flags", "settings"),
    [
        ("-binary 1", {"model": "cbow", "learning_rate": 0.05}),
        ("-cbow 0 -iter 2 -window 3 -negative 7", {"learning_rate": 0.025, "epochs": 2, "window": 3, "negative": 7}),
        ("-hs 1 -negative 0 -alpha 0.01 -alpha 9", {"model": "cbow", "objective": "hs", "learning_rate": 0.01}),
    ],
)
def test_flags_reach_the_same_trainer(cli, corpus, flags, settings):
    assert cli(f"{WORD2VEC} -output out {flags}").status == 0
    found, expected = w2vfast.load("out", "binary" if "-binary" in flags else "text"), train(corpus, **settings)
    assert found.words == ["</s>", *expected.words]
    assert found["</s>"].any()
    np.testing.assert_array_equal(found.matrix[1:], expected.matrix)


def test_both_objectives_train_together(cli, corpus):
    results = []
    for flags in "-hs 1 -negative 5", "-hs 1 -negative 0", "-hs 0":
        cli(f"{WORD2VEC} -output out {flags}")
        results.append(w2vfast.load("out"))
    assert purity(results[0], results[0].words[1:]) == 1
    assert len({vectors.matrix.tobytes() for vectors in results}) == 3


def test_classes(cli, corpus):
    cli(f"{WORD2VEC} -output out -classes 12")
    first, *rows = map(str.split, Path("out").read_text("utf-8").splitlines())
    assert (first[0], len(rows)) == ("</s>", 30)
    assert len({(word[0], number) for word, number in rows}) == len({number for _, number in rows}) >= 5


def test_vocabulary_files(cli, corpus):
    assert cli(f"{WORD2VEC} -save-vocab vocab -debug 0") == (0, "", "")
    lines = Path("vocab").read_text("utf-8").splitlines(keepends=True)
    assert (lines[0], len(lines)) == ("</s> 1500\n", 31)
    Path("vocab").write_text("".join(lines[:11]), "utf-8", newline="")
    cli(f"{WORD2VEC} -read-vocab vocab -output out")
    assert w2vfast.load("out").words == [line.split()[0] for line in lines[:11]]


def test_bad_flags(cli, corpus):
    assert "ignoring -batch-size 11" in cli(f"{WORD2VEC} -batch-size 11").err
    assert cli(f"{WORD2VEC} -iter").failed_with("-iter needs a value", status=2)
    assert cli(f"{WORD2VEC} -output out -negative 0").failed_with("train nothing", status=2)


@pytest.mark.parametrize("encoding", ["cp1251", "gb18030"])
@pytest.mark.parametrize("binary", [0, 1])
def test_bytes_are_kept_as_the_c_tool_keeps_them(cli, encoding, binary):
    words = ["кот", "пёс", "дом", "сад", "яма", "лес"]
    Path("ru.txt").write_text((" ".join(words) + "\n") * 9, encoding)
    line = f"word2vec -train ru.txt -output v -size 16 -sample 0 -binary {binary}"
    for vocabulary in "-save-vocab", "-read-vocab":
        assert cli(f"{line} {vocabulary} vocab").status == 0
        assert w2vfast.load("v", "binary" if binary else "text", encoding=encoding).words == ["</s>", *words]
