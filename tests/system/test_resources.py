import os
from pathlib import Path

import pytest

from tests.support import COMMAND, FLAGS, run, shell
from w2vfast.system import resources


@pytest.fixture
def control_group(monkeypatch):
    def make(membership, files):
        Path("own").write_text(membership, "utf-8", newline="")
        for name, text in files.items():
            Path("groups", name).parent.mkdir(parents=True, exist_ok=True)
            Path("groups", name).write_text(text + "\n", "utf-8", newline="")

    monkeypatch.setattr(resources, "_OWN_GROUPS", Path("own"))
    monkeypatch.setattr(resources, "_GROUPS", Path("groups"))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    return make


@pytest.mark.parametrize(
    ("membership", "files", "cpus"),
    [
        ("0::/", {"cpu.max": "200000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/job/step", {"job/cpu.max": "250000 100000", "job/step/cpu.max": "max 100000"}, 3),
        ("4:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": "400000", "cpu/cpu.cfs_period_us": "100000"}, 4),
        ("4:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
    ],
)
def test_default_threads_follow_the_quota(control_group, membership, files, cpus):
    control_group(membership, files)
    assert resources.usable_cpus() == cpus


def test_a_model_too_large_is_refused_with_the_flags_that_shrink_it(control_group, cli):
    control_group("0::/", {"memory.max": "1000000000"})
    Path("corpus.txt").write_text(" ".join(map(str, range(20_000))), "utf-8", newline="")
    assert cli("train corpus.txt --min-count 1 --dim 10000 --precision float32").failed_with(
        "1.8 GB", "1.0 GB", "--dim", "--max-vocab"
    )


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="needs taskset")
def test_more_threads_than_allowed_cpus(corpus):
    assert run(f"taskset -c {min(os.sched_getaffinity(0))} {COMMAND} train corpus.txt {FLAGS} --threads 4").status == 0


@pytest.mark.parametrize(("kilobytes", "threads", "fits"), [(3_000_000, 8, True), (1_500_000, 500, False)])
def test_little_address_space_gives_a_run_or_a_refusal(corpus, kilobytes, threads, fits):
    ended = shell(
        f"ulimit -v {kilobytes}; OPENBLAS_NUM_THREADS=2 {COMMAND} train corpus.txt {FLAGS} --threads {threads}"
    )
    assert ended.status == 0 if fits else ended.failed_with("--threads")
