"""The records of delimited text. Python's `csv` parses them, strictly and once."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

from w2vfast.errors import Error, flag
from w2vfast.system.inputs import MAX_LINE_BYTES, Block

#: As a delimiter, this stands for any run of spaces and tabs.
SPACE = " "
#: A line that is a comment for certain. `#cats` may be a name.
COMMENT = r"[ \t]*+[#%](?![^ \t#%\r\n])[^\r\n]*"
_COMMENTS = re.compile(rf"(?<![^\r\n]){COMMENT}")
_LATER_COMMENTS = re.compile(r"[ \t]#(?![^ \t\r\n])[^\r\n\"]*(?![^\r\n])")
#: `csv` takes one character as the delimiter. No text has this one, so it stands in for a longer delimiter.
_STAND_IN = "\0"
csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))

#: The number of a record's first line, and its cells.
Record = tuple[int, list[str]]


class Dialect(NamedTuple):
    delimiter: str
    escape: str = '"'  # what stands before a quotation mark in a quoted cell; empty if no cell is quoted
    has_comments: bool = False  # among the rows, as edge lists may

    @property
    def separator(self) -> str:
        """Return the one character between the cells of normalized text."""
        return self.delimiter if len(self.delimiter) == 1 and self.delimiter.isascii() else _STAND_IN

    def normalized(self, text: str) -> str:
        """Return the text as the CSV that `csv` reads, with the same lines."""
        if self.has_comments and ("#" in text or "%" in text):
            text = _COMMENTS.sub(" ", text)
            if self.delimiter == SPACE:
                text = _LATER_COMMENTS.sub("", text)
        if self.escape == "\\":
            text = re.sub(r'\\([\\"])', lambda escaped: '""' if escaped[1] == '"' else "\\", text)
        if self.delimiter == SPACE and '"' in text:
            return re.sub(r'("[^"\r\n]*")|\t', lambda found: found[1] or " ", text)
        return text.replace("\t", " ") if self.delimiter == SPACE else text.replace(self.delimiter, self.separator)

    def parse(self, lines: Iterator[str], strict: bool = True) -> Iterator[list[str]]:
        """Yield the cells of normalized lines."""
        quoting: Any = csv.QUOTE_MINIMAL if self.escape else csv.QUOTE_NONE
        rows = csv.reader(lines, delimiter=self.separator, quoting=quoting, skipinitialspace=True, strict=strict)
        if self.separator == _STAND_IN:
            return ([cell.replace(_STAND_IN, self.delimiter) for cell in cells] for cells in rows)
        if self.delimiter == SPACE:  # a space at the end of a line starts no cell
            return (cells[:-1] if cells and not cells[-1] else cells for cells in rows)
        return rows


class BadQuotes(Error):
    """The quotation marks of a record do not follow the dialect."""

    is_unclosed = False


def _bad_quotes(name: str, line: int, error: csv.Error) -> Error:
    if "limit" in str(error):
        cause = f"a cell has over {MAX_LINE_BYTES >> 20} MB, or lacks its closing quotation mark"
    elif "end of data" in str(error):
        cause = "a quotation mark is not closed, so the file may be cut short"
    else:
        cause = "a quotation mark is out of place"
    backslash = flag("escape", "\\")
    fault = BadQuotes(
        f"{name}, line {line}: {cause}. If quotation marks are plain text, give {flag('quotes', False)}; "
        f"if a backslash escapes them, {backslash}"
    )
    fault.is_unclosed = "end of data" in str(error)
    return fault


def records_from(
    block: Block, later: Iterator[Block], dialect: Dialect, name: str, strict: bool = True
) -> Iterator[Record]:
    """Yield a block's records. One that goes on takes the next block along, so that this stops where both end."""
    waiting: deque[str] = deque()
    lines_read = 0

    def lines() -> Iterator[str]:
        nonlocal lines_read
        current: Block | None = block
        while current:
            waiting.extend(Block(dialect.normalized(current.text), 0).lines())
            lines_read += len(waiting)
            while waiting:
                yield waiting.popleft()
            current = next(later, None)

    line = block.line
    try:
        for cells in dialect.parse(lines(), strict):
            yield line, cells
            if not waiting:
                return
            line = block.line + lines_read - len(waiting)
    except csv.Error as error:
        raise _bad_quotes(name, line, error) from None


def records(blocks: Iterator[Block], dialect: Dialect, name: str, strict: bool = True) -> Iterator[Record]:
    for block in blocks:
        yield from records_from(block, blocks, dialect, name, strict)
