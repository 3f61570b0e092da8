"""Two versions of w2vfast take turns at single epochs, so that a slow spell of the machine hits them alike."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
import numpy as np

from benchmarks import options
from benchmarks.reporting import Table

_WARM_UP_EPOCHS = 1
#: It trains an epoch for each line of its input, and prints the seconds. It uses only public names.
_TRAINER = """
import json, sys, w2vfast
def wait(record, _):
    print(record["seconds"], flush=True)
    if not sys.stdin.readline():
        raise w2vfast.StopTraining
input()
w2vfast.train(sys.argv[1], on_epoch=wait, **json.loads(sys.argv[2]))
"""


@contextmanager
def _epochs(checkout: Path, corpus: Path, settings: dict[str, Any]) -> Iterator[Iterator[float]]:
    command = [sys.executable, "-P", "-c", _TRAINER, str(corpus), json.dumps(settings)]
    environment = os.environ | {"PYTHONPATH": str(checkout.absolute())}
    with subprocess.Popen(
        command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:

        def seconds() -> float:
            print(file=process.stdin, flush=True)
            return float(process.stdout.readline())

        yield iter(seconds, None)


def median_with_interval(ratios: list[float]) -> dict[str, Any]:
    """Return the median and its 95% bootstrap interval."""
    medians = np.median(np.random.default_rng(0).choice(ratios, (2000, len(ratios))), axis=1)
    low, high = np.percentile(medians, [2.5, 97.5])
    return {"times as fast": float(np.median(ratios)), "95% interval": f"{low:.2f} to {high:.2f}"}


def _settings(pairs: tuple[str, ...]) -> dict[str, Any]:
    return {name: json.loads(value) for name, value in (pair.split("=") for pair in pairs)}


@options.command
@options.corpus
@click.argument("other", type=options.EXISTING)
@click.argument("both", nargs=-1, metavar="[NAME=JSON]...")
@click.option("--ours", multiple=True, metavar="NAME=JSON", help="A setting of this version alone.")
@options.modes
@options.threads
@click.option("--pairs", default=10, help="Of epochs.")
def main(
    corpus: Path,
    other: Path,
    both: tuple[str, ...],
    ours: tuple[str, ...],
    modes: tuple[str, ...],
    threads: int,
    pairs: int,
) -> None:
    """Print how many times as fast this checkout trains as the OTHER. Both get the settings, such as dim=300."""
    table = Table()
    epochs = _WARM_UP_EPOCHS + pairs + 1  # the last never runs, so neither ends while the other is timed
    for mode in modes:
        settings = options.mode_settings(mode) | {"threads": threads, "epochs": epochs, "learning_rate": 0.025}
        settings |= _settings(both)
        with (
            _epochs(Path(__file__).parents[1], corpus, settings | _settings(ours)) as our_epochs,
            _epochs(other, corpus, settings) as their_epochs,
        ):
            times = np.array([(next(our_epochs), next(their_epochs)) for _ in range(epochs - 1)])[_WARM_UP_EPOCHS:]
        seconds = dict(zip(("seconds", "the other's"), np.median(times, axis=0).tolist(), strict=True))
        table.add({"mode": mode, **seconds, **median_with_interval(list(times[:, 1] / times[:, 0]))})


if __name__ == "__main__":
    main()
