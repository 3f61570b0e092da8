"""What can be found wrong, or worth a warning, before any training time is spent."""

import os
import shutil
from collections import Counter
from pathlib import Path

from w2vfast.compiler.rows import row_type
from w2vfast.corpus.encoded import Corpus
from w2vfast.corpus.sources import Source
from w2vfast.errors import Error, UsageError
from w2vfast.model.sampling import keep_probabilities
from w2vfast.settings.declarations import Settings
from w2vfast.system.files import PathLike, uncompressed_name
from w2vfast.system.outputs import check_outputs, is_stream
from w2vfast.system.progress import logger
from w2vfast.system.resources import usable_memory
from w2vfast.system.store import MANIFEST
from w2vfast.training.rows import ModelRows
from w2vfast.training.schedule import cpu_seconds
from w2vfast.vectors.formats.dispatch import check_words, format_for, warn_of_suffix

log = logger(__name__)
#: Besides the matrices: Python with Numba, and each word's string, count and tables.
_FIXED_BYTES = 200e6
_BYTES_PER_WORD = 200
_SLOW_SOFTMAX_WORDS = 2000


def check_paths(settings: Settings, corpus: Source, held_out: Source | None) -> None:
    sources = [corpus, held_out] if held_out else [corpus]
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
    needed = rows * row_type(settings.dim).itemsize + words * _BYTES_PER_WORD + _FIXED_BYTES
    usable = usable_memory()
    if needed > usable:
        raise Error(
            f"{words:,} words at --dim {settings.dim} need {needed / 1e9:.1f} GB of memory, and this job may use "
            f"{usable / 1e9:.1f} GB; lower --dim, --max-vocab or --threads, or raise --min-count"
        )


def check_run(settings: Settings, corpus: Corpus, rows: ModelRows, extra_rows: int, checkpoint_bytes: int) -> None:
    """Refuse what would fail later. Threads keep the extra rows. The checkpoint's bytes are besides its weights."""
    if settings.update:  # it keeps a copy of the rows that it trains
        extra_rows += 2 * len(corpus.vocabulary) + rows.ngram_rows
    check_memory(settings, len(rows.words), rows.ngram_rows + extra_rows)
    _check_disks(settings, rows, checkpoint_bytes)
    for path in settings.vector_files:
        warn_of_suffix(path, settings.format)
        check_words(rows.words, format_for(path, settings.format))
    if (
        settings.subwords
        and settings.output
        and format_for(settings.output, settings.format) not in ("npz", "fasttext")
    ):
        log.warning(
            "%s will not hold the n-grams of --subwords, so unknown words will have no vectors; write an npz file",
            settings.output,
        )
    if settings.keep_output and settings.output and format_for(settings.output, settings.format) != "npz":
        log.warning("%s will not hold the output side, which `recommend` needs; write an npz file", settings.output)
    _warn_of_costs(corpus, settings)


def _least_file_bytes(settings: Settings, rows: ModelRows, format: str) -> int:
    vectors = len(rows.words)
    word_bytes = 0
    if format in ("text", "glove"):
        vectors *= 2  # a decimal takes at least twice the room
    elif format == "npz":
        word_bytes = sum(map(len, rows.words))
        vectors += rows.ngram_rows + (len(rows.words) if settings.keep_output else 0)
    elif format == "fasttext":
        vectors += len(rows.words) + (settings.buckets if settings.subwords else 0)
    return 4 * settings.dim * vectors + word_bytes


def _check_disks(settings: Settings, rows: ModelRows, other_checkpoint_bytes: int) -> None:
    """A save needs room for two copies of the weights. The outputs come when one copy is left."""
    output_bytes = Counter[int]()  # by device
    for path in settings.vector_files:
        is_compressed = os.path.basename(path) != str(uncompressed_name(path))
        if not is_stream(path) and not is_compressed:
            directory = Path(path).resolve().parent
            device = directory.stat().st_dev
            output_bytes[device] += _least_file_bytes(settings, rows, format_for(path, settings.format))
            _check_room(path, directory, output_bytes[device])
    if settings.checkpoint:
        weights = 4 * settings.dim * (len(rows.words) * (1 + len(settings.objectives)) + rows.ngram_rows)
        beside = output_bytes[os.stat(settings.checkpoint).st_dev]
        needed = other_checkpoint_bytes + weights + max(weights, beside)
        _check_room(f"the checkpoint {settings.checkpoint}", settings.checkpoint, needed)


def _check_room(what: PathLike, directory: PathLike, needed: int) -> None:
    if needed > (free := shutil.disk_usage(directory).free):
        raise Error(
            f"cannot write {what}: the run needs {needed / 1e6:,.1f} MB of disk space there, "
            f"and {free / 1e6:,.1f} MB are free"
        )


def _warn_of_costs(corpus: Corpus, settings: Settings) -> None:
    words = len(corpus.vocabulary)
    kept = (keep_probabilities(corpus.vocabulary.counts, settings.sample) * corpus.occurrences).sum()
    if (dropped := 1 - kept / corpus.tokens) > 0.5:
        log.warning(
            "--sample %g drops %.0f%% of the tokens; on a small vocabulary, such as a graph's, use --sample 0",
            *(settings.sample, 100 * dropped),
        )
    if settings.objective == "softmax" and words >= _SLOW_SOFTMAX_WORDS:
        minutes = cpu_seconds(settings, words, kept * settings.epochs) / 60
        log.warning(
            "softmax scores all %s words for each prediction, %s times the arithmetic of "
            "--objective nce --negative 25: expect roughly %s CPU-minutes. --max-vocab lowers the cost",
            *(f"{words:,}", f"{words // 26:,}", f"{minutes:,.1f}"),
        )
