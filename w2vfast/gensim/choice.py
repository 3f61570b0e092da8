"""Which engine does a piece of work. It depends only on the job, so one worker always gives the same vectors.

Nothing here needs Numba, so a script with small jobs never waits for it.
"""

import math
from typing import Any

import numpy as np
from gensim import models
from gensim.models.word2vec import LineSentence, PathLineSentences, Text8Corpus

from w2vfast.settings.hyperparameters import MAX_DIM, MAX_NEGATIVE
from w2vfast.system.resources import usable_cpus

#: gensim's methods that our epoch takes the place of.
_REPLACED = "_do_train_job", "_do_train_epoch", "_job_producer", "_worker_loop", "_worker_loop_corpusfile"
#: gensim counts fewer tokens than these before we have started.
SMALL_CORPUS_TOKENS = 1_000_000
#: What it costs us to start: once in a process, in each epoch, and for each number in the input matrix.
_START_SECONDS = 1.0
_EPOCH_SECONDS = 0.005
_SECONDS_PER_NUMBER = 2e-8
_GENSIMS_MULTIPLICATIONS_PER_SECOND = 2.5e9  # on one thread, roughly
_SAMPLED_SENTENCES = 100


def has_subwords(model: Any) -> bool:
    return isinstance(model, models.FastText)


def threads_of(model: Any) -> int:
    return min(model.workers, usable_cpus()) if model.workers > 0 else usable_cpus()


def _is_gensims(method: Any) -> bool:
    code = getattr(method, "__code__", None)
    return code is not None and code.co_filename in _GENSIM_FILES


_GENSIM_FILES = {kind.estimate_memory.__code__.co_filename for kind in (models.Word2Vec, models.FastText)}


def obstacle(model: Any) -> str | None:
    """Return why the trainer cannot do what gensim would."""
    for name in _REPLACED:
        if not _is_gensims(getattr(model, name)):
            return f"{type(model).__name__} has a training step of its own ({name})"
    if not (model.window > 0 and 0 <= model.negative <= MAX_NEGATIVE and 0 < model.wv.vector_size <= MAX_DIM):
        return f"it takes a window from 1, negative up to {MAX_NEGATIVE:,} and vector_size up to {MAX_DIM:,}"
    if model.hs and not all(getattr(nodes, "ndim", 0) and len(nodes) for nodes in model.wv.expandos["point"]):
        return "some word has no path in the Huffman tree"
    inputs = model.wv.vectors
    if has_subwords(model):
        inputs = model.wv.vectors_vocab
        if (model.wv.vectors_vocab_lockf != 1).any() or (model.wv.vectors_ngrams_lockf != 1).any():
            return "it cannot lock rows of a FastText model"
    if len(inputs) != len(model.wv) or (model.negative and len(model.syn1neg) != len(model.wv)):
        return "the matrices do not have a row for each key"
    return None


def epoch_tokens(model: Any, corpus: Any, total_examples: int | None, total_words: int | None) -> float:
    """Estimate an epoch's tokens. A list is looked at, since scripts often pass the totals of another corpus."""
    if type(corpus) in (list, tuple):
        sample = corpus[:: len(corpus) // _SAMPLED_SENTENCES + 1]
        if all(hasattr(sentence, "__len__") for sentence in sample):
            return len(corpus) * sum(map(len, sample)) / max(1, len(sample))
    if total_words:
        return total_words
    if total_examples and model.corpus_count and model.corpus_total_words:
        return total_examples * model.corpus_total_words / model.corpus_count
    return math.inf


def is_small(model: Any, tokens: float) -> bool:
    """Return whether gensim is likely to finish such an epoch, and the calls of its kind, before we would."""
    if model.workers <= 0:  # gensim would train nothing
        return False
    dim = model.wv.vector_size
    outputs = (1 + model.negative if model.negative else 0) + (math.log2(1 + len(model.wv)) if model.hs else 0)
    rows_per_word = 20 if has_subwords(model) else 1
    context = model.window + 1
    rows = context * (outputs + rows_per_word / 3) if model.sg else outputs + context * rows_per_word
    seconds = tokens * 3 * max(dim, 32) * rows / _GENSIMS_MULTIPLICATIONS_PER_SECOND / threads_of(model)
    gain = seconds / 2 - _EPOCH_SECONDS - _SECONDS_PER_NUMBER * len(model.wv) * dim * rows_per_word**0.5
    return gain * model.epochs * (1 + model.train_count) < _START_SECONDS


def is_constant(sentences: Any) -> bool:
    """Return whether every pass is sure to give the same, as long as none of the user's code runs."""
    if type(sentences) in (list, tuple):
        return set(map(type, sentences)) <= {list, tuple, np.ndarray}
    return type(sentences) in (LineSentence, PathLineSentences, Text8Corpus)
