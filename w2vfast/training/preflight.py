"""What can be found wrong, or worth a warning, before any training time is spent."""

import os
from collections import Counter
from pathlib import Path

from w2vfast.compiler.rows import row_type
from w2vfast.corpus.encoded import Corpus
from w2vfast.errors import Error, flag
from w2vfast.formats.dispatch import check_words, report_left_out
from w2vfast.settings.hyperparameters import Hyperparameters, ModelSettings
from w2vfast.settings.running import OutputSettings
from w2vfast.settings.settings import Settings
from w2vfast.system.files import uncompressed_name
from w2vfast.system.outputs import is_stream
from w2vfast.system.progress import logger
from w2vfast.system.resources import check_room, usable_memory
from w2vfast.training.defaults import dropped_share
from w2vfast.training.outputs import VectorFile
from w2vfast.training.rows import RowLayout
from w2vfast.training.schedule import cpu_seconds

log = logger(__name__)
#: Besides the matrices: Python with Numba, and each word's string, count and tables.
_FIXED_BYTES = 200e6
_BYTES_PER_WORD = 200
_SLOW_SOFTMAX_WORDS = 2000


def check_memory(hyper: ModelSettings, precision: str, words: int, extra_rows: int = 0) -> None:
    rows = words * (1 + len(hyper.objectives)) + extra_rows
    needed = rows * row_type(hyper.dim, precision).itemsize + words * _BYTES_PER_WORD + _FIXED_BYTES
    usable = usable_memory()
    if needed > usable:
        raise Error(
            f"{words:,} words at {flag('dim', hyper.dim)} need {needed / 1e9:.1f} GB of memory, and this job may use "
            f"{usable / 1e9:.1f} GB; lower {flag('dim')}, {flag('max_vocab')} or {flag('threads')}, "
            f"or raise {flag('min_count')}"
        )


def check_peak_memory(
    settings: Settings, hyper: Hyperparameters, corpus: Corpus, rows: RowLayout, extra_rows: int
) -> None:
    """Refuse what would fail later. Threads keep the extra rows."""
    floats = 0  # rows of float32 beside the weights
    if settings.start.update:  # it keeps a copy of the rows that it trains
        floats += 2 * len(corpus.vocabulary) + rows.ngram_rows
    if hyper.precision == "int16" and (settings.start.update or settings.start.init_from is not None):
        floats += len(rows.words) * (1 + len(hyper.objectives)) + rows.ngram_rows
    elif hyper.precision == "int16":
        floats += rows.ngram_rows + len(rows.words) * settings.outputs.keep_output
    if hyper.subwords or rows.untrained is not None or settings.outputs.export == "average":
        floats += len(rows.words)  # the vectors are made beside the weights
    extra_rows += floats * (2 if hyper.precision == "int16" else 1)
    check_memory(hyper, hyper.precision, len(rows.words), rows.ngram_rows + extra_rows)


def _least_file_bytes(asked: OutputSettings, hyper: Hyperparameters, rows: RowLayout, format: str) -> int:
    vectors = len(rows.words)
    word_bytes = 0
    if format in ("text", "glove"):
        vectors *= 2  # a decimal takes at least twice the room
    elif format in ("npz", "parquet"):
        word_bytes = sum(map(len, rows.words))
        vectors += rows.ngram_rows + (len(rows.words) if asked.keep_output else 0)
    elif format == "fasttext":
        vectors += len(rows.words) + (hyper.buckets if hyper.subwords else 0)
    return 4 * hyper.dim * vectors + word_bytes


def check_files(
    asked: OutputSettings, hyper: Hyperparameters, rows: RowLayout, files: list[VectorFile], parts: list[str]
) -> Counter[int]:
    """Refuse files that cannot hold the words or cannot fit, and return their bytes by device."""
    for file in files:
        check_words(rows.words, file.format)
    if files and not files[0].has_output_vectors:
        report_left_out(files[0].path, parts, files[0].format)
    output_bytes = Counter[int]()
    for path, format, _ in files:
        is_compressed = os.path.basename(path) != str(uncompressed_name(path))
        if not is_stream(path) and not is_compressed:
            directory = Path(path).resolve().parent
            device = directory.stat().st_dev
            output_bytes[device] += _least_file_bytes(asked, hyper, rows, format)
            check_room(path, directory, output_bytes[device])
    return output_bytes


def warn_of_costs(corpus: Corpus, hyper: Hyperparameters) -> None:
    words = len(corpus.vocabulary)
    dropped = dropped_share(corpus, hyper.sample)
    if dropped > 0.5:
        log.warning(
            "%s drops %.0f%% of the tokens; the default suits the corpus", flag("sample", hyper.sample), 100 * dropped
        )
    if hyper.objective == "softmax" and words >= _SLOW_SOFTMAX_WORDS:
        minutes = cpu_seconds(hyper, words, (1 - dropped) * corpus.tokens * hyper.epochs) / 60
        log.warning(
            f"softmax scores all {words:,} words for each prediction, {words // 26:,} times the arithmetic of "
            f"{flag('objective', 'nce')} {flag('negative', 25)}: expect roughly {minutes:,.1f} CPU-minutes. "
            f"{flag('max_vocab')} lowers the cost"
        )
