"""Reading and writing vector files: which format a name or a file's content means, and what all formats refuse."""

import logging
import re
import warnings
import zipfile
from dataclasses import replace

import numpy as np

from w2vfast.arrays import Array, ScaledMatrix, batches
from w2vfast.errors import Error, UsageError, flag
from w2vfast.formats import fasttext, npz, parquet
from w2vfast.formats.binary import read_binary, write_binary
from w2vfast.formats.collector import RowCollector
from w2vfast.formats.model import COUNTS, NGRAMS, TrainedModel
from w2vfast.formats.text import (
    HEADER,
    SAMPLE_BYTES,
    line_end,
    read_text,
    refuse_bare_matrix,
    trailing_numbers,
    write_text,
)
from w2vfast.settings.reading import ENCODING_ERRORS
from w2vfast.settings.running import FORMATS
from w2vfast.system.files import PathLike, refuse_other_format, suffix_of
from w2vfast.system.inputs import UTF8, Reader, check_encoding
from w2vfast.system.outputs import write_compressed
from w2vfast.system.progress import logger

log = logger(__name__)
_SUFFIXES = {".vec": "text", ".bin": "binary", ".npz": "npz", ".parquet": "parquet"}
#: What a format holds besides the words and their vectors. npz and Parquet hold everything.
_PARTS_HELD = {"text": (), "binary": (), "glove": (), "fasttext": (NGRAMS, COUNTS)}
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1f]")
_UNWRITABLE = {
    "text": re.compile(r"[\n\ud800-\udfff]|^ +[^ ]|[^ ] +$|^\t.* | .*\t$|[ \t]\S*\d\.\d*(e[-+]?\d+)?$", re.IGNORECASE),
    "glove": re.compile(r"[\n\ud800-\udfff]|^$|^[ \t]|[ \t]$|[ \t]([-+.\d]\S*|nan|inf|infinity)$", re.IGNORECASE),
    "parquet": re.compile(r"[\ud800-\udfff]"),
    "binary": re.compile(r"[\n \ud800-\udfff]"),
    "fasttext": re.compile(r"[\x00\ud800-\udfff]"),
}
_EXPORT = "export word2vec format from the program that made it"
#: How other files start, what they are, and the remedy.
_FOREIGN = {
    rb"\x80[\x02-\x05]": "a pickle, such as gensim's save() writes; load it in gensim, and call save_word2vec_format",
    rb"\x93NUMPY": "a NumPy array without words; load it with NumPy, and call w2vfast.Vectors(words, matrix).save",
    rb"\x89HDF": f"an HDF5 file; {_EXPORT}",
    rb'(?s:.{4})\0{4}\{"': f"a safetensors file; {_EXPORT}",
    rb"SQLite format": f"an SQLite database; {_EXPORT}",
    rb"(?s:.{257})ustar[\0 ]": "a tar archive; unpack it first",
    rb"7z\xbc\xaf|Rar!\x1a": "an archive; unpack it first",
    rb"version https://git-lfs": "a Git LFS pointer; fetch the file with git lfs pull",
    rb"(?i)\s*<(!doctype )?html": "a web page; download the file again",
}


def format_for(path: PathLike, chosen: str | None) -> str:
    if chosen not in (None, *FORMATS):
        raise UsageError(f"{flag('format')} must be one of {', '.join(FORMATS)}, not {chosen!r}")
    return chosen or _SUFFIXES.get(suffix_of(path), "text")


def format_to_write(path: PathLike, chosen: str | None) -> str:
    """Refuse a name that promises another format, and a format whose extra is missing."""
    if chosen is None:
        refuse_other_format(path, list(_SUFFIXES), f", or name the {flag('format')}")
    format = format_for(path, chosen)
    if format == "parquet":
        parquet.arrow()
    return format


def left_out(parts: list[str], format: str) -> list[str]:
    return [part for part in parts if part not in _PARTS_HELD.get(format, parts)]


def report_left_out(path: PathLike, parts: list[str], format: str) -> None:
    """Warn of the parts that a format omits. Counts alone get no warning, since only a recommender uses them."""
    if lost := left_out(parts, format):
        level = logging.INFO if lost == [COUNTS] else logging.WARNING
        log.log(level, "%s leaves out %s, which the %s format cannot hold; npz can", path, " and ".join(lost), format)


def unwritable_word(words: list[str], format: str) -> str | None:
    """Return the first word that would not read back as it is."""
    if format not in _UNWRITABLE:
        return None
    return next(filter(_UNWRITABLE[format].search, (word for word in words if not word.isalnum())), None)


def check_words(words: list[str], format: str) -> None:
    if (word := unwritable_word(words, format)) is not None:
        raise Error(f"the {format} format cannot hold the word {word!r}; change the word, or use npz")


def _check_finite(name: str, words: list[str], matrix: Array) -> None:
    for rows in batches(matrix):
        if not (finite := np.isfinite(matrix[rows]).all(axis=1)).all():
            row = rows.start + int(finite.argmin())
            raise Error(f"{name}, row {row + 1:,}: the vector of {words[row]!r} holds NaN or infinity")


def write_vectors(
    path: PathLike, model: TrainedModel, chosen: str | None, encoding: str = "utf-8", dtype: str = "float32"
) -> None:
    """Write a model. The encoding is that of the words in the text and binary formats."""
    words = model.words
    matrix = model.matrix
    format = format_to_write(path, chosen)
    check_words(words, format)
    _check_finite(f"cannot write {path}", words, matrix)
    with write_compressed(path) as file:
        if format in ("text", "binary"):
            file.write(b"%d %d\n" % matrix.shape)
        elif format == "glove" and words and words[0].startswith("\ufeff"):
            file.write("\ufeff".encode())  # readers take off one byte order mark
        if format == "npz":
            npz.write_npz(file, model, dtype)
        elif format == "fasttext":
            fasttext.write_fasttext(file, model)
        elif format == "parquet":
            parquet.write_parquet(file, model)
        elif format == "binary":
            write_binary(file, words, matrix, encoding)
        else:
            write_text(file, words, matrix, encoding)


def _format_of_content(reader: Reader, named: str, encoding: str) -> str:
    """Tell the format from the first bytes, since the C tool and --format let any name hold any format."""
    sample = reader.peek(SAMPLE_BYTES)
    if fasttext.is_model(sample):
        return "fasttext"
    if sample.startswith(parquet.MAGIC):
        return "parquet"
    if sample.startswith(npz.MAGIC) or named == "npz":
        return "npz"
    text = sample.decode(encoding, "replace").removeprefix("\ufeff")
    first, *rows = text.lstrip("\r\n").split(line_end(text))
    header = HEADER.fullmatch(first)
    rows = [filled for row in (rows[:-1] if len(sample) == SAMPLE_BYTES else rows) if (filled := row.rstrip())][:20]
    is_text = bool(rows) and all(trailing_numbers(row) >= (int(header[2]) if header else 1) for row in rows)
    if is_text or not header:
        return "text"
    return "binary" if named == "binary" or _CONTROL_CHARACTER.search(text) else "text"


def _without_repeats(name: str, model: TrainedModel) -> TrainedModel:
    words = model.words
    matrix = model.matrix
    counts = model.counts
    if len(set(words)) == len(words):
        return model
    if isinstance(matrix, ScaledMatrix) or not matrix.flags.writeable:
        raise npz.cannot_map(name)
    firsts: dict[str, int] = {}
    repeats = [row for row, word in enumerate(words) if firsts.setdefault(word, row) != row]
    warnings.warn(
        f"{name}, row {repeats[0] + 1:,}: the word {words[repeats[0]]!r} is repeated ({len(repeats):,} such rows); "
        "only each word's first vector is kept",
        stacklevel=4,
    )
    kept = np.array(list(firsts.values()))
    for rows in batches(packed := matrix[: len(kept)]):
        packed[rows] = matrix[kept[rows]]
    return replace(
        model,
        output_side=None,
        outputs=None,
        words=list(firsts),
        matrix=packed,
        counts=None if counts is None else counts[kept],
    )


def read_vectors(
    path: PathLike,
    chosen: str | None = None,
    limit: int | None = None,
    encoding: str = UTF8,
    encoding_errors: str = "strict",
    mmap: bool = False,
    for_training: bool = False,
) -> TrainedModel:
    """Read vectors in any format. `for_training` keeps the output matrix of a fastText model, which no query needs."""
    if encoding_errors not in ENCODING_ERRORS:
        raise UsageError(
            f"{flag('encoding_errors')} must be one of {', '.join(ENCODING_ERRORS)}, not {encoding_errors!r}"
        )
    if limit is not None and not (isinstance(limit, int | np.integer) and limit >= 0):
        raise UsageError(f"limit must be a whole number from 0 up, not {limit!r}")
    check_encoding(encoding)
    named = format_for(path, chosen)
    with Reader(path) as reader:
        for start, description in _FOREIGN.items():
            if re.match(start, sample := reader.peek(512)) and not trailing_numbers(
                sample.split(b"\n")[0].decode("latin-1")
            ):
                raise Error(f"{reader.name} is {description}")
        format = chosen or _format_of_content(reader, named, encoding)
        collector = RowCollector(reader.name, limit, encoding, encoding_errors)
        if mmap and not (format == "npz" and reader.is_plain_file):
            raise npz.cannot_map(reader.name)
        if format == "npz":
            model = npz.read_npz(reader, limit, mmap)
        elif format == "parquet":
            model = parquet.read_parquet(reader, limit)
        elif format == "fasttext":
            model = fasttext.read_fasttext(reader, collector, for_training)
        else:
            if format == "binary":
                read_binary(reader, collector)
            else:
                read_text(reader, collector, format == "text")
            model = TrainedModel(collector.words, collector.matrix())
            if chosen is None and collector.promised is None:
                refuse_bare_matrix(reader.name, model.words)
    if not mmap:  # it would read the whole file
        _check_finite(reader.name, model.words, model.matrix)
    return _without_repeats(reader.name, model)


def holds_model(path: PathLike) -> bool:
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                names = set(archive.namelist())
            return "vectors.npy" in names and bool(names & {"words.npy", "word_bytes.npy"})
        read_vectors(path, limit=1, encoding_errors="replace")
    except (Error, OSError, zipfile.BadZipFile):
        return False
    return True
