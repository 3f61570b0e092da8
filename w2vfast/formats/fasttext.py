"""fastText's binary model: settings, a dictionary, the input matrix of words and buckets, and the output matrix."""

import codecs
import struct
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np

from w2vfast.arrays import Array, batches
from w2vfast.errors import Error
from w2vfast.formats.collector import BLOCK_BYTES, MAX_DIM, RowCollector
from w2vfast.formats.model import TrainedModel
from w2vfast.settings.hyperparameters import MAX_NGRAM
from w2vfast.system.inputs import Reader
from w2vfast.text.ngrams import Hashing, Subwords

MAGIC = struct.pack("<i", 793712314)
_VERSION = 12
#: dim, window, epochs, min count, negatives, word n-grams, loss, model, buckets, min n, max n, update rate, sample
_SETTINGS = struct.Struct("<12id")
_ENTRY = struct.Struct("<qb")  # after each word and a NUL: its count, and whether it is a label
_NEGATIVE_SAMPLING = 2
_MODELS = {"cbow": 1, "skipgram": 2}
_SUPERVISED = 3
_DEFAULTS: dict[str, Any] = {"window": 5, "epochs": 5, "min_count": 5, "negative": 5, "model": "skipgram", "sample": 0}
_FLOAT = np.dtype("<f4")


def is_model(start: bytes) -> bool:
    """Return whether it is a fastText model. The first versions have no magic number, and start with the settings."""
    if start.startswith(MAGIC) or len(start) < _SETTINGS.size:
        return start.startswith(MAGIC)
    dim, *_, loss, model = _SETTINGS.unpack_from(start)[:8]
    return 0 < dim < 1 << 16 and 1 <= loss <= 3 and 1 <= model <= _SUPERVISED


def write_fasttext(file: BinaryIO, record: TrainedModel) -> None:
    words = record.words
    (size, dim) = record.matrix.shape
    given = _DEFAULTS | dict(record.settings or {})
    subwords = record.subwords
    min_n, max_n, buckets = subwords.hashing if subwords else (0, 0, 0)
    encoding = subwords.encoding if subwords else "utf-8"  # that in which its n-grams were hashed
    counts = np.ones(size, np.int64) if record.counts is None else np.maximum(record.counts, 1)
    numbers = [min(given[name], 2**31 - 1) for name in ("window", "epochs", "min_count", "negative")]
    numbers += [1, _NEGATIVE_SAMPLING, _MODELS[given["model"]], buckets, min_n, max_n, 100]
    file.write(MAGIC + struct.pack("<i", _VERSION) + _SETTINGS.pack(dim, *numbers, given["sample"]))
    file.write(struct.pack("<3i2q", size, size, 0, counts.sum(), -1))
    file.writelines(
        word.encode(encoding) + b"\0" + _ENTRY.pack(count, 0) for word, count in zip(words, counts, strict=True)
    )
    file.write(struct.pack("<?2q", False, size + buckets, dim))
    for rows in batches(record.matrix):
        own = record.matrix[rows].astype(_FLOAT)
        if subwords:
            subwords.decompose(words[rows], own)
        file.write(own.data)
    for part in batches(np.broadcast_to(0, (buckets, dim))):
        assert subwords
        found = subwords.rows_of(np.arange(part.start, part.stop))
        block = np.zeros((part.stop - part.start, dim), _FLOAT)
        block[found >= 0] = subwords.matrix[found[found >= 0]]
        file.write(block.data)
    file.write(struct.pack("<?2q", False, size, dim))
    outputs = np.broadcast_to(0, (size, dim)) if record.outputs is None else record.outputs
    file.writelines(outputs[rows].astype(_FLOAT, order="C").data for rows in batches(outputs))


class _Parser:
    """Takes memory only for what the file really holds, whatever its header claims."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._data = b""
        self._at = 0

    def damaged(self, cause: str) -> Error:
        return Error(f"{self._reader.name} is a damaged fastText model: {cause}")

    def _more(self, least: int) -> None:
        if not (block := self._reader.read(max(least, BLOCK_BYTES))):
            raise self.damaged("it ends before all that its header promises, so it may be cut short")
        self._data = self._data[self._at :] + block
        self._at = 0

    def take(self, size: int) -> bytes:
        while (lacking := self._at + size - len(self._data)) > 0:
            self._more(lacking)
        self._at += size
        return self._data[self._at - size : self._at]

    def unpack(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(layout, self.take(struct.calcsize(layout)))

    def word(self) -> bytes:
        while (end := self._data.find(0, self._at)) < 0:
            self._more(len(self._data) - self._at)
        return self.take(end + 1 - self._at)[:-1]

    def rows(self, count: int, dim: int) -> Iterator[Array]:
        for part in batches(np.broadcast_to(0, (count, dim))):
            yield np.frombuffer(self.take((part.stop - part.start) * dim * _FLOAT.itemsize), _FLOAT).reshape(-1, dim)


def _read_buckets(parser: _Parser, hashing: Hashing, dim: int, encoding: str) -> Subwords:
    """Read the n-grams' rows, and keep only those that are not zero."""
    values = bytearray()
    is_used = [np.zeros(0, np.bool_)]
    for block in parser.rows(hashing.buckets, dim):
        if not np.isfinite(block).all():
            raise parser.damaged("an n-gram's row holds NaN or infinity")
        is_used.append(np.asarray(block.any(axis=1)))
        values += block[is_used[-1]].tobytes()
    return Subwords(
        hashing, np.flatnonzero(np.concatenate(is_used)), np.frombuffer(values, _FLOAT).reshape(-1, dim), encoding
    )


def read_fasttext(reader: Reader, collector: RowCollector, keeps_outputs: bool) -> TrainedModel:
    if not is_model(reader.peek(_SETTINGS.size)):
        raise Error(f"{reader.name} does not start as a fastText model does")
    is_new = reader.peek(4) == MAGIC
    parser = _Parser(reader)
    if is_new and (version := parser.unpack("<2i")[1]) > _VERSION:
        raise Error(f"{reader.name} is a fastText model of version {version}; w2vfast reads those up to {_VERSION}")
    dim, window, epochs, min_count, negative, _, loss, model, buckets, min_n, max_n, _, sample = parser.unpack(
        _SETTINGS.format
    )
    entry_count, size, labels, _, *pruned = parser.unpack("<3i2q" if is_new else "<3iq")
    if model == _SUPERVISED:
        raise Error(f"{reader.name} is a supervised or quantized fastText model; w2vfast reads those of word vectors")
    is_counted = size >= 0 and labels >= 0 and entry_count == size + labels
    if not (0 < dim <= MAX_DIM and is_counted and buckets >= 0 and max_n <= MAX_NGRAM):
        raise parser.damaged(f"its header gives {size:,} words, dim {dim:,}, {buckets:,} buckets and max n {max_n}")
    entries = [(parser.word(), parser.unpack(_ENTRY.format)[0]) for _ in range(entry_count)]
    entries = entries[:size][: collector.limit]  # tokens that start with __label__ come last, and have no vectors
    if is_new and (pruned[0] > 0 or parser.unpack("?")[0]):
        raise Error(f"{reader.name} is a quantized fastText model; w2vfast reads only whole ones")
    if (shape := parser.unpack("<2q")) != (size + buckets, dim):
        raise parser.damaged(f"its input matrix has the shape {shape}, and its header gives {(size + buckets, dim)}")
    collector.take_header(size, dim)
    for block in parser.rows(size, dim):
        done = len(collector.words)
        block = block[: collector.wanted(len(block))]
        spellings = [
            collector.decoded(word, ahead) for ahead, (word, _) in enumerate(entries[done : done + len(block)])
        ]
        collector.add(spellings, block)
    subwords = _read_buckets(
        parser, Hashing(min_n, max_n, buckets), dim, codecs.lookup(collector.encoding).name.removesuffix("-sig")
    )
    matrix = collector.matrix()
    *_, rows, columns = parser.unpack("<?2q" if is_new else "<2q")
    if not (0 <= rows <= entry_count and columns == dim):
        raise parser.damaged(f"its output matrix has the shape {rows, columns}")
    keeps_outputs = keeps_outputs and loss == _NEGATIVE_SAMPLING and rows >= size > 0
    outputs = [block for block in parser.rows(rows, dim) if keeps_outputs]  # a cut file is refused in any case
    record = TrainedModel(collector.words, matrix, counts=np.array([count for _, count in entries], np.int64))
    record.outputs = np.concatenate(outputs)[: len(matrix)] if outputs else None
    record.settings = {
        "model": "cbow" if model == _MODELS["cbow"] else "skipgram",
        "window": window,
        "epochs": epochs,
        "min_count": min_count,
        "negative": negative,
        "sample": sample,
    }
    if not buckets or max_n < max(1, min_n):
        return record
    with np.errstate(all="ignore"):
        subwords.compose([word for word, _ in entries], matrix)
    return replace(record, subwords=subwords)
