"""A table of items with their attributes, as a bag of words for each item."""

import math
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from w2vfast.arrays import Array
from w2vfast.errors import Error, UsageError, flag
from w2vfast.settings.option import as_list
from w2vfast.settings.reading import TableSettings
from w2vfast.settings.settings import Settings
from w2vfast.system.folders import find_files
from w2vfast.tables.database import opened_database
from w2vfast.tables.ids import id_rules_of, ids_in
from w2vfast.tables.loading import Loaded
from w2vfast.tables.opening import name_of, open_tables
from w2vfast.tables.table import Column, Table
from w2vfast.text.tokenizer import Tokenizer
from w2vfast.text.words import UNSPACED, pattern

_MEMORY_BYTES = 1e9
_CELLS_AT_ONCE = 50_000
_DECIMAL = re.compile(r"^\d+\.\d+$", re.MULTILINE)
_END = b"\xff"  # UTF-8 never has it


def packed(texts: Iterable[str]) -> Array:
    return np.frombuffer(b"".join(text.encode() + _END for text in texts), np.uint8)


def unpacked(array: Array) -> list[str]:
    return [text.decode() for text in array.tobytes().split(_END)[:-1]]


def _size_class(number: re.Match[str]) -> str:
    """Spell a price or a weight so that those within a factor of 1.4 are one word."""
    value = float(number[0])
    return f"near{round(2 * math.log2(value)) + 100}" if 0 < value < math.inf else "0"


def _words(cells: list[str]) -> list[list[str]]:
    """Split cells into words. In Chinese and the like, each character is one, so that no dictionary is needed."""
    text = _DECIMAL.sub(_size_class, "\n".join(cell.replace("\n", " ") for cell in cells))
    if not text.isascii():
        text = pattern(UNSPACED).sub(r" \g<0> ", text)
    return list(map(str.split, Tokenizer(True, "words", word_rule=3).words_by_line(text).split("\n")))


class Catalogue(NamedTuple):
    ids: list[str]
    features: list[str]  # each is a column's name, a colon and a word
    matrix: Any  # a sparse one, with 1 where an item has a feature

    def arrays(self) -> dict[str, Array]:
        parts = packed(self.ids), packed(self.features), self.matrix.indptr, self.matrix.indices
        return dict(zip(ARRAYS, parts, strict=True))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        ids, features, starts, columns = (arrays[name] for name in ARRAYS)
        names = unpacked(features)
        matrix = sparse.csr_array((np.ones(len(columns), np.float32), columns, starts), (len(starts) - 1, len(names)))
        return cls(unpacked(ids), names, matrix)

    def arranged(self, ids: list[str], features: list[str]) -> Any:
        """Return the matrix with these rows and columns. Those that it lacks are empty."""
        return _selection(ids, self.ids) @ self.matrix @ _selection(features, self.features).T

    def updated(self, later: "Catalogue") -> "Catalogue":
        """Return the items of both. One that both have gets the later attributes."""
        changed = set(later.ids)
        kept = [item for item in self.ids if item not in changed]
        features = list(dict.fromkeys(self.features + later.features))
        matrix = sparse.vstack([self.arranged(kept, features), later.arranged(later.ids, features)], "csr")
        return Catalogue(kept + later.ids, features, matrix)


#: A checkpoint keeps the catalogue under these names, for updates.
ARRAYS = "catalogue_ids", "catalogue_features", "catalogue_starts", "catalogue_columns"


def _selection(wanted: list[str], names: list[str]) -> Any:
    """Return the sparse matrix that picks the wanted rows from rows of these names."""
    numbers = dict(zip(names, range(len(names)), strict=True))
    places = np.array([numbers.get(name, -1) for name in wanted], np.int64)
    rows = np.flatnonzero(places >= 0)
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, places[rows])), (len(wanted), len(names)))


def _used_columns(table: Table, id_name: str, attributes: list[str]) -> list[Column]:
    (ids,) = table.find([id_name])
    others = table.find(attributes) or [column for column in table.data_columns if column != ids]
    if not others:
        raise UsageError(f"{table.name} has only the ids; {flag('items')} needs a column of attributes too")
    ids, *others = (column.inside() for column in table.typed([ids, *others]))

    def as_text(column: Column) -> Column:
        return (
            column._replace(value=f"({column.value})::VARCHAR", kind="VARCHAR") if column.is_list else column.as_text()
        )

    return [ids.as_text(), *map(as_text, others)]


def read_catalogue(items: Any, settings: Settings, id_name: str, attributes: list[str], words: list[str]) -> Catalogue:
    """Read a path or a data frame. Its ids are spelt as the words of the model are."""
    if not isinstance(items, str | os.PathLike) and not hasattr(items, "columns"):
        raise UsageError(f"{flag('items')} must be a table's path or a data frame, not {repr(items)[:60]}")
    sources = find_files([items]).with_rows() if isinstance(items, str | os.PathLike) else [items]
    name = name_of(sources)
    settings = replace(
        settings, table=TableSettings(missing=settings.table.missing, exact_ids=id_rules_of(words).get("exact_ids"))
    )
    numbers: dict[str, int] = {}
    with opened_database(name, settings.job, _MEMORY_BYTES) as database:
        opened = open_tables(database, sources, settings, [id_name, *attributes])
        table = Loaded(database, ((table, _used_columns(table, id_name, attributes)) for table, _ in opened))
        if not table.count:
            raise Error(f"{name} is empty: it has no items")
        item = ids_in(table, [0], settings.table).of("s0")
        rows = f"{table.rows} WHERE {item} IS NOT NULL"
        ids = list(database.column(f"SELECT {item} FROM {rows}"))
        owners = []
        columns = []
        for at, column in enumerate(table.names[1:], 1):
            cells = database.column(f"SELECT coalesce(s{at}, '') FROM {rows}")
            for first in range(0, len(ids), _CELLS_AT_ONCE):
                bags = _words([cell for _, cell in zip(range(_CELLS_AT_ONCE), cells, strict=False)])
                running = list(chain.from_iterable(bags))
                own = {
                    word: numbers.setdefault(f"{column.lower()}:{word}", len(numbers))
                    for word in dict.fromkeys(running)
                }
                columns.append(np.fromiter(map(own.__getitem__, running), np.int32, len(running)))
                owners.append(np.repeat(np.arange(first, first + len(bags), dtype=np.int32), list(map(len, bags))))
    ids = list(map(Tokenizer(settings.text.lowercase).cased, ids))
    if len(set(ids)) < len(ids):
        repeated = [repr(item) for item, times in Counter(ids).items() if times > 1]
        raise Error(
            f"{name} has {len(repeated):,} ids in several rows, such as {', '.join(repeated[:3])}; keep one of each"
        )
    if not ids:
        raise Error(f"{name} is empty: no row has a value for {id_name!r}")
    entries = np.concatenate(owners), np.concatenate(columns)
    matrix = sparse.csr_array((np.ones(len(entries[0]), np.float32), entries), (len(ids), len(numbers)))
    matrix.data[:] = 1
    return Catalogue(ids, list(numbers), matrix)


def catalogue_of_run(settings: Settings, words: list[str], earlier: Mapping[str, Array]) -> Catalogue | None:
    """Return the items of --items, together with those that an earlier run was given."""
    old = Catalogue.from_arrays(earlier) if ARRAYS[0] in earlier else None
    if settings.catalogue.items is None:
        return old
    attributes = as_list(settings.catalogue.attribute)
    new = read_catalogue(settings.catalogue.items, settings, id_column(settings), attributes, words)
    if old is None and set(new.ids).isdisjoint(words):
        raise Error(
            f"{flag('items')} has none of the log's ids: it has {new.ids[0]!r}, and the log {words[0]!r}; "
            "spell them alike"
        )
    return old.updated(new) if old else new


def id_column(settings: Settings) -> str:
    """Return the name of the ids' column. It is `item` for a log whose columns have no names."""
    column = settings.table.column
    return column if column and not column.isdecimal() else "item"
