"""The `embed` command."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from w2vfast.cli.options import INPUT, OUTPUT, Command, load_mapped, options_of
from w2vfast.errors import Error, UsageError, flag
from w2vfast.settings.commands import EMBED
from w2vfast.settings.resolving import resolve
from w2vfast.settings.settings import Settings, Values
from w2vfast.system.outputs import write_atomically
from w2vfast.system.progress import bar, logger

if TYPE_CHECKING:
    from w2vfast.arrays import Array

log = logger(__name__)
_GROUPS_AT_ONCE = 256


def _write_npy(file: BinaryIO, parts: Iterable["Array"], dim: int) -> None:
    """Stream the parts to a file.

    NumPy leaves room in the header for the number of rows, which is known only at the end.
    """
    from numpy.lib.format import write_array_header_1_0

    header = {"descr": "<f4", "fortran_order": False}
    write_array_header_1_0(file, header | {"shape": (0, dim)})
    rows = 0
    for part in parts:
        file.write(part.astype("<f4", copy=False).tobytes())
        rows += len(part)
    file.seek(0)
    write_array_header_1_0(file, header | {"shape": (rows, dim)})


def _write_parquet(file: BinaryIO, parts: Iterator["Array"], dim: int, names: list[str], kept: list[Any]) -> None:
    """Stream the parts to a file. `kept` has the other cells of the rows that have been read, but not yet written."""
    from w2vfast.formats.parquet import arrow, as_lists, write_in_groups

    pa = arrow()
    first = next(parts)
    fields = [*zip(names, kept[0].schema.types if names else (), strict=True), ("vector", pa.list_(pa.float32(), dim))]
    schema = pa.schema(fields)

    def table(part: "Array") -> Any:
        if not names:
            return pa.table([as_lists(part)], schema=schema)
        try:
            waiting = pa.concat_tables(pa.table(some.columns, names).cast(pa.schema(fields[:-1])) for some in kept)
        except pa.ArrowException as error:
            raise Error(f"a column of {flag('keep')} has another type in a later file: {error}") from None
        kept[:] = [waiting.slice(len(part))]
        return pa.table([*waiting.slice(0, len(part)).columns, as_lists(part)], schema=schema)

    write_in_groups(file, schema, map(table, chain([first], parts)), use_dictionary=False)


def _documents(corpus: tuple[str, ...], settings: Settings, names: list[str], kept: list[Any]) -> Iterator[Any]:
    from w2vfast.corpus.lines import labelled_lines
    from w2vfast.corpus.sources import text_of
    from w2vfast.corpus.text_columns import texts_in
    from w2vfast.formats.parquet import arrow

    if settings.table.column and not (settings.table.group_by or settings.table.order_by):
        yield from texts_in(text_of(corpus).tables(), settings, names, kept)
        return
    text = text_of(corpus) if names == ["file"] else None
    files = [os.fspath(path) for path in text.paths if path not in text.leftovers] if text else []
    lines = labelled_lines(corpus, settings)
    while some := list(islice(lines, _GROUPS_AT_ONCE if settings.table.group_by else 1)):
        if names:
            labels = [files[int(label) - 1] if files else label for label, _ in some]
            kept.append(arrow().table({"label": labels}))
        for _, tokens in some:
            line = " ".join(tokens)
            is_text = not (settings.table.group_by or settings.table.delimiter) and len(line.split()) == len(tokens)
            yield line if is_text else tokens


def _kept_names(keep: tuple[str, ...], settings: Settings, suffix: str) -> list[str]:
    """Return the names of the output's columns before that of the vectors."""
    if keep and (settings.table.group_by or not settings.table.column):
        raise UsageError(f"{flag('keep')} needs a table with a document in each row; name its {flag('column')} alone")
    if "vector" in keep:
        raise UsageError("the output has its own column named 'vector'; rename the one to keep")
    if suffix == ".npy" and (keep or settings.table.group_by):
        raise UsageError(f"an npy file cannot say which id or group a row belongs to; end {flag('output')} in .parquet")
    if settings.table.group_by:
        return ["group"]
    has_files = settings.text.unit == "file" and not settings.table.column and suffix == ".parquet"
    return ["file"] if has_files else list(dict.fromkeys(keep))


@click.command(cls=Command)
@click.argument("path", type=INPUT, metavar="MODEL")
@click.argument("corpus", type=INPUT, nargs=-1, required=True, metavar="TEXTS...")
@click.option("-o", "--output", type=OUTPUT, required=True, metavar="PATH", help="A .parquet or .npy file.")
@click.option("--pooling", type=click.Choice(["mean"]), help="The plain mean, in place of the model's pooling.")
@click.option("--keep", multiple=True, metavar="NAME", help="Copy this column, such as an id. It may be repeated.")
@options_of(EMBED)
def embed(
    path: str, corpus: tuple[str, ...], output: str, pooling: str | None, keep: tuple[str, ...], given: Values
) -> None:
    """Write a vector for each document.

    TEXTS is a table with --column, or text with a document on each line. The result has a row for each row or line,
    in their order. An empty document gets zeros.

    \b
    Example:
      w2vfast train articles.csv --column text --preset documents -o model.npz
      w2vfast embed model.npz new.csv --column text --keep id -o features.parquet
    """
    from w2vfast.documents.embedding import Embedder
    from w2vfast.tables.ids import id_rules_of

    settings = resolve(given)
    suffix = Path(output).suffix.lower()
    if suffix not in (".parquet", ".npy"):
        raise UsageError(f"end the name of {flag('output', output)} in .parquet or .npy")
    names = _kept_names(keep, settings, suffix)
    kept: list[Any] = []
    model = load_mapped(path)
    if settings.table.group_by:
        settings = resolve(given, inherited=id_rules_of(model.words))
    embedder = Embedder(model, None if pooling else model.pooling)

    def parts() -> Iterator["Array"]:
        with bar("embedding", None, " documents") as advance:
            for part in embedder.batches(_documents(corpus, settings, names, kept)):
                yield part
                advance(len(part))
        if not embedder.tokens:
            raise Error(f"{corpus[0]} is empty: it holds no tokens")
        if not embedder.pooling:
            embedder.refuse_all_unknown()

    with write_atomically(output) as file:
        if suffix == ".npy":
            _write_npy(file, parts(), model.dim)
        else:
            _write_parquet(file, parts(), model.dim, names, kept)
    known = embedder.known / embedder.tokens
    log.info("wrote %s rows to %s; %.1f%% of the tokens have a vector", f"{embedder.documents:,}", output, 100 * known)
    if embedder.empty:
        cause = "empty" if embedder.pooling else "empty or have no known word"
        log.warning("%s of the documents are %s. Their rows are zeros", f"{embedder.empty:,}", cause)
