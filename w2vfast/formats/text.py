"""Vectors as text: per line, a word and its numbers. The first line may give the number of each."""

import re
from collections.abc import Iterator
from itertools import chain, islice, takewhile
from typing import BinaryIO

import numpy as np

from w2vfast.arrays import Array, batches
from w2vfast.errors import Error, flag
from w2vfast.formats.collector import BLOCK_BYTES, RowCollector
from w2vfast.system.inputs import UTF8, Reader, checked_text, text_lines
from w2vfast.system.resources import usable_cpus
from w2vfast.system.threads import ThreadPool
from w2vfast.text.tokens import NUMBER

SAMPLE_BYTES = 1 << 16
WRITING_THREADS = 16  # more would only wait for the file
HEADER = re.compile(r"[ \t]*([0-9]{1,20})[ \t]+([0-9]{1,20})[ \t\r]*\n?")
_LONG_HEADER = re.compile(r" *([0-9]{1,20}) +([0-9]{1,20})(?: +[0-9]+){1,3}")
_GAP = re.compile(r"[ \t]+")
_NUMBER = re.compile(NUMBER.pattern + "|[-+]?(nan|inf|infinity)", re.ASCII | re.IGNORECASE)


def write_text(file: BinaryIO, words: list[str], matrix: Array, encoding: str) -> None:
    from w2vfast.compiler.decimals import labelled_lines  # only now, so that queries start without Numba

    def lines(rows: slice) -> memoryview:
        return labelled_lines([word.encode(encoding) for word in words[rows]], matrix[rows])

    with ThreadPool(min(usable_cpus(), WRITING_THREADS)) as pool:
        file.writelines(pool.stream(lines, batches(matrix)))


def _fields(line: str) -> list[str]:
    return [field for field in line.replace("\t", " ").split(" ") if field]


def trailing_numbers(line: str) -> int:
    """Return how many fields at the end of a line are numbers that follow a space or a tab."""
    fields = _fields(line)[0 if line.startswith((" ", "\t")) else 1 :]
    return len(list(takewhile(_NUMBER.fullmatch, reversed(fields))))


def line_end(sample: str) -> str:
    """Return the line end. A carriage return is one only where no line feed is, since it may be part of a word."""
    return "\r" if "\r" in sample.rstrip() and "\n" not in sample.rstrip() else "\n"


def _split(line: str, collector: RowCollector, ahead: int) -> tuple[str, str]:
    """Return a line's word and its numbers. These are the last D fields; the word may be empty, or hold white space."""
    word, _, numbers = line.partition(" ")
    if numbers.count(" ") != collector.dim - 1 or "  " in line or "\t" in line:
        gaps = list(_GAP.finditer(line))
        if len(gaps) < collector.dim:
            raise _bad_row(line, collector, ahead)
        gap = gaps[-collector.dim]
        word = line[: gap.end() - 1]
        numbers = " ".join(_fields(line[gap.end() :]))
        if " " in word or gap[0].endswith("\t"):
            word = word.strip(" \t") or word
        # Surplus numbers mean a long row. A surplus integer is more likely part of a name, such as "apollo 11".
        if trailing_numbers(word) and "." in _fields(word)[-1]:
            raise _bad_row(line, collector, ahead)
    try:
        return checked_text(word, collector.encoding_errors), numbers
    except UnicodeError:
        raise collector.not_text(ahead) from None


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
    if values.shape[1] != collector.dim:
        raise _bad_row(lines[0], collector, 0)
    collector.add(list(words), values)


def _looks_cut(fields: list[str]) -> bool:
    """Return whether the last number has lost digits or its exponent.

    An editor may save a whole line without an end.
    """
    if len(fields) < 3 or not all(map(NUMBER.fullmatch, fields)):
        return False
    *others, last = fields
    is_short = len(last) + 3 < min(map(len, others))
    return is_short or (all("e" in other for other in others) and "e" not in last)


def refuse_bare_matrix(name: str, words: list[str]) -> None:
    """Refuse a matrix without words. Ids may be numbers, but they are whole ones, and each comes once."""
    if words and all(map(NUMBER.fullmatch, words)):
        has_fractions = 2 * sum(not word.lstrip("-").isdecimal() for word in words) > len(words)
        if has_fractions or len(set(words)) < len(words):
            raise Error(
                f"{name} is a matrix without words; call w2vfast.Vectors(words, numpy.loadtxt(path)). "
                "If its first column has the words, load it with the format glove"
            )


def _filled_lines(reader: Reader, collector: RowCollector) -> Iterator[str]:
    newline = line_end(reader.peek(SAMPLE_BYTES).decode(collector.encoding, "replace"))
    for line in text_lines(reader, collector.encoding, newline):
        if filled := line.rstrip(" \t\r\n"):
            if filled == line and _looks_cut(_fields(line)[-3:]):
                raise Error(f"{reader.name} ends inside a number, so it is cut short; if not, end its last line")
            yield filled


def _check_first_row(first: str, rows: int, dim: int, collector: RowCollector) -> None:
    """Refuse another program's header. Three whole numbers may also be a word of dim 2."""
    if (numbers := _LONG_HEADER.fullmatch(first)) and (
        dim != collector.dim or (rows, dim) == tuple(map(int, numbers.groups()))
    ):
        raise Error(
            f"{collector.name}, line 1: the header {first[:40]!r} has more than two numbers; "
            "keep only the number of words and the dim"
        )


def read_text(reader: Reader, collector: RowCollector, may_have_header: bool) -> None:
    lines = _filled_lines(reader, collector)
    first, *second = list(islice(lines, 1 if collector.limit == 1 else 2)) or [""]
    if collector.encoding != UTF8:
        first = first.removeprefix("\ufeff")
    if not first:
        raise Error(f"{reader.name} is empty")
    if may_have_header and (header := HEADER.fullmatch(first)):
        collector.take_header(int(header[1]), int(header[2]))
        lines = chain(second, lines)
    elif dim := trailing_numbers(first.lstrip(" \t")):
        collector.dim = dim
        lines = chain([first], second, lines)
        if may_have_header and second:
            _check_first_row(first, -1, trailing_numbers(second[0].lstrip(" \t")), collector)
    else:
        raise Error(
            f"{reader.name} does not start with a header, or with a word and numbers with spaces between, "
            f"in UTF-8 (for another, give one such as {flag('encoding', 'utf-16')}): {first[:40]!r}"
        )
    while batch := list(islice(lines, collector.wanted(1 + BLOCK_BYTES // (10 * collector.dim)))):
        _add(batch, collector)
    if may_have_header and collector.promised is None:
        _check_first_row(first, len(collector.words) - 1, collector.dim, collector)
    has_fractions = any(
        re.search(r"[.e]", line) for line in second
    )  # then whole numbers before them are parts of names
    if collector.words and all(map(trailing_numbers, collector.words)) and not has_fractions:
        raise Error(
            f"{collector.name}: every word ends in a number, as {collector.words[0]!r} does, so the header's dim of "
            f"{collector.dim} looks wrong; correct it, or write the vectors' numbers with a decimal point"
        )
