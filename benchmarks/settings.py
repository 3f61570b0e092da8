"""What settings do to time and quality: every combination of the given values."""

import ast
import hashlib
import statistics
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

import click

import w2vfast
from benchmarks import options
from benchmarks.reporting import Table
from benchmarks.scoring import scores


def _value(text: str) -> Any:
    with suppress(ValueError, SyntaxError):
        return ast.literal_eval(text)
    return text


def _run(corpus: Path, test_sets: tuple[Path, ...], settings: dict[str, Any]) -> tuple[dict[str, float], str]:
    records: list[dict[str, Any]] = []
    vectors = w2vfast.train(corpus, on_epoch=lambda record, _: records.append(record), **settings)
    figures = {"training seconds": sum(record["seconds"] for record in records)}
    figures |= {name: records[-1][name] for name in ("loss", "valid_loss") if name in records[-1]}
    return figures | scores(vectors, test_sets, by_kind=True), hashlib.sha256(vectors.matrix).hexdigest()


@options.command
@options.corpus
@click.argument("grid", nargs=-1, metavar="[NAME=VALUE,VALUE...]...")
@options.modes
@options.test_sets
@click.option("--repeats", default=1, help="Runs to average.")
def main(
    corpus: Path, grid: tuple[str, ...], modes: tuple[str, ...], test_sets: tuple[Path, ...], repeats: int
) -> None:
    """Train on CORPUS with keywords of w2vfast.train, such as: window=2,5,15 epochs=3."""
    choices = {name: list(map(_value, values.split(","))) for name, values in (entry.split("=") for entry in grid)}
    table = Table()
    for mode, *values in product(modes, *choices.values()):
        settings = dict(zip(choices, values, strict=True))
        try:
            runs = [_run(corpus, test_sets, options.mode_settings(mode) | settings) for _ in range(repeats)]
        except w2vfast.Error as error:
            print(f"{mode} {settings}: {error}")
            continue
        means = {name: statistics.mean(figures[name] for figures, _ in runs) for name in runs[0][0]}
        distinct = {"distinct results": len({digest for _, digest in runs})} if repeats > 1 else {}
        table.add({"mode": mode, **{name: str(value) for name, value in settings.items()}, **means, **distinct})


if __name__ == "__main__":
    main()
