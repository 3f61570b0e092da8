"""What can be found wrong, or worth a warning, before any training time is spent."""

import os
import shutil
from collections import Counter
from pathlib import Path

from w2vfast.compiler.rows import row_type
from w2vfast.config import Settings
from w2vfast.corpus.encoded import Corpus
from w2vfast.corpus.sources import Source
from w2vfast.errors import Error, UsageError
from w2vfast.model.hyperparameters import Hyperparameters
from w2vfast.model.sampling import keep_probabilities
from w2vfast.system.files import PathLike, uncompressed_name
from w2vfast.system.outputs import check_outputs, is_stream
from w2vfast.system.progress import logger
from w2vfast.system.resources import usable_memory
from w2vfast.system.store import MANIFEST
from w2vfast.training.schedule import multiplications_per_token
from w2vfast.vectors.formats.dispatch import check_words, format_for

log = logger(__name__)
#: Besides the matrices: Python with Numba, and each word's string, count and tables.
_FIXED_BYTES, _BYTES_PER_WORD = 200e6, 200
_MULTIPLICATIONS_PER_SECOND = 2e10  # on one thread, roughly
_SLOW_SOFTMAX_WORDS = 2000


def check_paths(settings: Settings, *sources: Source) -> None:
    inputs = [settings.read_vocab, settings.init_from, settings.update, settings.phrases, settings.checkpoint]
    if settings.checkpoint and (Path(settings.checkpoint) / MANIFEST).exists():
        # What an earlier start wrote is no part of the corpus. That start checked that it replaced no input.
        for source in sources:
            source.leave_out(settings.outputs)
    inputs += [path for source in sources for path in (*source.paths, source.encoded)]
    check_outputs(settings.outputs, inputs)
    for name, old in ("--init-from", settings.init_from), ("--update", settings.update):
        if (
            settings.checkpoint
            and isinstance(old, str | os.PathLike)
            and Path(old).resolve() == Path(settings.checkpoint).resolve()
        ):
            raise UsageError(f"--checkpoint would overwrite {name}; give the new run a directory of its own")


def check_memory(settings: Settings, words: int, extra_rows: int = 0) -> None:
    rows = words * (1 + len(settings.objectives)) + extra_rows
    needed, usable = rows * row_type(settings.dim).itemsize + words * _BYTES_PER_WORD + _FIXED_BYTES, usable_memory()
    if needed > usable:
        raise Error(
            f"{words:,} words at --dim {settings.dim} need {needed / 1e9:.1f} GB of memory, and this job may use "
            f"{usable / 1e9:.1f} GB; lower --dim, --max-vocab or --threads, or raise --min-count"
        )


def check_vector_files(settings: Settings, words: list[str]) -> None:
    for path in filter(None, (settings.output, settings.save_output)):
        check_words(words, format_for(path, settings.format))


def check_disks(settings: Settings, words: int, ngrams: int, other_checkpoint_bytes: int) -> None:
    """A save needs room for two copies of the weights. The outputs come when one copy is left."""
    matrix, outputs = 4 * words * settings.dim, Counter[int]()
    for path in filter(None, (settings.output, settings.save_output)):
        if not is_stream(path) and os.path.basename(path) == str(uncompressed_name(path)):
            directory, is_text = Path(path).resolve().parent, format_for(path, settings.format) in ("text", "glove")
            buckets = {"npz": ngrams, "fasttext": words + settings.buckets * settings.subwords}
            extra = 4 * settings.dim * buckets.get(format_for(path, settings.format), 0)
            outputs[directory.stat().st_dev] += matrix * (2 if is_text else 1) + extra  # at least
            _check_room(path, directory, outputs[directory.stat().st_dev])
    if settings.checkpoint:
        weights, beside = matrix * (1 + len(settings.objectives)), outputs[os.stat(settings.checkpoint).st_dev]
        weights += 4 * ngrams * settings.dim
        needed = other_checkpoint_bytes + weights + max(weights, beside)
        _check_room(f"the checkpoint {settings.checkpoint}", settings.checkpoint, needed)


def _check_room(what: PathLike, directory: PathLike, needed: int) -> None:
    if needed > (free := shutil.disk_usage(directory).free):
        raise Error(
            f"cannot write {what}: the run needs {needed / 1e6:,.1f} MB of disk space there, "
            f"and {free / 1e6:,.1f} MB are free"
        )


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
