"""The methods of gensim's Word2Vec that w2vfast replaces, as subclasses and as a patch."""

import copy
import copyreg
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import wraps
from itertools import chain, islice
from typing import Any, Self, SupportsIndex

from gensim import models
from gensim.models.word2vec import LineSentence

from w2vfast.gensim.engine import Diverged, obstacle, threads_of
from w2vfast.gensim.passes import count_words, read_ahead, train_epoch
from w2vfast.gensim.segments import Segment, StoredSegments, by_vocabulary, is_constant, read_segments

_PATCHED = "__init__", "train", "_scan_vocab", "_train_epoch", "_train_epoch_corpusfile"
_GENSIM: dict[str, Callable[..., Any]] = {name: getattr(models.Word2Vec, name) for name in _PATCHED}
#: In a model with more words than this, a corpus with fewer tokens than words is not worth copying the matrices for.
_LARGE_VOCABULARY = 20_000


@dataclass
class _Call:
    """What lasts for one call of the constructor or of `train`. On the model, it would be saved with it."""

    corpus: StoredSegments | None = None
    warned: set[str] = field(default_factory=set)


_calls: dict[int, _Call] = {}


@contextmanager
def _one_call(model: Any) -> Iterator[None]:
    is_outermost = id(model) not in _calls
    _calls.setdefault(id(model), _Call())
    try:
        yield
    finally:
        if is_outermost:
            del _calls[id(model)]


def _leave_to_gensim(model: Any, work: str, reason: str) -> None:
    warned = _calls.get(id(model), _Call()).warned
    if work not in warned:
        warned.add(work)
        warnings.warn(f"w2vfast leaves {work} to gensim: {reason}", RuntimeWarning, stacklevel=2)


def _segments(model: Any, sentences: Any, seed: int, may_change: bool) -> Iterator[Segment]:
    call = _calls.get(id(model), _Call())
    numbering = by_vocabulary(model.wv.key_to_index)
    if may_change or not (call.corpus or is_constant(sentences)):
        return read_ahead(read_segments(sentences, numbering, threads_of(model)))
    if not call.corpus:
        call.corpus = StoredSegments()
        for segment in read_segments(sentences, numbering, threads_of(model)):
            call.corpus.add(segment)
    return call.corpus.shuffled(numbering, seed)


def _is_tiny(sentences: Any, words: int) -> bool:
    is_short_list = words > _LARGE_VOCABULARY and type(sentences) in (list, tuple) and len(sentences) < words
    return is_short_list and sum(map(len, sentences)) < words


def _epoch(
    model: Any,
    corpus: Any,
    from_file: bool,
    cur_epoch: int = 0,
    total_examples: int | None = None,
    total_words: int | None = None,
    queue_factor: int = 2,
    report_delay: float = 1.0,
    callbacks: Any = (),
) -> tuple[int, int, int] | None:
    """None if gensim must do it."""
    if from_file and not total_words:
        return None  # gensim has the error message
    reason = obstacle(model)
    if not reason and _is_tiny(corpus, len(model.wv)):
        reason = "the corpus has fewer tokens than the model has words, so copying the matrices would take longer"
    if not reason:
        seed = int.from_bytes(model.random.bytes(8))
        segments = _segments(model, LineSentence(corpus) if from_file else corpus, seed, bool(callbacks))
        try:
            return train_epoch(model, segments, seed, cur_epoch, total_examples, total_words, report_delay, from_file)
        except Diverged:
            reason = f"weights became infinite or NaN at alpha={model.alpha:g}"
    _leave_to_gensim(model, "training", reason)
    return None


class Word2Vec(models.Word2Vec):
    """gensim's Word2Vec, with the same arguments. Only counting words and training are w2vfast's."""

    # `patch` puts the first five methods on gensim's own class, so they cannot use super().

    @wraps(_GENSIM["__init__"], assigned=["__doc__"])  # type: ignore[misc]
    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        with _one_call(self):
            _GENSIM["__init__"](self, *arguments, **keywords)

    @wraps(_GENSIM["train"], assigned=["__doc__"])
    def train(self, *arguments: Any, **keywords: Any) -> Any:
        with _one_call(self):
            try:
                return _GENSIM["train"](self, *arguments, **keywords)
            except KeyboardInterrupt:
                self._clear_post_train()
                raise
            finally:
                _calls[id(self)].corpus = None

    def _scan_vocab(self, sentences: Any, progress_per: int, trim_rule: Any) -> Any:
        if self.max_vocab_size:
            _leave_to_gensim(self, "counting", "max_vocab_size prunes the counts while they are made")
            return _GENSIM["_scan_vocab"](self, sentences, progress_per, trim_rule)
        # Only in gensim's own constructor is the corpus that is counted sure to be the one that is trained on.
        is_plain = type(self) in (*_SUBCLASSES, *_SUBCLASSES.values())
        store = is_plain and id(self) in _calls and not hasattr(self, "lifecycle_events") and is_constant(sentences)
        first = list(islice(rest := iter(sentences), 1))
        _GENSIM["_scan_vocab"](self, first, progress_per, trim_rule)  # for its checks of the first sentence
        tokens, lines, stored = count_words(self, chain(first, rest), progress_per, store)
        if stored:
            _calls[id(self)].corpus = stored
        return tokens, lines

    def _train_epoch(self, corpus: Any, **keywords: Any) -> Any:
        return _epoch(self, corpus, False, **keywords) or _GENSIM["_train_epoch"](self, corpus, **keywords)

    def _train_epoch_corpusfile(self, path: str, **keywords: Any) -> Any:
        ours = {name: keywords[name] for name in ("cur_epoch", "total_examples", "total_words", "callbacks")}
        return _epoch(self, path, True, **ours) or _GENSIM["_train_epoch_corpusfile"](self, path, **keywords)

    @classmethod
    def load(cls, *arguments: Any, **keywords: Any) -> Any:
        """Load a model that either library saved. It trains further on w2vfast."""
        model = super().load(*arguments, **keywords)
        model.__class__ = _SUBCLASSES.get(type(model), type(model))
        return model

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        """A pickle names gensim's class, so that it opens where w2vfast is not installed."""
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


def patch() -> None:
    """Make gensim's own Word2Vec and FastText count and train on w2vfast, wherever they were imported."""
    for name in _PATCHED:
        setattr(models.Word2Vec, name, vars(Word2Vec)[name])


def unpatch() -> None:
    """Undo `patch`."""
    for name in _PATCHED:
        setattr(models.Word2Vec, name, _GENSIM[name])
