"""What a whole run might take on many cores, from parts that a small machine can time. It is no measurement of one."""

import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

import w2vfast
from benchmarks import options
from benchmarks.measuring import W2VFAST, run_process, seconds_of
from benchmarks.reporting import Table
from benchmarks.rounds import trainer_on
from benchmarks.simulate import TIMINGS, SimulatedCores
from w2vfast.api import read_corpus
from w2vfast.compiler.jit import kernel, specialised
from w2vfast.corpus.encoded import Corpus
from w2vfast.formats.text import WRITING_THREADS
from w2vfast.model.chunks import CHUNK_TOKENS, Epoch
from w2vfast.model.sgd import BATCH_SIZE, Worker, train_task
from w2vfast.parallel.deterministic import STEPS_PER_CYCLE, Deterministic
from w2vfast.parallel.hogwild import Hogwild
from w2vfast.parallel.private import HogwildMatrix
from w2vfast.parallel.replica import Copies, drop_copies, merge_replicas
from w2vfast.settings.resolving import resolve
from w2vfast.system.cores import Threads
from w2vfast.system.resources import usable_cpus

_CYCLES = 20
_MERGES = 10_000


class Phase(NamedTuple):
    """A phase's times, in seconds. The parallel part overlaps with the serial one."""

    serial: float
    parallel: float

    def on(self, cores: int) -> float:
        return max(self.serial, (self.serial + self.parallel) / cores)


def _reading(paths: list[Path]) -> tuple[Phase, Corpus]:
    """Time reading. The serial part is the CPU time of the calling thread."""
    read_corpus(paths[:1], {})  # compiles
    own_before = time.thread_time()
    all_before = time.process_time()
    corpus = read_corpus(paths, {"threads": 2})
    serial = time.thread_time() - own_before
    return Phase(serial, time.process_time() - all_before - serial), corpus


def _start_up() -> float:
    """Time a whole run with almost no work."""
    with tempfile.TemporaryDirectory() as directory:
        text = Path(directory, "text")
        text.write_text("a b c\n" * 100)
        command = [*W2VFAST, "train", text, "--sample", 0, "--epochs", 5, "-o", Path(directory, "vectors")]
        return min(run_process(command).seconds for _ in range(3))


def _writing(words: list[str], suffix: str) -> Phase:
    """Time writing.

    The serial part is the calling thread's time, with its waits for the disk, and the encoding of words.
    """
    vectors = w2vfast.Vectors(words, np.random.default_rng(1).normal(0, 0.3, (len(words), 100)))
    phases = []
    with tempfile.TemporaryDirectory() as directory:
        for _ in range(3):
            own_before = time.thread_time()
            all_before = time.process_time()
            seconds = seconds_of(lambda: vectors.save(Path(directory, "vectors" + suffix)))
            own = time.thread_time() - own_before
            phases.append((seconds, own, time.process_time() - all_before - own))
    seconds, own, others = np.median(phases, axis=0).tolist()
    if suffix == ".bin":
        return Phase(seconds, 0)
    waiting = max(0, seconds - (own + others) / min(usable_cpus(), WRITING_THREADS))
    locked = seconds_of(lambda: b"".join(list(map(str.encode, words))))
    return Phase(max(own + waiting + locked, (own + others) / WRITING_THREADS), others - locked)


@kernel
def _merge_first_block(view: HogwildMatrix, times: int) -> None:
    for _ in range(times):
        view.merge_block(0)


def _hogwild(corpus: Corpus, cores: int) -> tuple[float, float]:
    """Return one core's seconds for a token while it takes part among this many, and for which it holds a lock."""
    tokens = len(corpus.ids)
    sharing = Hogwild(SimulatedCores(cores, TIMINGS["staggered"], 1), tokens, 5 * tokens, 100)
    trainer = trainer_on(corpus, resolve({}), sharing)
    worker = sharing._workers[0]
    train = specialised(_train, worker, trainer._epoch, 0, 0)
    tasks = min(500, len(trainer._epoch.order) // 3)
    seconds = min(
        seconds_of(lambda at=at: train(worker, trainer._epoch, at, at + tasks)) for at in (0, tasks, 2 * tasks)
    )
    merge = specialised(_merge_first_block, worker.model.inputs, 0)
    held = seconds_of(lambda: merge(worker.model.inputs, _MERGES)) / _MERGES
    return seconds / tasks / CHUNK_TOKENS * trainer.state.tasks_per_chunk, held


@kernel
def _train(worker: Worker, epoch: Epoch, first: int, stop: int) -> None:
    for task in range(first, stop):
        train_task(worker, epoch, task)


@kernel
def _merge(matrices: tuple[Copies, ...], step: int, thread: int) -> None:
    for copies in matrices:
        merge_replicas(copies, step, step == STEPS_PER_CYCLE, 0.025, thread)


@kernel
def _drop(matrices: tuple[Copies, ...], replica: int) -> None:
    for copies in matrices:
        drop_copies(copies, replica)


def _deterministic(corpus: Corpus, cores: int) -> dict[str, float]:
    """Return the critical path, in seconds a token: each phase takes as long as its slowest replica."""
    sharing = Deterministic(Threads(cores), len(corpus.ids), 100)
    trainer = trainer_on(corpus, resolve({}), sharing)
    epoch = trainer._epoch
    matrices = sharing._common[1]
    workers = sharing._workers
    train = specialised(_train, workers[0], epoch, 0, 0)
    merge = specialised(_merge, matrices, 0, 0)
    drop = specialised(_drop, matrices, 0)
    cycles = []
    for cycle in range(_CYCLES):
        path: Counter[str] = Counter()
        for step in range(1, STEPS_PER_CYCLE + 1):
            seconds = np.zeros((2, cores))
            for own in range(cores):
                task = (cycle * STEPS_PER_CYCLE + step - 1) * cores + own
                started = time.perf_counter()
                train(workers[own], epoch, task, task + 1)
                seconds[0, own] = time.perf_counter() - started
            for own in range(cores):
                started = time.perf_counter()
                merge(matrices, step, own)
                seconds[1, own] = time.perf_counter() - started
            path["train"] += seconds[0].max()
            path["merge"] += seconds[1].max()
        path["merge"] += max(seconds_of(lambda own=own: drop(matrices, own)) for own in range(cores))
        cycles.append(path)
    tokens = STEPS_PER_CYCLE * cores * CHUNK_TOKENS / epoch.tasks_per_chunk
    return {name: float(np.median([path[name] for path in cycles])) / tokens for name in ("train", "merge")}


@options.command
@options.corpus
@click.option("--copies", default=10, help="Of the corpus, one after another.")
@click.option("--cores", "core_counts", multiple=True, default=(16, 64))
def main(corpus: Path, copies: int, core_counts: tuple[int, ...]) -> None:
    """Project skip-gram with the default settings. Memory bandwidth and traffic between caches are left out."""
    table = Table()
    start_up = _start_up()
    reading, text = _reading([corpus] * copies)
    writing = {suffix: _writing(text.vocabulary.words(), suffix) for suffix in (".bin", ".vec")}
    tokens = 5 * len(text.ids)
    hogwild = {cores: _hogwild(text, cores) for cores in (*core_counts, 1)}
    training = tokens * min(per_token for per_token, _ in hogwild.values())  # one core is never the slower
    table.add(
        {"start-up, s": start_up, "reading, serial": reading.serial, "reading, parallel": reading.parallel}
        | {"training": training, "binary output": writing[".bin"].serial}
        | {"text output, serial": writing[".vec"].serial, "text output, parallel": writing[".vec"].parallel}
    )
    for cores in core_counts:
        per_token, held = hogwild[cores]
        path = _deterministic(text, cores)
        strategies = {"Hogwild": tokens * per_token / cores, "deterministic": tokens * sum(path.values())}
        for strategy, seconds in strategies.items():
            row = {"cores": cores, "threads": strategy, "training, s": seconds}
            for suffix, written in writing.items():
                alone = start_up + reading.on(1) + training + written.on(1)
                row[f"times one core, {suffix}"] = alone / (start_up + reading.on(cores) + seconds + written.on(cores))
            if strategy == "Hogwild":
                busy = cores * held / (per_token * BATCH_SIZE)
                row["note"] = f"a lock is held for {held * 1e6:.1f} µs, the busiest {busy:.0%} of the time"
            else:
                row["note"] = f"merging is {path['merge'] / sum(path.values()):.0%} of the critical path"
            table.add(row)


if __name__ == "__main__":
    main()
