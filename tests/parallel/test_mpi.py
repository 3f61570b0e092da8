"""Real ranks, started by mpiexec."""

import json
import signal
import subprocess
from pathlib import Path

import numpy as np
import psutil
import pytest

import w2vfast
from tests.support import (
    COMMAND,
    FLAGS,
    MPIEXEC,
    PYTHON,
    needs_mpi,
    planted_lines,
    purity,
    read_records,
    run,
    train,
    wait_until,
    words_of,
    write_lines,
)
from w2vfast.system.resources import allowed_cpus

pytestmark = needs_mpi
TRAIN = f"{COMMAND} train corpus.txt {FLAGS} --mpi -o out.npz"


def mpi(ranks, line):
    return run(f"{MPIEXEC} -n {ranks} {line}")


@pytest.mark.parametrize(
    "flags", ["", "--model cbow --objective hs --threads 2", "--objective nce --subwords --min-n 2"]
)
def test_ranks_train_one_model(flags):
    """The vocabulary reaches rows that are merged seldom."""
    groups = [chr(0x4E00 + number) for number in range(500)]
    write_lines("corpus.txt", planted_lines(20_000, groups=groups))
    ended = mpi(3, f"{TRAIN} {flags} --metrics m --valid corpus.txt --epochs 3")
    assert (ended.status, ended.err.count("epoch 3/3"), ended.err.count("wrote")) == (0, 1, 1), ended.err
    start, *epochs, end = read_records("m")
    assert [epoch["tokens"] for epoch in epochs] == [240_000] * 3
    assert epochs[0]["learning_rate"] == pytest.approx(start["learning_rate"] * 2 / 3, rel=1e-3)
    assert (end["ranks"], end["bytes_sent"] > 0) == (3, True)
    vectors = w2vfast.load("out.npz")
    assert purity(vectors, vectors.words[::20]) > 0.95


def test_at_a_low_rate_the_ranks_changes_add_up_in_python():
    write_lines("corpus.txt", np.random.default_rng(1).integers(5000, size=(3000, 20)).astype(str))
    settings = {"dim": 16, "sample": 0, "epochs": 1, "learning_rate": 1e-4, "export": "output", "objective": "softmax"}
    settings |= {"max_vocab": 2500, "window": 1, "fixed_window": True}
    script = (
        f"import w2vfast, os; w2vfast.train('corpus.txt', mpi=True, **{settings}).save(os.environ['PMI_RANK'] + '.npz')"
    )
    assert mpi(3, f'{PYTHON} -c "{script}"').status == 0
    first, *others = (w2vfast.load(f"{rank}.npz").matrix for rank in range(3))
    alone = train("corpus.txt", **settings, min_count=5).matrix
    assert [np.array_equal(first, other) for other in others] == [True, True]
    assert np.linalg.norm(first - alone) < 0.01 * np.linalg.norm(alone)


def test_ranks_decay_their_rows_once():
    write_lines("corpus.txt", np.random.default_rng(1).integers(500, size=(3000, 20)).astype(str))
    assert mpi(3, f"{TRAIN} --epochs 3 --learning-rate 1e-4 --weight-decay 100").status == 0
    alone = train("corpus.txt", epochs=3, learning_rate=1e-4, weight_decay=100).matrix
    np.testing.assert_allclose(w2vfast.load("out.npz").matrix, alone, atol=1e-4)


def saved_epochs():
    manifest = Path("run/w2vfast.json")
    return (
        len((json.loads(manifest.read_text("utf-8")).get("state") or {}).get("epochs", [])) if manifest.exists() else 0
    )


@pytest.mark.parametrize("ending", ["SIGTERM", "SIGUSR1", "SIGTERM to one", "SIGKILL to one"])
def test_a_stopped_job_resumes_on_other_ranks(corpus, ending):
    line = f"{TRAIN} --checkpoint run --epochs 60 --learning-rate 0.02 --metrics m"
    every = "--checkpoint-every 0" if "KILL" in ending else ""
    with subprocess.Popen(words_of(f"{MPIEXEC} -n 2 {line} {every}"), stderr=subprocess.PIPE, text=True) as job:
        wait_until(lambda: Path("m").exists() and Path("m").read_text("utf-8").count("\n") > 3)
        ranks = [child for child in psutil.Process(job.pid).children(True) if "--mpi" in child.cmdline()]
        (ranks[-1] if "one" in ending else job).send_signal(getattr(signal, ending[:7]))
        try:
            messages = job.communicate(timeout=60)[1]
        finally:
            job.kill()  # or a job that hangs would hang the tests
    assert (job.returncode != 0, saved_epochs() >= 2, Path("out.npz").exists()) == (True, True, False), messages
    assert messages.count(f"Stopped by {ending[:7]}") == ("KILL" not in ending)
    ended = mpi(3, line)
    assert (ended.status, "resuming" in ended.err, purity(w2vfast.load("out.npz"))) == (0, True, 1)
    assert [record["tokens"] for record in read_records("m")[1:-1]] == [18_000] * 60


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("corpus.txt", "missing.txt", "rank 1: there is no file"),
        ("corpus.txt", "other.txt", "differ in the corpus"),
        ("--dim 16", "--dim 32", "differ in --dim"),
        ("--dim 16", "--dim 0", "rank 1: --dim must"),
        ("-m w2vfast", "other.py", "differ in the version"),
    ],
)
def test_a_fault_on_one_rank_gives_one_message(corpus, old, new, message):
    write_lines("other.txt", planted_lines()[::-1])
    Path("other.py").write_text(
        "import w2vfast.version as v; v.__version__ = '9'\nimport w2vfast.cli.main as m; m.main()"
    )
    ended = mpi(1, f"{TRAIN} : -n 1 {TRAIN.replace(old, new)}")
    assert (ended.status in (1, 2), ended.err.count("error: "), message in ended.err) == (True, 1, True), ended.err
    assert not Path("out.npz").exists()


def test_copies_without_mpi_do_not_share_an_output(corpus):
    line = TRAIN.replace("--mpi", "--epochs 300")
    ended = mpi(2, line)
    assert (ended.status, "another copy of this job is writing" in ended.err) == (2, True)
    ended = mpi(2, f"sh -c '{line.replace('out.npz', '$PMI_RANK.npz')} --epochs 5'")
    assert (ended.status, Path("0.npz").exists(), Path("1.npz").exists(), list(Path().glob(".*lock"))) == (
        0,
        True,
        True,
        [],
    )


def test_a_rank_that_ends_late_is_not_killed(corpus):
    ended = mpi(1, f"{TRAIN} : -n 1 sh -c '{TRAIN} && sleep 1 && touch done'")
    assert (ended.status, Path("done").exists()) == (0, True), ended.out


def test_ranks_with_different_threads_finish(corpus):
    write_lines("corpus.txt", planted_lines(20_000))
    ended = mpi(1, f"{TRAIN} --metrics m : -n 1 {TRAIN} --threads 2")
    assert (ended.status, purity(w2vfast.load("out.npz"))) == (0, 1), ended.err
    assert [record["tokens"] for record in read_records("m")[1:-1]] == [240_000] * 5


@pytest.mark.skipif(len(allowed_cpus()) < 2, reason="needs two CPUs")
@pytest.mark.parametrize("is_bound", [False, True])
def test_open_mpis_binding_and_haste_get_a_warning(corpus, is_bound):
    binding = f"taskset -c {min(allowed_cpus())}" if is_bound else ""
    ended = run(f"{binding} {TRAIN} --checkpoint run", OMPI_COMM_WORLD_SIZE="1")
    assert (ended.status, "--bind-to none" in ended.err, "SIGUSR1" in ended.err) == (0, is_bound, True)


SIGNAL_DURING_A_CHECK = """
import os, signal
from w2vfast.system.mpi import joined_mpi
from w2vfast.system.signals import Stopped, raising_stopped
try:
    with raising_stopped(), joined_mpi() as cluster:
        if cluster.rank == 0:
            signal.raise_signal(signal.SIGTERM)
        total = cluster.total
        cluster.total = lambda values: (signal.raise_signal(signal.SIGTERM), total(values))[1]
        cluster.check()
except Stopped:
    os.write(1, b"stopped ")
"""


def test_ranks_end_if_one_gets_its_signal_while_it_learns_of_the_others(monkeypatch):
    monkeypatch.setenv("MPIEXEC_TIMEOUT", "60")
    Path("ranks.py").write_text(SIGNAL_DURING_A_CHECK, "utf-8")
    assert mpi(2, f"{PYTHON} ranks.py").out == "stopped stopped "
