"""A table with a document in each row: a text, or a list of tokens."""

import ast
import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from w2vfast.corpus.tables.relation import Relation, report_skipped
from w2vfast.errors import Error
from w2vfast.settings.settings import Settings
from w2vfast.system.progress import logger
from w2vfast.text.tokens import spelling

log = logger(__name__)
_ROWS_AT_ONCE = 2048
_ITEM = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|-?\d+(?:\.0)?|None|nan)"""
#: As `to_csv` writes a list, and as it writes a NumPy array, which it may have cut short.
_SPELT_LIST = re.compile(rf"\[(?:{_ITEM}(?:, ?{_ITEM})*+)?\]")
_SPELT_ARRAY = re.compile(rf"\[\s*{_ITEM}\s+{_ITEM}.*\]|\({_ITEM}, .*\)", re.DOTALL)


def _as_list(text: str) -> Any:
    """The list that the text spells, or else the text."""
    if _SPELT_LIST.fullmatch(text):
        with suppress(ValueError):
            return json.loads(text)
        with suppress(ValueError, SyntaxError):
            return ast.literal_eval(text)
    return text


def _is_missing(value: Any, relation: Relation) -> bool:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return True
    return str(value).strip() in ("", *relation.missing)


def _document(value: Any, relation: Relation, number: int, settings: Settings) -> str | list[Any]:
    if isinstance(value, dict):
        raise Error(f"{relation.name}, row {number}: {settings.table.column!r} holds an object, not a text or a list")
    if isinstance(value, list):
        return [spelling(token) for token in value if not _is_missing(token, relation)]
    return "" if _is_missing(value, relation) else str(spelling(value))


def documents_in(relation: Relation, settings: Settings) -> Iterator[str | list[Any]]:
    cell, is_json = relation.document(str(settings.table.column))
    result = relation.database.connection.execute(f"SELECT {cell} FROM {relation.rows}")
    number = 0
    skipped = 0
    arrays = 0
    while rows := result.fetchmany(_ROWS_AT_ONCE):
        for (value,) in rows:
            number += 1
            if is_json and value:
                value = json.loads(value)
            if isinstance(value, str) and value.startswith(("[", "(")):
                if _SPELT_ARRAY.fullmatch(value):
                    arrays += 1
                value = _as_list(value)
            document = _document(value, relation, number, settings)
            if not document:
                skipped += 1
            yield document
    report_skipped(relation.name, skipped)
    if arrays:
        log.warning(
            "%s: %s cells look like arrays of tokens that were saved as text, so the words keep brackets and quotes; "
            "save the column as lists, or as Parquet",
            relation.name,
            f"{arrays:,}",
        )
