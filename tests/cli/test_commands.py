import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import w2vfast
from tests.support import COMMAND, FLAGS, IS_WINDOWS, PYTHON, needs, run, same, shell, train
from w2vfast.cli.commands import cli as group


@pytest.fixture
def vectors(corpus):
    return train(corpus, output="v.bin")


def test_train_writes_beside_you_and_reports_on_stderr(cli, vectors):
    os.mkdir("elsewhere")
    os.rename("corpus.txt", "elsewhere/notes.txt")
    ended = cli(f"train elsewhere/notes.txt {FLAGS}")
    assert (ended.status, ended.out, "\r" in ended.err) == (0, "", False)
    assert "18,000 tokens, 30 words" in ended.err
    assert same(w2vfast.load("notes.vec"), vectors)
    assert cli(f"train elsewhere {FLAGS} -q") == (0, "", "")


@needs("pseudo-terminals", hasattr(os, "openpty"))
def test_a_terminal_gets_a_bar(corpus):
    screen, terminal = os.openpty()
    subprocess.run(
        f"stty cols 120 rows 24 <&2; {COMMAND} train corpus.txt {FLAGS}", shell=True, stderr=terminal, check=True
    )
    shown = os.read(screen, 1 << 16).decode()
    assert "\rtraining:" in shown
    assert "words/s" in shown


@pytest.mark.parametrize(
    ("flags", "cause", "status"),
    [
        ("-o missing/out.vec", "missing/out.vec", 1),
        ("--metrics /proc/metrics", "/proc/metrics", 1),
        ("-o .", "directory", 1),
        ("-o corpus.txt", "also an input", 2),
        ("-o a --save-vocab a", "another output", 2),
        ("--dim x", "--dim", 2),
        ("--dimm 3", "--dim", 2),
    ],
)
def test_failures_come_before_the_corpus_is_read(cli, flags, cause, status):
    Path("corpus.txt").write_bytes(b"\xff")
    assert cli(f"train corpus.txt {flags}").failed_with(cause, status=status)


@pytest.mark.parametrize("name", group.commands)
def test_help_has_an_example(cli, name):
    assert f"w2vfast {name} " in cli(f"{name} --help").out.partition("Example")[2]


def test_version_and_grouped_help(cli):
    assert w2vfast.__version__ in cli("--version").out
    assert all(part in cli("train --help").out for part in ("Model:", "Schedule:", "[default: skipgram]"))


@pytest.mark.parametrize("arguments", ["--help", "train --help", "similar v.bin a1"])
def test_quick_commands_never_import_numba(vectors, arguments):
    ended = run(f"{COMMAND} {arguments}", PYTHONPROFILEIMPORTTIME="1")
    assert (ended.status, "click" in ended.err, "numba" in ended.err) == (0, True, False)


def test_similar_and_analogy(cli, vectors):
    assert cli("similar v.bin a1 --top 2").out == "".join(f"{w}\t{c:.4f}\n" for w, c in vectors.similar("a1", 2))
    answer = json.loads(cli("analogy v.bin a1 a2 b1 --json").out)["similar"]
    assert [entry["word"] for entry in answer] == list(dict(vectors.analogy("a1", "a2", "b1")))
    assert cli("similar v.bin a11").failed_with("close spellings: a1")


def test_words_on_stdin_are_all_answered(vectors):
    ended = run(f"{COMMAND} similar v.bin --json", b"a1\r\nnope\n\nb1")
    assert [json.loads(line)["word"] for line in ended.out.splitlines()] == ["a1", "b1"]
    assert ended.failed_with("'nope'")


def test_a_closed_pipe_is_quiet(vectors):
    ended = shell(f"yes a1 | {COMMAND} similar v.bin | head -1")
    assert (len(ended.out.splitlines()), ended.err) == (1, "")


def test_convert(cli, vectors):
    assert cli("convert v.bin glove.txt --format glove").status == cli("convert glove.txt v.npz --limit 7").status == 0
    assert Path("glove.txt").read_text("utf-8").startswith(vectors.words[0])
    np.testing.assert_array_equal(np.load("v.npz")["vectors"], vectors.matrix[:7])


@pytest.mark.parametrize("stream", ["-", "/dev/stdout", "/dev/fd/1"])
def test_streams_are_the_descriptors_of_the_process(vectors, stream):
    shell(f"{{ echo START; {COMMAND} convert v.bin {stream}; echo DONE; }} > f")
    vectors.save("v.vec")
    assert Path("f").read_text("utf-8") == f"START\n{Path('v.vec').read_text('utf-8')}DONE\n"


def test_metrics_and_vocabulary_on_streams(corpus):
    shell(f"{{ echo 1; {COMMAND} train corpus.txt {FLAGS} --metrics - --save-vocab /dev/fd/3 3>&1; echo 2; }} > f")
    first, *lines, last = Path("f").read_text("utf-8").splitlines()
    assert (first, last, len(lines), json.loads(lines[-1])["event"]) == ("1", "2", 30 + 7, "end")


@pytest.mark.parametrize("ending", ["2>&1 | true", "2>/dev/full", "2>&-", "--metrics - | true"])
def test_lost_messages_do_not_cost_the_job(vectors, ending):
    assert shell(f"set -o pipefail; {COMMAND} train corpus.txt {FLAGS} {ending}").status == 0
    assert same(w2vfast.load("corpus.vec"), vectors)


@needs("/dev/full", not IS_WINDOWS and os.path.exists("/dev/full"))
def test_lost_metrics_cost_only_the_status(vectors):
    assert run(f"{COMMAND} train corpus.txt {FLAGS} --metrics /dev/full").failed_with("other outputs are written")
    assert same(w2vfast.load("corpus.vec"), vectors)


def test_words_that_stdout_cannot_encode_are_escaped():
    w2vfast.Vectors(["a", "中"], [[1], [2]]).save("v")
    assert run(f"{COMMAND} similar v a", PYTHONIOENCODING="latin-1").out == "\\u4e2d\t1.0000\n"


def test_without_the_compiler(corpus):
    assert run(f"{COMMAND} train corpus.txt", NUMBA_DISABLE_JIT="1").failed_with("unset NUMBA_DISABLE_JIT")


def test_the_help_loads_no_numpy():
    assert "numpy" not in run(f"{PYTHON} -X importtime -m w2vfast --help").err
