"""A gensim model's settings, tables and matrices, as the trainer takes them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from w2vfast.arrays import Array, batches
from w2vfast.gensim.choice import has_subwords, threads_of
from w2vfast.gensim.segments import segment_tokens
from w2vfast.model.fixed_point import default_precision
from w2vfast.model.huffman import Paths
from w2vfast.model.weights import INPUT, NGRAMS, Weights, from_floats, one_for_start
from w2vfast.parallel.hogwild import Hogwild
from w2vfast.settings.hyperparameters import Hyperparameters
from w2vfast.system.cores import Threads
from w2vfast.system.progress import progress_shown
from w2vfast.system.signals import defer_signals
from w2vfast.text.ngrams import NgramLists, by_frequency
from w2vfast.training.trainer import Trainer

#: Sound training moves no number beyond this many times the largest at the start, or beyond that many.
_MOST_GROWTH = 30
_LONG_EPOCH = 1_000_000  # tokens
_TOKENS_PER_ROW = 20
_CERTAIN = 2**32 - 1
_NO_IDS = np.frombuffer(b"", np.uint32)


class Diverged(Exception):
    """Training has diverged. The model's own matrices are as they were."""


def _matrices(model: Any) -> dict[str, Array]:
    """Return views of the model's matrices. gensim numbers a tree's nodes towards the root, and we from it."""
    matrices = {INPUT: model.wv.vectors_vocab if has_subwords(model) else model.wv.vectors}
    if model.negative:
        matrices["ns"] = model.syn1neg
    if model.hs:
        matrices["hs"] = model.syn1[: len(model.wv) - 1][::-1]
    return matrices


def _tree(model: Any) -> Paths:
    nodes = model.wv.expandos["point"]
    codes = model.wv.expandos["code"]
    steps = 2 * (len(model.wv) - 2 - np.concatenate(nodes)) + 1 - np.concatenate(codes)
    return Paths(np.cumsum([0, *map(len, nodes)]), steps.astype(np.uint32))


def _trainer(model: Any, seed: int, ngrams: NgramLists | None, threads: Threads, tokens: float) -> Trainer:
    """Build a trainer.

    The noise distribution and the subsampling are read from the model's tables, which its user may have edited.
    """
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
    sharing = Hogwild(threads, int(min(tokens, segment_tokens(threads.size))), tokens * model.epochs, hyper.dim)
    tree = _tree(model) if model.hs else None
    return Trainer(_NO_IDS, noise, hyper, sharing, keep=keep, tree=tree, ngrams=ngrams)


def _scales(locks: Array, rows: int) -> Array:
    """Return each row's lock factor, or none if all are 1. gensim repeats a short array of them."""
    if (locks == 1).all():
        return np.zeros(0, np.float32)
    return np.resize(locks, rows).astype(np.float32)


def _ngrams(model: Any) -> tuple[NgramLists, Array]:
    buckets = model.wv.buckets_word
    return by_frequency(
        NgramLists(np.cumsum([0, *map(len, buckets)]), np.concatenate(buckets)), model.wv.expandos["count"]
    )


def _largest(weights: Weights) -> float:
    """Return the largest absolute weight, or NaN if there is one."""
    extremes = [0.0]
    for matrix in weights.matrices.values():
        extremes += [matrix["values"].max(initial=0), -float(matrix["values"].min(initial=0))]
    return float(np.max(extremes)) / weights.one


def _scale(trainer: Trainer, matrices: dict[str, Array], scales: Array, tokens: float) -> int:
    """Return the number that stands for 1.0. Only a long epoch repays converting the matrices to 16 bits and back."""
    is_long = tokens > max(_LONG_EPOCH, _TOKENS_PER_ROW * sum(map(len, matrices.values())))
    if is_long and default_precision(trainer.hyper) == "int16" and np.isin(scales, (0, 1)).all():
        return one_for_start(dict(matrices))
    return 1


@contextmanager
def trainer_of(model: Any, seed: int, tokens: float) -> Iterator[Trainer]:
    """Yield a trainer on padded copies of the model's matrices.

    Unless they diverge, they are copied back however it ends.
    """
    matrices = _matrices(model)
    ngrams = None
    if has_subwords(model) and model.wv.bucket:
        ngrams, buckets = _ngrams(model)
        matrices[NGRAMS] = model.wv.vectors_ngrams[buckets]
    scales = _scales(np.ones(1) if has_subwords(model) else model.wv.vectors_lockf, len(model.wv))

    with Threads(threads_of(model)) as threads:
        with progress_shown():  # a wait for the compiler is announced
            trainer = _trainer(model, seed, ngrams, threads, tokens)
            weights = from_floats(dict(matrices), _scale(trainer, matrices, scales, tokens))
            trainer.start(weights, scales, trainer.is_long(tokens * model.epochs, threads.size))
        limit = _MOST_GROWTH * max(1.0, _largest(weights))
        is_sound = True
        try:
            yield trainer
        except Diverged:
            is_sound = False
        finally:
            with defer_signals():
                is_sound = is_sound and _largest(weights) <= limit and not weights.have_exploded()
                if is_sound:
                    for name, matrix in matrices.items():
                        for rows in batches(matrix):
                            matrix[rows] = weights.values(name)[rows]
                    if ngrams:
                        model.wv.vectors_ngrams[buckets] = matrices[NGRAMS]
                model.wv.norms = None
    if not is_sound:
        raise Diverged
