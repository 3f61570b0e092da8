"""What differs between operating systems, CPUs and versions of Numba."""

import json
import os
import signal
import threading
from pathlib import Path

import numpy as np
import pytest

import w2vfast
from tests.support import (
    COMMAND,
    FLAGS,
    IS_WINDOWS,
    PYTHON,
    needs,
    planted_lines,
    purity,
    run,
    same,
    train,
    write_lines,
)
from w2vfast.compiler.target import vector_registers

windows_only = needs("files that cannot be replaced while open", IS_WINDOWS)


@pytest.mark.parametrize(
    ("triple", "features", "registers"),
    [
        ("arm64-apple-darwin24.1.0", set(), 32),
        ("aarch64-unknown-linux-gnu", {"+neon"}, 32),
        ("x86_64-pc-windows-msvc", {"+avx2", "-avx512f"}, 16),
        ("x86_64-unknown-linux-gnu", {"+avx512f"}, 32),
    ],
)
def test_vector_registers(triple, features, registers):
    assert vector_registers(triple, features) == registers


def test_an_untried_numba_compiles_with_its_own_pipeline(corpus):
    Path("script.py").write_text(
        "import numba; numba.__version__ = '0.999.0'\n"
        "import w2vfast, w2vfast.compiler.overrides as overrides\n"
        "assert not overrides.KERNEL_OPTIONS\n"
        "w2vfast.train('corpus.txt', model='cbow', dim=16, threads=1, output='v.npz')\n"
    )
    ended = run(f"{PYTHON} script.py")
    assert ended.status == 0, ended.err
    assert purity(w2vfast.load("v.npz")) == 1


@pytest.mark.parametrize("depth", [1, 6])
def test_long_paths_in_any_script(depth):
    folder = Path(*["données 数据 " + "x" * 40] * depth).absolute()
    try:
        folder.mkdir(parents=True)
        folder.resolve()
    except OSError:
        pytest.skip("Python cannot make or resolve a path of over 260 characters on this platform")
    corpus = write_lines(folder / "корпус.txt", planted_lines())
    vectors = train(corpus, output=folder / "模型.npz", checkpoint=folder / "прогон", temp_dir=folder)
    assert same(w2vfast.load(folder / "模型.npz", mmap=True), vectors)
    (folder / "ακμές.csv").write_text("source,target\né,中\n中,x\n", "utf-8")
    assert set(w2vfast.train_graph(folder / "ακμές.csv", dim=16, threads=1, temp_dir=folder)) == {"é", "中", "x"}


def test_redirected_output_is_utf8_with_the_words_as_they_are():
    w2vfast.Vectors(["a", "中\n文"], [[1], [2]]).save("v.npz")
    assert run(f"{COMMAND} similar v.npz a").out == '"中\n文"\t1.0000\n'


def test_a_mapped_model_is_replaced_or_refused_before_the_work(corpus):
    old = train(corpus, output="v.npz")
    mapped = w2vfast.load("v.npz", mmap=True)
    if IS_WINDOWS:
        with pytest.raises(w2vfast.Error, match="has it open or mapped"):
            train(corpus, output="v.npz", seed=2, on_epoch=lambda *_: pytest.fail("it trained"))
    else:
        assert not same(train(corpus, output="v.npz", seed=2), old)
    assert same(mapped, old)


@windows_only
def test_a_file_that_is_open_for_a_moment_is_replaced():
    Path("v.vec").write_text("old")
    with open("v.vec") as file:
        threading.Timer(0.3, file.close).start()
        w2vfast.Vectors(["a"], np.ones((1, 2))).save("v.vec")
    assert w2vfast.load("v.vec").words == ["a"]


@needs("Ctrl-Break", IS_WINDOWS)
def test_ctrl_break_saves(cli, corpus, monkeypatch):
    monkeypatch.setattr("w2vfast.training.metrics.Metrics.epoch", lambda *_: signal.raise_signal(signal.SIGBREAK))
    assert "Stopped by SIGBREAK" in cli(f"train corpus.txt {FLAGS} --checkpoint run").err
    assert len(json.loads(Path("run/w2vfast.json").read_text("utf-8"))["state"]["epochs"]) == 1


def test_copies_under_a_launcher_leave_no_lock(corpus, monkeypatch):
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "2")
    train(corpus, output="v.vec")
    assert sorted(os.listdir()) == ["corpus.txt", "v.vec"]


def test_an_epoch_may_be_shorter_than_a_tick_of_the_coarse_clock(monkeypatch):
    monkeypatch.setattr("time.monotonic", lambda: 1.0)  # on Windows it ticks every 16 ms
    assert len(train([["a", "b"]] * 5)) == 2
