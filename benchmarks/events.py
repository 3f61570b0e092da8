"""From a table of events to token ids, against pandas and gensim."""

import sys
import tempfile
from pathlib import Path

import click
import duckdb

from benchmarks import options
from benchmarks.measuring import W2VFAST, run_process
from benchmarks.reporting import Table

_PANDAS = """
import sys
import pandas as pd
from gensim.models import Word2Vec
events = pd.read_csv(sys.argv[1], dtype={"user": str, "item": str}, parse_dates=["time"])
sessions = events.sort_values(["user", "time"]).groupby("user", sort=False)["item"].agg(list).tolist()
Word2Vec().build_vocab(sessions)
"""
#: Twenty events a user, in no order, over a year and 200,000 items of roughly Zipf popularity.
_EVENTS = """
SELECT 'u' || hash(n) % (greatest($events // 20, 1))::UBIGINT AS user,
    TIMESTAMP '2025-01-01' + to_seconds((hash(n, 1) % 31536000)::BIGINT) AS time,
    'item ' || floor(pow(200000, hash(n, 2) / pow(2, 64)))::INT AS item
FROM range($events) AS numbers(n)
"""


@options.command
@options.threads
@click.option("--events", default=10_000_000, help="In the smaller table. The larger has ten times as many.")
@click.option("--dates", is_flag=True, help="Compare ways to write the time instead, on the smaller table.")
def main(threads: int, events: int, dates: bool) -> None:
    """Time whole processes on synthetic CSV files. It needs 1,000 bytes of temporary space per event of the smaller."""
    table = Table()
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "events.csv")
        flags = ["--column", "item", "--group-by", "user", "--order-by", "time"]
        ours = [*W2VFAST, "encode", path, "-o", Path(directory, "ids"), *flags, "--threads", threads]
        if dates:
            for form in "%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p":
                query = f"SELECT * REPLACE (strftime(time, '{form}') AS time) FROM ({_EVENTS})"
                duckdb.sql(query, params={"events": events}).write_csv(str(path))
                table.add(
                    {"events": events, "times": form, "seconds": min(run_process(ours).seconds for _ in range(3))}
                )
            return
        for size in 1000, events, 10 * events:  # the first compiles
            duckdb.sql(_EVENTS, params={"events": size}).write_csv(str(path))
            table.add({"events": size, "reader": "w2vfast encode", **run_process(ours)._asdict()})
            if size == events:
                usage = run_process([sys.executable, "-c", _PANDAS, path])
                table.add({"events": size, "reader": "pandas and gensim", **usage._asdict()})


if __name__ == "__main__":
    main()
