"""What a text file's first lines show: its delimiter, where its table starts, and whether that has a header."""

import csv
import re
from collections import Counter
from collections.abc import Callable
from itertools import chain
from typing import NamedTuple

from w2vfast.errors import UsageError, flag
from w2vfast.settings.reading import TableSettings
from w2vfast.system.files import suffix_of
from w2vfast.tables.ids import ALL_SIGNS

#: Stands for any run of spaces and tabs.
SPACE = " "
_DELIMITERS = "\t", "::", ",", ";", "|", "\x01", SPACE
_BY_SUFFIX = {".csv": ",", ".tsv": "\t"}
_MAX_TITLE_ROWS = 100
#: These patterns serve Python and DuckDB alike.
QUOTED = r'"(?:[^"\\]|\\.|"")*"'
ATTRIBUTES = r"""[ \t,;](\{(?:['"].*)?\})$"""  # networkx ends each edge with a dict
LATER_COMMENT = r"[ \t]+#([ \t].*)?$"
COMMENT = r"[#%]([ \t#%].*)?$"  # `#cats` may be a name
_VALUE = re.compile(r"[-+]?[.,]?\d[\d.,:/ TZ+-]*([eE][-+]?\d+)?")  # a number or a time
#: Says whether these cells are the header that the caller expects.
IsHeader = Callable[[list[str]], bool]


class _Row(NamedTuple):
    line: int  # from 0
    cells: list[str]
    is_comment: bool

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def names(self) -> list[str]:
        """Return the columns' names. A header may be written as a comment, as numpy.savetxt does."""
        first = self.cells[0].lstrip("#% ")
        return [first, *self.cells[1:]] if first or not self.is_comment else self.cells[1:]


class Layout(NamedTuple):
    delimiter: str
    start: int  # the lines above the header, or above the first row
    has_header: bool | None
    rows: list[list[str]]  # from the header on
    titles: int  # the rows above those that are no comments
    misfits: float  # the share of the rows that have another width than the first
    has_attributes: bool = False

    @property
    def width(self) -> int:
        return len(self.rows[0])


def _rows(lines: list[str], delimiter: str, quotes: bool) -> list[_Row]:
    if delimiter == SPACE:
        token = re.compile(rf"{QUOTED}(?![^ \t])|[^ \t]+" if quotes else r"[^ \t]+")
        bare = (re.sub(LATER_COMMENT, "", line) for line in lines)
        found = [
            (at, [re.sub(r'^"(.*)"$', r"\1", cell) for cell in token.findall(line)]) for at, line in enumerate(bare)
        ]
    else:
        one_sign = (line.replace(delimiter, "\x1f") + "\n" for line in lines)
        escape = "\\" if re.search(r'\\"[^,;\t\n]', "\n".join(lines)) else None
        reader = csv.reader(
            one_sign,
            delimiter="\x1f",
            skipinitialspace=True,
            escapechar=escape,
            quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
        )
        found = []
        at = 0
        for cells in reader:
            found.append((at, [cell.replace("\x1f", delimiter).strip() for cell in cells]))
            at = reader.line_num
    return [_Row(at, cells, bool(re.match(COMMENT, lines[at].strip()))) for at, cells in found if any(cells)]


def _comes_again(row: _Row, later: list[_Row]) -> bool:
    return any(cell in other.cells[:2] for cell in row.cells[:2] if cell for other in later)


def _is_header(first: _Row, others: list[_Row]) -> bool | None:
    """Return whether the first row has words above numbers or times, or no name for an index."""
    if not first.cells[0] and len(first.cells) > 2 and all(row.cells[0] for row in others):
        return True
    if any(map(_VALUE.fullmatch, first.cells)) or _comes_again(first, others):
        return False
    above_values = []
    for at, name in enumerate(first.cells):
        cells = [row.cells[at] for row in others if at < len(row.cells) and row.cells[at] not in ("", *ALL_SIGNS)]
        above_values.append(name not in ("", *ALL_SIGNS) and bool(cells) and all(map(_VALUE.fullmatch, cells)))
    is_evident = all(above_values[:2]) or any(above_values[0 if len(others) > 9 else 2 :])
    return True if is_evident else None


def _named_header(rows: list[_Row], is_header: IsHeader) -> int | None:
    """Return the first row with the expected names, if those above it are comments, or titles with no more cells."""
    widest_above = 0
    for at, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        if is_header(row.names):
            could_be_data = any(is_header([cell]) for cell in row.names)  # one cell of any row may equal a name
            if row.filled > widest_above or (row.filled == widest_above and not could_be_data):
                return at
        if not row.is_comment:
            widest_above = max(widest_above, min(row.filled, len(rows[-1].cells)))
    return None


def _first_row(rows: list[_Row]) -> int:
    """Find the first row after any comments and titles. A row of numbers, or of names that come again, is no title."""
    (width, _), *_ = Counter(len(row.cells) for row in reversed(rows) if not row.is_comment).most_common()
    for at, row in enumerate(rows):
        fits = len(row.cells) == width and (row.filled > 1 or width == 1)
        is_data = all(map(_VALUE.fullmatch, row.cells)) or (row.filled == 2 and _comes_again(row, rows[at + 1 :]))
        if not row.is_comment and (fits or (is_data and row.cells[0][0] not in "#%")):
            return at
    return 0


def _layout(lines: list[str], delimiter: str, settings: TableSettings, is_header: IsHeader) -> Layout | None:
    try:
        rows = _rows(lines, delimiter, settings.quotes is not False)
    except csv.Error:
        return None
    if all(row.is_comment for row in rows):
        return None
    named = None if settings.no_header or settings.header is False else _named_header(rows, is_header)
    at = _first_row(rows) if named is None else named
    is_quoted = lines[rows[max(0, at - 1)].line].startswith('"') and lines[rows[at].line].startswith('"')
    if named is None and at and is_quoted and len(rows[at - 1].cells) == len(rows[at].cells) - 1 > 1:
        named = at = at - 1  # R has no name above its row names
    first = rows[at]
    others = [row for row in rows[at + 1 :] if not row.is_comment or len(row.cells) == len(first.cells) > 2]
    has_header = False if settings.no_header else settings.header
    if has_header is None:
        has_header = named is not None or _is_header(first, others)
    cells = first.names if has_header else first.cells
    if (
        lines[first.line].startswith('"')
        and others
        and all(row.filled > 1 and len(row.cells) == len(cells) + 1 for row in others)
    ):
        cells = ["", *cells]
    misfits = sum(len(row.cells) < len(cells) or any(row.cells[len(cells) :]) for row in others) / max(1, len(others))
    titles = sum(not row.is_comment for row in rows[:at])
    return Layout(delimiter, first.line, has_header, [cells, *(row.cells for row in others)], titles, misfits)


def _gives_way(layout: Layout, other: Layout) -> bool:
    """Return whether the first one's delimiter is only a part of the other's cells, or the other's padding."""
    cells = list(chain.from_iterable(other.rows))
    if layout.delimiter == SPACE:
        is_padding = all(any(cell.endswith(other.delimiter) for cell in row) for row in layout.rows)
        return other.delimiter == "\t" or is_padding or other.width > layout.width
    has_decimals = all(re.fullmatch(r"-?\d+,\d+", cell) for cell in cells if "," in cell)
    return other.delimiter == "\t" or (layout.delimiter == "," and other.width > 2 and has_decimals)


def layout_of(
    name: str, lines: list[str], settings: TableSettings, is_header: IsHeader, takes_attributes: bool
) -> Layout | None:
    """Find the layout, or None if there are no rows.

    Where two delimiters fit, the header or the suffix decides, or else the user.
    """
    delimiters: tuple[str, ...] = _DELIMITERS
    if hint := re.fullmatch(r'"?sep=(.)"?\s*', lines[0]):  # Excel's
        delimiters = (hint[1],)
        lines = ["", *lines[1:]]
    if settings.delimiter:
        delimiters = (settings.delimiter.replace("\\t", "\t"),)
    content = [line.rstrip() for line in lines if line.strip() and not re.match(COMMENT, line)]
    bare = [re.sub(ATTRIBUTES, "", line.rstrip()) for line in lines]
    has_attributes = takes_attributes and bool(content) and all(re.search(ATTRIBUTES, line) for line in content[-9:])
    usual = _BY_SUFFIX.get(suffix_of(name), "\t")
    found = (_layout(bare if has_attributes else lines, sign, settings, is_header) for sign in delimiters)
    layouts = [layout._replace(has_attributes=has_attributes) for layout in found if layout]
    if not layouts:
        return None

    def rank(layout: Layout) -> tuple[bool, bool, bool, int]:
        is_expected = bool(layout.has_header) and is_header(layout.rows[0])
        is_split = layout.width > 1 and (layout.delimiter != SPACE or layout.misfits < 0.5)
        return is_expected and (is_split or layout.width == 1), is_split, not layout.misfits, -layout.titles

    best = [layout for layout in layouts if rank(layout) == max(map(rank, layouts))]
    best = [one for one in best if not any(_gives_way(one, other) for other in best if other is not one)] or best
    best = [layout for layout in best if layout.delimiter == usual] or best
    if len(best) > 1 and best[0].width > 1 and best[0].rows != best[1].rows:
        readings = " or as ".join(str([cell[:30] for cell in layout.rows[0][:12]]) for layout in best[:2])
        remedies = " or ".join(flag("delimiter", layout.delimiter) for layout in best[:2])
        raise UsageError(f"{name}: two delimiters fit; give {remedies}.\nIts first row can be read as {readings}")
    return best[0]
