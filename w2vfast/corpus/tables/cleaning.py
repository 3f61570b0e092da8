"""A text table as DuckDB needs it: a plain file of UTF-8 with LF line ends, and no line of only spaces."""

import re
from collections.abc import Iterator
from pathlib import Path

from w2vfast.corpus.decoding import BLOCK_BYTES, decoded, is_utf8
from w2vfast.corpus.tables.database import Database
from w2vfast.errors import Error, flag
from w2vfast.settings.settings import Settings
from w2vfast.system.files import PathLike, explained
from w2vfast.system.inputs import UTF8, Reader

_SPREADSHEET_STARTS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_BLANK_LINE = re.compile(r"^[ \t]+$", re.MULTILINE)
_LATER_BLANK_LINE = re.compile(rb"\n[ \t]+(?:\n|\Z)")
#: JSON's escapes of a backslash, of a whole surrogate pair, and of half of one.
_ESCAPE = re.compile(r"\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)", re.IGNORECASE)


def is_json(start: str) -> bool:
    return "".join(start[:1000].split()).startswith(("{", "[{"))


def _is_clean(path: PathLike) -> bool:
    with open(path, "rb") as file:
        while lines := file.read(BLOCK_BYTES) + file.readline():
            if b"\r" in lines or _LATER_BLANK_LINE.search(b"\n" + lines) or not is_utf8(lines):
                return False
    return True


def whole_lines(reader: Reader, settings: Settings) -> Iterator[str]:
    """Many at a time."""
    unfinished: list[str] = []
    line = 1
    for piece, fault in decoded(reader, settings.text):
        line += piece.count("\n")
        if fault:
            raise Error(f"{reader.name}, line {line}: {fault}")
        lines, end, rest = piece.rpartition("\n")
        if end:
            yield "".join([*unfinished, lines, end])
            unfinished = []
        unfinished.append(rest)
    yield "".join(unfinished)


def _emptied_lines(text: str, quotes: int) -> str:
    """A line of spaces is emptied, unless it is inside a quoted cell. So many quotation marks came before the text."""
    pieces = []
    done = 0
    for blank in _BLANK_LINE.finditer(text):
        quotes += text.count('"', done, blank.start())
        pieces.append(text[done : blank.end() if quotes % 2 else blank.start()])
        done = blank.end()
    return "".join([*pieces, text[done:]])


def _write_copy(reader: Reader, copy: Path, settings: Settings) -> None:
    quotes = 0
    holds_json = False
    with explained(f"write {copy} (see {flag('temp_dir')})"), open(copy, "w", encoding="utf-8", newline="") as file:
        for number, text in enumerate(whole_lines(reader, settings)):
            if number == 0:
                text = text.removeprefix("\ufeff")
                holds_json = is_json(text)
            if holds_json and settings.text.encoding_errors == "replace":
                text = _ESCAPE.sub(lambda escape: "\ufffd" if escape[1] else escape[0], text)
            file.write(_emptied_lines(text, quotes))
            quotes += text.count('"')


def refuse_workbook(reader: Reader) -> None:
    if reader.peek(4) in _SPREADSHEET_STARTS:
        raise Error(f"{reader.name} is an Excel workbook or a zip archive; save the sheet as CSV, or unpack it")


def clean_file(database: Database, path: PathLike, settings: Settings) -> PathLike:
    """The file itself if it is clean, or else a temporary copy."""
    with Reader(path) as reader:
        refuse_workbook(reader)
        is_plain = reader.is_plain_file and reader.peek(3) != "\ufeff".encode()
        if (
            is_plain
            and settings.text.encoding == UTF8
            and settings.text.encoding_errors == "strict"
            and _is_clean(path)
        ):
            return path
        copy = database.temporary_file()
        _write_copy(reader, copy, settings)
    return copy
