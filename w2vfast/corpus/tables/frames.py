"""Data frames. DuckDB would guess the type of a column of Python objects from a sample, so those go as JSON."""

import json
from typing import Any

import numpy as np

from w2vfast.corpus.tables.database import Database
from w2vfast.corpus.tables.relation import JSON, Column, matching, typed_columns, wanted_columns
from w2vfast.errors import Error
from w2vfast.settings.settings import Settings


def _plain(value: Any) -> Any:
    """For what JSON has no spelling for."""
    import pandas as pd

    if isinstance(value, np.ndarray) or (isinstance(value, np.generic) and value.dtype.kind not in "mM"):
        return value.tolist()
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, set | frozenset):
        raise Error("a cell of the data frame holds a set, which has no order; give a list")
    return None if pd.isna(value) else str(value)


def _for_duckdb(series: Any, is_time: bool) -> tuple[Any, bool]:
    """The column, and whether it is now JSON."""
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


def frame_rows(database: Database, frame: Any, settings: Settings) -> tuple[str, list[Column]]:
    if not hasattr(frame, "iloc"):  # Polars and Arrow have a type for each column
        database.connection.register("frame", frame)
        return "frame", typed_columns(database, "frame")
    import pandas as pd

    names = list(map(str, frame.columns))
    times = matching(settings.table.order_by, names) if settings.table.order_by else []
    used = {at for name in wanted_columns(settings) for at in matching(name, names)}
    series = {"nothing": pd.Series(False, range(len(frame)))}
    kinds = {}
    for at in used:
        series[f"c{at}"], is_json = _for_duckdb(frame.iloc[:, at].reset_index(drop=True), at in times)
        if is_json:
            kinds[f"c{at}"] = JSON
    database.connection.register("frame", pd.DataFrame(series, copy=False))
    kinds = {column.name: column.kind for column in typed_columns(database, "frame")} | kinds
    return "frame", [Column(name, f"c{at}", kinds.get(f"c{at}", "")) for at, name in enumerate(names)]
