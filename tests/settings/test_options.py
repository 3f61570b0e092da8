import re
from pathlib import Path

import numpy as np
import pytest

import w2vfast
from tests.support import FLAGS, PYTHON, run, same, train
from w2vfast.settings.resolving import resolve


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"dim": 0}, "^dim must be a whole number from 1"),
        ({"dim": 2.5}, "^dim"),
        ({"window": True}, "^window"),
        ({"noise_exponent": float("nan")}, "finite"),
        ({"learning_rate": float("inf")}, "finite"),
        ({"model": "glove"}, "skipgram, cbow"),
        ({"encoding": "rot13"}, "^encoding"),
        ({"epoch": 3}, "did you mean 'epochs'"),
        ({"objective": "hs", "export": "average"}, "tree nodes, not words"),
        ({"objective": "hs", "save_output": "out"}, "tree nodes, not words"),
        ({"objective": "nce", "exclude_window": True}, "biased"),
        ({"model": np.arange(3)}, "^model must"),
        ({"lowercase": np.arange(3)}, "^lowercase must"),
        ({"model": "--dim 3"}, "not '--dim 3'"),
        ({"objective": "hs", "export": "output"}, "under objective='hs'"),
        ({"freeze": True}, "^freeze needs init_from$"),
        ({"learning_rate": 0.01, "min_learning_rate": 0.02}, "must not exceed"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(w2vfast.Error, match=message):
        w2vfast.train([["a", "b"]], **settings)


def test_numpy_numbers_become_plain_ones():
    assert type(resolve({"dim": np.int64(8)}).hyper.dim) is int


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
