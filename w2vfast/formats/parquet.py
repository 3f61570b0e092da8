"""A Parquet table with the columns `word` and `vector`, and others for the rest of the model."""

import json
import math
from collections.abc import Iterable
from typing import Any, BinaryIO

import numpy as np

from w2vfast.arrays import Array
from w2vfast.errors import Error, missing_extra
from w2vfast.formats.arrays import CORE, arrays_of, model_in
from w2vfast.formats.model import TrainedModel, is_per_word
from w2vfast.system.inputs import Reader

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
_MOST_IN_METADATA = 20_000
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


def write_parquet(file: BinaryIO, model: TrainedModel) -> None:
    pa = arrow()
    arrays = arrays_of(model)
    columns = {"word": pa.array(model.words, pa.string())}
    column_of = {name: column for column, name in _COLUMNS.items()}
    small = {}
    shapes = {}
    for name, array in arrays.items():
        if name in column_of or is_per_word(name):
            columns[column_of.get(name, name)] = as_lists(array) if array.ndim == 2 else pa.array(array)
        elif array.ndim == 2 or name == "ngram_buckets" or (array.size > _MOST_IN_METADATA and name not in CORE):
            columns[name] = _spread(array, len(model.words))
            shapes[name] = array.shape
        else:
            small[name] = [array.dtype.str, array.tolist()]
    content = {"version": FORMAT_VERSION, "arrays": small, "shapes": shapes}
    table = pa.table(columns, metadata={_KEY: json.dumps(content)})
    rows_per_group = max(1, _NUMBERS_PER_GROUP // model.matrix.shape[1])
    pa.parquet.write_table(table, file, row_group_size=rows_per_group, use_dictionary=False)


def _matrix(column: Any) -> Array:
    pa = arrow()
    lists = column.combine_chunks()
    dim = len(lists[0]) if len(lists) else lists.type.list_size
    return np.array(lists.cast(pa.list_(pa.float32(), dim)).flatten()).reshape(len(lists), dim)


def _metadata(file: Any, name: str) -> dict[str, Any]:
    """Return our metadata, which version 1 and other programs' tables lack."""
    content = json.loads((file.schema_arrow.metadata or {}).get(_KEY, "{}"))
    if content.get("version", 1) > FORMAT_VERSION:
        raise Error(f"{name} has format version {content['version']}; upgrade w2vfast")
    return dict(content)


def _arrays(table: Any, metadata: dict[str, Any]) -> dict[str, Array]:
    arrays = {name: np.array(values, kind) for name, (kind, values) in metadata.get("arrays", {}).items()}
    dim = len(table["vector"][0]) if len(table) else -1
    of_first_files = {"ngram_buckets": [-1], "ngram_table": [-1, dim], "pooling_whitening": [-1, dim]}
    shapes = metadata.get("shapes", of_first_files)
    for column in table.column_names:
        if column in shapes:
            arrays[column] = np.array(table[column].combine_chunks().flatten()).reshape(shapes[column])
        elif column in _COLUMNS or is_per_word(column):
            is_matrix = column == "vector" or arrow().types.is_nested(table[column].type)
            arrays[_COLUMNS.get(column, column)] = _matrix(table[column]) if is_matrix else np.array(table[column])
    return arrays


def read_parquet(reader: Reader, limit: int | None) -> TrainedModel:
    pa = arrow()
    try:
        file = pa.parquet.ParquetFile(reader.seekable_file())
        metadata = _metadata(file, reader.name)
        table = file.read(None if metadata else ["word", "vector"])
        arrays = _arrays(table, metadata)
        words = table["word"].cast(pa.string()).to_pylist()
        if None in words:
            raise ValueError("a word is missing")
        return model_in(words, arrays, limit, reader.name)
    except (pa.ArrowException, OSError, KeyError, ValueError, TypeError, AttributeError) as error:
        raise Error(
            f"{reader.name} is a Parquet table that is damaged, or lacks the columns `word` and `vector` "
            f"with lists of one length ({str(error)[:100]})"
        ) from None
