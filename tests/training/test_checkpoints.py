import gzip
import json
import os
import shutil
import signal
from itertools import count
from pathlib import Path

import psutil
import pytest

import w2vfast
from benchmarks.kills import kill_and_resume
from tests.support import (
    COMMAND,
    FIXTURES,
    FLAGS,
    MODES,
    needs_posix_signals,
    planted_lines,
    purity,
    read_records,
    require_processes,
    run,
    same,
    shell,
    start,
    train,
    wait_until,
    write_lines,
)
from w2vfast.parallel import sharing
from w2vfast.training.saved_run import checkpoint_store
from w2vfast.training.trainer import Trainer

RESUMABLE = f"train corpus.txt {FLAGS} --checkpoint run"


def interrupt(record, _):
    if record["epoch"] == 2:
        raise KeyboardInterrupt


@pytest.fixture
def stopped(corpus):
    with pytest.raises(KeyboardInterrupt):
        train(corpus, checkpoint="run", on_epoch=interrupt)


def train_with_many_stops(monkeypatch, corpus, rounds_between, **settings):
    rounds, train_round = count(1), Trainer.train_round

    def signalled_round(trainer):
        train_round(trainer)
        if next(rounds) % rounds_between == 0:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Trainer, "train_round", signalled_round)
    monkeypatch.setattr(sharing, "ROUND_SECONDS", 0)
    stops = 0
    while True:
        try:
            return train(corpus, checkpoint="run", **settings), stops
        except KeyboardInterrupt:
            stops += 1


@pytest.mark.parametrize(("model", "objective"), MODES)
def test_stopping_changes_no_byte_and_no_loss(monkeypatch, model, objective):
    lines, settings = planted_lines(4000), {"model": model, "objective": objective, "epochs": 3, "sample": 0.01}
    unbroken = train(lines, metrics="unbroken", **settings)
    resumed, stops = train_with_many_stops(monkeypatch, lines, 2, metrics="resumed", **settings)
    assert stops >= 5
    assert same(resumed, unbroken)
    expected, found = ([record["loss"] for record in read_records(name)[1:-1]] for name in ("unbroken", "resumed"))
    assert found == pytest.approx(expected, rel=1e-9)


def test_deterministic_runs_resume_exactly_on_other_threads_too(monkeypatch, corpus):
    unbroken = train(corpus, deterministic=True, threads=3)
    with pytest.raises(KeyboardInterrupt):
        train(corpus, deterministic=True, threads=3, checkpoint="run", on_epoch=interrupt)
    resumed, stops = train_with_many_stops(monkeypatch, corpus, 2, deterministic=True, threads=2)
    assert stops >= 3
    assert same(resumed, unbroken)


def test_sigkill_loses_nothing(tmp_path):
    require_processes()
    corpus = write_lines(tmp_path / "corpus.txt", planted_lines(20_000, size=5000))
    assert kill_and_resume(corpus, FLAGS.split(), 6, 1, tmp_path).kills.total() == 6


def test_the_same_content_resumes(stopped, corpus, caplog):
    unbroken = train(corpus)
    Path("moved.gz").write_bytes(gzip.compress(corpus.read_bytes().replace(b"\n", b"\r\n")))
    corpus.unlink()
    caplog.set_level("INFO", "w2vfast")
    assert same(train("moved.gz", checkpoint="run"), unbroken)
    assert "resuming from run" in caplog.text


def test_piped_input_is_compared(stopped):
    assert run(f"{COMMAND} train - {FLAGS} --checkpoint run", Path("corpus.txt").read_bytes()[:9000]).failed_with(
        "another corpus"
    )
    assert (
        "resuming from run at 40%"
        in run(f"{COMMAND} train - {FLAGS} --checkpoint run", Path("corpus.txt").read_bytes()).err
    )


def test_an_encoded_corpus_is_not_copied(cli, corpus):
    cli("encode corpus.txt -o encoded")
    first = train("encoded", checkpoint="run")
    assert not Path("run/corpus").exists()
    assert same(train("encoded", checkpoint="run"), first)


def test_a_finished_run_only_writes_its_output(corpus):
    first = train(corpus, checkpoint="run", threads=2)
    train(corpus, checkpoint="run", output="again.bin", on_epoch=lambda *_: pytest.fail("it trained"))
    assert same(w2vfast.load("again.bin"), first)


def test_other_settings_are_refused_but_other_threads_are_not(stopped, cli):
    assert cli(f"{RESUMABLE} --window 3").failed_with("--window 5, not 3")
    assert cli(f"{RESUMABLE} --threads 3").status == 0
    assert purity(w2vfast.load("corpus.vec")) == 1


def test_a_second_job_is_refused(stopped, cli):
    with checkpoint_store("run").locked():
        assert cli(RESUMABLE).failed_with("another job")


def test_a_directory_of_other_files_is_left_alone(cli, corpus):
    os.mkdir("run")
    Path("run/notes").write_text("mine")
    assert cli(RESUMABLE).failed_with("other files")
    assert os.listdir("run") == ["notes"]


def test_any_damage_is_detected(stopped, cli):
    files = [path for path in Path("run").rglob("*") if path.is_file() and path.stat().st_size]
    assert len(files) == 12
    for path in files:
        reader = "train run/corpus -o other.vec" if path.parent.name == "corpus" else RESUMABLE  # which reads the text
        whole = path.read_bytes()
        flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in (0, len(whole) // 2, len(whole) - 1)]
        for damaged in *flipped, whole[:-1], b"":
            path.write_bytes(damaged)
            assert cli(reader).failed_with("damaged", path.name)
        path.write_bytes(whole)
    assert cli(RESUMABLE).status == 0


def test_a_newer_format_is_refused(stopped, cli):
    manifest = Path("run/w2vfast.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text("utf-8")) | {"version": 99}), "utf-8", newline="")
    assert cli(RESUMABLE).failed_with("version 99", "upgrade")


def test_a_failed_write_keeps_the_last_checkpoint_and_output(stopped, corpus):
    Path("corpus.vec").write_text("1 1\nolder 1\n")
    assert shell(f"ulimit -f 1; {COMMAND} {RESUMABLE}").failed_with("File too large")
    assert same(train(corpus, checkpoint="run"), train(corpus))
    shutil.copytree("run/corpus", "ids")
    encoded = RESUMABLE.replace("corpus.txt", "ids -o corpus.vec")  # so that it writes nothing but the output
    assert shell(f"ulimit -f 1; {COMMAND} {encoded}").failed_with("corpus.vec", "File too large")
    assert run(f"{COMMAND} {RESUMABLE} -o /dev/full").failed_with("No space left")
    assert Path("corpus.vec").read_text("utf-8") == "1 1\nolder 1\n"
    assert not list(Path().rglob("*.partial"))


@needs_posix_signals
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_saves_and_says_how_to_resume(corpus, name):
    number = getattr(signal, name)
    job = start(f"{RESUMABLE} --epochs 100000000 --metrics metrics -q")
    wait_until(lambda: Path("metrics").exists() and '"epoch"' in Path("metrics").read_text("utf-8"))
    job.send_signal(number)
    assert "same command again" in job.communicate()[1]
    assert job.returncode == (-number if number == signal.SIGINT else 128 + number)  # only death ends a shell's loop
    assert checkpoint_store("run").manifest()["state"]["epochs"]


@needs_posix_signals
def test_a_signal_stops_a_job_that_waits_for_input():
    os.mkfifo("pipe")
    job = start("train pipe")
    with open("pipe", "w"):
        # CPython holds a signal that comes just before a blocking read until that read returns.
        wait_until(lambda: psutil.Process(job.pid).status() == psutil.STATUS_SLEEPING)
        job.terminate()
        assert "same command again" in job.communicate(timeout=60)[1]
    assert job.returncode == 143


def test_format_version_1_resumes():
    shutil.copytree(FIXTURES / "checkpoint-v1", "run")
    text, epochs, rate = FIXTURES / "corpus.txt", [], 0.05
    resumed = train(text, checkpoint="run", learning_rate=rate, on_epoch=lambda done, _: epochs.append(done["epoch"]))
    assert epochs == [3, 4, 5]
    assert purity(resumed) == 1
    stored = train(text, init_from=FIXTURES / "checkpoint-v1", freeze=True)
    assert same(stored, w2vfast.load(FIXTURES / "vectors-v1.npz"))


@pytest.mark.parametrize("name", ["checkpoint-v2-table", "checkpoint-v3"])
def test_a_stopped_run_on_a_table_resumes(name, caplog):
    """The release that wrote version 2 read these ids as 7.0 and 8.0."""
    shutil.copytree(FIXTURES / name, "run")
    Path("a.csv").write_text("user,item\n" + "1,7.0\n1,8.0\n" * 5, "utf-8", newline="")
    epochs = []
    vectors = w2vfast.train("a.csv", checkpoint="run", threads=1, on_epoch=lambda done, _: epochs.append(done["epoch"]))
    is_old = name != "checkpoint-v3"
    assert (epochs, vectors.words) == ([2, 3, 4, 5], ["7.0", "8.0"] if is_old else ["7", "8"])
    assert ("resumes with the corpus in its checkpoint" in caplog.text) == is_old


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
