"""The `embed` command."""

from collections.abc import Iterable, Iterator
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


def _write_parquet(file: BinaryIO, parts: Iterable["Array"], dim: int, groups: list[str] | None) -> None:
    """Stream the parts to a file. The groups are those of the rows that have been read, but not yet written."""
    from w2vfast.formats.parquet import arrow, as_lists, write_in_groups

    pa = arrow()
    schema = pa.schema(({} if groups is None else {"group": pa.string()}) | {"vector": pa.list_(pa.float32(), dim)})

    def table(part: "Array") -> Any:
        if groups is None:
            return pa.table([as_lists(part)], schema=schema)
        labels = groups[: len(part)]
        del groups[: len(part)]
        return pa.table([labels, as_lists(part)], schema=schema)

    write_in_groups(file, schema, map(table, parts), use_dictionary=False)


def _documents(corpus: tuple[str, ...], settings: Settings, groups: list[str] | None) -> Iterator[Any]:
    from w2vfast.corpus.lines import labelled_lines
    from w2vfast.corpus.sources import text_of
    from w2vfast.corpus.text_columns import texts_in

    if settings.table.column and not (settings.table.group_by or settings.table.order_by):
        yield from texts_in(text_of(corpus).tables(), settings)
        return
    for label, tokens in labelled_lines(corpus, settings):
        if groups is not None:
            groups.append(label)
        is_text = groups is None and not settings.table.delimiter and len(" ".join(tokens).split()) == len(tokens)
        yield " ".join(tokens) if is_text else tokens


@click.command(cls=Command)
@click.argument("path", type=INPUT, metavar="MODEL")
@click.argument("corpus", type=INPUT, nargs=-1, required=True, metavar="TEXTS...")
@click.option("-o", "--output", type=OUTPUT, required=True, metavar="PATH", help="A .parquet or .npy file.")
@click.option("--pooling", type=click.Choice(["mean"]), help="The plain mean, in place of the model's pooling.")
@options_of(EMBED)
def embed(path: str, corpus: tuple[str, ...], output: str, pooling: str | None, given: Values) -> None:
    """Write a vector for each document.

    TEXTS is a table with --column, or text with a document on each line. The result has a row for each row or line,
    in their order. An empty document gets zeros.

    \b
    Example:
      w2vfast train articles.csv --column text --preset documents -o model.npz
      w2vfast embed model.npz new.csv --column text -o features.parquet
    """
    from w2vfast.documents.embedding import Embedder
    from w2vfast.tables.ids import id_rules_of

    settings = resolve(given)
    groups: list[str] | None = [] if settings.table.group_by else None
    suffix = Path(output).suffix.lower()
    if suffix not in (".parquet", ".npy"):
        raise UsageError(f"end the name of {flag('output', output)} in .parquet or .npy")
    if suffix == ".npy" and groups is not None:
        raise UsageError(f"an npy file cannot say which group a row belongs to; end {flag('output')} in .parquet")
    model = load_mapped(path)
    if groups is not None:
        settings = resolve(given, inherited=id_rules_of(model.words))
    embedder = Embedder(model, None if pooling else model.pooling)

    def parts() -> Iterator["Array"]:
        with bar("embedding", None, " documents") as advance:
            for part in embedder.batches(_documents(corpus, settings, groups)):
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
            _write_parquet(file, parts(), model.dim, groups)
    known = embedder.known / embedder.tokens
    log.info("wrote %s rows to %s; %.1f%% of the tokens have a vector", f"{embedder.documents:,}", output, 100 * known)
    if embedder.empty:
        cause = "empty" if embedder.pooling else "empty or have no known word"
        log.warning("%s of the documents are %s. Their rows are zeros", f"{embedder.empty:,}", cause)
