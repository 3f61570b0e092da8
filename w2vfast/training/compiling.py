"""Compiling the training kernel without a corpus: ahead of time, or in another process while this one reads."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from w2vfast.compiler import cache
from w2vfast.compiler.decimals import labelled_lines
from w2vfast.compiler.hashtable import empty_slots, with_room
from w2vfast.compiler.rows import aligned_zeros, extremes, row_type
from w2vfast.compiler.target import CACHE_LINE
from w2vfast.corpus.decoding import TextBlock
from w2vfast.corpus.encoded import encode
from w2vfast.corpus.splitting import split_pieces
from w2vfast.errors import Error
from w2vfast.model.weights import FIRST_ONE, INPUT, NGRAMS, Weights, new_weights
from w2vfast.settings.hyperparameters import MAX_DIM, Hyperparameters, RequestedHyperparameters
from w2vfast.settings.settings import Settings
from w2vfast.system.cluster import SingleProcess
from w2vfast.system.resources import can_start_python, usable_cpus, usable_memory
from w2vfast.system.threads import ThreadPool
from w2vfast.text.ngrams import Hashing, trained_ngrams
from w2vfast.text.tokenizer import Tokenizer
from w2vfast.token_ids import UNKNOWN
from w2vfast.training.defaults import hyperparameters_of
from w2vfast.training.ranks import sharing_for
from w2vfast.training.trainer import Trainer

#: The settings that decide the types of a worker, besides the width of its rows.
_MODE = "model", "objective", "also_hs", "independent_negatives", "exclude_window", "subwords"
_LEAST_MEMORY_BYTES = 1.5e9
#: No job has this width, so the cache has no code for it alone.
_RARE_DIM = 2 * MAX_DIM
_HELPER = """
import json, os, sys
sys.path[:], mode = json.loads(sys.argv[1])
from w2vfast.training.compiling import Settings, compile_training
compile_training(Settings.of(mode | {"threads": 2}), own_width=False)
os._exit(0)
"""


def _any_hyperparameters(asked: RequestedHyperparameters) -> Hyperparameters:
    """Return some that give the job's kernel. Every default rate gives the same precision."""
    return hyperparameters_of(
        asked, sample=0, epochs=1, weight_decay=0, learning_rate=asked.learning_rate or 0.05, min_learning_rate=0
    )


def _mode(settings: Settings) -> dict[str, object]:
    mode = {name: getattr(settings.hyper, name) for name in _MODE}
    mode["precision"] = _any_hyperparameters(settings.hyper).precision
    mode["deterministic"] = settings.job.deterministic and settings.job.threads > 1
    return mode


def _mark(settings: Settings) -> Path:
    """Return an empty file, which says that the mode has been compiled for any width."""
    return cache.entry(__name__, [__name__], _mode(settings))


def compile_training(settings: Settings, own_width: bool) -> None:
    """Compile the kernel by building a dummy trainer."""
    job = replace(settings.job, threads=min(settings.job.threads, 2))
    hyper = _any_hyperparameters(settings.hyper)
    if not own_width:
        hyper = replace(hyper, dim=_RARE_DIM)
    counts = np.ones(2, np.int64)
    rows = dict.fromkeys([INPUT, *hyper.objectives], len(counts))
    ngrams = None
    if hyper.subwords:
        ngrams, buckets = trained_ngrams(Hashing(1, 1, 9), ["a", "b"], counts)
        rows[NGRAMS] = len(buckets)
    kind = row_type(hyper.dim, hyper.precision)
    matrices = {name: aligned_zeros(size, kind) for name, size in rows.items()}
    with sharing_for(job, hyper, 0, SingleProcess()) as sharing:
        trainer = Trainer(np.frombuffer(b"", np.uint32), counts, hyper, sharing, ngrams=ngrams)
        trainer.start(Weights(matrices, hyper.dim), is_long=own_width)
    if not own_width and cache.is_writable():
        with suppress(OSError, Error):
            cache.store(_mark(settings), b"")


def _start_helper(settings: Settings) -> subprocess.Popen[bytes] | None:
    has_room = min(settings.job.threads, usable_cpus()) > 1 and not settings.job.mpi
    if not has_room or not cache.is_writable() or usable_memory() < _LEAST_MEMORY_BYTES:
        return None
    try:
        if _mark(settings).exists():
            return None
    except OSError:  # the source is no longer what was imported, so the helper would compile other code
        return None
    if not can_start_python():
        return None
    cache.announce_compilation()
    command = [sys.executable, "-P", "-c", _HELPER, json.dumps([list(map(str, sys.path)), _mode(settings)])]
    nothing = subprocess.DEVNULL
    with suppress(OSError):
        return subprocess.Popen(command, stdin=nothing, stdout=nothing, stderr=nothing)
    return None


def _compile_small_kernels() -> None:
    extremes(np.zeros((1, CACHE_LINE), np.int16), 0, 0)
    labelled_lines([b""], np.zeros((1, 1), np.float32))


def _wait_for(helper: subprocess.Popen[bytes]) -> None:
    _compile_small_kernels()  # this process has nothing else to do meanwhile
    helper.wait()


@contextmanager
def compiling_beside(settings: Settings) -> Iterator[Callable[[], object]]:
    """Compile in a helper process, and yield a function that waits for it.

    If it fails, this process compiles what it needs.
    """
    helper = _start_helper(settings)
    if helper is None:
        yield lambda: None
        return
    with helper:
        try:
            yield partial(_wait_for, helper)
        except BaseException:
            helper.kill()
            raise


def compile_all(settings: Settings) -> None:
    """Compile all that a job with these settings needs, on a large text too."""
    with compiling_beside(settings) as wait, ThreadPool(1) as pool:
        corpus = split_pieces(encode([TextBlock(b"a b\n", "")], None, pool), Tokenizer(lowercase=True), None, pool)
        corpus.renumbered(corpus.vocabulary.take(np.zeros(1, np.uint32)), np.array([0, UNKNOWN], np.uint32), None, pool)
        _ = corpus.is_paired
        with_room(empty_slots(), 10_000)
        hyper = _any_hyperparameters(settings.hyper)
        new_weights(2, hyper, pool, one=FIRST_ONE if hyper.precision == "int16" else 1)
        _compile_small_kernels()
        compile_training(settings, own_width=True)
        wait()
    compile_training(settings, own_width=False)
