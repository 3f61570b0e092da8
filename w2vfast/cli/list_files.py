"""Files of ranked lists, which `recommend` and `links` write."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

import click

from w2vfast.cli.cells import CsvCells, cell
from w2vfast.cli.options import OUTPUT
from w2vfast.system.files import refuse_other_format, suffix_of
from w2vfast.system.outputs import write_compressed
from w2vfast.system.progress import bar, logger, without_controls

if TYPE_CHECKING:
    from w2vfast.arrays import Array

log = logger(__name__)
output_option = click.option(
    "-o",
    "--output",
    type=OUTPUT,
    default="-",
    metavar="PATH",
    help="A .parquet or .csv file, or else TSV.  [default: stdout]",
)
top_option = click.option(
    "--top", type=click.IntRange(1), default=10, show_default=True, metavar="N", help="Length of a list."
)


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
    delimiter: str, as_cell: Callable[[str], str], file: BinaryIO, names: tuple[str, str], parts: Iterable[_Lists]
) -> None:
    file.write(delimiter.join([names[0], "rank", names[1], "score\n"]).encode())
    for part in parts:
        rows = zip(map(as_cell, part.groups), part.ranks, map(as_cell, part.items), part.scores, strict=True)
        text = "".join(
            [f"{group}{delimiter}{rank}{delimiter}{item}{delimiter}{score:.6g}\n" for group, rank, item, score in rows]
        )
        file.write((without_controls(text) if file.isatty() else text).encode())


def _write_csv(file: BinaryIO, names: tuple[str, str], parts: Iterable[_Lists]) -> None:
    as_cell = CsvCells()
    _write_rows(",", as_cell, file, names, parts)
    if as_cell.guarded:
        log.warning(
            "ids such as %r got an apostrophe before them, so that no spreadsheet runs them; "
            "a .tsv or .parquet file has them as they are",
            as_cell.guarded,
        )


def _write_parquet(file: BinaryIO, names: tuple[str, str], parts: Iterable[_Lists]) -> None:
    from w2vfast.formats.parquet import arrow, write_in_groups

    pa = arrow()
    first_type = pa.int64() if names[0] == "line" else pa.string()
    schema = pa.schema({names[0]: first_type, "rank": pa.int32(), names[1]: pa.string(), "score": pa.float32()})
    write_in_groups(file, schema, (pa.table(list(part), schema.names).cast(schema) for part in parts))


_WRITERS: dict[str, Callable[[BinaryIO, tuple[str, str], Iterable[_Lists]], None]] = {
    ".tsv": partial(_write_rows, "\t", cell),
    ".csv": _write_csv,
    ".parquet": _write_parquet,
}


def check_name(output: str) -> None:
    refuse_other_format(output, list(_WRITERS))


def write_lists(
    output: str,
    names: tuple[str, str],
    owners: Iterator[str],
    batches: Iterable[tuple["Array", "Array"]],
    words: list[str],
) -> None:
    """Write ranked lists. `names` are those of the columns of each list's owner, and of its items."""

    def parts() -> Iterator[_Lists]:
        with bar("ranking", None, " lists") as advance:
            for rows, scores in batches:
                yield _lists([next(owners) for _ in rows], rows, scores, words)
                advance(len(rows))

    rest = parts()
    first = list(islice(rest, 1))  # input that is refused is refused before the header is written
    with write_compressed(output) as file:
        _WRITERS.get(suffix_of(output), _WRITERS[".tsv"])(file, names, chain(first, rest))
