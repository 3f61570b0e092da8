"""Training speed as one setting moves away from the default, to find cliffs."""

import statistics
from pathlib import Path
from typing import Any

import click
import numpy as np

from benchmarks import options
from benchmarks.reporting import Table
from benchmarks.rounds import started_trainer, words_per_second
from benchmarks.synthetic import large_vocabulary
from w2vfast.config import Settings
from w2vfast.corpus.encoded import Corpus
from w2vfast.corpus.reading import read_corpus
from w2vfast.corpus.sources import Source

_SWEEPS = {"dim": (50, 128, 300), "negative": (15, 25), "window": (2, 15), "deterministic": (True,)}


def _speed(corpus: Corpus, settings: dict[str, Any], seconds: float) -> float:
    with started_trainer(corpus, Settings(**settings)) as trainer:
        words_per_second(trainer, 0.2)  # until the rounds have found their size
        return words_per_second(trainer, seconds) / 1e6


@options.command
@options.corpus
@options.modes
@options.threads
@click.option("--words", default=2_000_000, help="In the large, synthetic vocabulary.")
@click.option("--seconds", default=1.0, help="Of each measurement.")
@click.option("--repeats", default=3)
def main(corpus: Path, modes: tuple[str, ...], threads: int, words: int, seconds: float, repeats: int) -> None:
    """Millions of words per second on CORPUS: the median of several turns through all the settings."""
    text = read_corpus(Source(corpus), Settings())
    large = read_corpus(Source(large_vocabulary(words, np.random.default_rng(1))), Settings(min_count=1))
    sweeps = {"threads": [2**power for power in range((threads - 1).bit_length())], **_SWEEPS}
    cases = {"defaults": (text, {})}
    cases |= {f"{name} {value}": (text, {name: value}) for name, values in sweeps.items() for value in values}
    cases[f"{words:,} words"] = large, {}
    speeds: dict[tuple[str, str], list[float]] = {}
    for mode in modes * repeats:
        for name, (tokens, changes) in cases.items():
            if not (mode.endswith("-hs") and "negative" in changes):
                settings = {**options.mode_settings(mode), "threads": threads, "epochs": 1000, **changes}
                speeds.setdefault((name, mode), []).append(_speed(tokens, settings, seconds))
    table = Table()
    for name in cases:
        medians = {mode: statistics.median(speeds[name, mode]) if (name, mode) in speeds else "" for mode in modes}
        table.add({"setting": name, **medians})


if __name__ == "__main__":
    main()
