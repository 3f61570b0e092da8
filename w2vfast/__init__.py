"""Train word2vec vectors on every core, and use them.

>>> vectors = w2vfast.train("corpus.txt", model="cbow", dim=200)
>>> vectors.similar("king", top=5)
>>> vectors.save("vectors.bin")
>>> w2vfast.load("vectors.bin")
"""

import logging
from importlib import import_module
from typing import TYPE_CHECKING, Any

from w2vfast.errors import Error
from w2vfast.version import __version__

if TYPE_CHECKING:
    from w2vfast.training.job import train
    from w2vfast.vectors.vectors import Vectors, load

__all__ = ["Error", "Vectors", "__version__", "load", "train"]

# Imported on first use: NumPy and Numba take longer to load than many commands take to run.
_HOMES = {"train": "w2vfast.training.job", "load": "w2vfast.vectors.vectors", "Vectors": "w2vfast.vectors.vectors"}

logging.getLogger(__name__).addHandler(logging.NullHandler())


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
