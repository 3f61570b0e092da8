"""The commands that use trained vectors."""

import io
import json
import os
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

import w2vfast
from w2vfast.cli.cells import cell, show
from w2vfast.cli.options import OUTPUT, Command, load_mapped, vectors_argument
from w2vfast.errors import UnknownWordError, UsageError
from w2vfast.settings.running import DTYPES, EXPORTS, FORMATS
from w2vfast.system.collisions import check_outputs
from w2vfast.system.progress import tell

if TYPE_CHECKING:
    from w2vfast.arrays import Array
    from w2vfast.vectors.vectors import Neighbours

_top = click.option("--top", type=click.IntRange(1), default=10, show_default=True, metavar="N", help="Words to show.")
Counts = dict[str, int] | None
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def _word_batches() -> Iterator[list[str]]:
    """Yield the lines of stdin, as many at a time as have arrived: one when typed, thousands from a file."""
    rest = b""
    while data := os.read(0, 1 << 16) or (rest and b"\n"):
        *lines, rest = (rest + data).replace(b"\r", b"\n").split(b"\n")
        yield [word for line in lines if (word := line.decode("utf-8-sig", "replace").strip(" \t"))]


def _print_neighbours(
    query: dict[str, Any], neighbours: "Neighbours", as_json: bool, prefix: str = "", counts: Counts = None
) -> None:
    if as_json:
        entries: list[dict[str, Any]] = [{"word": word, "cosine": round(cosine, 6)} for word, cosine in neighbours]
        for entry in entries if counts else ():
            entry["count"] = counts and counts[entry["word"]]
        click.echo(json.dumps(query | {"similar": entries}))
    elif counts:
        show("".join(f"{prefix}{cell(word)}\t{cosine:.4f}\t{counts[word]}\n" for word, cosine in neighbours))
    else:
        show("".join(f"{prefix}{cell(word)}\t{cosine:.4f}\n" for word, cosine in neighbours))


def _print_table(
    vectors: "w2vfast.Vectors", top: int, as_json: bool, is_barred: "Array | None", counts: Counts
) -> None:
    import numpy as np

    from w2vfast.vectors.cosines import nearest

    if sys.stdout and not sys.stdout.isatty() and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # it is a file for other programs
    words = vectors.words
    batches = nearest(vectors.matrix, vectors.matrix, np.arange(len(words)), max(1, min(top, len(words))), is_barred)
    answers = (answer for batch in batches for answer in zip(*batch, strict=True))
    for word, (rows, cosines) in zip(words, answers, strict=True):
        found = [(words[row], cosine) for row, cosine in zip(rows.tolist(), cosines.tolist(), strict=True) if row >= 0]
        _print_neighbours({"word": word}, found, as_json, f"{cell(word)}\t", counts)


@click.command(cls=Command)
@vectors_argument
@click.argument("words", nargs=-1, metavar="[WORD]...")
@_top
@click.option("--all", "every", is_flag=True, help="List the neighbours of every word, as a table.")
@click.option(
    "--min-count", type=click.IntRange(0), metavar="N", help="Leave out rarer words.  [default: 5 for documents]"
)
@click.option("--counts", "shows_counts", is_flag=True, help="Show how often each word occurred.")
@json_option
def similar(
    path: str,
    words: tuple[str, ...],
    every: bool,
    top: int,
    min_count: int | None,
    shows_counts: bool,
    as_json: bool,
    **reading: Any,
) -> None:
    """Show the nearest words, by cosine.

    Without a WORD, words are read from stdin, one a line. Unless there is just one WORD, each line of the answer
    starts with the word that was asked. --json prints one object a line.

    \b
    Example:
      w2vfast similar vectors.bin king --top 5
    """
    from w2vfast.vectors.vectors import are_too_rare, similar_to_each

    if every and words:
        raise click.UsageError("give --all or words, not both")
    vectors = w2vfast.load(path, **reading)
    is_barred = are_too_rare(vectors, min_count, top)
    counts = None
    if shows_counts:
        if vectors.counts is None:
            raise UsageError(f"{path} has no counts; only npz, Parquet and fastText files have them")
        counts = dict(zip(vectors.words, vectors.counts.tolist(), strict=True))
    unknown = 0
    if every:
        _print_table(vectors, top, as_json, is_barred, counts)
        return
    for batch in [list(words)] if words else _word_batches():
        for word, answer in zip(batch, similar_to_each(vectors, batch, top, is_barred), strict=True):
            if isinstance(answer, UnknownWordError):
                unknown += 1
                tell(f"error: {answer}")
            else:
                _print_neighbours({"word": word}, answer, as_json, "" if len(words) == 1 else f"{cell(word)}\t", counts)
    if unknown:
        raise click.exceptions.Exit(1)


@click.command(cls=Command)
@vectors_argument
@click.argument("words", nargs=3, metavar="A B C")
@_top
@json_option
def analogy(path: str, words: tuple[str, str, str], top: int, as_json: bool, **reading: Any) -> None:
    """Answer: A is to B as C is to what.

    \b
    Example:
      w2vfast analogy vectors.bin man king woman
    """
    _print_neighbours({"words": words}, w2vfast.load(path, **reading).analogy(*words, top), as_json)


@click.command(cls=Command)
@vectors_argument
@click.argument("out", type=OUTPUT)
@click.option(
    "--format",
    type=click.Choice(FORMATS + EXPORTS),
    help="File format of OUT.  [default: binary for .bin; npz, parquet and safetensors by suffix; else text]",
)
@click.option("--dtype", type=click.Choice(DTYPES), default="float32", help="Smaller numbers for the vectors.")
def convert(path: str, out: str, format: str | None, dtype: str, **reading: Any) -> None:
    """Write vectors in another format.

    \b
    Example:
      w2vfast convert vectors.bin vectors.txt.gz --format glove
      w2vfast convert model.npz small.npz --dtype int8
      w2vfast convert model.npz served/ --format model2vec
    """
    from w2vfast.formats.dispatch import read_vectors
    from w2vfast.vectors.exports import checked_format, save_model

    format = checked_format(out, format, dtype)
    save_model(read_vectors(path, for_training=format == "fasttext", **reading), out, format, dtype)


@click.command(cls=Command)
@vectors_argument
@json_option
def info(path: str, as_json: bool, **reading: Any) -> None:
    """Show what a model's file holds.

    \b
    Example:
      w2vfast info model.npz
    """
    facts: dict[str, Any] = {"file": path, "bytes": os.path.getsize(path) if os.path.isfile(path) else None}
    facts |= load_mapped(path, **reading).info()
    if as_json:
        click.echo(json.dumps(facts, indent=2))
        return
    for name, value in facts.items():
        if value:
            show(f"{name:<10} {_spelt(value)}\n")


def _spelt(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_spelt, value))
    if isinstance(value, dict) and "word" in value:
        return cell(value["word"]) + (f" ({value['count']:,})" if value["count"] else "")
    if isinstance(value, dict):
        return ", ".join(f"{name}={setting}" for name, setting in value.items())
    return f"{value:,}" if isinstance(value, int) else str(value)


@click.command(cls=Command)
@vectors_argument
@click.argument("more", nargs=-1, metavar="[WORD]...")
@click.option("-o", "--output", type=OUTPUT, required=True, metavar="PICTURE", help="A .png, .svg or .pdf file.")
@click.option(
    "--top", type=click.IntRange(0), default=8, show_default=True, metavar="N", help="Neighbours of each word."
)
def plot(path: str, more: tuple[str, ...], output: str, top: int, **reading: Any) -> None:
    """Draw a map of words, or the curves of --metrics files.

    \b
    Examples:
      w2vfast plot vectors.bin king paris -o map.png
      w2vfast plot first.jsonl second.jsonl -o loss.png
    """
    from w2vfast.vectors.plot import is_metrics, plot_curves, plot_words

    if os.path.isfile(path) and is_metrics(path):
        check_outputs([output], more)  # only now are they known to be files
        plot_curves([path, *more], output)
    else:
        plot_words(w2vfast.load(path, **reading), more, top, output)
