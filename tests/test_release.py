"""What a program written against version 0.1.0 does, and what it stored. These tests may grow, but never change."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

import w2vfast
from tests.support import FIXTURES, purity, read_records, same

TEXT = FIXTURES / "corpus.txt"
READING = "--encoding --encoding-errors --lowercase --min-count --temp-dir --threads -q --quiet -o --output"
VOCABULARY = f"{READING} --max-vocab --read-vocab --save-vocab"
FLAGS = {
    "train": f"{VOCABULARY} --format --export --save-output --metrics --model --objective --dim --window "
    "--fixed-window --negative --noise-exponent --independent-negatives --exclude-window --sample --epochs "
    "--learning-rate --min-learning-rate --valid --seed --deterministic --checkpoint --checkpoint-every --init-from "
    "--freeze",
    "encode": VOCABULARY,
    "phrases": f"{READING} --threshold --passes",
    "similar": "--limit --encoding-errors --top --json",
    "analogy": "--limit --encoding-errors --top --json",
    "evaluate": "--limit --encoding-errors --restrict --json",
    "convert": "--limit --encoding-errors --format",
    "plot": "--limit --encoding-errors -o --output --top",
    "word2vec": "-train -output -size -window -sample -hs -negative -threads -iter -min-count -alpha -classes -debug "
    "-binary -save-vocab -read-vocab -cbow",
}
KEYWORDS = {
    "encoding": "utf-8",
    "encoding_errors": "replace",
    "lowercase": True,
    "min_count": 1,
    "temp_dir": ".",
    "threads": 2,
    "max_vocab": 100,
    "read_vocab": "vocab",
    "save_vocab": "saved",
    "output": "out",
    "format": "binary",
    "export": "input",
    "save_output": "outputs",
    "metrics": "metrics",
    "model": "skipgram",
    "objective": "ns",
    "dim": 16,
    "window": 3,
    "fixed_window": True,
    "negative": 4,
    "noise_exponent": 0.5,
    "independent_negatives": True,
    "exclude_window": True,
    "sample": 0,
    "epochs": 2,
    "learning_rate": 0.02,
    "min_learning_rate": 0.001,
    "valid": TEXT,
    "seed": 3,
    "deterministic": True,
    "checkpoint": "run",
    "checkpoint_every": 5,
    "init_from": FIXTURES / "vectors-v1.npz",
    "freeze": True,
}


@pytest.mark.parametrize("command", FLAGS)
def test_every_flag_is_still_there(cli, command):
    assert set(FLAGS[command].split()) <= set(cli(f"{command} --help").out.replace(",", " ").split())


def test_every_keyword_and_its_flag_do_the_same(cli):
    Path("vocab").write_text("a1 9\na2 8\nb1 7\nb2 6\n")
    epochs = []
    vectors = w2vfast.train(corpus=TEXT, progress=False, on_epoch=lambda record, _: epochs.append(record), **KEYWORDS)
    assert [record["epoch"] for record in epochs] == [1, 2]
    assert vectors.words[:4] == ["a1", "a2", "b1", "b2"]
    assert Path("saved").read_text("utf-8") == Path("vocab").read_text("utf-8")
    assert read_records("metrics")[0].keys() >= KEYWORDS.keys()
    shutil.rmtree("run")
    flags = [f"--{name.replace('_', '-')}" + f"={value}" * (value is not True) for name, value in KEYWORDS.items()]
    assert cli(["train", str(TEXT), *flags]).status == 0
    assert same(w2vfast.load("out"), vectors)


def test_the_python_interface():
    assert set(w2vfast.__all__) >= {"Error", "Vectors", "__version__", "load", "train"}
    w2vfast.Vectors(words=["a", "b", "7", "d"], matrix=[[1, 0], [3, 4], [0, 2], [-1, 0]]).save(path="v", format="glove")
    assert w2vfast.load(path="v", format="glove", limit=2, encoding_errors="strict").words == ["a", "b"]
    vectors = w2vfast.load("v", "glove")
    assert (len(vectors), list(vectors), 7 in vectors, vectors[7].tolist()) == (4, list("ab7d"), True, [0, 2])
    assert (type(vectors.words), vectors.matrix.dtype) == (list, np.float32)
    assert vectors.similarity(a="a", b="b") == pytest.approx(0.6)
    assert vectors.mean(tokens=["a", "b", "unknown"]).tolist() == [2, 2]
    assert vectors.similar(query="a", top=1) == [("b", pytest.approx(0.6))]
    assert [word for word, _ in vectors.similar(add=7, subtract="a", candidates=["d"])] == ["d"]
    assert vectors.analogy(a="a", b="b", c="d", top=1)[0][0] == "7"
    for kind, call in (KeyError, lambda: vectors["unknown"]), (ValueError, lambda: w2vfast.train(TEXT, dim=0)):
        with pytest.raises(kind) as caught:
            call()
        assert isinstance(caught.value, w2vfast.Error)


def test_the_output_that_scripts_parse(cli):
    Path("v").write_text("3 2\na 1 0\nb 3 4\nc 0 2\n")
    Path("pairs").write_text("a b 5\na c 1\nb c 9\n")
    assert cli("similar v a --top 1").out == "b\t0.6000\n"
    assert json.loads(cli("similar v a --top 1 --json").out) == {"word": "a", "similar": [{"word": "b", "cosine": 0.6}]}
    scored = {"file": "pairs", "kind": "similarity", "score": pytest.approx(1), "answered": 3, "total": 3}
    assert json.loads(cli("evaluate v pairs --json").out) == [scored]


@pytest.mark.parametrize(
    ("name", "copies", "stored"),
    [
        ("defaults", 6, {"learning_rate": 0.06, "min_learning_rate": 6e-6, "dim": 100, "sample": 1e-3, "epochs": 5}),
        ("deterministic", 1, {"learning_rate": 0.05, "model": "cbow", "objective": "hs", "deterministic": True}),
    ],
)
def test_a_run_stopped_inside_an_epoch_resumes_with_its_own_values(cli, name, copies, stored):
    shutil.copytree(FIXTURES / f"checkpoint-v1-{name}", "run")
    ended = cli(["train", *[str(TEXT)] * copies, "--checkpoint", "run", "--metrics", "metrics", "-o", "out"])
    assert "resuming from run" in ended.err
    start, *epochs, _ = read_records("metrics")
    assert start.items() >= stored.items()
    assert [record["tokens"] for record in epochs] == [1800 * copies] * 5
    assert epochs[2]["learning_rate"] == pytest.approx(0.4 * stored["learning_rate"], rel=1e-3)
    assert purity(w2vfast.load("out")) == 1


def test_a_pickle_of_vectors_opens():
    vectors = pickle.loads((FIXTURES / "vectors-0.1.0.pickle").read_bytes())
    assert same(vectors, w2vfast.load(FIXTURES / "vectors-v1.npz"))
    assert purity(vectors) == 1
    vectors.save("again.npz")


def test_the_pickles_of_version_0_4_open():
    recommender, documents, links, phrases = pickle.loads((FIXTURES / "models-0.4.0.pickle").read_bytes())
    stored = json.loads((FIXTURES / "recommender-0.4.0-lists.json").read_text("utf-8"))
    assert recommender.recommend(stored["histories"], 3)[0].tolist() == stored["rows"]
    np.testing.assert_allclose(documents.embed(["A b, b!"]), [[-0.7514, 0.6599]], atol=1e-4)
    assert links.predict(["a"], 1)[0].tolist() == [[2]]
    assert links.evaluate([("a", "c")])["hit_rate"] == 1
    assert phrases.apply("DON’T") == ["don't"]
