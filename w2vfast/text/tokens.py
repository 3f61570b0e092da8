"""What a caller gives as a token, as the string that stands for it."""

import re
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

from w2vfast.errors import UsageError

NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_EXACT_BELOW = 2**53
_NO_VALUES = "NoneType", "NAType", "NaTType", "MaskedConstant"


def plain(values: Any) -> Any:
    """Return Arrow's arrays and scalars as Python's lists and values. Anything else is left as it is."""
    if hasattr(values, "to_pylist"):
        return values.to_pylist()
    return values.as_py() if hasattr(values, "as_py") else values


def spelling(token: Any) -> Any:
    """Spell a token.

    A whole number gives its decimal spelling, and so does 7.0, as pandas writes ids when one is missing. Anything else
    is left as it is.
    """
    if isinstance(token, str):
        return token
    token = plain(token)
    if isinstance(token, Integral):
        return str(token)
    if isinstance(token, Real) and float(token).is_integer() and abs(float(token)) < _EXACT_BELOW:
        return str(int(float(token)))
    return token


def is_missing(value: Any) -> bool:
    """Return whether it is None, NaN, or pandas' or NumPy's sign for no value."""
    return type(value).__name__ in _NO_VALUES or (isinstance(value, Real) and value != value)


def tokens_in(document: Any) -> list[str]:
    """Return the tokens of a list, or of one number. Missing values are left out."""
    document = plain(document)
    tokens = list(document) if isinstance(document, Iterable) else [document]
    if set(map(type, tokens)) == {str}:
        return tokens
    tokens = [token for token in map(spelling, tokens) if not is_missing(token)]
    for token in tokens:
        if not isinstance(token, str | Real | tuple):  # a graph's nodes may be tuples
            raise UsageError(f"a token is a string or a whole number, not {repr(token)[:60]}")
    return list(map(str, tokens))


def is_one_column(table: Any) -> bool:
    return tuple(getattr(table, "shape", ()))[1:] == (1,)


def only_column(table: Any) -> Any:
    """Return the cells of a data frame or an array that has one column."""
    if hasattr(table, "iloc"):
        return table.iloc[:, 0]
    return plain(table.column(0)) if hasattr(table, "column_names") else table[:, 0]
