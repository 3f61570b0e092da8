"""w2vfast against other trainers, as whole processes with the same settings."""

import json
import statistics
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

import w2vfast
from benchmarks import options
from benchmarks.measuring import run_process
from benchmarks.reporting import Table, machine
from benchmarks.scoring import scores
from benchmarks.trainers import Job

Trainer = Callable[[Job, Path, Path], list[Any]]


def _trainers(peers: tuple[str, ...], from_lists: bool) -> dict[str, Trainer]:
    def built(method: Any, program: str) -> Trainer:
        return lambda job, *paths: method(job, Path(program).absolute(), *paths)

    trainers: dict[str, Trainer] = {
        "w2vfast": partial(Job.gensim, form="lists", patched=True) if from_lists else Job.w2vfast
    }
    for name, _, program in (peer.partition("=") for peer in peers):
        if name == "gensim":
            trainers[name] = partial(Job.gensim, form="lists" if from_lists else "file")
        elif name.startswith("w2vfast"):
            trainers[name] = partial(Job.w2vfast, command=[program])
        else:
            trainers[name] = built(Job.fasttext if name == "fastText" else Job.c_tool, program)
    return trainers


def _run(trainer: Trainer, job: Job, corpus: Path, test_sets: tuple[Path, ...]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as directory:
        output = Path(directory, "vectors.bin")
        usage = run_process(trainer(job, corpus, output))
        return usage._asdict() | scores(w2vfast.load(output, encoding_errors="replace"), test_sets)


def _summary(runs: list[dict[str, float]]) -> dict[str, Any]:
    seconds = [run["seconds"] for run in runs]
    means = {name: statistics.mean(run[name] for run in runs) for name in runs[0]}
    return means | {"seconds": statistics.median(seconds), "fastest": min(seconds), "slowest": max(seconds)}


@options.command
@options.corpus
@options.modes
@options.test_sets
@options.threads
@click.option(
    "--peer",
    "peers",
    multiple=True,
    metavar="NAME[=PROGRAM]",
    help="gensim; fastText=PATH; w2vfast-VERSION=PATH; or any other name for a program with word2vec.c's flags.",
)
@click.option("--from-lists", is_flag=True, help="Run a gensim script that reads into lists, patched and as it is.")
@click.option("--subwords", is_flag=True)
@click.option("--dim", default=100)
@click.option("--epochs", default=5)
@click.option("--sample", default=1e-3)
@click.option("--learning-rate", default=0.025, help="0 is w2vfast's default.")
@click.option("--repeats", default=3, help="Turns through the trainers, each with another seed.")
@click.option("--once", multiple=True, metavar="NAME", help="This peer runs only in the middle turn.")
@click.option("--first-mode", multiple=True, metavar="NAME", help="This peer runs only in the first mode.")
@click.option("-o", "--output", type=Path, help="JSON of all runs, for benchmarks.chart.")
def main(
    corpus: Path,
    modes: tuple[str, ...],
    test_sets: tuple[Path, ...],
    peers: tuple[str, ...],
    from_lists: bool,
    repeats: int,
    once: tuple[str, ...],
    first_mode: tuple[str, ...],
    output: Path | None,
    **settings: Any,
) -> None:
    """Time w2vfast and the given peers on a plain text CORPUS. Seconds are medians, and the other figures means."""
    table = Table()
    results = []
    settings = settings | {"learning_rate": settings["learning_rate"] or None}
    shared = {name: value for name, value in Job(**settings)._asdict().items() if name not in ("model", "objective")}
    for mode in modes:
        job = Job(**options.mode_settings(mode), **settings)
        trainers = _trainers(peers, from_lists)
        trainers = {name: trainers[name] for name in trainers if mode == modes[0] or name not in first_mode}
        for name in (name for name in trainers if name.startswith("w2vfast")):
            _run(trainers[name], job._replace(sample=1e-6), corpus, ())  # compiles, and caches the corpus
        runs: dict[str, list[dict[str, float]]] = {name: [] for name in trainers}
        for turn in range(repeats):
            for name in (name for name in trainers if name not in once or turn == repeats // 2):
                runs[name].append(_run(trainers[name], job._replace(seed=turn + 1), corpus, test_sets))
        for name in runs:
            row = {"mode": mode, "trainer": name, **_summary(runs[name])}
            row["ratio"] = row["seconds"] / _summary(runs["w2vfast"])["seconds"]
            table.add({column: row[column] for column in row if column not in ("fastest", "slowest")})
            results.append(row | {"runs": runs[name]})
        if output:
            record = {"machine": machine(), "corpus": corpus.name, "settings": shared, "results": results}
            output.write_text(json.dumps(record, indent=1) + "\n")


if __name__ == "__main__":
    main()
