"""A DuckDB database for one job, with its errors in our words."""

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from w2vfast.errors import Error, flag
from w2vfast.settings.running import JobSettings
from w2vfast.system.files import PathLike, explained
from w2vfast.system.resources import available_memory, usable_memory
from w2vfast.system.scratch import scratch_directory
from w2vfast.system.signals import defer_signals
from w2vfast.system.threads import ThreadPool, result_of

Result = TypeVar("Result")
SAMPLE_ROWS = 1000
_BYTES_PER_THREAD = 125e6  # DuckDB needs so much
_OURS = "w2vfast says: "
#: DuckDB takes a backslash for a separator, and only UTF-8 for a name.
_AWKWARD_IN_A_PATH = re.compile("[\\\\\udc80-\udcff]")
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
    r"maximum_object_size|Maximum line size": "a record has over 16 MB, which is the limit; split it",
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
    """A connection that one thread of its own uses, so that the main thread can answer a signal at any moment."""

    def __init__(self, job: JobSettings, wanted_bytes: float, stack: ExitStack) -> None:
        import duckdb

        self.names: dict[str, str] = {}  # of the user's file, by the path that DuckDB reads
        self._stack = stack
        self._links: Path | None = None
        self._numbers = count()
        self._directory = stack.enter_context(scratch_directory(job.temp_dir))
        self._memory = _affordable(max(wanted_bytes, _BYTES_PER_THREAD * job.threads))
        config: dict[str, Any] = {
            "threads": max(1, min(job.threads, int(self._memory / _BYTES_PER_THREAD))),
            "memory_limit": f"{self._memory:.0f}B",
            "autoinstall_known_extensions": False,
            "temp_directory": self.plain_path(self._directory),
        }
        self._connection = stack.enter_context(duckdb.connect(config=config))
        self._thread = stack.enter_context(ThreadPool(1))
        self.rows("SET enable_progress_bar = false; SET TimeZone = 'UTC'")

    def run(self, call: Callable[[Any], Result]) -> Result:
        """Call a function with the connection."""
        return result_of(self._thread.submit(call, self._connection))

    def start(self, query: str) -> Future[Any]:
        """Begin a query, which runs before any later one."""
        return self._thread.submit(self._connection.execute, query)

    def interrupt(self) -> None:
        """End any query, and wait until it has ended. To close the connection sooner would crash."""
        idle = self._thread.submit(lambda: None)
        while not wait([idle], 0.01).done:
            self._connection.interrupt()

    def allow_memory(self, wanted_bytes: float) -> bool:
        """Raise the limit on memory towards this, leaving room for other jobs, and return whether it rose."""
        memory = min(_affordable(wanted_bytes), available_memory() / 2)
        if memory < 1.1 * self._memory:  # a smaller step is not worth a retry
            return False
        self._memory = memory
        self.rows(f"SET memory_limit = '{memory:.0f}B'")
        return True

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        import duckdb

        while True:
            try:
                return self.run(lambda connection: connection.execute(query).fetchall())
            except duckdb.OutOfMemoryException:  # the hash tables of joins and groups cannot all go to disk
                if not self.allow_memory(2 * self._memory):
                    raise

    def column(self, query: str) -> Iterator[Any]:
        """Yield the first cell of each row, with few in memory at once. No other query may run meanwhile."""
        result = self.run(lambda connection: connection.execute(query))
        while batch := self.run(lambda _: result.fetchmany(2048)):
            yield from (row[0] for row in batch)

    def arrow_batches(self, query: str) -> Iterator[Any]:
        """Yield the rows as Arrow's record batches. No other query may run meanwhile."""
        reader = self.run(lambda connection: connection.execute(query).to_arrow_reader(2048))
        while (batch := self.run(lambda _: next(reader, None))) is not None:
            yield batch

    def arrays(self, query: str) -> dict[str, Any]:
        return self.run(lambda connection: connection.execute(query).fetchnumpy())

    def value(self, query: str) -> Any:
        """Return the first cell of the result, or None if it has no row."""
        return next(iter(self.rows(f"SELECT * FROM ({query}) LIMIT 1")), [None])[0]

    def kinds(self, rows: str) -> dict[str, str]:
        """Return the type of each column."""
        return {name: kind for name, kind, *_ in self.rows(f"DESCRIBE FROM {rows}")}

    def stored(self, query: str) -> str:
        """Store the query's rows as a new table, and return its name."""
        name = f"t{next(self._numbers)}"
        self.rows(f"CREATE TEMP TABLE {name} AS {query}")
        return name

    def temporary_file(self, content: Iterable[bytes] = ()) -> Path:
        path = self._directory / f"{next(self._numbers)}.table"
        full = f"write {path}, so the temporary directory is full or gone (see {flag('temp_dir')})"
        with explained(full), open(path, "wb") as file:
            file.writelines(content)
        return path

    def plain_path(self, path: PathLike) -> str:
        """Return a path that DuckDB takes as it is meant, which may be that of a link."""
        real = os.path.realpath(path)
        if os.name == "nt" or not _AWKWARD_IN_A_PATH.search(real):
            return real
        self._links = self._links or self._stack.enter_context(scratch_directory(None))
        link = self._links / str(next(self._numbers))
        link.symlink_to(real)
        return str(link)

    def file(self, path: PathLike, name: str) -> str:
        """Return the path of a file to read, as SQL."""
        plain = self.plain_path(path)
        self.names[plain] = name
        return literal(glob.escape(plain))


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
    with ExitStack() as stack:
        with defer_signals():  # an exception would leave the import or the connection half done
            import duckdb

            database = Database(job, wanted_bytes, stack)
            stack.callback(defer_signals()(database.interrupt))
        try:
            yield database
        except duckdb.Error as error:
            name = next((database.names[path] for path in database.names if path in str(error)), name)
            raise Error(f"cannot read {name}: {_cause(str(error))}") from None
