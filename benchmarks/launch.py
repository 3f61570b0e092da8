"""What it costs to start threads on a round, and whether Numba's prange could do it instead."""

import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import click
import numba
import numpy as np

from benchmarks import options
from benchmarks.measuring import median_seconds
from benchmarks.reporting import Table
from w2vfast.arrays import Array
from w2vfast.compiler.jit import kernel, specialised
from w2vfast.compiler.synchronisation import Barrier, new_barrier
from w2vfast.system.cores import Threads

_WAITS = 200


@kernel
def _wait(barrier: Barrier, times: int) -> None:
    for _ in range(times):
        barrier.wait()


@numba.njit(parallel=True, nogil=True)
def _in_prange(sums: Array, steps: int) -> None:
    for thread in numba.prange(len(sums)):
        for step in range(steps):
            sums[thread] += np.sqrt(step)


@numba.njit(parallel=True, nogil=True)
def _note_threads(numbers: Array, steps: int) -> None:
    for worker in numba.prange(len(numbers)):
        total = 0.0
        for step in range(steps):
            total += np.sqrt(step)
        numbers[worker] = numba.get_thread_id() + (total < 0)


def _try_prange(use: str, threads: int) -> None:
    """Run in a process of its own, since a failure aborts."""
    work = partial(_in_prange, np.zeros(threads), 10**7 * (use != "start"))
    work()
    if use == "start":
        print(f"{1000 * median_seconds([work], 200)[0]:.2f} ms")
    elif use == "threads used":
        _note_threads(numbers := np.zeros(threads, np.int64), 10**7)
        print(len(set(numbers)))
    elif use == "fork":
        (child := multiprocessing.get_context("fork").Process(target=work)).start()
        child.join()
        sys.exit(bool(child.exitcode))
    else:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda _: work(), range(8)))


@options.command
@click.option("--threads", default=64)
@click.option("--try-prange", hidden=True)
def main(threads: int, try_prange: str | None) -> None:
    """Measure the median time to start the threads of an empty round."""
    if try_prange:
        _try_prange(try_prange, threads)
        return
    table = Table()
    barrier = new_barrier(threads)
    wait = specialised(_wait, barrier, 0)
    with Threads(threads) as pool:
        calls = [partial(pool.together, lambda _, times=times: wait(barrier, times)) for times in (0, _WAITS)]
        start, waits = median_seconds(calls, 21)
    table.add({"start from Python, ms": 1000 * start, "barrier in a kernel, ms": 1000 * (waits - start) / _WAITS})
    for layer in "omp", "workqueue", "tbb":
        row = {"prange on": layer}
        for use in "start", "threads used", "fork", "threads":
            settings = "env", f"NUMBA_THREADING_LAYER={layer}", f"NUMBA_NUM_THREADS={threads}"
            command = *settings, sys.executable, "-m", "benchmarks.launch", f"--threads={threads}", "--try-prange", use
            ended = subprocess.run(command, capture_output=True, text=True)
            row[use] = "fails" if ended.returncode else ended.stdout.strip() or "works"
        table.add(row)


if __name__ == "__main__":
    main()
