"""No output of any command or call may replace an input. The tests find the paths by themselves."""

import os
import shutil
from itertools import product
from pathlib import Path

import click
import pytest

import w2vfast
from tests.support import COMMAND, FLAGS, shell, train
from w2vfast.cli.commands import cli as group
from w2vfast.cli.options import INPUT, OUTPUT, GroupedOption
from w2vfast.settings import commands
from w2vfast.settings.option import Access
from w2vfast.settings.settings import OPTIONS

#: Every other parameter that takes any string must be declared as a path.
NO_PATHS = {"words", "more", "columns", "encoding", "arguments", "keep"}
CALLS = {"train": w2vfast.train, "graph": w2vfast.train_graph, "phrases": w2vfast.learn_phrases, "tune": w2vfast.tune}


def access(parameter):
    if parameter.name == "config" or parameter.type is INPUT:
        return Access.READ
    if parameter.type is OUTPUT:
        return Access.WRITE
    return OPTIONS[parameter.name].access if parameter.name in OPTIONS else None


def pairs():
    for name, command in group.commands.items():
        reads = [parameter for parameter in command.params if access(parameter) is Access.READ]
        writes = [parameter for parameter in command.params if access(parameter) in (Access.WRITE, Access.STORE)]
        for read, written in product(reads, writes):
            yield pytest.param(name, read, written, id=f"{name}-{read.name}-{written.name}")


def test_every_path_is_declared():
    for command in group.commands.values():
        for parameter in command.params:
            is_declared = isinstance(parameter, GroupedOption) or access(parameter) or parameter.name in NO_PATHS
            assert is_declared or not isinstance(parameter.type, click.types.StringParamType), parameter
    for name, declared in OPTIONS.items():
        assert declared.access or not any(word in (declared.metavar or "") for word in ("PATH", "FILE", "DIR")), name
    assert len(list(pairs())) > 70


@pytest.mark.parametrize(("name", "read", "written"), list(pairs()))
def test_no_output_may_be_an_input(cli, corpus, name, read, written):
    Path("precious").write_text("# my only copy\n")
    os.link("precious", "linked")
    line = [name]
    for parameter in group.commands[name].params:
        value = {read: "precious", written: "./linked"}.get(parameter)
        if value is None and (parameter.required or parameter.name == "output"):
            value = "corpus.txt" if access(parameter) is Access.READ else f"other-{parameter.name}"
        if value:
            line += [value] if isinstance(parameter, click.Argument) else [parameter.opts[-1], value]
    assert cli(line).failed_with("would overwrite", "an input", status=2)

    keywords = {read.name: "precious", written.name.replace("config_path", "output"): Path("linked")}
    if name in CALLS and read.name in ("corpus", "edges", "config", "test_sets", *getattr(commands, name.upper())):
        with pytest.raises(w2vfast.Error, match="would overwrite"):
            CALLS[name](keywords.pop("corpus", keywords.pop("edges", "corpus.txt")), **keywords)
    assert Path("precious").read_text("utf-8") == "# my only copy\n"


@pytest.mark.parametrize(
    "line",
    [
        "train corpus.txt --update run -o run/w2vfast.json",
        "train corpus.txt --init-from run --metrics run/input-2.w2v",
        "train corpus.txt --update run -o run/corpus/ids-1.w2v",
        "train corpus.txt --checkpoint new -o new/w2vfast.json",
        "train run/corpus --checkpoint run",
        "encode run/corpus -o run/corpus",
        "train texts --metrics texts/corpus.txt",
        "recommend corpus.npz texts -o texts/corpus.txt",
        "train corpus.txt --init-from corpus.npz",
        "word2vec -train corpus.txt -output corpus.txt",
        "word2vec -train corpus.txt -read-vocab v -save-vocab v",
        "tune corpus.txt --test-set best.trials -o best",
        "plot m1 m2.png -o m2.png",
    ],
)
def test_inputs_inside_directories_and_outputs_with_derived_names(cli, corpus, line):
    train(corpus, checkpoint="run", output="corpus.npz", keep_output=True, save_vocab="v", metrics="m1")
    os.mkdir("texts")
    for copy in "texts/corpus.txt", "best.trials":
        shutil.copy(corpus, copy)
    shutil.copy("m1", "m2.png")
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    assert cli(line).status == 2
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before


@pytest.mark.parametrize(
    "line", ["recommend m.npz - -o corpus.txt < corpus.txt", "phrases corpus.txt -o - >> corpus.txt"]
)
def test_redirected_streams_are_files_too(corpus, line):
    before = corpus.read_bytes()
    assert shell(f"{COMMAND} {line}").failed_with("would overwrite", status=2)
    assert corpus.read_bytes() == before


def test_a_stopped_run_does_not_let_an_input_pass_for_its_output(cli, corpus):
    os.mkdir("texts")
    shutil.copy(corpus, "texts/a.txt")
    shutil.copy(corpus, "texts/b.txt")
    assert cli(f"train texts {FLAGS} --checkpoint run").status == 0
    assert cli(f"train texts {FLAGS} --checkpoint run -o texts/b.txt").failed_with("would overwrite", status=2)


@pytest.mark.parametrize(
    "line",
    [
        *(f"train corpus.txt -o v.{suffix}" for suffix in ("npy", "csv", "safetensors", "model", "JSON.gz")),
        "train corpus.txt --save-vocab v.csv",
        "train corpus.txt --metrics v.csv",
        "graph corpus.txt --save-walks v.npy",
        "phrases corpus.txt -o v.parquet",
        "tune corpus.txt --preset sessions -o v.json",
        "convert corpus.txt v.npy",
        "recommend corpus.txt corpus.txt -o v.xlsx",
    ],
)
def test_a_name_that_promises_another_format_is_refused_before_the_work(cli, line):
    Path("corpus.txt").write_bytes(b"\xff")
    assert cli(line).failed_with("would not hold", status=2)


def test_a_message_spells_options_and_leaves_the_users_text_alone(cli):
    with pytest.raises(w2vfast.Error, match="cannot read my --data file"):
        w2vfast.load("my --data file")
    with pytest.raises(w2vfast.Error, match=r"^freeze needs init_from$"):
        w2vfast.train([["a", "b"]], freeze=True)
    Path("a").write_text("a b")
    assert cli("train a --freeze").failed_with("--freeze needs --init-from", status=2)
