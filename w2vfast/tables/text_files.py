"""A text file as DuckDB reads it: a plain file of UTF-8."""

import io
import re
import shutil
from typing import NamedTuple

from w2vfast.errors import Error, flag
from w2vfast.settings.reading import TextSettings
from w2vfast.system.files import PathLike, explained
from w2vfast.system.inputs import UTF8, Reader
from w2vfast.tables.database import SAMPLE_ROWS, Database

_BLOCK = 1 << 18
PARQUET = b"PAR1"
#: JSON's escapes of a backslash, of a whole surrogate pair, and of half of one.
_ESCAPE = re.compile(r"\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)", re.IGNORECASE)


class LocalFile(NamedTuple):
    name: str  # for messages
    path: PathLike
    start: bytes

    @property
    def is_parquet(self) -> bool:
        return self.start.startswith(PARQUET) and b"\0" in self.start

    @property
    def is_json(self) -> bool:
        return b"".join(self.start[:1000].split()).startswith((b'{"', b"[{", b"[]"))

    def lines(self) -> list[str]:
        """Return its first lines, as far as they are whole."""
        lines = re.split(r"\r\n?|\n", self.start.decode(errors="replace"))
        return (lines[:-1] if len(self.start) == _BLOCK and len(lines) > 1 else lines)[:SAMPLE_ROWS]


def _write_text(reader: Reader, copy: PathLike, text: TextSettings, is_json: bool) -> None:
    errors = "replace" if text.encoding_errors == "replace" else "surrogateescape"
    decoded = io.TextIOWrapper(reader, text.encoding, errors)  # type: ignore[type-var]
    line = 1
    with open(copy, "wb") as file:
        try:
            while lines := decoded.read(_BLOCK) + decoded.readline():
                if is_json and errors == "replace":
                    lines = _ESCAPE.sub(lambda escape: "\ufffd" if escape[1] else escape[0], lines)
                file.write((lines.lstrip("\ufeff") if line == 1 else lines).encode())
                line += lines.count("\n")
        except UnicodeError as error:
            line += error.object.count("\n", 0, error.start) if isinstance(error, UnicodeEncodeError) else 0
            raise Error(
                f"{reader.name}, line {line}: this is not {text.encoding.removesuffix('-sig').upper()} text; name the "
                f"file's encoding with {flag('encoding')}, or pass {flag('encoding_errors', 'replace')}"
            ) from None


def local_file(
    database: Database, path: PathLike, text: TextSettings, copies: bool = False, name: str = ""
) -> LocalFile:
    """Return the file itself, or a copy if it is compressed, a pipe or not UTF-8. A copy has one kind of line end."""
    with Reader(path) as reader:
        reader.name = name or reader.name
        file = LocalFile(reader.name, path, reader.peek(_BLOCK))
        if file.start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            raise Error(f"{reader.name} is an Excel workbook or a zip archive; save the sheet as CSV, or unpack it")
        is_utf8 = (text.encoding, text.encoding_errors) == (UTF8, "strict") and not file.start.startswith(
            b"\xef\xbb\xbf"
        )
        copies = copies or len(set(re.findall(rb"\r\n?|\n", file.start[: _BLOCK - 1].rstrip(b"\r")))) > 1
        if not (reader.is_plain_file and (file.is_parquet or (is_utf8 and not copies))):
            copy = database.temporary_file()
            with explained(f"write {copy} (see {flag('temp_dir')})"):
                if file.is_parquet:
                    with open(copy, "wb") as stored:
                        shutil.copyfileobj(reader, stored)
                else:
                    _write_text(reader, copy, text, file.is_json)
            with open(copy, "rb") as stored:
                file = LocalFile(reader.name, copy, stored.read(_BLOCK))
    is_markup = re.match(rb"(?i)\s*<(\?xml|!doctype|html)", file.start)
    if is_markup or (b"\0" in file.start and not file.is_parquet):
        raise Error(f"{file.name} is {'markup' if is_markup else 'binary'}, and no table; see also {flag('encoding')}")
    return file
