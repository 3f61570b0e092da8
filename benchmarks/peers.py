"""w2vfast against other trainers, as whole processes with the same settings."""

import json
import statistics
import tempfile
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Any

import click

import w2vfast
from benchmarks import options
from benchmarks.chart import draw_chart
from benchmarks.measuring import run_process
from benchmarks.reporting import Table, machine
from benchmarks.scoring import scores
from benchmarks.trainers import Job

Trainer = Callable[[Job, Path, Path], list[Any]]


def _trainers(mode: str, fasttext: Path | None, c_tools: tuple[str, ...]) -> dict[str, Trainer]:
    def built(method: Any, program: Path) -> Trainer:
        return lambda job, *paths: method(job, program.absolute(), *paths)

    trainers: dict[str, Trainer] = {"w2vfast": Job.w2vfast, "gensim": Job.gensim}
    for name, program, *only in (tool.split(",") for tool in c_tools):
        if mode in only or not only:
            trainers[name] = built(Job.c_tool, Path(program))
    return trainers | ({"fastText": built(Job.fasttext, fasttext)} if fasttext else {})


def _run(trainer: Trainer, job: Job, corpus: Path, test_sets: tuple[Path, ...]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as directory:
        output = Path(directory, "vectors.bin")
        usage = run_process(trainer(job, corpus, output))
        vectors = w2vfast.load(next(Path(directory).glob("*.vec"), output), encoding_errors="replace")
        return usage._asdict() | scores(vectors, test_sets)


def _summary(runs: list[dict[str, float]]) -> dict[str, Any]:
    seconds = [run["seconds"] for run in runs]
    means = {name: statistics.mean(run[name] for run in runs) for name in runs[0]}
    return means | {"seconds": statistics.median(seconds), "fastest": min(seconds), "slowest": max(seconds)}


@options.command
@options.corpus
@options.modes
@options.test_sets
@options.threads
@click.option("--fasttext", type=options.EXISTING, help="The fastText program.")
@click.option("--c-tool", "c_tools", multiple=True, metavar="NAME,PATH[,MODE...]", help="A program with C's flags.")
@click.option("--dim", default=100)
@click.option("--epochs", default=5)
@click.option("--repeats", default=3, help="Turns through all the trainers.")
@click.option("-o", "--output", type=Path, help="JSON of all runs; its chart goes beside it.")
def main(
    corpus: Path,
    modes: tuple[str, ...],
    test_sets: tuple[Path, ...],
    fasttext: Path | None,
    c_tools: tuple[str, ...],
    repeats: int,
    output: Path | None,
    **settings: Any,
) -> None:
    """Time w2vfast, gensim and the given programs on a plain text CORPUS.

    In a turn, w2vfast runs again before each peer, so that its figure spans the same stretch of time as theirs.
    """
    table, results = Table(), []
    shared = {name: value for name, value in Job(**settings)._asdict().items() if name not in ("model", "objective")}
    for mode in modes:
        job, trainers = Job(**options.mode_settings(mode), **settings), _trainers(mode, fasttext, c_tools)
        _run(Job.w2vfast, job._replace(epochs=1), corpus, ())  # warms the caches of compiled code and of the corpus
        runs: dict[str, list[dict[str, float]]] = {name: [] for name in trainers}
        for _, peer in product(range(repeats), list(trainers)[1:]):
            for name in "w2vfast", peer:
                runs[name].append(_run(trainers[name], job, corpus, test_sets))
        for name in runs:
            row = {"mode": mode, "trainer": name, **_summary(runs[name])}
            row["ratio"] = row["seconds"] / _summary(runs["w2vfast"])["seconds"]
            table.add(row)
            results.append(row | {"runs": runs[name]})
        if output:
            record = {"machine": machine(), "corpus": corpus.name, "settings": shared, "results": results}
            output.write_text(json.dumps(record, indent=1) + "\n")
    if output:
        draw_chart(output, output.with_suffix(".png"))


if __name__ == "__main__":
    main()
