"""Data frames. Only the columns that are used are converted, so another cannot fail."""

import json
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from w2vfast.errors import Error, flag
from w2vfast.settings.option import as_list
from w2vfast.settings.settings import Settings
from w2vfast.tables.database import Database
from w2vfast.tables.table import JSON, Column, Part, Table, matching, numbered_columns

FRAME = "the data frame"
_SURROGATE = re.compile("[\ud800-\udfff]")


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


def _as_strings(texts: Any, settings: Settings) -> Any:
    if texts.dtype == object and settings.text.encoding_errors == "replace":
        texts = texts.str.replace(_SURROGATE, "\ufffd", regex=True)
    elif texts.dtype == object:
        for row, text in enumerate(texts, 1):
            if isinstance(text, str) and not text.isascii() and _SURROGATE.search(text):
                remedy = f"pass {flag('encoding_errors', 'replace')}"
                raise Error(f"{FRAME}, row {row}: half of a surrogate pair is not text; {remedy}")
    return texts.astype("string")


def _for_duckdb(series: Any, is_time: bool, settings: Settings) -> tuple[Any, bool]:
    """Return a column of pandas, and whether it is now JSON. DuckDB would guess the type of objects from a sample."""
    import pandas as pd

    series = series.reset_index(drop=True)
    if isinstance(series.dtype, pd.PeriodDtype) and is_time:
        return series.dt.start_time, False
    if isinstance(series.dtype, pd.DatetimeTZDtype):  # with a zone, DuckDB drops the nanoseconds
        return series.dt.tz_convert(None), False
    if series.dtype == np.float16:
        return series.astype(np.float32), False
    if series.dtype.kind in "iufbmM" and not isinstance(series.dtype, pd.SparseDtype):
        return series, False
    if getattr(series.dtype, "storage", "") != "pyarrow" or not isinstance(series.dtype, pd.StringDtype):
        series = series.astype(object)
    if pd.api.types.infer_dtype(series, skipna=True) == "string":
        return _as_strings(series, settings), False
    encode = json.JSONEncoder(default=_plain, ensure_ascii=False).encode
    return _as_strings(pd.Series(map(encode, series), dtype=object), settings), True


@dataclass(frozen=True, kw_only=True)
class FrameTable(Table):
    frame: Any
    settings: Settings

    def typed(self, columns: list[Column]) -> list[Column]:
        """Convert these columns, and register them as DuckDB's view `frame`."""
        used = {f"c{column.place}": column for column in columns}
        kinds = {}
        if hasattr(self.frame, "iloc"):
            import pandas as pd

            converted = {}
            for value, column in used.items():
                is_time = bool(matching(column.name, as_list(self.settings.table.order_by)))
                converted[value], is_json = _for_duckdb(self.frame.iloc[:, column.place], is_time, self.settings)
                if is_json:
                    kinds[value] = JSON
            view = pd.DataFrame(converted).copy()  # DuckDB needs the values side by side
        else:  # Polars and Arrow have a type for each column
            import pyarrow as pa

            selected = self.frame.select([column.name for column in used.values()])
            view = pa.table(selected.collect() if hasattr(selected, "collect") else selected).rename_columns(list(used))
        self.database.run(lambda connection: connection.register("frame", view))
        kinds = self.database.kinds("frame") | kinds
        return [column._replace(kind=kinds[f"c{column.place}"]) for column in columns]


def frame_table(database: Database, frame: Any, settings: Settings, names: list[str]) -> Table:
    """Open a data frame. An index of pandas is a column only if it has one of these names."""
    if hasattr(frame, "iloc") and any(name in names and name not in frame for name in frame.index.names):
        frame = frame.reset_index()
    own = list(map(str, frame.column_names if hasattr(frame, "column_names") else frame.columns))
    return FrameTable(
        database, FRAME, numbered_columns(own, [""] * len(own)), Part("frame"), frame=frame, settings=settings
    )
