"""Tests the published claim that NCE with 25 noise words matches softmax at 45 times its speed."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np
from scipy.special import log_expit, logsumexp

from benchmarks import options
from benchmarks.reporting import Table
from benchmarks.rounds import started_trainer
from w2vfast.api import read_corpus
from w2vfast.arrays import Array
from w2vfast.corpus.encoded import Corpus
from w2vfast.model.huffman import huffman_paths
from w2vfast.model.sampling import log_noise_probabilities, log_target_probabilities
from w2vfast.model.weights import INPUT
from w2vfast.settings.resolving import resolve
from w2vfast.settings.settings import Settings
from w2vfast.training.trainer import Trainer
from w2vfast.vectors.plot import picture

_HELD_OUT_EVERY = 20
_EXAMPLES = 10_000
_RUNS = [("softmax", 1), ("hs", 1), *((objective, k) for objective in ("nce", "ns") for k in (1, 5, 25, 100))]
Examples = list[tuple[list[int], int]]


def _lines(path: Path, tokens: int) -> Iterator[list[str]]:
    with open(path, encoding="utf-8") as file:
        for line in map(str.split, file):
            yield line
            if (tokens := tokens - len(line)) <= 0:
                return


def _examples(lines: list[list[str]], corpus: Corpus, settings: Settings) -> Examples:
    """Return contexts and their targets, drawn as training draws them."""
    rng = np.random.default_rng(1)
    index = {word: row for row, word in enumerate(corpus.vocabulary.words())}
    found: Examples = []
    for ids in ([index[word] for word in line if word in index] for line in lines):
        for centre, radius in enumerate(rng.integers(1, settings.hyper.window + 1, len(ids))):
            if context := ids[max(0, centre - radius) : centre] + ids[centre + 1 : centre + radius + 1]:
                groups = [context] if settings.hyper.model == "cbow" else [[word] for word in context]
                found += [(group, ids[centre]) for group in groups]
    return [found[at] for at in rng.permutation(len(found))[:_EXAMPLES]]


def _exact(trainer: Trainer, counts: Array, settings: Settings, examples: Examples) -> tuple[float, Array]:
    """Return the perplexity with scores normalised over all words, and each context's normaliser."""
    inputs = trainer.weights.values(INPUT)
    outputs = trainer.weights.values(settings.hyper.objective)
    hidden = np.array([inputs[words].mean(axis=0) for words, _ in examples])
    targets = [word for _, word in examples]
    if settings.hyper.objective == "hs":
        starts, steps = huffman_paths(counts)
        paths = [steps[starts[word] : starts[word + 1]].astype(int) for word in targets]
        logs = [log_expit((p % 2 * 2 - 1) * (outputs[p // 2] @ h)).sum() for p, h in zip(paths, hidden, strict=True)]
        return float(np.exp(-np.mean(logs))), np.ones(1)
    scores = hidden @ outputs.T
    if settings.hyper.objective == "nce":
        scores += log_target_probabilities(counts, 0)
    elif settings.hyper.objective == "ns":  # its scores approach log(p / (k·q))
        scores += log_noise_probabilities(counts, settings.hyper.noise_exponent)
    normalisers = logsumexp(scores, axis=1)
    return float(np.exp(np.mean(normalisers - scores[np.arange(len(targets)), targets]))), np.exp(normalisers)


def _curve(corpus: Corpus, examples: Examples, settings: Settings) -> tuple[list[tuple[float, float]], Array]:
    """Return seconds and perplexity after each epoch, and the last normalisers."""
    points = []
    seconds = 0.0
    with started_trainer(corpus, settings) as trainer:
        while not trainer.is_finished:
            while not trainer.epoch_is_trained:
                trainer.train_round()
            seconds += trainer.end_epoch({})["seconds"]
            perplexity, normalisers = _exact(trainer, corpus.vocabulary.counts, settings, examples)
            points.append((seconds, perplexity))
    return points, normalisers


@options.command
@options.corpus
@options.threads
@click.option("--model", default="cbow")
@click.option("--tokens", default=1_000_000, help="Taken from the start of the corpus.")
@click.option("--max-vocab", default=10_000)
@click.option("--epochs", default=3)
@click.option("--learning-rate", type=float, help="For all objectives.  [default: each one's own]")
@click.option("-o", "--output", type=Path, help="A picture of perplexity against time.")
def main(corpus: Path, tokens: int, output: Path | None, **chosen: Any) -> None:
    """Plot exact held-out perplexity against training time, without subsampling. Every 20th line is held out."""
    lines = list(_lines(corpus, tokens))
    table = Table()
    shared = {"sample": 0, "min_count": 1, **chosen}
    text = read_corpus((line for at, line in enumerate(lines) if at % _HELD_OUT_EVERY), shared)
    examples = _examples(lines[::_HELD_OUT_EVERY], text, resolve(shared))
    curves = {}
    for objective, k in _RUNS:
        name = objective + f", k = {k}" * (objective in ("nce", "ns"))
        curves[name], normalisers = _curve(text, examples, resolve(shared).replaced(objective=objective, negative=k))
        (seconds, perplexity) = curves[name][-1]
        (slowest, best) = curves["softmax"][-1]
        row = {"objective": name, "seconds": seconds, "times as fast": slowest / seconds, "perplexity": perplexity}
        spread = {
            "normaliser": f"{normalisers.mean():.3g} ± {normalisers.std():.3g}",
            "its 5th, 50th, 95th percentile": ", ".join(map("{:.2f}".format, np.percentile(normalisers, [5, 50, 95]))),
        }
        row["against softmax"] = f"{perplexity / best - 1:+.1%}"
        table.add(row | {name: value if objective == "nce" else "" for name, value in spread.items()})
    if output:
        with picture(output, (8, 4.5)) as figure:
            axes = figure.subplots()
            for name, points in curves.items():
                axes.plot(*zip(*points, strict=True), "s--" if name.startswith("ns") else "o-", label=name, ms=4)
            axes.set(xscale="log", xlabel="training seconds (a point per epoch)", ylabel="held-out perplexity")
            axes.xaxis.set_major_formatter("{x:g}")  # pictures show $...$ as it is
            figure.legend(loc="outside right")


if __name__ == "__main__":
    main()
