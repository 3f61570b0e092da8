"""gensim's Word2Vec and FastText on w2vfast's engine. docs/gensim.md lists what differs.

>>> from w2vfast.gensim import Word2Vec    # in place of gensim.models.Word2Vec
>>> w2vfast.gensim.patch()                 # or: gensim's own classes, wherever they are imported
"""

import sys
from importlib.util import find_spec

from w2vfast.errors import missing_extra

if not find_spec("gensim"):
    if sys.argv[:1] == ["-m"] and __name__ in sys.orig_argv:  # it is the program, and no caller could catch an error
        sys.exit(f"error: {missing_extra('gensim', __name__)}")
    raise ModuleNotFoundError(str(missing_extra("gensim", "w2vfast.gensim")), name="gensim")

from w2vfast.gensim.classes import FastText, Word2Vec, patch, unpatch

__all__ = ["FastText", "Word2Vec", "patch", "unpatch"]
