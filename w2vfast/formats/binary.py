"""The binary format of word2vec.c: after the header, each word, a space, and its float32 values."""

from typing import BinaryIO

import numpy as np

from w2vfast.arrays import Array, batches
from w2vfast.errors import Error
from w2vfast.formats.collector import BLOCK_BYTES, RowCollector
from w2vfast.formats.text import HEADER
from w2vfast.system.inputs import MAX_LINE_BYTES, Reader, line_too_long

_FLOAT = np.dtype("<f4")


def write_binary(file: BinaryIO, words: list[str], matrix: Array, encoding: str) -> None:
    for rows in batches(matrix):
        entries = zip(words[rows], matrix[rows].astype(_FLOAT, copy=False), strict=True)
        file.write(b"".join([b"%b %b\n" % (word.encode(encoding), vector.tobytes()) for word, vector in entries]))


def _add_whole_rows(data: bytes, collector: RowCollector) -> bytes:
    """Add the whole rows, and return the rest.

    The line feed after a vector is optional, so it is taken off the next word.
    """
    size = _FLOAT.itemsize * collector.dim
    position = 0
    words: list[str] = []
    vectors = []
    for _ in range(collector.wanted(len(data))):
        space = data.find(b" ", position)
        if space < 0 or space + size >= len(data):
            break
        words.append(collector.decoded(data[position:space].removeprefix(b"\n"), len(words)))
        position = space + 1 + size
        vectors.append(data[space + 1 : position])
    collector.add(words, np.frombuffer(b"".join(vectors), _FLOAT).reshape(-1, collector.dim))
    return data[position:]


def read_binary(reader: Reader, collector: RowCollector) -> None:
    first_line, _, rest = reader.read(64).partition(b"\n")
    if not (header := HEADER.fullmatch(first_line.decode("latin-1"))):
        raise Error(f"{reader.name} does not start with the numbers of words and dimensions, as binary vectors do")
    collector.take_header(int(header[1]), int(header[2]))
    while True:
        block = reader.read(BLOCK_BYTES + len(rest))
        rest = _add_whole_rows(rest + block, collector)
        if collector.is_full:
            return
        if len(rest) > MAX_LINE_BYTES + _FLOAT.itemsize * collector.dim:
            raise line_too_long(reader.name, MAX_LINE_BYTES)
        if not block:
            break
    if rest.strip(b"\r\n"):
        raise collector.fault(f"the file ends inside a row, and its header promises {collector.promised:,} rows")
