"""A run without --checkpoint resumes too, and leaves nothing behind."""

import errno
import os
import shutil
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest

import w2vfast
from benchmarks.kills import kill_and_resume
from tests.support import (
    COMMAND,
    FIXTURES,
    FLAGS,
    planted_lines,
    purity,
    require_processes,
    same,
    shell,
    start,
    train,
    wait_until,
    write_lines,
)
from w2vfast.system.store import Store
from w2vfast.training import checkpoint

TRAIN = f"train corpus.txt {FLAGS}"
HIDDEN = Path(".corpus.vec.checkpoint")


def stop_after(epoch, stop=KeyboardInterrupt):
    def on_epoch(record, _):
        if record["epoch"] == epoch:
            raise stop

    return on_epoch


@pytest.fixture
def stopped(corpus):
    with pytest.raises(KeyboardInterrupt):
        train(corpus, output="corpus.vec", on_epoch=stop_after(2))


@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_the_same_command_resumes_with_the_bytes_of_an_unbroken_run(cli, corpus, ending):
    line = f"{TRAIN} --epochs 300 --lowercase --checkpoint-every 0.05"
    with start(line) as job:
        wait_until((HIDDEN / "w2vfast.json").exists)
        getattr(job, ending)()
    assert "resuming" in cli(line).err
    assert sorted(os.listdir()) == ["corpus.npz", "corpus.txt", "corpus.vec"]
    assert cli(f"{line} -o whole.npz").status == 0
    assert Path("corpus.npz").read_bytes() == Path("whole.npz").read_bytes()


def test_kills_at_any_moment(tmp_path):
    require_processes()
    corpus = write_lines(tmp_path / "corpus.txt", planted_lines(20_000, size=5000))
    flags = [*FLAGS.split(), "--checkpoint-every", "0"]
    assert kill_and_resume(corpus, flags, 3, 1, tmp_path, names_checkpoint=False).kills.total() == 3


def test_a_short_run_writes_and_hashes_nothing_but_its_output(corpus, monkeypatch):
    monkeypatch.setattr(checkpoint, "_SHORTEST_INTERVAL", 600)  # so that it is short on a slow machine too
    monkeypatch.delattr(Store, "locked")
    monkeypatch.delattr(checkpoint, "digest")
    train(corpus, output="v.bin")
    assert sorted(os.listdir()) == ["corpus.txt", "v.bin"]


def test_saves_come_after_seconds_and_then_more_rarely(monkeypatch):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(checkpoint, "time", SimpleNamespace(monotonic=lambda: clock.now))
    timer = checkpoint.SaveTimer(1000, None)
    saves = []
    for clock.now in range(20_000):
        if timer.is_due(0):
            with timer.saving():
                saves.append(clock.now)
    assert saves[:2] == [5, 10]
    assert saves[-1] - saves[-2] == 600


def test_an_output_that_cannot_be_written_does_not_cost_the_training(cli, corpus):
    assert cli("encode corpus.txt -o ids --min-count 1").status == 0
    line = f"train ids {FLAGS} --subwords --min-n 4 -o v.vec"
    assert shell(f"ulimit -f 4; {COMMAND} {line}").failed_with("v.vec", "File too large")
    ended = cli(line)
    assert "at 100%" in ended.err
    assert same(w2vfast.load("v.vec"), train("ids", subwords=True, min_n=4))


@pytest.mark.parametrize(
    ("flags", "difference"),
    [("--window 3", "--window"), ("--threads 2", "--threads"), ("--seed 2", "--seed"), ("", "corpus")],
)
def test_a_changed_setting_or_corpus_starts_afresh(stopped, cli, flags, difference):
    if not flags:
        write_lines("corpus.txt", planted_lines()[::-1])
    ended = cli(f"{TRAIN} {flags}".strip())
    assert f"another {difference}, so this one starts afresh" in ended.err
    assert "epoch 1/5" in ended.err
    assert not HIDDEN.exists()


def test_a_resumed_run_keeps_the_defaults_that_it_began_with(stopped, corpus, monkeypatch):
    unbroken = train(corpus)
    monkeypatch.setattr("w2vfast.training.defaults.EPOCHS", 9)
    assert same(train(corpus, output="corpus.vec"), unbroken)


def test_a_damaged_one_is_replaced_and_one_in_use_is_left_alone(stopped, cli):
    with checkpoint.checkpoint_store(HIDDEN).locked():
        assert "epoch 1/5" in cli(TRAIN).err
    next(HIDDEN.glob("input-*")).write_bytes(b"")
    assert "damaged, so this run starts afresh" in cli(TRAIN).err
    assert not HIDDEN.exists()


def test_it_takes_no_room_that_the_output_needs(cli, corpus, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=6000))
    monkeypatch.delattr(Store, "save")
    ended = cli(f"{TRAIN} --checkpoint-every 0")
    assert ended.status == 0
    assert "no room for a checkpoint" in ended.err


@pytest.mark.parametrize("line", ["graph edges.txt --dim 16", "word2vec -train corpus.txt -output v -size 16"])
def test_the_other_commands_resume_too(cli, corpus, line, monkeypatch):
    Path("edges.txt").write_text("1 2\n2 3\n3 1\n")
    with monkeypatch.context() as patch:
        patch.setattr("w2vfast.training.metrics.Metrics.epoch", lambda *_: signal.raise_signal(signal.SIGTERM))
        assert cli(line).status == 143
    assert "resuming" in cli(line).err
    assert not list(Path().glob(".*"))


def test_a_last_checkpoint_that_fails_gives_the_output_and_an_error(corpus, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left")

    with monkeypatch.context() as patch, pytest.raises(w2vfast.Error, match="The outputs are written") as caught:
        train(corpus, checkpoint="run", output="v.bin", on_epoch=lambda *_: patch.setattr(Store, "_write_array", full))
    assert same(caught.value.vectors, w2vfast.load("v.bin"))
    with pytest.raises(w2vfast.Error, match="to finish"):
        train(corpus, update="run")
    assert same(train(corpus, checkpoint="run"), w2vfast.load("v.bin"))


def test_an_update_needs_a_run_that_is_finished_or_was_ended_on_purpose(corpus):
    with pytest.raises(KeyboardInterrupt):
        train(corpus, checkpoint="stopped", on_epoch=stop_after(1))
    for start_from in {"update": "stopped"}, {"init_from": "stopped", "freeze": True}:
        with pytest.raises(w2vfast.Error, match="stopped in epoch 2 of 5; to finish it, repeat"):
            train(corpus, **start_from)
    with pytest.raises(w2vfast.Error, match="stopped in epoch"):
        w2vfast.train(corpus, update=FIXTURES / "checkpoint-v1-defaults")
    train(corpus, checkpoint="early", on_epoch=stop_after(2, w2vfast.StopTraining))
    assert purity(train(corpus, update="early")) == 1


@pytest.mark.parametrize("version", [4, 5])
def test_a_stopped_run_of_each_format_resumes(version):
    shutil.copytree(FIXTURES / f"checkpoint-v{version}", ".v.bin.checkpoint")
    epochs = []
    vectors = train(
        FIXTURES / "corpus.txt", output="v.bin", epochs=20, on_epoch=lambda record, _: epochs.append(record["epoch"])
    )
    assert epochs == list(range(3, 21))
    assert purity(vectors) == 1
