"""NumPy's archive, with the arrays `words` and `vectors`, and optional others. docs/formats.md lists them."""

import math
import struct
import zipfile
from types import SimpleNamespace
from typing import IO, Any, BinaryIO

import numpy as np
from numpy.lib.npyio import NpzFile

from w2vfast.arrays import Array, Matrix, batches
from w2vfast.errors import Error
from w2vfast.formats.arrays import CORE, arrays_of, model_in
from w2vfast.formats.model import TrainedModel
from w2vfast.formats.quantization import quantized, restored
from w2vfast.system.inputs import Reader

#: A file gets the lowest version that holds it. 2 packs the words, and 3 may have matrices of int8.
FORMAT_VERSION = 3
MAGIC = b"PK\x03\x04"
#: NumPy pads each string to the longest. Where that would add more than this share, version 2 packs the words.
_MAX_PADDING = 0.08
_WORD_END = b"\xff"  # UTF-8 never has it
_MAPPED = "words", "vectors", "ngram_table", "output_vectors"
#: An extra field pads each member's header, so that a mapped array starts on a cache line.
_ALIGNMENT = 64
_PADDING_FIELD = 0xD935
_HEADER_BYTES = 30 + 20 + 4


def _word_arrays(words: list[str], matrix: Array, dtype: str) -> dict[str, Array]:
    """Return the words as arrays. Version 1 is kept where it is small, since plain NumPy reads it."""
    packed = bytearray()
    for word in words:  # `join` would take over 100 bytes a word
        packed += word.encode(errors="surrogatepass") + _WORD_END
    padding = 4 * len(words) * max(map(len, words), default=0) - len(packed)
    if dtype == "float32" and padding <= _MAX_PADDING * matrix.nbytes and b"\0" not in packed:
        return {"words": np.array(words, str), "version": np.array(1)}
    return {"word_bytes": np.frombuffer(packed, np.uint8), "version": np.array(3 if dtype == "int8" else 2)}


def _words(arrays: dict[str, Array]) -> list[str] | None:
    """Return the words, or None if they are not strings."""
    if "word_bytes" in arrays:
        return [word.decode(errors="surrogatepass") for word in arrays["word_bytes"].tobytes().split(_WORD_END)[:-1]]
    words = arrays["words"]
    return words.tolist() if words.dtype.kind == "U" and words.ndim == 1 else None


def _write_array(stream: IO[bytes], array: Matrix) -> None:
    """Write an npy file. A matrix goes in batches, since it may be expanded on the way."""
    if array.ndim < 2:
        np.lib.format.write_array(stream, np.asarray(array))
        return
    np.lib.format.write_array_header_1_0(
        stream, {"descr": array.dtype.str, "fortran_order": False, "shape": array.shape}
    )
    for rows in batches(array):
        stream.write(np.ascontiguousarray(array[rows]).data)


def write_npz(file: BinaryIO, model: TrainedModel, dtype: str) -> None:
    forward_only: Any = SimpleNamespace(write=file.write, flush=file.flush)  # gzip and stdout only pretend to seek
    with zipfile.ZipFile(forward_only, "w") as archive:
        for name, array in (
            _word_arrays(model.words, model.matrix, dtype) | quantized(arrays_of(model), dtype)
        ).items():
            member = zipfile.ZipInfo(f"{name}.npy")
            padding = -(archive.start_dir + _HEADER_BYTES + len(member.filename)) % _ALIGNMENT
            member.extra = struct.pack("<2H", _PADDING_FIELD, padding) + bytes(padding)
            with archive.open(member, "w", force_zip64=True) as stream:
                _write_array(stream, array)


def _mapped(file: IO[bytes], member: zipfile.ZipInfo) -> Array | None:
    """Map an array, or return None if it does not lie in the file as it would in memory."""
    if member.compress_type != zipfile.ZIP_STORED:
        return None
    file.seek(member.header_offset)
    file.seek(sum(struct.unpack("<26x2H", file.read(30))), 1)  # past the name and the extra fields
    end = file.tell() + member.file_size
    if np.lib.format.read_magic(file) != (1, 0):
        return None
    shape, is_fortran, kind = np.lib.format.read_array_header_1_0(file)
    if kind.hasobject or file.tell() + kind.itemsize * math.prod(shape) != end:
        raise ValueError(f"{member.filename} does not match its header")
    array = np.asarray(np.memmap(file, kind, "r", file.tell(), shape, "F" if is_fortran else "C"))
    return array if kind.kind == "U" or (kind in (np.float32, np.float16, np.int8) and array.flags.aligned) else None


def _read_arrays(reader: Reader, mmap: bool) -> dict[str, Array]:
    with NpzFile(file := reader.seekable_file()) as archive:
        if archive.get("version", FORMAT_VERSION) > FORMAT_VERSION:
            raise Error(f"{reader.name} has format version {archive['version']}; upgrade w2vfast")
        if "vectors" not in archive or not ("words" in archive or "word_bytes" in archive):
            raise Error(
                f"{reader.name} is a zip archive of {', '.join(map(repr, archive.files[:3])) or 'nothing'}, and no "
                "npz with the arrays `words` and `vectors`; if it holds a file of vectors, unpack it first"
            )
        arrays = {}
        is_ours = "version" in archive  # another program's further arrays may be anything
        for name in archive.files if is_ours else filter(archive.__contains__, CORE):
            is_mapped = mmap and (name in _MAPPED or name.endswith("_per_word"))
            array = _mapped(file, archive.zip.getinfo(f"{name}.npy")) if is_mapped else np.asarray(archive[name])  # type: ignore[union-attr]
            if array is None:
                raise cannot_map(reader.name)
            arrays[name] = array
        return arrays


def cannot_map(name: str) -> Error:
    return Error(f"mmap needs an uncompressed npz file of ours; make one with `w2vfast convert {name} OUT.npz`")


def read_npz(reader: Reader, limit: int | None, mmap: bool) -> TrainedModel:
    try:
        arrays = restored(_read_arrays(reader, mmap), mmap)
        words = _words(arrays)
        matrix = arrays["vectors"]
        if words is None or matrix.dtype.kind != "f" or matrix.ndim != 2 or len(words) != len(matrix):
            raise Error(f"{reader.name}: `words` must be strings, and `vectors` a matrix of floats with a row for each")
        return model_in(words, arrays, limit, reader.name)
    except Error:
        raise
    except Exception as error:  # zipfile, the decompressors and NumPy's parser each have their own
        raise Error(f"{reader.name} is a damaged npz or zip archive ({error}); copy or write it again") from None
