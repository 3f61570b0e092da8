"""What the machine can do at best, the share of it that training reaches, and the time that is not parallel."""

import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np

from benchmarks import options
from benchmarks.measuring import run_process, seconds_of
from benchmarks.reporting import Table
from benchmarks.rounds import started_trainer, words_per_second
from benchmarks.trainers import Job
from w2vfast.api import read_corpus
from w2vfast.arrays import Array
from w2vfast.compiler.intrinsics import address_of
from w2vfast.compiler.rng import random_bits, uniform_int
from w2vfast.compiler.rows import add_row, aligned_zeros, prefetch_row, row_type
from w2vfast.compiler.simd import load, total
from w2vfast.compiler.target import LANES
from w2vfast.corpus.encoded import Corpus
from w2vfast.model.huffman import huffman_paths
from w2vfast.model.sampling import keep_probabilities, log_target_probabilities
from w2vfast.settings.resolving import resolve
from w2vfast.settings.settings import Settings
from w2vfast.system.cores import Threads

_CHAINS = 12  # independent sums, enough to hide the latency of a multiply-add


@numba.njit(nogil=True)
def _multiply_add(steps: int, numbers: Array) -> float:
    x = load(address_of(numbers, 0))
    a = x
    b = x + 1
    c = x + 2
    d = x + 3
    e = x + 4
    f = x + 5
    g = x + 6
    h = x + 7
    i = x + 8
    j = x + 9
    k = x - 1
    m = x - 2
    for _ in range(steps):
        a = a * x + x
        b = b * x + x
        c = c * x + x
        d = d * x + x
        e = e * x + x
        f = f * x + x
        g = g * x + x
        h = h * x + x
        i = i * x + x
        j = j * x + x
        k = k * x + x
        m = m * x + x
    return total(a + b + c + d + e + f + g + h + i + j + k + m)


@numba.njit(nogil=True)
def _update_random_rows(steps: int, matrix: Array, change: Array, key: int) -> None:
    for step in range(steps):
        prefetch_row(address_of(matrix, uniform_int(random_bits(key, step + 8), len(matrix))), matrix)
        add_row(address_of(matrix, uniform_int(random_bits(key, step), len(matrix))), address_of(change, 0), matrix)


def _best_rate(work: Callable[[int, int], object], steps: int, threads: int) -> float:
    """Return steps per second, of all threads together."""
    with Threads(threads) as pool:
        times = [seconds_of(lambda: pool.together(lambda own: work(steps, own))) for _ in range(6)]
    return steps * threads / min(times)


def _sgemm_rate(size: int = 2000) -> float:
    """Return multiply-adds per second of NumPy's BLAS on large matrices, with its own number of threads."""
    matrix = np.ones((size, size), np.float32)
    other = matrix.copy()
    result = matrix.copy()
    return size**3 / min(seconds_of(lambda: np.matmul(matrix, other, out=result)) for _ in range(10))


def _work_per_window(corpus: Corpus, settings: Settings) -> tuple[float, float]:
    """Return the multiply-adds that the equations ask for, and the rows that come into use. Line ends are ignored."""
    counts = corpus.vocabulary.counts
    context = settings.hyper.window + 1
    outputs = 1.0 + settings.hyper.negative
    if settings.hyper.objective == "hs":
        outputs = np.exp(log_target_probabilities(counts, settings.hyper.sample)) @ np.diff(
            huffman_paths(counts).starts
        )
    per_column = 3 * context * outputs if settings.hyper.model == "skipgram" else 3 * outputs + 2 * context
    return per_column * settings.hyper.dim, 1 + outputs


def _speed_and_idle_share(corpus: Corpus, settings: Settings) -> tuple[float, float]:
    """Return windows per second, and the share of the threads' time that they spend outside the kernel."""
    counts = corpus.vocabulary.counts
    with started_trainer(corpus, settings) as trainer:
        words_per_second(trainer, 0.5)
        kernel = trainer._sharing._advance
        inside = []
        trainer._sharing._advance = lambda *arguments: inside.append(seconds_of(lambda: kernel(*arguments)))
        started = time.perf_counter()
        speed = words_per_second(trainer, 4) * keep_probabilities(counts, settings.hyper.sample) @ counts / counts.sum()
        return speed, 1 - sum(inside) / settings.job.threads / (time.perf_counter() - started)


def _phases(corpus: Path, job: Job, name: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as directory:
        metrics = Path(directory, "metrics")
        whole = run_process([*job.w2vfast(corpus, Path(directory, name)), "--metrics", metrics]).seconds
        phases = json.loads(metrics.read_text().splitlines()[-1])["seconds"]
    return {"output": name, "start-up": whole - sum(phases.values()), **phases, "whole": whole}


def peak_rate(threads: int) -> float:
    """Return multiply-adds per second, with all operands in registers."""
    halves = np.full(LANES, 0.5, np.float32)
    return _best_rate(lambda steps, _: _multiply_add(steps, halves), 10**8, threads) * _CHAINS * LANES


def _settings(mode: str, threads: int) -> Settings:
    return resolve(
        options.mode_settings(mode) | {"threads": threads, "epochs": 1000, "sample": 1e-3, "weight_decay": 0}
    )


def arithmetic_rate(corpus: Corpus, mode: str, threads: int) -> float:
    """Return the multiply-adds per second that the per-pair equations would need for the speed of training."""
    settings = _settings(mode, threads)
    return float(_speed_and_idle_share(corpus, settings)[0] * _work_per_window(corpus, settings)[0])


@options.command
@options.corpus
@options.modes
@options.threads
def main(corpus: Path, modes: tuple[str, ...], threads: int) -> None:
    """Measure the machine, and then training on CORPUS with the default settings."""
    table = Table()
    text = read_corpus(corpus, {})
    peak = peak_rate(threads)
    matrix, change = (aligned_zeros(rows, row_type(100)) for rows in (2 * len(text.vocabulary), 1))
    traffic = _best_rate(lambda steps, own: _update_random_rows(steps, matrix, change, own), 10**7, threads)
    sgemm = _sgemm_rate()
    table.add(
        {"peak multiply-adds, G/s": peak / 1e9, "sgemm, G/s": sgemm / 1e9, "random row updates, M/s": traffic / 1e6}
    )
    for mode in modes:
        settings = _settings(mode, threads)
        (speed, idle) = _speed_and_idle_share(text, settings)
        (arithmetic, rows) = _work_per_window(text, settings)
        shares = {"% of sgemm": speed * arithmetic / sgemm, "% of row traffic": speed * rows / traffic, "% idle": idle}
        table.add({"mode": mode, **{name: 100 * float(share) for name, share in shares.items()}})
    for name in "vectors.bin", "vectors.vec":
        table.add(_phases(corpus, Job(threads=threads), name))


if __name__ == "__main__":
    main()
