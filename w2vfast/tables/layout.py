"""What a text file's first lines show: its dialect, where its table starts, and whether that has a header."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

from w2vfast.errors import UsageError, flag
from w2vfast.settings.reading import TableSettings
from w2vfast.system.files import suffix_of
from w2vfast.system.inputs import Block
from w2vfast.tables.ids import ALL_SIGNS
from w2vfast.tables.records import COMMENT, SPACE, BadQuotes, Dialect, records

DELIMITERS = "\t", "::", ",", ";", "|", "\x01", SPACE
_BY_SUFFIX = {".csv": ",", ".tsv": "\t"}
_SAMPLE_ROWS = 100
_COMMENT = re.compile(COMMENT)
_PREAMBLE = re.compile(rf"(?:(?:{COMMENT}|[ \t]*)(?:\r\n?|\n))*+")
_NUMBER_OR_TIME = re.compile(r"[-+]?[.,]?\d[\d.,:/ TZ+-]*([eE][-+]?\d+)?")
_DATE_AND_CLOCK = re.compile(r"\d+[-/.]\d+[-/.]\d+ \d+:[\d:.,]+( ?[A-Z]+| ?[-+][\d:]+)?")
_DECIMAL_COMMA = re.compile(r"-?\d+,\d+")


class Expected(NamedTuple):
    """What a caller knows of the table that it reads."""

    is_header: Callable[[list[str]], bool]
    least_cells: int = 2
    is_edge_list: bool = False  # it has no empty columns at its end, and with white space it has comments anywhere


class _Row(NamedTuple):
    line: int
    cells: list[str]
    is_comment: bool

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def width(self) -> int:
        """Count the cells, without empty ones at the end."""
        return max(at for at, cell in enumerate(self.cells, 1) if cell) if self.filled else 0

    @property
    def names(self) -> list[str]:
        """Return the columns' names. A header may be written as a comment, as numpy.savetxt does."""
        first = self.cells[0].lstrip("#% ") if self.is_comment else self.cells[0]
        return [first, *self.cells[1:]] if first or not self.is_comment else self.cells[1:]


class Layout(NamedTuple):
    dialect: Dialect
    first_line: int  # of the data
    has_header: bool | None  # None if the first rows do not tell. The first then counts as data
    rows: list[list[str]]  # the first ones, from any header on
    titles: int  # the rows above those that are no comments
    misfits: float  # the share of the rows that have another width than the first

    @property
    def width(self) -> int:
        return len(self.rows[0])


def _rows(sample: str, dialect: Dialect) -> Iterator[_Row]:
    """Parse leniently, since a title need not be CSV. No data is taken from here."""
    preamble = Block(_PREAMBLE.match(sample)[0], 1)  # type: ignore[index]
    comments = [line.replace('"', "") for line in preamble.lines()]
    sections = [("".join(comments), 1, dialect._replace(has_comments=False))]
    sections.append((sample[len(preamble.text) :], 1 + len(comments), dialect))
    for text, first_line, its_dialect in sections:
        for line, cells in records(iter([Block(text, first_line)]), its_dialect, "", strict=False):
            cells = [cell.strip() for cell in cells]
            if any(cells):
                yield _Row(line, cells, line <= len(comments) or bool(_COMMENT.match(cells[0])))


def _comes_again(row: _Row, later: list[_Row]) -> bool:
    return any(cell in other.cells[:2] for cell in row.cells[:2] if cell for other in later)


def _is_header(first: _Row, others: list[_Row]) -> bool | None:
    """Return whether the first row has words above numbers or times, or no name for an index."""
    if not first.cells[0] and len(first.cells) > 2 and all(row.cells[0] for row in others):
        return True
    if any(map(_NUMBER_OR_TIME.fullmatch, first.cells)) or _comes_again(first, others):
        return False
    above_values = []
    for at, name in enumerate(first.cells):
        cells = [row.cells[at] for row in others if at < len(row.cells) and row.cells[at] not in ("", *ALL_SIGNS)]
        above_values.append(name not in ("", *ALL_SIGNS) and bool(cells) and all(map(_NUMBER_OR_TIME.fullmatch, cells)))
    is_evident = all(above_values[:2]) or any(above_values[0 if len(others) > 9 else 2 :])
    return True if is_evident else None


def _named_header(rows: list[_Row], expected: Expected) -> int | None:
    """Return the first row with the expected names, if those above it are comments, or titles with no more cells."""
    widest_above = 0
    for at, row in enumerate(rows):
        if expected.is_header(row.names):
            could_be_data = any(expected.is_header([cell]) for cell in row.names)  # any row's cell may equal a name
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
        has_numbers = all(map(_NUMBER_OR_TIME.fullmatch, row.cells))
        is_data = has_numbers or (row.filled == 2 and _comes_again(row, rows[at + 1 :]))
        if not row.is_comment and (fits or (is_data and not row.cells[0].startswith(("#", "%")))):
            return at
    return 0


def from_line(sample: str, line: int) -> Block:
    start = re.match(rf"(?:[^\r\n]*+(?:\r\n?|\n|\Z)){{{line - 1}}}+", sample).end()  # type: ignore[union-attr]
    return Block(sample[start:], line)


def _has_bad_quotes(data: Block, dialect: Dialect, is_whole: bool) -> bool:
    try:
        if dialect.escape and '"' in data.text:
            for _ in records(iter([data]), dialect, ""):
                pass
    except BadQuotes as fault:
        return is_whole or not fault.is_unclosed
    return False


def _layout(
    sample: str, is_whole: bool, dialect: Dialect, settings: TableSettings, expected: Expected
) -> Layout | None:
    comments = len(Block(_PREAMBLE.match(sample)[0], 1).lines())  # type: ignore[index]
    rows = list(islice(_rows(sample, dialect), comments + _SAMPLE_ROWS))
    if not is_whole and len(rows) > 2:
        rows.pop()  # it may be cut
    if all(row.is_comment for row in rows):
        return None
    has_header = False if settings.no_header else settings.header
    named = None if has_header is False else _named_header(rows, expected)
    at = _first_row(rows) if named is None else named

    def is_quoted(row: _Row) -> bool:
        return from_line(sample, row.line).text.startswith('"')

    is_below_shorter_row = at and len(rows[at - 1].cells) == len(rows[at].cells) - 1 > 1
    if named is None and is_below_shorter_row and is_quoted(rows[at - 1]) and is_quoted(rows[at]):
        named = at = at - 1  # R has no name above its row names
    first = rows[at]
    others = [row for row in rows[at + 1 :] if not row.is_comment or len(row.cells) == len(first.cells) > 2]
    if has_header is None:
        has_header = named is not None or _is_header(first, others)
    cells = first.names if has_header else first.cells
    if others and all(row.filled > 1 and len(row.cells) == len(cells) + 1 for row in others) and is_quoted(first):
        cells = ["", *cells]
    first_line = first.line + (1 + len(re.findall(r"\r\n?|\n", "".join(cells))) if has_header else 0)
    if expected.is_edge_list:
        cells = cells[: max(2, *(row.width for row in (first._replace(cells=cells), *others)))]
    misfits = sum(len(row.cells) < len(cells) or any(row.cells[len(cells) :]) for row in others) / max(1, len(others))
    if _has_bad_quotes(from_line(sample, first_line), dialect, is_whole):
        misfits += 1 / _SAMPLE_ROWS
    titles = sum(not row.is_comment for row in rows[:at])
    return Layout(dialect, first_line, has_header, [cells, *(row.cells for row in others)], titles, misfits)


def _escapes(sample: str, delimiter: str, settings: TableSettings) -> list[str]:
    """Return the ways of quoting to try: CSV's, then Spark's, and between tabs or spaces none."""
    if settings.quotes is False or settings.escape:
        return [given_dialect(settings).escape]
    may_be_plain = settings.quotes is None and delimiter.isspace() and '"' in sample
    return ['"'] + ["\\"] * ('\\"' in sample) + [""] * may_be_plain


def _is_worse_delimiter(layout: Layout, other: Layout) -> bool:
    """Return whether the first one's delimiter is only a part of the other's numbers or times, or its padding."""
    delimiter = layout.dialect.delimiter
    split_cells = [cell for cell in chain.from_iterable(other.rows) if delimiter in cell]
    if other.dialect.delimiter == "\t":
        return True
    if delimiter == SPACE:
        is_padding = all(any(cell.endswith(other.dialect.delimiter) for cell in row) for row in layout.rows)
        return is_padding or all(map(_DATE_AND_CLOCK.fullmatch, split_cells))
    return delimiter == "," and other.width > 2 and all(map(_DECIMAL_COMMA.fullmatch, split_cells))


def find_layout(name: str, sample: str, is_whole: bool, settings: TableSettings, expected: Expected) -> Layout | None:
    """Find the layout from the first lines, or None if there are no rows.

    Where two delimiters fit, the header or the suffix decides, or else the user.
    """
    usual = _BY_SUFFIX.get(suffix_of(name), "\t")
    delimiters = [usual, *(sign for sign in DELIMITERS if sign != usual and (sign in sample or sign == "\t"))]
    if hint := re.match(r'"?sep=(.)"?[ \t,;]*(?=[\r\n])', sample):  # Excel's
        delimiters = [hint[1]]
        sample = " " + sample[hint.end() :]
    if settings.delimiter:
        delimiters = [given_dialect(settings).delimiter]

    def rank(layout: Layout) -> tuple[bool, bool, bool, int]:
        is_expected = bool(layout.has_header) and expected.is_header(layout.rows[0])
        is_split = layout.width >= expected.least_cells and (layout.dialect.delimiter != SPACE or layout.misfits < 0.5)
        return is_expected and (is_split or layout.width == 1), is_split, not layout.misfits, -layout.titles

    layouts = []
    for delimiter in delimiters:
        has_comments = expected.is_edge_list and delimiter.isspace()
        dialects = (Dialect(delimiter, escape, has_comments) for escape in _escapes(sample, delimiter, settings))
        with suppress(BadQuotes):  # by this delimiter, one cell would be over the limit
            readings = [found for one in dialects if (found := _layout(sample, is_whole, one, settings, expected))]
            layouts += [layout for layout in readings if not layout.misfits][:1] or readings[:1]
        if delimiter == usual and layouts and rank(layouts[0]) == (True, True, True, 0):
            break
    if not layouts:
        return None
    best = [layout for layout in layouts if rank(layout) == max(map(rank, layouts))]
    best = [
        one for one in best if not any(_is_worse_delimiter(one, other) for other in best if other is not one)
    ] or best
    best = [layout for layout in best if layout.dialect.delimiter == usual] or best
    if len(best) > 1 and best[0].width > 1 and best[0].rows != best[1].rows:
        readings_shown = " or as ".join(str([cell[:30] for cell in layout.rows[0][:12]]) for layout in best[:2])
        remedies = " or ".join(flag("delimiter", layout.dialect.delimiter) for layout in best[:2])
        raise UsageError(f"{name}: two delimiters fit; give {remedies}.\nIts first row can be read as {readings_shown}")
    return best[0]


def given_dialect(settings: TableSettings) -> Dialect:
    """Return the dialect that the options alone give. At a shell, a tab is easier to type as `\\t`."""
    escape = "" if settings.quotes is False else settings.escape or '"'
    return Dialect((settings.delimiter or SPACE).replace("\\t", "\t"), escape)
