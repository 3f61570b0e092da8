"""A Parquet table with the columns `word` and `vector`, and others for the rest of the model."""

import json
import math
from collections.abc import Iterable
from typing import Any, BinaryIO

import numpy as np

from w2vfast.arrays import Array
from w2vfast.errors import Error, missing_extra
from w2vfast.system.inputs import Reader
from w2vfast.vectors.formats.arrays import LARGE, SMALL, arrays_of, contents_in
from w2vfast.vectors.formats.contents import Contents

FORMAT_VERSION = 2
_KEY = b"w2vfast"  # in the table's metadata
#: The array that each column holds.
_COLUMNS = {
    "vector": "vectors",
    "count": "counts",
    "output_vector": "output_vectors",
    "output_offset": "output_offsets",
    "pooling_weight": "pooling_weights",
}
MAGIC = b"PAR1\x15"
_BYTES_PER_GROUP = 1 << 25
_NUMBERS_PER_GROUP = 1 << 24


def arrow() -> Any:
    try:
        import pyarrow.parquet
    except ImportError:
        raise missing_extra("parquet", "a Parquet file") from None
    return pyarrow


def as_lists(matrix: Array) -> Any:
    """Return an Arrow column with a list of one length in each row."""
    return arrow().FixedSizeListArray.from_arrays(np.ascontiguousarray(matrix).ravel(), matrix.shape[1])


def write_in_groups(file: BinaryIO, schema: Any, tables: Iterable[Any], **options: Any) -> None:
    """Write tables one after another, joined into row groups of a size that readers like."""
    pa = arrow()
    waiting = []
    size = 0
    with pa.parquet.ParquetWriter(file, schema, **options) as writer:
        for table in tables:
            waiting.append(table)
            size += table.nbytes
            if size >= _BYTES_PER_GROUP:
                writer.write_table(pa.concat_tables(waiting))
                waiting = []
                size = 0
        if waiting:
            writer.write_table(pa.concat_tables(waiting))


def _spread(array: Array, rows: int) -> Any:
    """Return a column that holds the array's values in turn, in lists of nearly one length."""
    pa = arrow()
    offsets = np.linspace(0, len(array), rows + 1).astype(np.int64) * math.prod(array.shape[1:])
    return pa.LargeListArray.from_arrays(offsets, np.ascontiguousarray(array).ravel())


def write_parquet(file: BinaryIO, contents: Contents) -> None:
    pa = arrow()
    arrays = arrays_of(contents)
    columns = {"word": pa.array(contents.words, pa.string())}
    for column, name in _COLUMNS.items():
        if name in arrays:
            columns[column] = as_lists(arrays[name]) if arrays[name].ndim == 2 else pa.array(arrays[name])
    columns |= {name: _spread(arrays[name], len(contents.words)) for name in LARGE if name in arrays}
    small = {name: [arrays[name].dtype.str, arrays[name].tolist()] for name in SMALL if name in arrays}
    table = pa.table(columns, metadata={_KEY: json.dumps({"version": FORMAT_VERSION, "arrays": small})})
    rows_per_group = max(1, _NUMBERS_PER_GROUP // contents.matrix.shape[1])
    pa.parquet.write_table(table, file, row_group_size=rows_per_group, use_dictionary=False)


def _matrix(column: Any) -> Array:
    pa = arrow()
    lists = column.combine_chunks()
    dim = len(lists[0]) if len(lists) else lists.type.list_size
    return np.array(lists.cast(pa.list_(pa.float32(), dim)).flatten()).reshape(len(lists), dim)


def _small_arrays(file: Any, name: str) -> dict[str, Array] | None:
    """Return the metadata's arrays, which version 1 and other programs' tables lack."""
    stored = (file.schema_arrow.metadata or {}).get(_KEY)
    if stored is None:
        return None
    content = json.loads(stored)
    if content["version"] > FORMAT_VERSION:
        raise Error(f"{name} has format version {content['version']}; upgrade w2vfast")
    return {name: np.array(values, kind) for name, (kind, values) in content["arrays"].items()}


def read_parquet(reader: Reader, limit: int | None) -> Contents:
    pa = arrow()
    try:
        file = pa.parquet.ParquetFile(reader.seekable_file())
        small = _small_arrays(file, reader.name)
        table = file.read(["word", "vector"] if small is None else None)
        arrays = (small or {}) | {"vectors": _matrix(table["vector"])}
        for column in set(table.column_names) & (_COLUMNS.keys() - {"vector"}):
            is_matrix = column == "output_vector"
            arrays[_COLUMNS[column]] = _matrix(table[column]) if is_matrix else np.array(table[column])
        for name in set(table.column_names) & set(LARGE):
            values = np.array(table[name].combine_chunks().flatten())
            arrays[name] = values if name == "ngram_buckets" else values.reshape(-1, arrays["vectors"].shape[1])
        words = table["word"].cast(pa.string()).to_pylist()
        if None in words:
            raise ValueError("a word is missing")
        return contents_in(words, arrays, limit, reader.name)
    except (pa.ArrowException, OSError, KeyError, ValueError, TypeError, AttributeError) as error:
        raise Error(
            f"{reader.name} is a Parquet table that is damaged, or lacks the columns `word` and `vector` "
            f"with lists of one length ({str(error)[:100]})"
        ) from None
