"""A DuckDB database for one job, with its errors in our words."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from w2vfast.errors import Error, flag, missing_extra
from w2vfast.settings.settings import Settings
from w2vfast.system.files import PathLike
from w2vfast.system.resources import usable_memory
from w2vfast.system.scratch import scratch_directory

MAX_ROW_BYTES = 1 << 24
SAMPLE_ROWS = 1000
_SORT_BYTES = 1.2e9
_OURS = "w2vfast says: "
#: What DuckDB says, and what that means.
_CAUSES = {
    r"No space left|Disk quota|File too large|max_temp_directory_size|Could not write": (
        f"the temporary directory is full; name one with more room with {flag('temp_dir')}"
    ),
    r"Line: (\d+).*Expected Number of Columns: (\d+) Found: (\d+)": (
        r"row \1 has \3 cells, and the first has \2; a cell that holds the delimiter must be in quotation marks"
    ),
    r"Line: (\d+).*unterminated quote": r"row \1 has a stray quotation mark; save the table again as CSV",
    r"state machine reached an invalid state": "it has a stray quotation mark; save the table again as CSV",
    r"Malformed JSON.*?(?:record/value|line) (\d+): [a-z ]*surrogate": (
        rf"record \1 or the one before has half of a surrogate pair, which is not text; "
        rf"pass {flag('encoding_errors', 'replace')}"
    ),
    r"Malformed JSON.*?(?:record/value|line) (\d+): ([^.\n]*)": r"record \1 or the one before is not JSON: \2",
    r"Failed to parse format specifier (.*?): ([^\n]*)": rf"{flag('time_format')} '\1' cannot be used: \2",
}


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def literals(texts: list[str]) -> str:
    return ", ".join(map(literal, texts))


def failure(before: str, cell: str = "''", after: str = "") -> str:
    """SQL that ends the query with a message around the start of a cell."""
    return f"error({literal(_OURS + before)} || left({cell}, 40) || {literal(after)})"


class Database:
    def __init__(self, connection: Any, directory: Path) -> None:
        self.connection = connection
        self.names: dict[str, str] = {}  # of the user's file, by the path that DuckDB reads
        self._directory = directory
        self._temporary_files = 0

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        return list(self.connection.execute(query).fetchall())

    def temporary_file(self) -> Path:
        self._temporary_files += 1
        return self._directory / f"{self._temporary_files}.table"

    def file(self, path: PathLike, name: str) -> str:
        """In SQL."""
        self.names[os.path.abspath(path)] = name
        return literal(glob.escape(os.path.abspath(path)))


def _cause(message: str) -> str:
    if _OURS in message:
        return message.partition(_OURS)[2].split("\n\n")[0]
    for pattern, cause in _CAUSES.items():
        if found := re.search(pattern, message, re.DOTALL):
            return found.expand(cause)
    lines = [line for line in message.splitlines()[:3] if not line.startswith(("Original", "LINE"))]
    return " ".join(lines).strip()[:400]


@contextmanager
def opened_database(name: str, settings: Settings) -> Iterator[Database]:
    try:
        import duckdb
    except ImportError:
        raise missing_extra("tables", "reading a table") from None
    memory = min(_SORT_BYTES * max(1, settings.job.threads / 8), usable_memory() / 2)
    config: dict[str, Any] = {
        "threads": settings.job.threads,
        "memory_limit": f"{memory:.0f}B",
        "autoinstall_known_extensions": False,
    }
    with (
        scratch_directory(settings.job.temp_dir) as directory,
        duckdb.connect(config=config | {"temp_directory": str(directory)}) as connection,
    ):
        database = Database(connection, directory)
        try:
            connection.execute(
                "SET enable_progress_bar = false; SET TimeZone = 'UTC'; SET max_expression_depth = 100000"
            )
            yield database
        except duckdb.Error as error:
            name = next((database.names[path] for path in database.names if path in str(error)), name)
            raise Error(f"cannot read {name}: {_cause(str(error))}") from None
        finally:
            connection.interrupt()
