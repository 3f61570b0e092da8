"""Analogy and similarity test sets, as they are published and as spreadsheets save them.

Columns are found by the header's names. Without those, a layout is accepted only if it can mean one thing.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from w2vfast.errors import Error, UsageError, flag
from w2vfast.settings.resolving import resolve
from w2vfast.settings.settings import Settings
from w2vfast.system.files import PathLike, display_name
from w2vfast.system.inputs import Block, Reader, text_blocks
from w2vfast.tables.database import opened_database
from w2vfast.tables.layout import Expected, find_layout
from w2vfast.tables.opening import typed_table
from w2vfast.tables.records import Record, records

_SCORE = re.compile(r"[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]{1,2})?")
_BROKEN_SCORE = re.compile(r"|nan|null|n/?a|-?inf(inity)?|#.*|.*\d\D\d.*", re.IGNORECASE)
_COMMENT = re.compile(r"""[ \t"]*#+( |"?[,;\t]*$)""")
_COMMENT_LINE = re.compile(r"(?<![^\r\n])#+ [^\r\n]*")
_SECTION_LINE = re.compile(r'(?<![^\r\n])"?:[^\r\n]*')
#: Names in a header, less case and punctuation.
_WORD_NAMES = [rf"(word|w|term|concept|item)[{number}{letter}]" for number, letter in enumerate("abcd", 1)]
_WORD_NAMES[3] += "|target|answer|expected"
_SCORE_NAME = r"(human|gold|mean|average|avg)*(sim|similarity|relatedness)?(score|rating|mean)?|simlex(999)?"
_HEADER_ROWS = 20

Columns = str | Sequence[str | int]


class Analogies(NamedTuple):
    sections: list[tuple[str, list[list[str]]]]  # each with its name, and its questions of four words


class Similarities(NamedTuple):
    pairs: list[tuple[str, str, float]]


class _Line(NamedTuple):
    line: int
    cells: list[str]

    def at(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    def named(self, pattern: str) -> list[int]:
        names = (re.sub(r"[\W_]", "", cell.lower()) for cell in self.cells)
        return [column for column, name in enumerate(names) if name and re.fullmatch(pattern, name)]

    @property
    def is_section(self) -> bool:
        first = self.cells[0]
        return first == ":" or first.startswith(": ") or (first.startswith(":") and len(self.cells) == 1)

    @property
    def may_be_comment(self) -> bool:
        """Return whether it starts with #. With the shape of data it is still data, since a word may be a hashtag."""
        return self.cells[0].startswith("#")

    def __str__(self) -> str:
        return repr(" ".join(self.cells)[:60])


def _records(path: PathLike, settings: Settings) -> Iterable[Record]:
    """Return each line's cells. A typed table has its names first."""
    with opened_database(display_name(path), settings.job, 0) as database, Reader(path) as reader:
        if table := typed_table(database, path, reader, settings, []):
            cells = ", ".join(f"coalesce({column.text()}, '')" for column in table.data_columns)
            rows = database.column(f"SELECT [{cells}] FROM {table.whole.rows()}")
            return list(enumerate([[column.name for column in table.data_columns], *rows], 1))
        blocks = text_blocks(reader, settings.text.encoding, settings.text.encoding_errors)
        text = "".join(block.text for block in blocks)
    text = _COMMENT_LINE.sub(lambda comment: comment[0].replace('"', ""), text)
    data = _SECTION_LINE.sub("", text)
    expected = Expected(lambda cells: bool(_word_columns(_Line(0, cells))), least_cells=3)
    layout = find_layout(reader.name, data, True, settings.table, expected)
    return records(iter([Block(text, 1)]), layout.dialect, reader.name) if layout else []


def _rows(path: PathLike, settings: Settings) -> list[_Line]:
    rows = []
    for number, padded in _records(path, settings):
        cells = [cell.strip() for cell in padded]
        while cells and not cells[-1]:
            cells.pop()
        if 0 < len(cells) < 3 and all(cells):  # its delimiters differ, or a spreadsheet kept it in one cell
            cells = " ".join(cells).split()
        if comment := cells and _COMMENT.match(cells[0]):
            cells = [cell for cell in (cells[0][comment.end() :], *cells[1:]) if cell]
        row = _Line(number, cells)
        if cells and (not comment or _word_columns(row)):  # a header may be written as a comment
            rows.append(row)
    return rows


def _word_columns(row: _Line) -> list[int]:
    """Return the columns of a pair or an analogy, if the row is a header that names them."""
    found = [columns[0] if len(columns := row.named(name)) == 1 else -1 for name in _WORD_NAMES]
    if min(found[:2]) < 0 or any(_SCORE.fullmatch(cell) and "." in cell for cell in row.cells):
        return []
    if all(re.fullmatch(r"w\d", row.cells[column]) for column in found[:2]) and not row.named(_SCORE_NAME):
        return []  # such words occur in synthetic data
    return found if min(found) >= 0 else found[:2]


def _is_numeric(rows: list[_Line], column: int) -> bool:
    filled = [row.at(column) for row in rows if row.at(column)]
    return bool(filled) and 2 * sum(bool(_SCORE.fullmatch(cell)) for cell in filled) >= len(filled)


def _data_columns(rows: list[_Line]) -> list[int]:
    """Return the filled columns, less the row numbers that data frames and some published sets put first."""
    rows = [row for row in rows if not row.is_section]
    start = next((at for at, row in enumerate(rows[:_HEADER_ROWS]) if any(map(_SCORE.fullmatch, row.cells))), 0)
    rows = [row for row in rows[start:] if not row.may_be_comment] or rows
    columns = sorted({column for row in rows for column, cell in enumerate(row.cells) if cell})
    numbers = [int(row.cells[0]) for row in rows if row.cells[0].isdecimal() and len(row.cells[0]) < 10]
    counted = len(numbers) >= max(2, len(rows) - 2) and numbers[0] < 2 and all(b == a + 1 for a, b in pairwise(numbers))
    return columns[1:] if counted and len(columns) > 3 else columns


def _analogies(path: PathLike, rows: list[_Line], columns: list[int] | None = None) -> Analogies:
    sections: list[tuple[str, list[list[str]]]] = []
    for row in rows:
        words = [row.at(column) for column in columns] if columns else row.cells
        if row.is_section:
            sections.append((" ".join(row.cells).lstrip(": "), []))
        elif len(words) == 4 and all(words):
            sections = sections or [("", [])]
            sections[-1][1].append(words)
        elif sections and any(words) and not row.may_be_comment:  # before the first section or question, it is a title
            raise Error(f"{path}, line {row.line}: an analogy has four words, not {row}")
    if not any(questions for _, questions in sections):
        raise Error(f"{path} holds neither analogies (four words a line) nor similarities (two words and a score)")
    return Analogies(sections)


def _similarities(path: PathLike, rows: list[_Line], columns: Sequence[int]) -> Similarities:
    pairs: list[tuple[str, str, float]] = []
    width = max((len(row.cells) for row in rows if not row.may_be_comment), default=max(columns) + 1)
    for row in (row for row in rows if len(row.cells) <= width):
        a, b, score = map(row.at, columns)
        if a and b and _SCORE.fullmatch(score):
            if row.cells != ["", "0", "1", "2"]:  # a data frame's default header
                pairs.append((a, b, float(score.replace(",", "."))))
        elif row.may_be_comment or not (a or b or score):
            continue
        elif pairs:
            raise Error(f"{path}, line {row.line}: expected two words and a score, not {row}")
        elif a and b and _BROKEN_SCORE.fullmatch(score):
            raise Error(f"{path}, line {row.line}: {row} has no score; if it is a header, give {flag('header', True)}")
    if not pairs:
        raise Error(f"{path} has no line with two words and a score in those columns; see {flag('columns')}")
    return Similarities(pairs)


def _with_chosen_columns(path: PathLike, rows: list[_Line], chosen: Columns) -> Similarities:
    names = [str(name).strip() for name in (chosen.split(",") if isinstance(chosen, str) else chosen)]
    if len(set(names)) != 3 or len(names) != 3 or "0" in names:
        raise UsageError(
            f"{flag('columns')} takes three different names, or numbers from 1, as A,B,SCORE; not {chosen!r}"
        )
    wanted = {name for name in names if not name.isdecimal()}
    for at, row in enumerate(rows[:_HEADER_ROWS]):
        if wanted <= set(row.cells):
            columns = [row.cells.index(name) if name in wanted else int(name) - 1 for name in names]
            data = [row for row in rows[at + 1 if wanted else 0 :] if not _word_columns(row)]
            return _similarities(path, data, columns)
    raise Error(
        f"{path} has no header with all of {sorted(wanted)}; it starts with {rows[0].cells[:20] if rows else ''}"
    )


def _ambiguous(path: PathLike, row: _Line, cause: str) -> Error:
    return Error(f"{path}, line {row.line}: {cause} in {row}; name the two words and the score with {flag('columns')}")


def read_test_set(path: PathLike, columns: Columns | None = None, **reading: Any) -> Analogies | Similarities:
    """Read analogies or similarities. `columns` does not apply to a file with sections of analogies."""
    settings = resolve({name: value for name, value in reading.items() if value is not None} | {"threads": 1})
    rows = _rows(path, settings)
    has_sections = any(row.is_section for row in rows) and not _is_numeric(rows, 2)
    if columns is not None and not has_sections:
        return _with_chosen_columns(path, rows, columns)
    may_have_header = not settings.table.no_header and settings.table.header is not False
    at = next((at for at, row in enumerate(rows[:_HEADER_ROWS]) if may_have_header and _word_columns(row)), None)
    if at is None and settings.table.header:
        rows = rows[1:]
    header, rows = (
        (None, rows) if at is None else (rows[at], [row for row in rows[:at] if row.is_section] + rows[at + 1 :])
    )
    words = _word_columns(header) if header else []
    used = _data_columns(rows)
    if len(words) == 4 or has_sections:
        return _analogies(path, rows, words if len(words) == 4 else None)
    numeric = [column for column in used if _is_numeric(rows, column)]
    if header:
        numeric = [column for column in numeric if column not in words]
        scores = [column for column in header.named(_SCORE_NAME) if column in numeric] or numeric
        if len(scores) != 1:
            raise _ambiguous(path, header, f"{len(scores)} columns could be the score")
        return _similarities(path, rows, [*words, *scores])
    if not numeric:
        return _analogies(path, rows, used if len(used) == 4 and used[0] else None)
    if len(used) == 3 and (len(numeric) == 1 or used[2] in numeric):
        return _similarities(path, rows, [*(column for column in used if column != numeric[-1]), numeric[-1]])
    example = next(row for row in rows if _SCORE.fullmatch(row.at(numeric[0])))
    digits = [example.at(column) for column in numeric]
    hint = ""
    if len(digits) == 2 and "".join(digits).isdecimal():
        hint = f" (is the score {digits[0]} or {'.'.join(digits)}?)"
    raise _ambiguous(path, example, f"it is not clear which columns are meant{hint}")
