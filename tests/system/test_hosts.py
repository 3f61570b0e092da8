"""Programs that host us in threads, forks and archives, and file systems with odd locks."""

import errno
import logging
import os
import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_info

import w2vfast
from tests.support import IS_WINDOWS, PYTHON, planted_lines, run, start, train, wait_until
from w2vfast.system import outputs, scratch
from w2vfast.vectors import ranking

PACKAGE = Path(w2vfast.__file__).parent


def python(script, *flags, **environment):
    Path("script.py").write_text(script, "utf-8", newline="")
    ended = run(f"{PYTHON} {' '.join(flags)} script.py", **environment)
    assert ended.status == 0, ended.err
    return ended.out.split()


def test_a_thread_trains_after_the_main_thread_has_ended(corpus):
    python(
        "import threading, w2vfast\n"
        "def work():\n"
        "    threading.main_thread().join()\n"
        "    w2vfast.train('corpus.txt', dim=16, threads=2, output='v.vec')\n"
        "threading.Thread(target=work).start()\n"
    )
    assert len(w2vfast.load("v.vec")) == 30


def test_calls_from_several_threads_leave_the_loggers_as_they_were():
    loggers = [logging.getLogger(name) for name in ("w2vfast", "optuna")]
    settings = {"preset": "sessions", "dim": 16, "threads": 1, "epochs": 2, "progress": True}
    w2vfast.tune(planted_lines(50), trials=1, **settings)
    before = [(log.level, list(log.handlers)) for log in loggers]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda trials: w2vfast.tune(planted_lines(50), trials=trials, **settings), (8, 10, 9)))
    assert [(log.level, log.handlers) for log in loggers] == before


def lists_of(batch):
    return np.zeros((len(batch), 1), int), np.zeros((len(batch), 1))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_fork_while_another_thread_ranks():
    has_begun, may_end = threading.Event(), threading.Event()

    def slow(batch):
        has_begun.set()
        may_end.wait()
        return lists_of(batch)

    thread = threading.Thread(target=lambda: list(ranking.in_batches(slow, range(9999), 1, 2)))
    thread.start()
    has_begun.wait()
    if not (child := os.fork()):
        threading.Timer(60, os._exit, [1]).start()
        list(ranking.in_batches(lists_of, range(9999), 1, 2))
        os._exit(0)
    may_end.set()
    thread.join()
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize("threads", [1, 2])
def test_ranking_keeps_to_its_threads_and_each_limits_blas(threads, monkeypatch):
    limited, ranked = set(), set()
    limits = ranking.threadpool_limits

    def noted(*arguments):
        limited.add(threading.get_ident())
        return limits(*arguments)

    def rank(batch):
        assert {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"} == {1}
        ranked.add(threading.get_ident())
        return lists_of(batch)

    monkeypatch.setattr(ranking, "threadpool_limits", noted)
    list(ranking.in_batches(rank, range(4096), 1, threads))
    assert len(ranked) <= threads
    assert ranked <= limited


def test_the_command_passes_its_threads_on(cli, corpus, monkeypatch):
    train(corpus, preset="sessions", epochs=1, output="m.npz")
    sizes = []
    pool = ranking.ThreadPool
    monkeypatch.setattr(ranking, "ThreadPool", lambda size: sizes.append(size) or pool(size))
    assert cli("recommend m.npz corpus.txt --threads 1").status == 0
    assert sizes == [1]


def test_long_lists_come_in_small_batches_or_are_refused():
    batches = ranking.in_batches(lists_of, range(100), 100_000)
    assert max(len(rows) for rows, _ in batches) == 2
    with pytest.raises(w2vfast.Error, match="GB of memory; lower top"):
        w2vfast.Vectors(list(map(str, range(10**6))), np.ones((10**6, 1))).neighbours(10**6)


def test_what_a_killed_job_left_in_the_temporary_directory_is_removed(corpus):
    os.mkdir("temp")
    with scratch.scratch_directory("temp") as alive:
        with start("tune corpus.txt --preset sessions --dim 16 --temp-dir temp -o best.toml") as job:
            wait_until(lambda: list(Path("temp").glob("*/ids-*")))
            job.kill()
        train(corpus, temp_dir="temp")
        assert os.listdir("temp") == [alive.name]


def test_outputs_with_long_and_like_names_keep_their_partial_files(corpus, monkeypatch):
    monkeypatch.setattr(outputs, "is_abandoned", lambda _: True)  # as it seems from a node with locks of its own
    with outputs.write_atomically("x" * 60 + "1.vec") as file:
        train(corpus, output="x" * 60 + "2.vec")
        file.write(b"whole")
    assert Path("x" * 60 + "1.vec").read_text("utf-8") == "whole"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no flock")
def test_copies_under_srun_need_no_locks(corpus, monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr("fcntl.flock", flock)
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "2")
    train(corpus, output="v.vec")
    assert sorted(os.listdir()) == ["corpus.txt", "v.vec"]


KEY = """
import sys
sys.path.insert(0, {place!r})
import w2vfast.corpus.scanning
from w2vfast.compiler.source_digest import source_digest
assert {place!r} in w2vfast.__file__
{meanwhile}
try:
    print(source_digest(["w2vfast.corpus.scanning"]).hex())
except OSError:
    print("none")
"""


def test_the_key_of_compiled_code_is_of_the_source_that_was_imported():
    def key(place="site", meanwhile=""):
        return python(KEY.format(place=place, meanwhile=meanwhile))

    shutil.copytree(PACKAGE, "site/w2vfast", ignore=shutil.ignore_patterns("__pycache__"))
    first = key()
    assert key(shutil.make_archive("old", "zip", "site")) == first != ["none"]
    assert key(meanwhile="open('site/w2vfast/compiler/rng.py', 'a').write('#')") == ["none"]
    assert first != key() == key(shutil.make_archive("new", "zip", "site"))


def test_every_form_of_import_counts_for_that_key():
    from w2vfast.compiler.source_digest import _imported_names

    source = "import os, w2vfast.a as a\nfrom . import b\nfrom ..c import (\n  x,\n)\nfrom w2vfast import d\n"
    assert set(_imported_names(source, "w2vfast.p")) >= {"w2vfast.a", "w2vfast.p.b", "w2vfast.c", "w2vfast.d"}


@pytest.mark.parametrize("method", ["spawn"] if IS_WINDOWS else ["spawn", "forkserver"])
def test_the_workers_of_a_patched_script_are_patched(method):
    script = (
        "import multiprocessing\n"
        "def engine(_):\n"
        "    from gensim.models import Word2Vec\n"
        "    return Word2Vec._train_epoch.__module__\n"
        "if __name__ == '__main__':\n"
        f"    with multiprocessing.get_context({method!r}).Pool(1) as pool:\n"
        "        print(*pool.map(engine, [0]))\n"
    )
    assert python(script, "-m w2vfast.gensim") == ["w2vfast.gensim.classes"]
