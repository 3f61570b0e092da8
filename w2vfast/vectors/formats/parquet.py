"""A Parquet table with the columns `word` and `vector`, for databases and data frames."""

from typing import Any, BinaryIO

import numpy as np

from w2vfast.arrays import Array
from w2vfast.errors import Error, missing_extra
from w2vfast.system.inputs import Reader
from w2vfast.vectors.formats.contents import Contents

MAGIC = b"PAR1\x15"
ROWS_PER_GROUP = 1 << 20
_NUMBERS_PER_GROUP = 1 << 24


def arrow() -> Any:
    try:
        import pyarrow.parquet
    except ImportError:
        raise missing_extra("parquet", "a Parquet file") from None
    return pyarrow


def write_parquet(file: BinaryIO, words: list[str], matrix: Array) -> None:
    pa = arrow()
    dim = matrix.shape[1]
    vectors = pa.FixedSizeListArray.from_arrays(np.ascontiguousarray(matrix).ravel(), dim)
    table = pa.table({"word": pa.array(words, pa.string()), "vector": vectors})
    pa.parquet.write_table(table, file, row_group_size=max(1, _NUMBERS_PER_GROUP // dim), use_dictionary=False)


def read_parquet(reader: Reader, limit: int | None) -> Contents:
    pa = arrow()
    try:
        table = pa.parquet.ParquetFile(reader.seekable_file()).read(["word", "vector"]).slice(0, limit)
        words = table["word"].cast(pa.string()).to_pylist()
        vectors = table["vector"].combine_chunks()
        dim = len(vectors[0]) if words else vectors.type.list_size
        matrix = np.array(vectors.cast(pa.list_(pa.float32(), dim)).flatten()).reshape(len(words), dim)
        if None in words:
            raise ValueError("a word is missing")
    except (pa.ArrowException, OSError, KeyError, ValueError, TypeError, AttributeError) as error:
        raise Error(
            f"{reader.name} is a Parquet table that is damaged, or lacks the columns `word` and `vector` "
            f"with lists of one length ({str(error)[:100]})"
        ) from None
    return Contents(words, matrix)
