import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import w2vfast
from tests.support import train
from w2vfast.vectors import plot

WORDS = ["$x^$", "<b>", "a&b", "中文", "_under"]


@pytest.fixture(autouse=True)
def vectors():
    w2vfast.Vectors(WORDS, np.random.default_rng(1).normal(size=(5, 4))).save("vectors")


def texts(path):
    return {"".join(node.itertext()) for node in ElementTree.parse(path).findall(".//{*}text")}


def test_labels_stay_text(cli):
    assert cli("plot vectors <b> -o map.svg") == (0, "", "")
    assert texts("map.svg") >= set(WORDS)


def test_a_missing_font_gets_one_warning(cli, monkeypatch):
    monkeypatch.setattr(plot, "_WIDE_FONTS", ())
    (warning,) = cli("plot vectors -o map.png").err.splitlines()
    assert "Noto Sans CJK" in warning
    assert Path("map.png").read_bytes().startswith(b"\x89PNG")


def test_curves_of_several_runs(cli, corpus):
    train(corpus, metrics="_one", valid=corpus)
    train(corpus, metrics="$two$")
    assert cli("plot _one $two$ -o curves.svg").status == 0
    assert texts("curves.svg") >= {"_one", "_one (held out)", "$two$", "epoch"}


def test_errors(cli, monkeypatch):
    assert cli("plot vectors -o map.doc").failed_with(".png", status=2)
    assert cli("plot vectors -o map.pgf").failed_with(".png", status=2)
    assert cli("plot vectors nope -o map.png").failed_with("'nope' has no vector")
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert cli("plot vectors -o map.png").failed_with("w2vfast[plot]")
