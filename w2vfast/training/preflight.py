"""What can be found wrong, or worth a warning, before any training time is spent."""

import logging
import os
import shutil
from pathlib import Path

from w2vfast.compiler.rows import row_type
from w2vfast.config import Settings
from w2vfast.corpus.encoded import Corpus
from w2vfast.corpus.sources import Source
from w2vfast.errors import Error, UsageError
from w2vfast.model.hyperparameters import Hyperparameters
from w2vfast.model.sampling import keep_probabilities
from w2vfast.system.files import check_outputs, is_stream, uncompressed_name
from w2vfast.system.resources import usable_memory
from w2vfast.training.schedule import multiplications_per_token
from w2vfast.vectors.formats.dispatch import check_words, format_for

log = logging.getLogger(__name__)
#: Besides the matrices: Python with Numba, and each word's string, count and tables.
_FIXED_BYTES, _BYTES_PER_WORD = 200e6, 200
_MULTIPLICATIONS_PER_SECOND = 2e10  # on one thread, roughly
_SLOW_SOFTMAX_WORDS = 2000


def check_paths(settings: Settings, *sources: Source) -> None:
    inputs = [settings.read_vocab, settings.init_from, settings.checkpoint]
    inputs += [path for source in sources for path in (*source.paths, source.encoded)]
    check_outputs([settings.output, settings.save_output, settings.save_vocab, settings.metrics], inputs)
    if (
        settings.checkpoint
        and settings.init_from
        and Path(settings.checkpoint).resolve() == Path(settings.init_from).resolve()
    ):
        raise UsageError("--checkpoint would overwrite --init-from; give the new run a directory of its own")


def check_memory(settings: Settings, words: int, extra_rows: int = 0) -> None:
    rows = words * (1 + len(settings.objectives)) + extra_rows
    needed, usable = rows * row_type(settings.dim).itemsize + words * _BYTES_PER_WORD + _FIXED_BYTES, usable_memory()
    if needed > usable:
        raise Error(
            f"{words:,} words at --dim {settings.dim} need {needed / 1e9:.1f} GB of memory, and this job may use "
            f"{usable / 1e9:.1f} GB; lower --dim, --max-vocab or --threads, or raise --min-count"
        )


def check_vector_files(settings: Settings, words: list[str]) -> None:
    for path in settings.output, settings.save_output:
        if path is None or is_stream(path):
            continue
        if settings.init_from:  # only old words can hold a space
            check_words(words, format_for(path, settings.format))
        least, free = 4 * len(words) * settings.dim, shutil.disk_usage(Path(path).resolve().parent).free
        if least > free and os.path.basename(path) == str(uncompressed_name(path)):
            raise Error(f"cannot write {path}: it needs {least / 1e6:,.0f} MB, and {free / 1e6:,.0f} MB are free")


def warn_of_costs(corpus: Corpus, settings: Settings) -> None:
    words = len(corpus.vocabulary)
    kept = (keep_probabilities(corpus.vocabulary.counts, settings.sample) * corpus.occurrences).sum()
    if (dropped := 1 - kept / corpus.tokens) > 0.5:
        log.warning(
            "--sample %g drops %.0f%% of the tokens; on a small vocabulary, such as a graph's, use --sample 0",
            *(settings.sample, 100 * dropped),
        )
    if settings.objective == "softmax" and words >= _SLOW_SOFTMAX_WORDS:
        work = kept * settings.epochs * multiplications_per_token(Hyperparameters.of(settings), words)
        log.warning(
            "softmax scores all %s words for each prediction, %s times the arithmetic of "
            "--objective nce --negative 25: expect roughly %s CPU-minutes. --max-vocab lowers the cost",
            *(f"{words:,}", f"{words // 26:,}", f"{work / _MULTIPLICATIONS_PER_SECOND / 60:,.1f}"),
        )
