"""Opening a model for a command that may use little of it."""

import w2vfast
from w2vfast.errors import Error


def load_mapped(path: str) -> "w2vfast.Vectors":
    try:
        return w2vfast.load(path, mmap=True)
    except Error:  # not every file can be mapped. Any other fault comes again
        return w2vfast.load(path)
