"""The methods of gensim's Word2Vec that w2vfast replaces, as subclasses and as a patch."""

import copy
import copyreg
import multiprocessing
from functools import wraps
from typing import Any, Self, SupportsIndex

from gensim import models

from w2vfast.gensim.calls import GENSIM, current_call, one_call, run_epoch, scan_vocabulary


class Word2Vec(models.Word2Vec):
    """gensim's Word2Vec, with the same arguments. Only counting words and training are w2vfast's."""

    # `patch` puts the first five methods on gensim's own class, so they cannot use super().

    @wraps(GENSIM["__init__"], assigned=["__doc__"])  # type: ignore[misc]
    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        with one_call(self):
            GENSIM["__init__"](self, *arguments, **keywords)

    @wraps(GENSIM["train"], assigned=["__doc__"])
    def train(self, *arguments: Any, **keywords: Any) -> Any:
        with one_call(self):
            try:
                return GENSIM["train"](self, *arguments, **keywords)
            except KeyboardInterrupt:
                self._clear_post_train()
                raise
            finally:
                current_call(self).corpus = None

    def _scan_vocab(self, sentences: Any, progress_per: int, trim_rule: Any) -> Any:
        # Only in gensim's own constructor is the corpus that is counted sure to be the one that is trained on.
        is_plain = type(self) in (*_SUBCLASSES, *_SUBCLASSES.values())
        trains_next = is_plain and not hasattr(self, "lifecycle_events")
        return scan_vocabulary(self, sentences, progress_per, trim_rule, trains_next)

    def _train_epoch(self, corpus: Any, **keywords: Any) -> Any:
        return run_epoch(self, corpus, False, keywords)

    def _train_epoch_corpusfile(self, path: str, **keywords: Any) -> Any:
        return run_epoch(self, path, True, keywords)

    @classmethod
    def load(cls, *arguments: Any, **keywords: Any) -> Any:
        """Load a model that either library saved. It trains further on w2vfast."""
        model = super().load(*arguments, **keywords)
        model.__class__ = _SUBCLASSES.get(type(model), type(model))
        return model

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        """Pickle as gensim's class, so that the file opens where w2vfast is not installed."""
        stored = next((theirs for theirs, ours in _SUBCLASSES.items() if ours is type(self)), type(self))
        return copyreg._reconstructor, (stored, object, None), self.__getstate__()  # type: ignore[attr-defined]

    def __copy__(self) -> Self:
        duplicate = object.__new__(type(self))
        duplicate.__dict__ = dict(vars(self))
        return duplicate

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        duplicate = memo[id(self)] = object.__new__(type(self))
        duplicate.__dict__ = copy.deepcopy(self.__dict__, memo)
        return duplicate


class FastText(models.FastText, Word2Vec):
    """gensim's FastText, with the same arguments. Only counting words and training are w2vfast's."""


_SUBCLASSES = {models.Word2Vec: Word2Vec, models.FastText: FastText}


class _PatchInChild:
    """A process that is spawned gets its parent's configuration by pickle, and so calls `patch` too."""

    def __init__(self, patches: bool = False) -> None:
        if patches:
            patch()

    def __reduce__(self) -> tuple[type, tuple[bool]]:
        return _PatchInChild, (True,)


def _process_configuration() -> dict[str, object]:
    return vars(multiprocessing.current_process())["_config"]


def patch() -> None:
    """Make gensim's own Word2Vec and FastText count and train on w2vfast, here and in the processes started later."""
    for name in GENSIM:
        setattr(models.Word2Vec, name, vars(Word2Vec)[name])
    _process_configuration()[__name__] = _PatchInChild()


def unpatch() -> None:
    """Undo `patch`."""
    for name in GENSIM:
        setattr(models.Word2Vec, name, GENSIM[name])
    _process_configuration().pop(__name__, None)
