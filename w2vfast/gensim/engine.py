"""A gensim model's settings, tables and matrices, as the trainer takes them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from gensim import models

from w2vfast.arrays import Array, batches
from w2vfast.compiler.rows import aligned_zeros, row_type
from w2vfast.gensim.segments import segment_tokens
from w2vfast.model.huffman import Paths
from w2vfast.model.weights import INPUT, NGRAMS, Weights
from w2vfast.parallel.hogwild import Hogwild
from w2vfast.settings.hyperparameters import MAX_DIM, MAX_NEGATIVE, Hyperparameters
from w2vfast.subwords.lists import by_frequency
from w2vfast.system.cores import Threads
from w2vfast.system.resources import usable_cpus
from w2vfast.system.signals import defer_signals
from w2vfast.training.trainer import Trainer
from w2vfast.vectors.ngrams import NgramLists

#: gensim's methods that our epoch takes the place of.
_REPLACED = "_do_train_job", "_do_train_epoch", "_job_producer", "_worker_loop", "_worker_loop_corpusfile"
_CERTAIN = 2**32 - 1
_NO_IDS = np.frombuffer(b"", np.uint32)


class Diverged(Exception):
    """The model's own matrices are as they were."""


def _has_subwords(model: Any) -> bool:
    return isinstance(model, models.FastText)


def _matrices(model: Any) -> dict[str, Array]:
    """Views of the model's own. gensim numbers a tree's nodes towards the root, and we from it."""
    matrices = {INPUT: model.wv.vectors_vocab if _has_subwords(model) else model.wv.vectors}
    if model.negative:
        matrices["ns"] = model.syn1neg
    if model.hs:
        matrices["hs"] = model.syn1[: len(model.wv) - 1][::-1]
    return matrices


def obstacle(model: Any) -> str | None:
    """Why the trainer cannot do what gensim would."""
    for name in _REPLACED:
        method = getattr(model, name)
        if getattr(method, "__func__", method) is not getattr(
            models.FastText if _has_subwords(model) else models.Word2Vec, name
        ):
            return f"{type(model).__name__} has a training step of its own ({name})"
    if not (model.window > 0 and 0 <= model.negative <= MAX_NEGATIVE and 0 < model.wv.vector_size <= MAX_DIM):
        return f"it takes a window from 1, negative up to {MAX_NEGATIVE:,} and vector_size up to {MAX_DIM:,}"
    if model.hs and not all(np.ndim(nodes) and len(nodes) for nodes in model.wv.expandos["point"]):
        return "some word has no path in the Huffman tree"
    if _has_subwords(model) and (np.r_[model.wv.vectors_vocab_lockf, model.wv.vectors_ngrams_lockf] != 1).any():
        return "it cannot lock rows of a FastText model"
    if len(_matrices(model)[INPUT]) != len(model.wv) or (model.negative and len(model.syn1neg) != len(model.wv)):
        return "the matrices do not have a row for each key"
    return None


def _tree(model: Any) -> Paths:
    nodes = model.wv.expandos["point"]
    codes = model.wv.expandos["code"]
    steps = 2 * (len(model.wv) - 2 - np.concatenate(nodes)) + 1 - np.concatenate(codes)
    return Paths(np.cumsum([0, *map(len, nodes)]), steps.astype(np.uint32))


def threads_of(model: Any) -> int:
    return min(model.workers, usable_cpus()) if model.workers > 0 else usable_cpus()


def _trainer(model: Any, seed: int, ngrams: NgramLists | None, threads: Threads, tokens: int) -> Trainer:
    """The noise distribution and the subsampling are read from the model's tables, which its user may have edited."""
    hyper = Hyperparameters(
        model="skipgram" if model.sg else "cbow",
        objective="ns" if model.negative else "hs",
        also_hs=bool(model.negative and model.hs),
        dim=model.wv.vector_size,
        window=int(model.window),
        fixed_window=not model.shrink_windows,
        negative=int(model.negative),
        noise_exponent=1,
        subwords=ngrams is not None,
        cbow_mean=bool(model.cbow_mean),
        sample=0,
        epochs=1,
        learning_rate=float(model.alpha),
        min_learning_rate=float(model.min_alpha),
        seed=seed,
    )
    noise = np.ones(len(model.wv))
    if model.negative:
        noise = np.maximum(np.diff(model.cum_table.astype(float), prepend=0), 1e-30)
    keep = model.wv.expandos["sample_int"] / _CERTAIN if model.sample else None
    sharing = Hogwild(threads, min(tokens, segment_tokens(threads.size)), tokens * model.epochs, hyper.dim)
    tree = _tree(model) if model.hs else None
    return Trainer(_NO_IDS, noise, hyper, sharing, keep=keep, tree=tree, ngrams=ngrams)


def _scales(locks: Array, rows: int) -> Array:
    """gensim repeats a short array of them."""
    if (locks == 1).all():
        return np.zeros(0, np.float32)
    return np.resize(locks, rows).astype(np.float32)


def _ngrams(model: Any) -> tuple[NgramLists, Array]:
    buckets = model.wv.buckets_word
    return by_frequency(
        NgramLists(np.cumsum([0, *map(len, buckets)]), np.concatenate(buckets)), model.wv.expandos["count"]
    )


@contextmanager
def trainer_of(model: Any, seed: int, tokens: int) -> Iterator[Trainer]:
    """It trains on padded copies of the model's matrices, which are copied back however the block ends."""
    matrices = _matrices(model)
    dim = model.wv.vector_size
    ngrams = None
    rows = {name: np.arange(len(matrix)) for name, matrix in matrices.items()}
    if _has_subwords(model) and model.wv.bucket:
        matrices[NGRAMS] = model.wv.vectors_ngrams
        (ngrams, rows[NGRAMS]) = _ngrams(model)
    weights = Weights({name: aligned_zeros(len(rows[name]), row_type(dim)) for name in rows}, dim)
    parts = [(name, part) for name in rows for part in batches(weights.values(name))]
    for name, part in parts:
        weights.values(name)[part] = matrices[name][rows[name][part]]
    with Threads(threads_of(model)) as threads:
        trainer = _trainer(model, seed, ngrams, threads, tokens)
        trainer.start(weights, _scales(np.ones(1) if _has_subwords(model) else model.wv.vectors_lockf, len(model.wv)))
        try:
            yield trainer
        finally:
            with defer_signals():
                is_finite = weights.are_finite()
                if is_finite:
                    for name, part in parts:
                        matrices[name][rows[name][part]] = weights.values(name)[part]
                model.wv.norms = None
    if not is_finite:
        raise Diverged
