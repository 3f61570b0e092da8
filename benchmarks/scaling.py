"""Speed and scores from one thread to all, beside gensim."""

import tempfile
from pathlib import Path
from typing import Any

import click

import w2vfast
from benchmarks import options
from benchmarks.measuring import run_process
from benchmarks.reporting import Table, machine
from benchmarks.scoring import scores
from benchmarks.trainers import Job
from w2vfast.vectors.plot import picture

_TRAINERS = "w2vfast", "w2vfast --deterministic", "gensim"


def _thread_counts(most: int) -> list[int]:
    return sorted({2**power for power in range(most.bit_length())} | {most})


def _run(trainer: str, job: Job, corpus: Path, test_sets: tuple[Path, ...]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as directory:
        output = Path(directory, "vectors.bin")
        program, *flags = trainer.split()
        command = job.gensim(corpus, output) if program == "gensim" else job.w2vfast(corpus, output)
        seconds = run_process([*command, *flags]).seconds
        return {"seconds": seconds} | scores(w2vfast.load(output), test_sets)


def _draw(rows: list[dict[str, Any]], measures: list[str], title: str, output: Path) -> None:
    threads = sorted({row["threads"] for row in rows})
    with picture(output, (4.5 * len(measures), 4)) as figure:
        for place, measure in enumerate(measures, 1):
            axes = figure.add_subplot(1, len(measures), place)
            for trainer in dict.fromkeys(row["trainer"] for row in rows):
                own = [row for row in rows if row["trainer"] == trainer]
                axes.plot([row["threads"] for row in own], [row[measure] for row in own], "o-", label=trainer)
            axes.set_xscale("log", base=2)
            axes.set_xticks(threads, list(map(str, threads)))
            axes.set(xlabel="threads", title=measure)
            if measure == "seconds":
                axes.set_yscale("log")
                axes.legend()
        figure.suptitle(title, fontsize=10)


@options.command
@options.corpus
@options.test_sets
@options.threads
@click.option("--mode", type=click.Choice(options.MODES), default=options.MODES[0])
@click.option("--epochs", default=5)
@click.option("--trainer", "trainers", type=click.Choice(_TRAINERS), multiple=True, default=_TRAINERS)
@click.option("-o", "--output", type=Path, default="scaling.png", help="The plot.")
def main(
    corpus: Path,
    test_sets: tuple[Path, ...],
    threads: int,
    mode: str,
    epochs: int,
    trainers: tuple[str, ...],
    output: Path,
) -> None:
    """Time whole processes on a plain text CORPUS, with 1, 2, 4 and so on up to --threads."""
    job = Job(**options.mode_settings(mode), epochs=epochs, threads=threads)
    for trainer in trainers:
        if trainer != "gensim":
            _run(trainer, job._replace(threads=min(threads, 2), sample=1e-6), corpus, ())  # compiles
    table = Table()
    rows: list[dict[str, Any]] = []
    on_one_thread: dict[str, float] = {}
    for count in _thread_counts(threads):
        for trainer in trainers:
            figures = _run(trainer, job._replace(threads=count), corpus, test_sets)
            speed_up = on_one_thread.setdefault(trainer, figures["seconds"]) / figures["seconds"]
            rows.append({"trainer": trainer, "threads": count, "times one thread": speed_up, **figures})
            table.add(rows[-1])
    measures = ["seconds", "times one thread", *(path.stem for path in test_sets)]
    _draw(rows, measures, f"{mode} on {corpus.name}, {machine()['cpu']}", output)


if __name__ == "__main__":
    main()
