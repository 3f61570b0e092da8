"""The names that we choose for outputs, and what becomes of a stopped run's hidden checkpoint."""

import os
import shutil
import stat
from pathlib import Path

import pytest

import w2vfast
from tests.support import COMMAND, FIXTURES, FLAGS, IS_WINDOWS, needs, planted_lines, same, shell, train, write_lines

RAW = "She liked the views, and the views liked her. Why not? Nobody knew.\n" * 9
EVENTS = {"column": "item", "group_by": "user", "order_by": "time"}


def stop(corpus, **settings):
    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(corpus, on_epoch=interrupt, **{"output": "v.npz"} | settings)


def resumes(corpus, **settings):
    epochs = []
    train(corpus, output="v.npz", on_epoch=lambda record, _: epochs.append(record["epoch"]), **settings)
    return epochs[0] > 1


@pytest.mark.parametrize("name", ["news.npz", "news.vec"])
def test_a_name_that_we_chose_replaces_only_a_model(cli, name):
    Path("news.txt").write_text(RAW)
    Path(name).write_text("my notes")
    ended = cli(f"train news.txt {FLAGS}")
    assert ended.failed_with(name, "no model", status=2)
    assert (Path(name).read_text(), "epoch 1" in ended.err) == ("my notes", False)


def test_two_inputs_get_two_outputs(cli):
    for name in "corpus.en", "corpus.de", "corpus.txt", "corpus.dat":
        assert cli(f"train {write_lines(name, planted_lines(50))} {FLAGS}").status == 0
    assert {path.stem for path in Path().glob("*.vec")} == {"corpus.en", "corpus.de", "corpus", "corpus.dat"}


def test_no_stale_twin_stays(cli):
    Path("news.txt").write_text(RAW)
    cli(f"train news.txt {FLAGS}")
    write_lines("news.txt", planted_lines(50))
    assert cli(f"train news.txt {FLAGS}").status == 0
    assert same(w2vfast.load("news.npz"), w2vfast.load("news.vec"))
    Path("news.txt").write_text("New York\tBoston\nBoston\tLos Angeles\n")
    assert "removing news.vec" in cli("graph news.txt --dim 16").err
    assert not Path("news.vec").exists()


def test_a_folder_with_its_own_model_gives_the_same_model(cli, corpus):
    assert cli(f"train . {FLAGS} --lowercase").status == 0
    first = w2vfast.load(f"{Path.cwd().name}.vec")
    assert cli(f"train . {FLAGS} --lowercase").status == cli(f"train . {FLAGS} --lowercase -o other.bin").status == 0
    assert same(first, w2vfast.load(f"{Path.cwd().name}.vec"))
    assert same(first, w2vfast.load("other.bin"))


@needs("modes and links", not IS_WINDOWS)
def test_a_checkpoint_is_as_private_as_the_real_output(corpus):
    os.mkdir("private")
    Path("private/v.npz").touch(0o600)
    os.symlink("private/v.npz", "v.npz")
    stop(corpus)
    stop(corpus, checkpoint="run")
    assert [stat.S_IMODE(os.stat(name).st_mode) for name in ("private/.v.npz.checkpoint", "run")] == [0o700] * 2
    assert resumes(corpus)


def test_an_update_is_another_run_than_init_from(corpus):
    train(corpus, checkpoint="run")
    stop(corpus, init_from="run")
    assert not resumes(corpus, update="run")


@pytest.mark.parametrize(
    ("more", "step", "expected"), [({}, 1, True), ({"history_decay": 0.5}, 1, False), ({}, 2, False)]
)
def test_the_decay_and_the_times_belong_to_a_run(more, step, expected):
    def write_events(power):
        rows = [
            f"{user},{at**power},{item}\n"
            for user, line in enumerate(planted_lines(20))
            for at, item in enumerate(line)
        ]
        Path("events.csv").write_text("user,time,item\n" + "".join(rows))

    write_events(1)
    stop("events.csv", **EVENTS)
    write_events(step)
    assert resumes("events.csv", **EVENTS, **more) == expected


def test_a_default_that_is_spelt_out_is_the_same_run(corpus):
    stop(corpus)
    assert resumes(corpus, window=5, objective="ns", epochs=5)
    stop(corpus, window=3)
    assert not resumes(corpus)


@pytest.mark.parametrize(("flags", "words"), [("--epochs 1", "starts afresh"), ("--checkpoint run", "stays in")])
def test_a_message_names_the_work_that_is_discarded_or_left(cli, corpus, flags, words):
    stop(corpus)
    message = cli(f"train corpus.txt {FLAGS} -o v.npz -q {flags}").err
    assert words in message
    assert ".v.npz.checkpoint" in message


def test_a_closed_pipe_names_the_checkpoint_that_stays():
    write_lines("corpus.txt", planted_lines(size=1000))
    assert ".corpus.stream.checkpoint" in shell(f"{COMMAND} train corpus.txt {FLAGS} -q -o - | head -1").err


def test_a_run_that_an_older_release_stopped_is_found_under_its_old_name(cli):
    shutil.copy(FIXTURES / "corpus.txt", "corpus.en")
    shutil.copytree(FIXTURES / "checkpoint-v4", ".corpus.vec.checkpoint")
    assert "resuming" in cli(f"train corpus.en {FLAGS} --epochs 20").err


def test_a_lower_minimum_count_is_refused_whatever_the_tokenizer(cli):
    write_lines("corpus.txt", [*planted_lines(), ["rare", "a1"]])
    cli("encode corpus.txt -o ids")
    assert cli(f"train ids {FLAGS} --tokenize space").failed_with("rarer words are gone", status=2)
