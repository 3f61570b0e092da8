"""A token's id: 2 · its word, plus 1 if it starts a line. These work in kernels, and on NumPy arrays."""

from typing import Any

import numpy as np

from w2vfast.compiler.jit import inline

#: The word of a token that is not in the vocabulary.
UNKNOWN = 2**31 - 1


@inline
def token_id(word: Any, first_of_line: Any) -> Any:
    return 2 * word + first_of_line


@inline
def word_of(token: Any) -> Any:
    return np.int64(token) >> 1


@inline
def starts_line(token: Any) -> Any:
    return token & 1
