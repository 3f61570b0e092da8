"""Numbers as tokens."""

import re
from numbers import Integral, Real
from typing import Any

NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_EXACT_BELOW = 2**53


def spelling(token: Any) -> Any:
    """A whole number stands for its decimal spelling. So does 7.0, as pandas writes ids when one is missing.

    Anything else is left as it is.
    """
    if isinstance(token, str):
        return token
    if isinstance(token, Integral):
        return str(token)
    if isinstance(token, Real) and float(token).is_integer() and abs(float(token)) < _EXACT_BELOW:
        return str(int(float(token)))
    return token
