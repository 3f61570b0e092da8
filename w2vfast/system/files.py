"""Paths, the names of a store's files, and errors that name the file. None of it loads NumPy."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from w2vfast.errors import Error, UsageError

PathLike: TypeAlias = str | os.PathLike[str]

#: The path that stands for stdin or stdout.
STANDARD_STREAM = "-"
COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
#: These say only how an input is stored.
DATA_SUFFIXES = re.findall(
    r"\S+", ".txt .text .csv .tsv .jsonl .ndjson .json .parquet .edgelist .edges .adjlist .mtx .dat .data .ids"
)
_KNOWN_FORMAT_SUFFIXES = re.findall(
    r"\S+",
    """.csv .tsv .json .jsonl .ndjson .yaml .yml .toml .xml .html .parquet .arrow .feather .orc .avro .xlsx .xls .zip
    .tar .7z .db .sqlite .duckdb .npy .npz .h5 .hdf5 .mat .pt .pth .safetensors .onnx .pkl .pickle .joblib .kv .model
    .ftz .png .svg .pdf""",
)


def display_name(path: PathLike) -> str:
    return "standard input" if os.fspath(path) == STANDARD_STREAM else os.fspath(path)


def uncompressed_name(path: PathLike) -> Path:
    """Return the last part of a path, less any suffix that names a compression."""
    name = Path(Path(path).name)
    return Path(name.stem) if name.suffix.lower() in COMPRESSION_SUFFIXES else name


@contextmanager
def explained(action: str) -> Iterator[None]:
    """Report a failure of the operating system as "cannot <action>: <cause>"."""
    try:
        yield
    except BrokenPipeError:
        raise  # the reader has seen enough, which is no fault
    except OSError as error:
        raise Error(f"cannot {action}: {error.strerror or error}") from error


def suffix_of(path: PathLike) -> str:
    """Return the suffix that names a file's format, in lower case."""
    return uncompressed_name(path).suffix.lower()


def refuse_other_format(path: PathLike, suffixes: Sequence[str], remedy: str = "") -> None:
    """Refuse to write under a name that promises a well-known format, unless it is one of these."""
    suffix = suffix_of(path)
    if suffix in _KNOWN_FORMAT_SUFFIXES and suffix not in suffixes:
        raise UsageError(f"{path} would not hold what {suffix} means; end its name in {' or '.join(suffixes)}{remedy}")


MANIFEST = "w2vfast.json"
LOCK = "w2vfast.lock"
ARRAY_FILE = re.compile(r"[a-z_]+-(\d+)\.w2v")


def is_store_file(name: str) -> bool:
    return name in (MANIFEST, LOCK) or bool(ARRAY_FILE.fullmatch(name))


def is_store(path: PathLike) -> bool:
    """Return whether the directory has a store's files, or some of them."""
    return os.path.isdir(path) and any(map(is_store_file, os.listdir(path)))
