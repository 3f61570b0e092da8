"""One call of gensim's constructor or of `train`: its counting and its epochs, each on the engine that suits it.

Our engine is imported only when it is needed.
"""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from gensim import models
from gensim.models.word2vec import LineSentence

from w2vfast.gensim import choice

if TYPE_CHECKING:
    from w2vfast.gensim.segments import StoredSegments

_PATCHED = "__init__", "train", "_scan_vocab", "_train_epoch", "_train_epoch_corpusfile"
#: gensim's own methods.
GENSIM: dict[str, Callable[..., Any]] = {name: getattr(models.Word2Vec, name) for name in _PATCHED}


@dataclass
class Call:
    """What lasts for one call. On the model, it would be saved with it."""

    corpus: "StoredSegments | None" = None
    warned: set[str] = field(default_factory=set)


#: The running calls, by model and thread.
_calls: dict[tuple[int, int], Call] = {}
#: Each model has a lock. We train on a copy of the matrices, so two threads' epochs on one model must take turns.
_epoch_locks: WeakValueDictionary[int, Any] = WeakValueDictionary()
_making_a_lock = threading.Lock()


def _key(model: Any) -> tuple[int, int]:
    return id(model), threading.get_ident()


@contextmanager
def one_call(model: Any) -> Iterator[None]:
    if _key(model) in _calls:  # the constructor calls `train`
        yield
        return
    _calls[_key(model)] = Call()
    try:
        yield
    finally:
        del _calls[_key(model)]


def current_call(model: Any) -> Call:
    return _calls.get(_key(model)) or Call()


def _leave_to_gensim(model: Any, work: str, reason: str) -> None:
    warned = current_call(model).warned
    if work not in warned:
        warned.add(work)
        warnings.warn(f"w2vfast leaves {work} to gensim: {reason}", RuntimeWarning, stacklevel=2)


def scan_vocabulary(model: Any, sentences: Any, progress_per: int, trim_rule: Any, trains_next: bool) -> Any:
    """Count the words. If the constructor trains on the same corpus next, that is stored as it is counted."""
    if model.max_vocab_size:
        _leave_to_gensim(model, "counting", "max_vocab_size prunes the counts while they are made")
        return GENSIM["_scan_vocab"](model, sentences, progress_per, trim_rule)
    rest = iter(sentences)
    start = []
    tokens = 0
    for sentence in rest:
        start.append(sentence if isinstance(sentence, str) else list(sentence))  # an iterator may reuse its list
        tokens += len(start[-1]) + 1
        if tokens > choice.SMALL_CORPUS_TOKENS:
            break
    else:
        return GENSIM["_scan_vocab"](model, start, progress_per, trim_rule)

    from w2vfast.gensim.passes import count_words

    GENSIM["_scan_vocab"](model, start[:1], progress_per, trim_rule)  # for its checks of the first sentence
    store = trains_next and _key(model) in _calls and choice.is_constant(sentences)
    tokens, lines, current_call(model).corpus = count_words(model, chain(start, rest), progress_per, store)
    return tokens, lines


def _our_epoch(model: Any, corpus: Any, from_file: bool, keywords: dict[str, Any]) -> tuple[int, int, int] | None:
    """Train an epoch and return its counts, or return None if gensim must train it."""
    total_examples = keywords.get("total_examples")
    total_words = keywords.get("total_words")
    if from_file and not total_words:
        return None  # gensim has the error message
    tokens = choice.epoch_tokens(model, corpus, total_examples, total_words)
    if choice.is_small(model, tokens):
        return None
    if reason := choice.obstacle(model):
        _leave_to_gensim(model, "training", reason)
        return None

    from w2vfast.gensim.engine import Diverged
    from w2vfast.gensim.passes import EpochPlan, fresh_segments, stored_segments, train_epoch

    seed = int.from_bytes(model.random.bytes(8))
    sentences = LineSentence(corpus) if from_file else corpus
    call = current_call(model)
    if keywords.get("callbacks") or not (call.corpus or choice.is_constant(sentences)):
        segments = fresh_segments(model, sentences)
    else:
        call.corpus = call.corpus or stored_segments(model, sentences)
        segments = call.corpus.shuffled(model.wv.key_to_index, seed)
    number = keywords.get("cur_epoch", 0)
    plan = EpochPlan(number, total_examples, total_words, keywords.get("report_delay", 1.0), from_file, tokens)
    try:
        return train_epoch(model, segments, seed, plan)
    except Diverged:
        _leave_to_gensim(model, "training", f"it diverged at alpha={model.alpha:g}; a lower one may be faster")
        return None


def run_epoch(model: Any, corpus: Any, from_file: bool, keywords: dict[str, Any]) -> Any:
    with _making_a_lock:
        lock = _epoch_locks.setdefault(id(model), threading.RLock())
    with lock:
        counts = _our_epoch(model, corpus, from_file, keywords)
        if counts is None:
            counts = GENSIM["_train_epoch_corpusfile" if from_file else "_train_epoch"](model, corpus, **keywords)
        if keywords.get("callbacks") and choice.has_subwords(model):
            model.wv.adjust_vectors()  # callbacks read the words' vectors, and not their own rows
    return counts
