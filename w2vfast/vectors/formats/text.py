"""Vectors as text: per line, a word and its numbers. The first line may give the number of each."""

import re
from collections.abc import Iterator
from itertools import chain, islice, takewhile
from typing import BinaryIO

import numpy as np
import orjson

from w2vfast.arrays import Array, batches
from w2vfast.errors import Error
from w2vfast.system.files import Reader, checked_text, text_lines
from w2vfast.vectors.formats.collector import BLOCK_BYTES, RowCollector

HEADER = re.compile(r" *([0-9]{1,20}) +([0-9]{1,20}) *\r?\n?")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|[-+]?(nan|inf|infinity)", re.ASCII | re.IGNORECASE)
#: The shortest decimal of this one float32 is misread by every parser that rounds to float64 first.
_TWICE_ROUNDED = b"7.038531e-26", b"7.0385307e-26"


def write_text(file: BinaryIO, words: list[str], matrix: Array) -> None:
    for rows in batches(matrix):
        # orjson writes the shortest decimals that read back exactly, many times faster than Python does.
        nested = orjson.dumps(np.ascontiguousarray(matrix[rows]), option=orjson.OPT_SERIALIZE_NUMPY)
        if (np.abs(matrix[rows]) == np.float32(float(_TWICE_ROUNDED[1]))).any():
            nested = nested.replace(*_TWICE_ROUNDED)
        lines = zip(map(str.encode, words[rows]), nested[2:-2].replace(b",", b" ").split(b"] ["), strict=True)
        file.write(b"".join([b"%b %b\n" % line for line in lines]))


def trailing_numbers(line: str) -> int:
    """How many fields at the end of a line, after the first, are numbers."""
    return len(list(takewhile(_NUMBER.fullmatch, reversed([field for field in line.split(" ") if field][1:]))))


def _split(line: str, collector: RowCollector, ahead: int) -> tuple[str, str]:
    """A line's word and its numbers. These are the last D fields; the word may hold spaces."""
    word, _, numbers = line.partition(" ")
    if not word or numbers.count(" ") != collector.dim - 1 or "  " in line:
        fields = [field for field in line.split(" ") if field]
        word, numbers = " ".join(fields[: -collector.dim]), " ".join(fields[-collector.dim :])
        # Surplus numbers mean a long row. A surplus integer is more likely part of a name, such as "apollo 11".
        if not word or (trailing_numbers(word) and "." in word.rpartition(" ")[2]):
            raise _bad_row(line, collector, ahead)
    try:
        return checked_text(word, collector.encoding_errors), numbers
    except UnicodeDecodeError:
        raise collector.not_utf8(ahead) from None


def _bad_row(line: str, collector: RowCollector, ahead: int) -> Error:
    found = f"found {trailing_numbers(line)} in {line[:40]!r}"
    return collector.fault(f"expected a word and {collector.dim} numbers with spaces between, {found}", ahead)


def _add(lines: list[str], collector: RowCollector) -> None:
    words, numbers = zip(*(_split(line, collector, ahead) for ahead, line in enumerate(lines)), strict=True)
    try:
        values = np.loadtxt(numbers, np.float32, comments=None, delimiter=" ", ndmin=2).reshape(len(lines), -1)
    except ValueError:
        ahead = next((at for at, line in enumerate(lines) if trailing_numbers(line) < collector.dim), 0)
        raise _bad_row(lines[ahead], collector, ahead) from None
    collector.add(list(words), values)


def read_text(reader: Reader, collector: RowCollector, may_have_header: bool) -> None:
    lines: Iterator[str] = (filled for line in text_lines(reader) if (filled := line.rstrip(" \t\n")))
    first = next(lines, "")
    if not first:
        raise Error(f"{reader.name} is empty")
    if may_have_header and (header := HEADER.fullmatch(first)):
        collector.take_header(int(header[1]), int(header[2]))
    elif dim := trailing_numbers(first):
        collector.dim, lines = dim, chain([first], lines)
    else:
        raise Error(
            f"{reader.name} does not start with a header, or with a word and numbers with spaces between, "
            f"in UTF-8: {first[:40]!r}"
        )
    while batch := list(islice(lines, collector.wanted(1 + BLOCK_BYTES // (10 * collector.dim)))):
        _add(batch, collector)
