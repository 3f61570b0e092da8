import os
import shutil
from pathlib import Path

import numba
import pytest

import w2vfast
from tests.support import COMMAND, hyperparameters, planted_lines, purity, run, same, shell, start, train, write_lines
from w2vfast.compiler import cache
from w2vfast.compiler.synchronisation import new_barrier
from w2vfast.model.windows import new_windows

ENCODE = f"{COMMAND} encode corpus.txt -o encoded"


def compiles(line=ENCODE, **environment):
    ended = run(line, W2VFAST_CACHE_DIR="cache", **environment)
    assert ended.status == 0, ended.err
    return ended.err.count("Compiling")


def test_only_a_first_run_compiles_unless_the_cache_is_damaged_or_stale(corpus):
    assert [compiles(), compiles()] == [1, 0]
    entry = next(Path("cache").iterdir())
    entry.write_bytes(entry.read_bytes()[:-5])
    assert [compiles(), compiles()] == [1, 0]
    assert compiles(NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="") == 1
    assert compiles(NUMBA_OPT="0") == 1
    shutil.copytree(Path(w2vfast.__file__).parent, "w2vfast")  # found first, as an upgrade with one callee changed
    for name, shapes_code in ("cli/main.py", 0), ("compiler/hashtable.py", 1):
        with open(f"w2vfast/{name}", "a") as source:
            source.write("\n")
        assert compiles() == shapes_code


def test_runs_without_a_usable_home(corpus):
    assert shell(f"unset W2VFAST_CACHE_DIR XDG_CACHE_HOME; HOME=/dev/null {ENCODE}").status == 0


def test_jobs_may_start_at_once_with_a_cold_cache(corpus):
    environment = os.environ | {"W2VFAST_CACHE_DIR": "cache"}
    jobs = [start(f"encode corpus.txt -o {n}", env=environment) for n in range(4)]
    assert [job.wait() for job in jobs] == [0] * 4
    assert len({Path(f"{n}/ids-1.w2v").read_bytes() for n in range(4)}) == 1
    assert not compiles()


def test_after_the_compile_command_no_dim_and_no_length_of_job_compiles():
    write_lines("corpus.txt", planted_lines(size=500))
    assert compiles(f"{COMMAND} compile --model cbow --dim 40") == 1
    train = f"{COMMAND} train corpus.txt --model cbow --sample 0"
    entries = sorted(Path("cache").iterdir())
    assert [compiles(f"{train} --dim {dim} --min-count 2 --tokenize words") for dim in (40, 7, 300)] == [0, 0, 0]
    assert sorted(Path("cache").iterdir()) == entries
    assert sum("_advance" in entry.name for entry in entries) == 2  # for any width, and for its own


@pytest.mark.parametrize("settings", [{"dim": 100}, {"dim": 7, "model": "cbow", "objective": "hs"}])
def test_code_for_one_width_and_for_any_gives_the_same_bytes(corpus, monkeypatch, settings):
    monkeypatch.setattr("w2vfast.compiler.rows.is_compiled", lambda *_: False)
    for_any = train(corpus, **settings)
    monkeypatch.setattr("w2vfast.training.trainer._LONG_JOB_SECONDS", 0)
    assert same(train(corpus, **settings), for_any)
    assert purity(for_any) == 1


def test_the_entries_that_were_used_longest_ago_are_removed(monkeypatch):
    monkeypatch.setenv("W2VFAST_CACHE_DIR", ".")
    monkeypatch.setattr(cache, "MAX_BYTES", 25)
    Path("notes.txt").write_bytes(bytes(99))
    entries = [cache.entry("a.b", [], number) for number in range(3)]
    for entry, used in zip(entries, (2, 1, 3), strict=True):
        cache.store(entry, bytes(10))
        os.utime(entry, (used, used))
    assert set(Path().iterdir()) == {entries[0], entries[2], Path("notes.txt")}


def test_the_key_covers_the_modules_that_give_a_kernel_its_methods():
    kinds = numba.typeof((new_windows(hyperparameters()), (new_barrier(1),)))
    assert {"w2vfast.model.windows", "w2vfast.compiler.synchronisation"} == set(cache._modules_in(kinds))
