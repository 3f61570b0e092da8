"""Data frames. DuckDB would guess the type of a column of Python objects from a sample, so those go as JSON."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from w2vfast.errors import Error
from w2vfast.tables.database import Database
from w2vfast.tables.table import JSON, Column, Table, matching, typed_columns

FRAME = "the data frame"


def _plain(value: Any) -> Any:
    """Convert a value that JSON has no spelling for."""
    import pandas as pd

    if isinstance(value, np.ndarray) or (isinstance(value, np.generic) and value.dtype.kind not in "mM"):
        return value.tolist()
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, set | frozenset):
        raise Error("a cell of the data frame holds a set, which has no order; give a list")
    return None if pd.isna(value) else str(value)


def _for_duckdb(series: Any, is_time: bool) -> tuple[Any, bool]:
    """Return the column, and whether it is now JSON."""
    import pandas as pd

    if isinstance(series.dtype, pd.PeriodDtype) and is_time:
        return series.dt.start_time, False
    if series.dtype.kind in "iufbmM" and not isinstance(series.dtype, pd.SparseDtype):
        return series, False
    if not isinstance(series.dtype, pd.StringDtype):
        series = series.astype(object)
    if pd.api.types.infer_dtype(series, skipna=True) == "string":
        return series.astype("string"), False
    encode = json.JSONEncoder(default=_plain, ensure_ascii=False).encode
    return pd.Series(map(encode, series), series.index, "string"), True


def frame_table(database: Database, frame: Any, names: list[str] | None, times: list[str]) -> Table:
    """Open a data frame. Only the columns with these names or numbers are converted, or all if there are none."""
    if not hasattr(frame, "iloc"):  # Polars and Arrow have a type for each column
        database.connection.register("frame", frame)
        return Table(database, FRAME, "frame", typed_columns(database, "frame"))
    import pandas as pd

    frame = (
        frame.reset_index() if any(name in (names or ()) and name not in frame for name in frame.index.names) else frame
    )
    table = Table(database, FRAME, "frame", [Column(str(name), f"c{at}") for at, name in enumerate(frame.columns)])
    used = table.columns if names is None else table.find(names)
    series = {}
    kinds = {}
    for column in used:
        cells = frame.iloc[:, table.columns.index(column)].reset_index(drop=True)
        series[column.value], is_json = _for_duckdb(cells, bool(matching(column.name, times)))
        if is_json:
            kinds[column.value] = JSON
    database.connection.register("frame", pd.DataFrame(series).copy())  # DuckDB needs the values side by side
    kinds = {column.name: column.kind for column in typed_columns(database, "frame")} | kinds
    return replace(table, columns=[column._replace(kind=kinds.get(column.value, "")) for column in table.columns])
