"""The memory and the threads that DuckDB gets."""

import pytest

import w2vfast
from w2vfast.settings.running import JobSettings
from w2vfast.tables.database import opened_database

LARGE_QUERY = "SELECT len(list(n)) FROM range(20_000_000) AS numbers(n)"  # 160 MB that cannot go to disk


def test_duckdb_gets_no_more_threads_than_its_memory_allows(monkeypatch):
    monkeypatch.setattr("w2vfast.tables.database.usable_memory", lambda: 4e9)
    with opened_database("a", JobSettings(threads=64), 1e9) as database:
        assert database.value("SELECT current_setting('threads')") == 16


def test_a_query_that_needs_more_memory_gets_it():
    with opened_database("a", JobSettings(threads=1), 0) as database:
        assert database.value(LARGE_QUERY) == 20_000_000


@pytest.mark.parametrize(("limit", "size"), [("usable_memory", 280e6), ("available_memory", 0)])
def test_a_query_that_needs_more_memory_than_there_is_names_the_cause(monkeypatch, limit, size):
    monkeypatch.setattr(f"w2vfast.tables.database.{limit}", lambda: size)
    with (
        pytest.raises(w2vfast.Error, match=r"cannot read a: .* give the job more"),
        opened_database("a", JobSettings(threads=1), 0) as database,
    ):
        database.value(LARGE_QUERY)
