"""The commands that use trained vectors."""

import io
import json
import os
import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import click

import w2vfast
from w2vfast.cli.cells import cell, show
from w2vfast.cli.options import OUTPUT, Command, vectors_argument
from w2vfast.errors import UnknownWordError
from w2vfast.settings.running import FORMATS
from w2vfast.system.collisions import check_outputs
from w2vfast.system.progress import tell

if TYPE_CHECKING:
    from w2vfast.vectors.vectors import Neighbours

_top = click.option("--top", type=click.IntRange(1), default=10, show_default=True, metavar="N", help="Words to show.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def _table_rows(prefix: str, cells: Iterable[tuple[str, float]]) -> str:
    return "".join(f"{prefix}{word}\t{cosine:.4f}\n" for word, cosine in cells)


def _word_batches() -> Iterator[list[str]]:
    """Yield the lines of stdin, as many at a time as have arrived: one when typed, thousands from a file."""
    rest = b""
    while data := os.read(0, 1 << 16) or (rest and b"\n"):
        *lines, rest = (rest + data).replace(b"\r", b"\n").split(b"\n")
        yield [word for line in lines if (word := line.decode("utf-8-sig", "replace").strip(" \t"))]


def _print_neighbours(query: dict[str, Any], neighbours: "Neighbours", as_json: bool, prefix: str = "") -> None:
    if as_json:
        click.echo(
            json.dumps(query | {"similar": [{"word": word, "cosine": round(cosine, 6)} for word, cosine in neighbours]})
        )
    else:
        show(_table_rows(prefix, ((cell(word), cosine) for word, cosine in neighbours)))


def _print_table(vectors: "w2vfast.Vectors", top: int, as_json: bool) -> None:
    import numpy as np

    from w2vfast.vectors.cosines import nearest

    if sys.stdout and not sys.stdout.isatty() and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # it is a file for other programs
    cells = vectors.words if as_json else list(map(cell, vectors.words))
    batches = nearest(vectors.matrix, vectors.matrix, np.arange(len(vectors)), max(1, min(top, len(vectors))))
    answers = (answer for batch in batches for answer in zip(*batch, strict=True))
    for word, (rows, cosines) in zip(cells, answers, strict=True):
        found = [(cells[row], cosine) for row, cosine in zip(rows.tolist(), cosines.tolist(), strict=True) if row >= 0]
        if as_json:
            _print_neighbours({"word": word}, found, True)
        else:
            show(_table_rows(f"{word}\t", found))


@click.command(cls=Command)
@vectors_argument
@click.argument("words", nargs=-1, metavar="[WORD]...")
@_top
@click.option("--all", "every", is_flag=True, help="List the neighbours of every word, as a table.")
@json_option
def similar(path: str, words: tuple[str, ...], every: bool, top: int, as_json: bool, **reading: Any) -> None:
    """Show the nearest words, by cosine.

    Without a WORD, words are read from stdin, one a line. Unless there is just one WORD, each line of the answer
    starts with the word that was asked. --json prints one object a line.

    \b
    Example:
      w2vfast similar vectors.bin king --top 5
    """
    from w2vfast.vectors.vectors import similar_to_each

    if every and words:
        raise click.UsageError("give --all or words, not both")
    vectors = w2vfast.load(path, **reading)
    unknown = 0
    if every:
        _print_table(vectors, top, as_json)
        return
    for batch in [list(words)] if words else _word_batches():
        for word, answer in zip(batch, similar_to_each(vectors, batch, top), strict=True):
            if isinstance(answer, UnknownWordError):
                unknown += 1
                tell(f"error: {answer}")
            else:
                _print_neighbours({"word": word}, answer, as_json, "" if len(words) == 1 else f"{cell(word)}\t")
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
    type=click.Choice(FORMATS),
    help="File format of OUT.  [default: binary for .bin, npz for .npz, parquet for .parquet, else text]",
)
def convert(path: str, out: str, format: str | None, **reading: Any) -> None:
    """Write vectors in another format.

    \b
    Example:
      w2vfast convert vectors.bin vectors.txt.gz --format glove
    """
    from w2vfast.formats.dispatch import format_to_write, read_vectors, report_left_out, write_vectors
    from w2vfast.formats.model import parts_of

    format = format_to_write(out, format)
    model = read_vectors(path, for_training=format == "fasttext", **reading)
    write_vectors(out, model, format)
    report_left_out(out, parts_of(model), format)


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
