"""Updates, early stopping, settings from a file, and what Python's users see."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import w2vfast
from tests.support import FIXTURES, FLAGS, PYTHON, SMALL, planted_lines, purity, read_records, run, same, train


def test_updates_inherit_the_settings_and_keep_the_rows():
    first = train(planted_lines(groups="abc"), model="cbow", window=2, lowercase=True, checkpoint="1")
    second = w2vfast.train(
        [*planted_lines(groups="cD"), ["once", "c0"]], update="1", checkpoint="2", metrics="m", epochs=4, threads=1
    )
    third = w2vfast.train(planted_lines(groups="ea"), update="2", threads=1)
    assert read_records("m")[0].items() >= {"model": "cbow", "window": 2, "min_count": 1, "epochs": 4}.items()
    assert (second.words[:18], third.words[:25]) == (first.words, second.words)
    assert {"once", "d0"} < set(second.words)
    assert np.array_equal(third["b0"], first["b0"])
    assert (second.counts.sum(), third.counts.sum()) == (2 * 18_000 + 2, 3 * 18_000 + 2)
    assert purity(third, [word for word in third if word[0] in "ae"]) == 1


@pytest.mark.parametrize("name", ["checkpoint-v1", "checkpoint-v2"])
def test_a_stored_checkpoint_can_be_updated(name):
    shutil.copytree(FIXTURES / name, "old")
    words = next(Path("old").glob("words-*")).read_text("utf-8").split()
    assert w2vfast.train([["new", "words", words[0]] * 9], update="old", threads=1, sample=0).words == [
        *words,
        "new",
        "words",
    ]


def test_version_2_of_the_stores_opens():
    shutil.copytree(FIXTURES / "checkpoint-v2", "run")
    vectors = w2vfast.train(FIXTURES / "checkpoint-v2/corpus", init_from="run", **SMALL, subwords=True, buckets=50)
    assert vectors.embed(["WAR!"]).any()
    stored = w2vfast.load(FIXTURES / "vectors-v1-subwords.npz", mmap=True)
    assert (stored.counts.tolist(), stored["wars"].any()) == ([9] * 4, True)


def test_init_from_takes_vectors_and_their_settings(corpus, caplog):
    old = train(corpus, window=2, checkpoint="run", output="old.npz")
    assert same(train(corpus, init_from=old), train(corpus, init_from="old.npz"))
    train(corpus, init_from="run", metrics="m")
    assert read_records("m")[0]["window"] == 2
    assert not caplog.text


def test_stop_training_returns_and_writes_the_vectors_so_far(corpus):
    seen = []

    def stop(record, vectors):
        seen.append(vectors)
        if record["epoch"] == 2:
            raise w2vfast.StopTraining

    stopped = train(corpus, on_epoch=stop, output="v.npz", checkpoint="run", metrics="m")
    assert (len(seen), same(stopped, seen[1]), same(stopped, w2vfast.load("v.npz"))) == (2, True, True)
    assert read_records("m")[-1]["event"] == "end"
    assert same(train(corpus, checkpoint="run"), train(corpus))


def test_flags_win_over_a_config_file(cli, corpus):
    Path("c.toml").write_text('window = 2\nmin-count = 9\nnegative = 3\noutput = "v.npz"\n', "utf-8-sig")
    assert cli(f"train {corpus} --config c.toml {FLAGS} --negative 5").status == 0
    assert same(w2vfast.load("v.npz"), train(corpus, window=2))
    assert same(train(corpus, config="c.toml"), train(corpus, window=2, negative=3))
    for text, message in {
        "dimm = 2": "did you mean 'dim'",
        "dim: 2": "not a TOML",
        'dim = "2"': "whole number",
    }.items():
        Path("c.toml").write_text(text, "utf-8", newline="")
        assert cli(f"train {corpus} --config c.toml").failed_with(message, status=2)


def test_keywords_are_typed():
    root = Path(w2vfast.__file__).parents[1]
    Path("use.py").write_text("import w2vfast\nw2vfast.train('a', dim=200).dim\nw2vfast.train('a', dimm=200)\n")
    ended = run(f"{PYTHON} -m mypy {Path('use.py').resolve()}", cwd=root)
    assert re.findall(r":(\d+): error", ended.out) == ["3"], ended.out


def test_warnings_show_in_python_by_default():
    script = "import w2vfast; w2vfast.train([['a', 'b'] * 5, range(50)], dim=16, min_n=2)"
    assert "min_n has no effect without subwords" in run(f'{PYTHON} -c "{script}"').err
