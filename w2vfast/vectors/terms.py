"""What a caller gives as a query, as plain lists."""

from collections.abc import Callable, Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from w2vfast.errors import UsageError
from w2vfast.text.tokens import plain


def listed(terms: Any, is_word: Callable[[Any], bool]) -> list[Any]:
    """Return one word or vector, or several, as a list. A tuple is one word if the model has it, as a graph's node."""
    terms = plain(terms)
    is_vector = isinstance(terms, np.ndarray) and terms.ndim == 1 and terms.dtype.kind == "f"
    is_one = not isinstance(terms, Iterable) or isinstance(terms, str) or (isinstance(terms, tuple) and is_word(terms))
    return [terms] if is_vector or is_one else list(terms)


def weighted(terms: Any, is_word: Callable[[Any], bool]) -> list[tuple[Any, float]]:
    """Pair each word or vector with its weight, which a dict or gensim's list of pairs gives."""

    def is_pair(term: Any) -> bool:
        return isinstance(term, tuple | list) and len(term) == 2 and isinstance(term[1], Real) and not is_word(term)

    if type(terms) is str or (type(terms) is tuple and not terms):
        return [(terms, 1.0)] if terms != () else []
    if isinstance(terms, Mapping):
        pairs = list(terms.items())
    elif isinstance(terms, float):
        pairs = [(terms, 1)]
    else:
        terms = listed(terms, is_word)
        if terms and all(isinstance(term, float | np.floating) for term in terms):
            terms = [np.array(terms)]
        elif is_pair(terms) and not isinstance(terms[1], Integral):
            terms = [terms]
        pairs = [(term[0], term[1]) if is_pair(term) else (term, 1) for term in terms]
    for term, weight in pairs:
        if not isinstance(weight, Real) or not np.isfinite(float(weight)):
            raise UsageError(f"the weight of {term!r} must be a finite number, not {weight!r}")
    return [(term, float(weight)) for term, weight in pairs]
