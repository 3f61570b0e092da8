"""Train word2vec vectors on every core, and use them.

>>> vectors = w2vfast.train("corpus.txt", model="cbow", dim=200)
>>> vectors.similar("king", top=5)
>>> vectors.save("vectors.bin")
>>> w2vfast.load("vectors.bin")
"""

# SciPy imports this, which fails once the main thread has ended, though another thread may only then start to train.
import concurrent.futures.thread  # noqa: F401
from importlib import import_module
from typing import TYPE_CHECKING, Any

from w2vfast import installation as installation  # it notes the files before any can change
from w2vfast import old_pickles as old_pickles
from w2vfast.errors import Error, StopTraining
from w2vfast.version import __version__

__all__ = [
    "Error",
    "LinkPredictor",
    "Phrases",
    "Recommender",
    "StopTraining",
    "Vectors",
    "__version__",
    "evaluate",
    "learn_phrases",
    "load",
    "train",
    "train_graph",
    "tune",
]

# Imported on first use: NumPy and Numba take longer to load than many commands take to run.
_HOMES = {
    "LinkPredictor": "graphs.links",
    "Phrases": "text.tokenizer",
    "Recommender": "recommending.recommender",
    "train_graph": "api",
    "tune": "tuning.tuning",
    "Vectors": "vectors.vectors",
    "evaluate": "vectors.evaluate",
    "learn_phrases": "api",
    "load": "vectors.vectors",
    "train": "api",
}

if TYPE_CHECKING:
    from w2vfast.api import learn_phrases, train, train_graph
    from w2vfast.graphs.links import LinkPredictor
    from w2vfast.recommending.recommender import Recommender
    from w2vfast.text.tokenizer import Phrases
    from w2vfast.tuning.tuning import tune
    from w2vfast.vectors.evaluate import evaluate
    from w2vfast.vectors.vectors import Vectors, load
else:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
