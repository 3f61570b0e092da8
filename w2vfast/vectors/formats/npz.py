"""NumPy's archive, with the arrays `words` and `vectors`."""

import zipfile
from types import SimpleNamespace
from typing import Any, BinaryIO

import numpy as np
from numpy.lib.npyio import NpzFile

from w2vfast.arrays import Array
from w2vfast.errors import Error
from w2vfast.system.inputs import Reader

FORMAT_VERSION = 1
MAGIC = b"PK\x03\x04"
#: NumPy pads every word to the longest. One very long word must not multiply the file's size.
_MAX_PADDING_BYTES = 1 << 30


def check_padding(words: list[str]) -> None:
    lengths = list(map(len, words))
    if 4 * (len(words) * max(lengths, default=0) - 16 * sum(lengths)) > _MAX_PADDING_BYTES:
        raise Error(f"npz would pad every word to the longest, of {max(lengths):,} characters; use the binary format")


def write_npz(file: BinaryIO, words: list[str], matrix: Array) -> None:
    arrays = {"words": np.array(words, str), "vectors": matrix, "version": np.array(FORMAT_VERSION)}
    forward_only: Any = SimpleNamespace(write=file.write, flush=file.flush)  # gzip and stdout only pretend to seek
    with zipfile.ZipFile(forward_only, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array)


def read_npz(reader: Reader, limit: int | None) -> tuple[list[str], Array]:
    try:
        with NpzFile(reader.seekable_file()) as archive:
            if archive.get("version", FORMAT_VERSION) > FORMAT_VERSION:
                raise Error(f"{reader.name} has format version {archive['version']}; upgrade w2vfast")
            if not {"words", "vectors"} <= set(archive.files):
                raise Error(
                    f"{reader.name} is a zip archive of {', '.join(map(repr, archive.files[:3])) or 'nothing'}, and no "
                    "npz with the arrays `words` and `vectors`; if it holds a file of vectors, unpack it first"
                )
            words, matrix = np.asarray(archive["words"]), np.asarray(archive["vectors"])
    except Error:
        raise
    except Exception as error:  # zipfile, the decompressors and NumPy's parser each have their own
        raise Error(f"{reader.name} is a damaged npz or zip archive ({error}); copy or write it again") from None
    if words.dtype.kind != "U" or matrix.dtype.kind != "f" or matrix.ndim != 2 or words.shape != matrix.shape[:1]:
        raise Error(f"{reader.name}: `words` must be strings, and `vectors` a matrix of floats with a row for each")
    if limit is not None:
        words, matrix = words[:limit], matrix[:limit].copy()
    return words.tolist(), matrix.astype(np.float32, copy=False)
