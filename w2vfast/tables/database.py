"""A DuckDB database for one job, with its errors in our words."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from w2vfast.errors import Error, flag
from w2vfast.settings.running import JobSettings
from w2vfast.system.files import PathLike
from w2vfast.system.resources import available_memory, usable_memory
from w2vfast.system.scratch import scratch_directory
from w2vfast.system.threads import in_background

MAX_ROW_BYTES = 1 << 24
SAMPLE_ROWS = 1000
_BYTES_PER_THREAD = 125e6  # DuckDB needs so much
_OURS = "w2vfast says: "
#: What DuckDB says, and what that means.
_CAUSES = {
    r"No space left|Disk quota|File too large|max_temp_directory_size|Could not write": (
        f"the temporary directory is full; name one with more room with {flag('temp_dir')}"
    ),
    r"Out of Memory": "it does not fit in half of the free memory; give the job more",
    r"Malformed JSON.*?(?:record/value|line) (\d+): [a-z ]*surrogate": (
        rf"record \1 or the one before has half of a surrogate pair, which is not text; "
        rf"pass {flag('encoding_errors', 'replace')}"
    ),
    r"Malformed JSON.*?(?:record/value|line) (\d+): ([^.\n]*)": r"record \1 or the one before is not JSON: \2",
    r"Failed to parse format specifier (.*?): ([^\n]*)": rf"{flag('time_format')} '\1' cannot be used: \2",
}


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def literals(texts: Iterable[str]) -> str:
    return ", ".join(map(literal, texts))


def failure(before: str, cell: str = "''", after: str = "") -> str:
    """Return SQL that ends the query with a message around the start of a cell."""
    return f"error({literal(_OURS + before)} || left({cell}, 40) || {literal(after)})"


def _affordable(wanted_bytes: float) -> float:
    return min(wanted_bytes, usable_memory() / 2)


class Database:
    def __init__(self, connection: Any, directory: Path, memory: float) -> None:
        self.connection = connection
        self.names: dict[str, str] = {}  # of the user's file, by the path that DuckDB reads
        self._directory = directory
        self._numbers = count()
        self._memory = memory

    def allow_memory(self, wanted_bytes: float) -> bool:
        """Raise the limit on memory towards this, leaving room for other jobs, and return whether it rose."""
        memory = min(_affordable(wanted_bytes), available_memory() / 2)
        if memory < 1.1 * self._memory:  # a smaller step is not worth a retry
            return False
        self._memory = memory
        self.connection.execute(f"SET memory_limit = '{memory:.0f}B'")
        return True

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        """Run a query in the background, so that a signal can interrupt it."""
        import duckdb

        while True:
            try:
                return in_background(lambda: self.connection.execute(query).fetchall())
            except duckdb.OutOfMemoryException:  # the hash tables of joins and groups cannot all go to disk
                if not self.allow_memory(2 * self._memory):
                    raise

    def value(self, query: str) -> Any:
        """Return the first cell of the result, or None if it has no row."""
        return next(iter(self.rows(f"SELECT * FROM ({query}) LIMIT 1")), [None])[0]

    def stored(self, query: str, keeps: bool = True) -> str:
        """Store the query's rows as a new table, or else as a view, and return its name."""
        name = f"t{next(self._numbers)}"
        self.rows(f"CREATE TEMP {'TABLE' if keeps else 'VIEW'} {name} AS {query}")
        return name

    def temporary_file(self) -> Path:
        return self._directory / f"{next(self._numbers)}.table"

    def file(self, path: PathLike, name: str) -> str:
        """Return the path as SQL."""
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
def opened_database(name: str, job: JobSettings, wanted_bytes: float) -> Iterator[Database]:
    """Open a database with that much memory, or more for many threads.

    What does not fit goes to the temporary directory.
    """
    import duckdb

    memory = _affordable(max(wanted_bytes, _BYTES_PER_THREAD * job.threads))
    config: dict[str, Any] = {
        "threads": max(1, min(job.threads, int(memory / _BYTES_PER_THREAD))),
        "memory_limit": f"{memory:.0f}B",
        "autoinstall_known_extensions": False,
    }
    with (
        scratch_directory(job.temp_dir) as directory,
        duckdb.connect(config=config | {"temp_directory": str(directory)}) as connection,
    ):
        database = Database(connection, directory, memory)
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
