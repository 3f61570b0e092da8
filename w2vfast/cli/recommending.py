"""The commands for recommenders: `recommend`, and the part of `evaluate` that scores next items."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

import click

import w2vfast
from w2vfast.cli.loading import load_mapped
from w2vfast.cli.options import INPUT, OUTPUT, Command, options_of
from w2vfast.cli.rows import cell, csv_cell
from w2vfast.settings.commands import RECOMMEND
from w2vfast.settings.resolving import resolve
from w2vfast.settings.settings import Values
from w2vfast.system.files import refuse_other_format, suffix_of
from w2vfast.system.inputs import numbered_lines
from w2vfast.system.outputs import write_compressed
from w2vfast.system.progress import without_controls

if TYPE_CHECKING:
    from w2vfast.arrays import Array

allow_seen = click.option("--allow-seen", is_flag=True, help="A history's own items may be recommended.")


class _Lists(NamedTuple):
    """An entry for each recommended item."""

    groups: list[str]
    ranks: list[int]
    items: list[str]
    scores: list[float]


def _lists(groups: list[str], rows: "Array", scores: "Array", words: list[str]) -> _Lists:
    owners, places = (rows >= 0).nonzero()
    return _Lists(
        [groups[owner] for owner in owners.tolist()],
        (places + 1).tolist(),
        [words[row] for row in rows[owners, places].tolist()],
        scores[owners, places].tolist(),
    )


def _write_rows(
    delimiter: str, as_cell: Callable[[str], str], file: BinaryIO, first_column: str, parts: Iterable[_Lists]
) -> None:
    file.write(delimiter.join([first_column, "rank", "item", "score\n"]).encode())
    for part in parts:
        rows = zip(map(as_cell, part.groups), part.ranks, map(as_cell, part.items), part.scores, strict=True)
        text = "".join(
            [f"{group}{delimiter}{rank}{delimiter}{item}{delimiter}{score:.6g}\n" for group, rank, item, score in rows]
        )
        file.write((without_controls(text) if file.isatty() else text).encode())


def _write_parquet(file: BinaryIO, first_column: str, parts: Iterable[_Lists]) -> None:
    from w2vfast.vectors.formats.parquet import arrow, write_in_groups

    pa = arrow()
    first_type = pa.int64() if first_column == "line" else pa.string()
    schema = pa.schema({first_column: first_type, "rank": pa.int32(), "item": pa.string(), "score": pa.float32()})
    write_in_groups(file, schema, (pa.table(list(part), schema.names).cast(schema) for part in parts))


_WRITERS: dict[str, Callable[[BinaryIO, str, Iterable[_Lists]], None]] = {
    ".tsv": partial(_write_rows, "\t", cell),
    ".csv": partial(_write_rows, ",", csv_cell),
    ".parquet": _write_parquet,
}


@click.command(cls=Command)
@click.argument("path", type=INPUT, metavar="MODEL")
@click.argument("corpus", type=INPUT, nargs=-1, required=True, metavar="HISTORIES...")
@click.option(
    "-o",
    "--output",
    type=OUTPUT,
    default="-",
    metavar="PATH",
    help="A .parquet or .csv file, or else TSV.  [default: stdout]",
)
@click.option("--top", type=click.IntRange(1), default=10, show_default=True, metavar="N", help="Items in a list.")
@allow_seen
@click.option("--candidates", type=INPUT, metavar="FILE", help="Recommend only these items, one on each line.")
@options_of(RECOMMEND)
def recommend(
    path: str, corpus: tuple[str, ...], output: str, top: int, allow_seen: bool, candidates: str | None, given: Values
) -> None:
    """List the likeliest next items for each history.

    HISTORIES is a corpus in any form, with the oldest item of each line first. A row of the result has the group or
    the line's number, the rank, the item and its probability.

    \b
    Example:
      w2vfast recommend items.npz recent.csv --column item --group-by user --order-by time -o lists.parquet
    """
    from w2vfast.corpus.lines import labelled_lines
    from w2vfast.vectors.recommender import recommend_in_batches

    settings = resolve(given).replaced(session_gap=None)  # a user gets one list, from all their sessions
    refuse_other_format(output, list(_WRITERS))
    recommender = w2vfast.Recommender(load_mapped(path))
    allowed = [line.strip() for _, line in numbered_lines(candidates, settings.text.encoding)] if candidates else None
    groups: deque[str] = deque()

    def histories() -> Iterator[list[str]]:
        for group, history in labelled_lines(corpus, settings):
            groups.append(group)
            yield history

    def parts() -> Iterator[_Lists]:
        for rows, scores in recommend_in_batches(
            recommender, histories(), top, allow_seen, allowed, settings.job.threads
        ):
            yield _lists([groups.popleft() for _ in rows], rows, scores, recommender.items.words)

    write = _WRITERS.get(suffix_of(output), _WRITERS[".tsv"])
    with write_compressed(output) as file:
        write(file, "group" if settings.table.group_by else "line", parts())


def next_item_result(
    vectors: "w2vfast.Vectors", path: str, top: int, allow_seen: bool, reading: dict[str, Any]
) -> dict[str, Any]:
    from w2vfast.corpus.lines import labelled_lines

    recommender = w2vfast.Recommender(vectors)
    lines = labelled_lines(path, resolve(reading))
    return {"file": path, **recommender.evaluate((line for _, line in lines), top, allow_seen=allow_seen)}


def next_item_lines(result: dict[str, Any]) -> Iterator[str]:
    yield (
        f"{result['file']}: {result['sessions']:,} sessions, of which {result['unknown']:,} end in an unknown item, "
        f"and {result['seen']:,} in a seen one"
    )
    for name, figures in {"model": result, **result["baselines"]}.items():
        yield f"  {name:<12} hit rate at {result['top']} {figures['hit_rate']:>7.2%}  NDCG {figures['ndcg']:.4f}"
