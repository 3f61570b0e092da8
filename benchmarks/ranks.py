"""Training over MPI: speed, quality, traffic and waiting, by the number of ranks."""

import json
import shlex
import tempfile
from pathlib import Path
from typing import Any

import click
import numpy as np

import w2vfast
from benchmarks import options
from benchmarks.measuring import W2VFAST, run_process
from benchmarks.reporting import Table
from benchmarks.scoring import scores
from benchmarks.synthetic import large_vocabulary
from benchmarks.trainers import Job


def _run(launcher: str, ranks: int, job: Job, corpus: Path, test_sets: tuple[Path, ...]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as directory:
        output = Path(directory, "vectors.npz")
        metrics = Path(directory, "metrics")
        command = [*job.w2vfast(corpus, output), "--metrics", metrics]
        if ranks > 1:
            command = [*shlex.split(launcher), "-n", ranks, *command, "--mpi"]
        whole = run_process(command).seconds
        start, *_, end = map(json.loads, metrics.read_text().splitlines())
        return {
            "words": start["vocab_size"],
            "seconds": whole,
            "training seconds": end["seconds"]["train"],
            "bytes sent per token": end.get("bytes_sent", 0) / start["tokens"] / job.epochs,
            "% waiting": 100 * end.get("seconds_waiting", 0) / end["seconds"]["train"],
            **scores(w2vfast.load(output), test_sets),
        }


@options.command
@click.argument("corpus", type=options.EXISTING, required=False)
@options.modes
@options.test_sets
@click.option("--ranks", "counts", multiple=True, default=(1, 2, 8, 16), help="1 is one process, without MPI.")
@click.option("--threads", default=1, help="Of each rank.")
@click.option("--epochs", default=5)
@click.option("--words", default=2_000_000, help="Without a CORPUS: the size of a synthetic vocabulary.")
@click.option("--launcher", default="mpiexec", help="With its options, such as hosts and transport.")
def main(
    corpus: Path | None,
    modes: tuple[str, ...],
    test_sets: tuple[Path, ...],
    counts: tuple[int, ...],
    words: int,
    launcher: str,
    **settings: Any,
) -> None:
    """Encode a plain text CORPUS, and train on it. The temporary directory must be visible to all ranks."""
    table = Table()
    min_count = 5 if corpus else 1
    with tempfile.TemporaryDirectory() as directory:
        if not corpus:
            np.savetxt(corpus := Path(directory, "text"), large_vocabulary(words, np.random.default_rng(1)), "%d")
        run_process([*W2VFAST, "encode", corpus, "-o", (ids := Path(directory, "ids")), "--min-count", min_count])
        for mode in modes:
            job = Job(**options.mode_settings(mode), min_count=min_count, **settings)
            _run(launcher, min(2, max(counts)), job._replace(epochs=1, sample=1e-7), ids, ())  # compiles
            for ranks in counts:
                table.add({"mode": mode, "ranks": ranks, **_run(launcher, ranks, job, ids, test_sets)})


if __name__ == "__main__":
    main()
