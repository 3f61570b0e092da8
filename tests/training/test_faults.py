"""Failing disks, kills and failed runs: the work survives, and what a message advises works."""

import errno
import io
import itertools
import os
import re
import shutil
import signal
from pathlib import Path
from types import SimpleNamespace

import filelock
import pytest

import w2vfast
from tests.support import (
    FLAGS,
    IS_WINDOWS,
    needs,
    needs_posix_signals,
    planted_lines,
    same,
    start,
    train,
    wait_until,
    write_lines,
)
from w2vfast.system import outputs
from w2vfast.system.store import Store
from w2vfast.training import checkpoint

JOB = {"checkpoint": "job/run", "checkpoint_every": 0, "output": "job/out.vec", "save_vocab": "job/vocab", "epochs": 2}


def files(directory="job"):
    return sorted(re.sub(r"-\d+", "", str(path)) for path in Path(directory).rglob("*"))


def stop_at_second_epoch(record, _):
    if record["epoch"] == 2:
        raise KeyboardInterrupt


def fail_operation(number, kill):
    """In a forked process: make one write, fsync or rename fail. The process exits with 3 if there are fewer."""
    calls = itertools.count()

    def failing(operation):
        def call(*arguments):
            if next(calls) != number:
                return operation(*arguments)
            if kill:
                os.kill(os.getpid(), signal.SIGKILL)
            raise OSError(errno.EIO, "injected")

        return call

    class File(io.FileIO):
        write = failing(io.FileIO.write)

    outputs.open = lambda path, mode: File(path, mode.replace("b", ""))
    os.fsync, os.replace = failing(os.fsync), failing(os.replace)
    checkpoint._PAUSE_PER_RECORD, status = 0, 1
    try:
        train("corpus.txt", **JOB)
        status = 0 if next(calls) > number else 3
    except w2vfast.Error as error:
        status = 0 if "injected" in str(error) else 1
    finally:
        os._exit(status)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("kill", [False, True])
def test_each_write_fsync_and_rename_may_fail(kill):
    os.mkdir("job")
    train(write_lines("corpus.txt", planted_lines(300)), **JOB)
    expected, names = Path("job/out.vec").read_bytes(), files()
    for number in itertools.count():
        shutil.rmtree("job")
        os.mkdir("job")
        if not (child := os.fork()):
            fail_operation(number, kill)
        if (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) == 3:
            break
        assert status == (-signal.SIGKILL if kill else 0), number
        train("corpus.txt", **JOB)
        assert (Path("job/out.vec").read_bytes(), files()) == (expected, names), number
    assert number > 70


def test_the_partial_file_of_a_live_job_is_left_alone(corpus):
    with outputs.write_atomically("out.vec") as file:
        train(corpus, output="out.vec")
        file.write(b"later")
    assert Path("out.vec").read_text("utf-8") == "later"


def test_a_disk_too_small_for_the_checkpoint_is_refused_before_training(cli, corpus, monkeypatch):
    needed = 4 * 18_000 + 2 * (8 * 30 * 16)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=needed - 1))
    ended = cli(f"train corpus.txt {FLAGS} --checkpoint run")
    assert ended.failed_with("checkpoint run", "disk space")
    assert "epoch" not in ended.err
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=needed))
    assert cli(f"train corpus.txt {FLAGS} --checkpoint run").status == 0


def test_a_save_that_fails_later_does_not_cost_the_vectors(corpus, monkeypatch, caplog):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left")

    def fill_disk(*_):
        monkeypatch.setattr(Store, "_write_array", full)

    with pytest.raises(w2vfast.Error, match="not finished") as caught:
        train(corpus, checkpoint="run", checkpoint_every=0, on_epoch=fill_disk)
    assert same(caught.value.vectors, train(corpus))
    assert caplog.text.count("No space left") == 1


def test_an_error_of_ours_in_on_epoch_saves_too(corpus):
    with pytest.raises(w2vfast.Error, match="no vector"):
        train(corpus, checkpoint="run", on_epoch=lambda _, vectors: vectors["unknown"])
    assert len(checkpoint.checkpoint_store("run").manifest()["state"]["epochs"]) == 1


@needs_posix_signals
def test_nohup_is_respected(corpus):
    def ignore_hangups():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    job = start(f"train corpus.txt {FLAGS} --epochs 150 --metrics metrics -q", preexec_fn=ignore_hangups)
    wait_until(Path("metrics").exists)
    job.send_signal(signal.SIGHUP)
    assert job.wait() == 0


@needs("flock", not IS_WINDOWS)
def test_file_systems_without_directory_sync_or_locks(corpus, monkeypatch, caplog):
    def fsync(descriptor):
        if os.path.isdir(descriptor):
            raise OSError(errno.EINVAL, "Invalid argument")

    def flock(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(os, "fsync", fsync)
    monkeypatch.setattr("fcntl.flock", flock)
    with pytest.raises(OSError, match="not implemented"), open("probe", "w") as file:
        filelock.lock_descriptor(file.fileno())
    with pytest.raises(KeyboardInterrupt):
        train(corpus, checkpoint="run", on_epoch=stop_at_second_epoch)
    assert same(train(corpus, checkpoint="run", output="out"), train(corpus))
    assert "has no locks" in caplog.text


@pytest.mark.parametrize(
    ("failing", "advice", "working"),
    [
        ("--learning-rate 1e4", "--learning-rate", "--learning-rate 0.025"),
        ("--sample 1e-12", "--sample 0", "--sample 0"),
    ],
)
def test_the_advice_after_a_failed_run_works(cli, corpus, failing, advice, working):
    line = f"train corpus.txt {FLAGS} --checkpoint run --checkpoint-every 0"
    assert cli(f"{line} {failing}").failed_with(advice)
    assert cli(f"{line} {working}").status == 0


def test_a_run_may_write_into_the_directory_of_its_corpus(corpus):
    os.makedirs("d/run")
    Path("d/run/.DS_Store").write_bytes(b"\0")
    shutil.copy(corpus, "d")
    inside = {"checkpoint": "d/run", "metrics": "d/metrics", "output": "d/out.vec"}
    with pytest.raises(KeyboardInterrupt):
        train("d", **inside, on_epoch=stop_at_second_epoch)
    assert same(train("d", **inside), train(corpus))


def test_a_deterministic_run_on_one_thread_resumes_on_more():
    lines, settings = planted_lines(8000), {"deterministic": True, "checkpoint": "run"}
    with pytest.raises(KeyboardInterrupt):
        train(lines, **settings, on_epoch=stop_at_second_epoch)
    assert same(train(lines, **settings, threads=2), train(lines))


def test_the_records_written_grow_with_the_epochs_and_no_faster(monkeypatch):
    def records_written(epochs):
        clock, written = itertools.count(0, 1e-3), []
        monkeypatch.setattr(checkpoint, "time", SimpleNamespace(monotonic=lambda: next(clock)))
        monkeypatch.setattr(
            Store, "save", lambda _, fields, __: written.extend((fields.get("state") or {}).get("epochs", []))
        )
        train(planted_lines(10), epochs=epochs, checkpoint=f"run{epochs}", checkpoint_every=0)
        return len(written)

    assert records_written(1000) < 13 * records_written(100)
