"""What a caller gives as a query or a document, as plain lists."""

from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from w2vfast.errors import UsageError
from w2vfast.text.tokens import spelling


def listed(terms: Any) -> list[Any]:
    """One word or vector, or several."""
    is_vector = isinstance(terms, np.ndarray) and terms.ndim == 1 and terms.dtype.kind == "f"
    return [terms] if is_vector or isinstance(terms, str | Real) else list(terms)


def _is_pair(term: Any) -> bool:
    return isinstance(term, tuple | list) and len(term) == 2 and isinstance(term[1], Real)


def weighted(terms: Any) -> list[tuple[Any, float]]:
    """Each word or vector with its weight, which a dict or gensim's list of pairs gives."""
    if isinstance(terms, Mapping):
        pairs = list(terms.items())
    elif isinstance(terms, float):
        pairs = [(terms, 1)]
    else:
        terms = listed(terms)
        if terms and all(isinstance(term, float | np.floating) for term in terms):
            terms = [np.array(terms)]
        elif _is_pair(terms) and not isinstance(terms[1], Integral):
            terms = [terms]
        pairs = [(term[0], term[1]) if _is_pair(term) else (term, 1) for term in terms]
    for term, weight in pairs:
        if not isinstance(weight, Real) or not np.isfinite(float(weight)):
            raise UsageError(f"the weight of {term!r} must be a finite number, not {weight!r}")
    return [(term, float(weight)) for term, weight in pairs]


def tokens_in(document: Any) -> list[str]:
    """Of a list of tokens, or of one number. None and NaN stand for nothing."""
    tokens = list(document) if isinstance(document, Iterable) else [document]
    if set(map(type, tokens)) == {str}:
        return tokens
    tokens = list(map(spelling, tokens))
    for token in tokens:
        if not isinstance(token, str) and isinstance(token, Iterable):
            raise UsageError(f"a token is a string or a whole number, not {repr(token)[:60]}")
    return [str(token) for token in tokens if isinstance(token, str) or (isinstance(token, Real) and token == token)]
