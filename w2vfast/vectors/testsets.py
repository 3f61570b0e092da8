"""Analogy and similarity test sets, as they are published and as spreadsheets save them."""

import csv
import re
import warnings
from collections import Counter
from typing import NamedTuple

from w2vfast.errors import Error
from w2vfast.system.files import PathLike, numbered_lines

_SCORE = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_BROKEN_SCORE = re.compile(r"|nan|null|n/?a|-?inf(inity)?|#.*|.*\d\D\d.*", re.IGNORECASE)
_Row = tuple[int, list[str]]  # a line's number and its cells


class Analogies(NamedTuple):
    sections: list[tuple[str, list[list[str]]]]  # each with its name, and its questions of four words


class Similarities(NamedTuple):
    pairs: list[tuple[str, str, float]]


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.split()
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        cells = [line]
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    # A line whose separators differ from the others', or that a spreadsheet kept in one cell.
    return " ".join(cells).split() if 0 < len(cells) < 3 else cells


def _rows(path: PathLike) -> list[_Row]:
    lines = [(number, line) for number, line in numbered_lines(path) if not line.lstrip(' \t"').startswith("#")]
    separator = next((mark for mark in "\t;," if 2 * sum(line.count(mark) >= 2 for _, line in lines) > len(lines)), " ")
    rows = [(number, cells) for number, line in lines if (cells := _cells(line, separator))]
    # Published sets and data frames may number their rows. A header row has no number.
    numbers = [int(cells[0]) for _, cells in rows if len(cells) > 3 and cells[0].isdecimal()]
    if len(numbers) > max(2, len(rows) - 3) and numbers[0] in (0, 1) and numbers[-1] - numbers[0] == len(numbers) - 1:
        return [(number, cells[1:] or cells) for number, cells in rows]
    return rows


def _is_section(cells: list[str]) -> bool:
    return cells[0] == ":" or cells[0].startswith(": ") or (cells[0].startswith(":") and len(cells) == 1)


def _analogies(path: PathLike, rows: list[_Row]) -> Analogies:
    sections: list[tuple[str, list[list[str]]]] = []
    for number, cells in rows:
        if _is_section(cells):
            sections.append((" ".join(cells).lstrip(": "), []))
        elif len(cells) == 4 and all(cells):
            sections = sections or [("", [])]
            sections[-1][1].append(cells)
        elif sections:  # before the first section or question, it is a title
            raise Error(f"{path}, line {number}: an analogy has four words, not {' '.join(cells)[:60]!r}")
    return Analogies(sections)


def _similarities(path: PathLike, rows: list[_Row], column: int) -> Similarities:
    """The two words come first, and the score is the first number after them."""
    pairs: list[tuple[str, str, float]] = []
    has_header = False
    for number, cells in rows:
        if len(cells) > column and all(cells[:2]) and _SCORE.fullmatch(cells[column]):
            if not has_header and len(cells) == column + 2 and (cells[column] + cells[-1]).isdecimal():
                raise Error(
                    f"{path}, line {number}: is the score {cells[column]} or {cells[column]}.{cells[-1]}? Add a header"
                )
            pairs.append((cells[0], cells[1], float(cells[column].replace(",", "."))))
        elif pairs:
            raise Error(f"{path}, line {number}: expected two words and a score, not {' '.join(cells)[:60]!r}")
        else:
            has_header = len(cells) > column + 1
            if column <= len(cells) and _BROKEN_SCORE.fullmatch([*cells, ""][column]):
                text = " ".join(cells)[:60]
                warnings.warn(f"{path}, line {number}: {text!r} has no score, and is taken for a title", stacklevel=3)
    return Similarities(pairs)


def read_test_set(path: PathLike) -> Analogies | Similarities:
    rows = _rows(path)
    columns = Counter(next((at for at in range(2, len(cells)) if _SCORE.fullmatch(cells[at])), 0) for _, cells in rows)
    column = max(columns, key=lambda at: (columns[at], at), default=0)
    if column and not any(_is_section(cells) for _, cells in rows):
        return _similarities(path, rows, column)
    analogies = _analogies(path, rows)
    if not any(questions for _, questions in analogies.sections):
        raise Error(f"{path} holds neither analogies (four words a line) nor similarities (two words and a score)")
    return analogies
