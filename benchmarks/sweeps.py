"""Training speed as one setting moves away from the default, to find cliffs."""

from contextlib import ExitStack
from pathlib import Path

import click
import numpy as np

from benchmarks import options
from benchmarks.reporting import Table
from benchmarks.rounds import started_trainer, words_per_second
from benchmarks.synthetic import large_vocabulary
from w2vfast.api import read_corpus
from w2vfast.corpus.encoded import Corpus
from w2vfast.settings.resolving import resolve
from w2vfast.settings.settings import Settings

_SWEEPS = {"dim": (50, 128, 300), "negative": (15, 25), "window": (2, 15), "deterministic": (True,)}


def _speeds(cases: dict[str, tuple[Corpus, Settings]], seconds: float, turns: int) -> dict[str, float]:
    """Measure each case's speed.

    The cases take many short turns, so that a slow spell of the machine hits them alike.
    """
    with ExitStack() as stack:
        trainers = [stack.enter_context(started_trainer(*case)) for case in cases.values()]
        speeds = [[words_per_second(trainer, seconds) / 1e6 for trainer in trainers] for _ in range(2 + turns)]
    return dict(zip(cases, np.median(speeds[2:], axis=0).tolist(), strict=True))  # rounds first find their size


@options.command
@options.corpus
@options.modes
@options.threads
@click.option("--words", default=2_000_000, help="In the large, synthetic vocabulary.")
@click.option("--seconds", default=0.15, help="Of each turn, at least.")
@click.option("--repeats", default=11)
def main(corpus: Path, modes: tuple[str, ...], threads: int, words: int, seconds: float, repeats: int) -> None:
    """Measure millions of words per second on CORPUS, as the median of several turns through all the settings."""
    text = read_corpus(corpus, {})
    large = read_corpus(large_vocabulary(words, np.random.default_rng(1)), {"min_count": 1})
    sweeps = {"threads": [2**power for power in range((threads - 1).bit_length())], **_SWEEPS}
    cases = {"defaults": (text, {})}
    cases |= {f"{name} {value}": (text, {name: value}) for name, values in sweeps.items() for value in values}
    cases[f"{words:,} words"] = large, {}
    speeds = {}
    table = Table()
    for mode in modes:
        shared = {**options.mode_settings(mode), "threads": threads, "epochs": 1000, "weight_decay": 0, "sample": 1e-3}
        chosen = {
            name: (tokens, resolve(shared | changes))
            for name, (tokens, changes) in cases.items()
            if not (mode.endswith("-hs") and "negative" in changes)
        }
        speeds[mode] = _speeds(chosen, seconds, repeats)
    for name in cases:
        table.add({"setting": name, **{mode: speeds[mode].get(name, "") for mode in modes}})


if __name__ == "__main__":
    main()
