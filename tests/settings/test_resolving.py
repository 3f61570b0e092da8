"""Where a setting's value comes from, over the life of a model."""

import os
import runpy
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import w2vfast
from tests.support import FIXTURES, FLAGS, SMALL, lines_of, planted_lines, read_records, train, write_lines
from w2vfast.api import RECIPES
from w2vfast.settings.commands import TRAIN
from w2vfast.settings.option import Inherited
from w2vfast.settings.resolving import given_values, resolve
from w2vfast.settings.settings import OPTIONS
from w2vfast.training.recipe import requested_settings

EVENTS = {"column": "item", "group_by": "user", "order_by": "time"}
LINES = planted_lines(60)


def settings_used(corpus, **settings):
    w2vfast.train(corpus, metrics="metrics", **{"threads": 1} | settings)
    return read_records("metrics")[0]


def write_events(path, lines=LINES):
    rows = [(user, time, item) for user, line in enumerate(lines) for time, item in enumerate(line)]
    pd.DataFrame(rows, columns=["user", "time", "item"]).to_csv(path, index=False)
    return path


def unusual_value(name):
    """With the other settings that it needs."""
    declared = OPTIONS[name]
    special = {
        **dict.fromkeys(EVENTS, EVENTS),
        "dim": {"dim": 15},
        "preset": {"preset": "documents"},
        "word_rule": {"word_rule": 1, "tokenize": "words"},
        "check_input": {"check_input": False},
        "history_decay": {"history_decay": 0.5, "keep_output": True},
        "forward_share": {"forward_share": 0.7},
        "missing": {"missing": "NA"},
        "no_header": {"no_header": True, "column": "3", "group_by": "1", "order_by": None},
        "session_gap": {"session_gap": 5},
        "time_format": {"time_format": "%M"},
        "encoding": {"encoding": "ascii"},
        "freeze": {"freeze": True, "init_from": FIXTURES / "vectors-v1.npz"},
        "max_vocab": {"max_vocab": 29},
        "min_learning_rate": {"min_learning_rate": 1e-3},
        "learning_rate": {"learning_rate": 0.03},
        "threads": {"threads": 2},
        "min_count": {"min_count": 6},
        "sample": {"sample": 0.5},
        "epochs": {"epochs": 3},
        "weight_decay": {"weight_decay": 0.5},
        "delimiter": {"delimiter": ","},
        "checkpoint_every": {"checkpoint_every": 7},
    }
    if name in special:
        return special[name]
    if declared.kind is bool:
        value = True
    elif isinstance(declared.kind, tuple):
        value = declared.kind[1]
    else:
        value = declared.default + 1
    return {name: value, "subwords": True} if name in ("min_n", "max_n", "buckets") else {name: value}


#: Paths and objects are not recorded. An MPI job and attributes, which need a path, have tests of their own.
WALKED = [
    name for name in TRAIN if OPTIONS[name].kind not in (object, os.PathLike) and name not in ("mpi", "attribute")
]


@pytest.mark.parametrize("name", WALKED)
def test_every_option_through_resume_update_and_init_from(name):
    declared = OPTIONS[name]
    given = unusual_value(name)
    table = EVENTS if declared.group == "Table" else {}
    corpus = write_events("a.csv") if table else LINES
    start = {"init_from": given["init_from"]} if "init_from" in given else {}
    first = settings_used(corpus, checkpoint="run", **SMALL | table | given)
    assert first[name] == given[name] != declared.default

    resumed = settings_used(corpus, checkpoint="run", **start)
    updated = settings_used(corpus, update="run")
    started = settings_used(LINES, init_from="run")
    assert (resumed[name] == given[name]) == (declared.fixed or declared.inherited is not Inherited.NEVER)
    assert (updated[name] == given[name]) == (declared.inherited is not Inherited.NEVER)
    assert (started[name] == given[name]) == (declared.inherited is Inherited.ALWAYS)


def test_what_is_inherited():
    def named(inherited):
        return {name for name, declared in OPTIONS.items() if declared.inherited is inherited}

    assert named(Inherited.ALWAYS) >= {"dim", "lowercase", "tokenize", "phrases", "min_n", "max_n", "buckets"}
    assert named(Inherited.ALWAYS) >= {"model", "objective", "window", "subwords", "keep_output", "preset"}
    assert named(Inherited.BY_UPDATE) >= {"epochs", "export", "learning_rate", "column"}
    assert named(Inherited.NEVER) >= {"output", "checkpoint", "threads", "freeze", "valid", "metrics"}


def test_the_order_in_which_values_win():
    Path("c.toml").write_text("window = 2\nnegative = 3\n")
    given = given_values({"config": "c.toml", "negative": 5, "dim": None}, TRAIN)
    inherited = {"window": 9, "dim": 7, "epochs": 4, "seed": 4}
    hyper = resolve(given, implied={"dim": 8, "max_n": 4}, inherited=inherited, resumed={"seed": 3}).hyper
    assert (hyper.negative, hyper.window, hyper.seed, hyper.dim, hyper.max_n) == (5, 2, 3, 7, 4)
    assert requested_settings({"preset": "sessions"}, RECIPES, inherited=inherited).hyper.window == 10
    assert requested_settings(EVENTS, RECIPES, inherited=inherited).hyper.window == 9


def test_only_a_given_rate_is_inherited():
    assert settings_used(LINES, checkpoint="chosen", **SMALL)["learning_rate"] == 0.055
    updated = settings_used(LINES, update="chosen", epochs=40)
    assert (updated["learning_rate"], updated["min_learning_rate"]) == (0.01, 0.01 * 1e-4)
    train(LINES, checkpoint="given", learning_rate=0.055)
    assert settings_used(LINES, update="given", epochs=40)["learning_rate"] == 0.055


def test_the_automatic_rate_of_a_version_2_checkpoint_is_not_inherited():
    shutil.copytree(FIXTURES / "checkpoint-v2", "old")
    assert settings_used([["at", "war"]], update="old", epochs=40)["learning_rate"] == 0.01


def test_an_update_exports_the_same_matrix():
    old = train(LINES, export="output", checkpoint="run")
    new = w2vfast.train(LINES, update="run", learning_rate=1e-20, threads=1)
    np.testing.assert_allclose(new.matrix, old.matrix, atol=1e-9)


@pytest.mark.parametrize("given", [{"objective": "hs"}, {"learning_rate": 1e-5}])
def test_an_inherited_value_gives_way_to_a_given_one(given, caplog):
    train(LINES, export="output", min_learning_rate=1e-3, checkpoint="run")
    assert settings_used(LINES, update="run", **given).items() >= given.items()
    assert "is not kept" in caplog.text


def test_an_update_finds_its_columns_under_any_name_or_reads_text(caplog):
    old = train(write_events("week1.csv"), checkpoint="run", **EVENTS)
    assert w2vfast.train(write_events("week2.txt"), update="run", threads=1).words == old.words
    assert not caplog.text
    assert w2vfast.train(write_lines("lines.txt", LINES), update="run", threads=1).words == old.words
    assert not caplog.text


def test_init_from_takes_the_ngrams_of_a_file_or_reports_the_difference(caplog):
    lines = [[f"word{word}" for word in line] for line in LINES]
    old = train(lines, subwords=True, min_n=5, max_n=5, buckets=999, output="old.npz")
    new = train(lines, init_from="old.npz", subwords=True, learning_rate=1e-20)
    np.testing.assert_allclose(new["worda99"], old["worda99"], rtol=1e-5)
    assert not caplog.text
    train(lines, init_from="old.npz", subwords=True, min_n=4)
    assert "min_n=5 (now 4)" in caplog.text


def test_init_from_prepares_the_text_as_the_old_model_did(cli, caplog):
    Path("raw").write_text("The Secretary of State, at war.\n" * 9, "utf-8", newline="")
    old = train("raw", phrases=FIXTURES / "phrases-v1.json", output="old.npz")
    assert train("raw", init_from="old.npz").words == old.words
    assert not caplog.text
    assert cli("encode raw -o ids").status == 0
    assert "State," in train("ids", init_from="old.npz")
    assert "other phrases" in caplog.text


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8"])
def test_the_advice_to_name_an_encoding_works_for_the_starting_file(cli, encoding):
    Path("old.vec").write_text("1 16\ncafé" + " 1" * 16 + "\n", encoding)
    Path("new.txt").write_text("café au lait\n", "latin-1")
    assert cli(f"train new.txt {FLAGS} --init-from old.vec --encoding latin-1").status == 0
    assert w2vfast.load("new.vec").words == ["café", "au", "lait"]


@pytest.mark.parametrize(
    ("flags", "warning"),
    [
        ("--min-n 2", "--min-n has no effect without --subwords"),
        ("--buckets 9", "--buckets has no effect"),
        ("--objective hs --negative 9", "--negative has no effect"),
        ("--subwords -o v.bin", "leaves out the n-grams"),
    ],
)
def test_an_option_that_means_nothing_gets_a_warning_before_training(cli, corpus, flags, warning):
    ended = cli(f"train corpus.txt {FLAGS} {flags}")
    assert (ended.status, 0 <= ended.err.find(warning) < ended.err.find("epoch 1")) == (0, True)


def test_several_columns_make_one_key(cli):
    Path("a.csv").write_text("user,visit,item\nu,1,a\nv,1,b\nu,2,c\nu,1,d\nv,1,e\nu,2,f\nu,,g\n")
    expected = [["a", "d"], ["c", "f"], ["b", "e"]]
    assert lines_of("a.csv", column="item", group_by=["user", "visit"]) == expected
    assert cli("encode a.csv --column item --group-by user --group-by visit --min-count 1 -o ids").status == 0
    assert lines_of("ids") == expected


def test_the_generated_files_follow_the_declarations():
    files = runpy.run_path(str(Path(__file__).parents[2] / "scripts/generate.py"))["FILES"]
    assert [path.name for path in files if path.read_text("utf-8") != files[path]()] == [], "run scripts/generate.py"


def test_the_python_page_has_every_public_name():
    page = (Path(__file__).parents[2] / "docs/python.md").read_text("utf-8")
    classes = [getattr(w2vfast, name) for name in w2vfast.__all__ if isinstance(getattr(w2vfast, name), type)]
    methods = [name for kind in classes for name, member in vars(kind).items() if callable(member) and name[0] != "_"]
    assert [name for name in w2vfast.__all__ + methods if f"`{name}" not in page] == []
