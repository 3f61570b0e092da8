import os
import shutil
from pathlib import Path

import w2vfast
from tests.support import COMMAND, FLAGS, purity, shell, start, train

ENCODE = f"{COMMAND} encode corpus.txt -o encoded"


def compiles(line=ENCODE, **environment):
    ended = shell(line, W2VFAST_CACHE_DIR="cache", **environment)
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
    with open("w2vfast/corpus/word_table.py", "a") as source:
        source.write("\n")
    assert compiles() == 1


def test_runs_without_a_usable_home(corpus):
    assert shell(f"unset W2VFAST_CACHE_DIR XDG_CACHE_HOME; HOME=/dev/null {ENCODE}").status == 0


def test_jobs_may_start_at_once_with_a_cold_cache(corpus):
    environment = os.environ | {"W2VFAST_CACHE_DIR": "cache"}
    jobs = [start(f"encode corpus.txt -o {n}", env=environment) for n in range(4)]
    assert [job.wait() for job in jobs] == [0] * 4
    assert len({Path(f"{n}/ids-1.w2v").read_bytes() for n in range(4)}) == 1
    assert not compiles()


def test_two_widths_load_from_the_cache_into_one_process(corpus):
    for dim in 16, 100:
        assert shell(f"{COMMAND} train corpus.txt {FLAGS} --dim {dim} -o {dim}.vec").status == 0
    for dim in 16, 100:
        vectors = train(corpus, dim=dim)
        assert purity(vectors) == 1
        assert (vectors.matrix == w2vfast.load(f"{dim}.vec").matrix).all()
    assert "Compiling" not in shell(f"{COMMAND} train corpus.txt {FLAGS}").err
