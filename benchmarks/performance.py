"""Writes every table of docs/performance.md, and its chart, in one run on this machine."""

import json
import re
import subprocess
import sys
import tempfile
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import click

import w2vfast
from benchmarks import options
from benchmarks.chart import draw_chart
from benchmarks.reporting import Table, machine_line

_ROOT = Path(__file__).parents[1]
_PAGE = _ROOT / "docs/performance.md"
_RESULTS = _ROOT / "benchmarks/results/peers.json"


def with_section(page: str, name: str, text: str) -> str:
    """Replace what lies between the page's comments `<!-- name -->` and `<!-- end -->`."""
    page, found = re.subn(
        rf"(<!-- {name} -->\n).*?(<!-- end -->)", lambda at: f"{at[1]}{text}\n{at[2]}", page, flags=re.S
    )
    if found != 1:
        raise click.ClickException(f"the page has {found} sections named {name}")
    return page


def _write(name: str, text: str) -> None:
    print(text, end="\n\n", flush=True)
    _PAGE.write_text(with_section(_PAGE.read_text("utf-8"), name, text), "utf-8")


def _tables(output: str) -> str:
    """Return a benchmark's tables, without the first line, which names the machine."""
    return output.partition("\n")[2].strip()


def _benchmark(name: str, *arguments: object) -> None:
    command = [sys.executable, "-X", "utf8", "-m", f"benchmarks.{name}", *map(str, arguments)]
    _write(name, _tables(subprocess.check_output(command, encoding="utf-8")))


def _summary(peers: list[str]) -> str:
    ratios = {(row["mode"], row["trainer"]): row["ratio"] for row in json.loads(_RESULTS.read_text())["results"]}
    with redirect_stdout(StringIO()) as output:
        table = Table()
        for mode in options.MODES:
            table.add({"mode": mode} | {f"times as fast as {peer}": ratios.get((mode, peer), "") for peer in peers})
    return _tables(output.getvalue())


@options.command
@options.corpus
@options.test_sets
@options.threads
@click.option("--peer", "peers", multiple=True, metavar="NAME=PROGRAM", help="Besides gensim; as for benchmarks.peers.")
@click.option("--first-mode", multiple=True, metavar="NAME", help="This peer runs only skip-gram with ns.")
def main(
    corpus: Path, test_sets: tuple[Path, ...], threads: int, peers: tuple[str, ...], first_mode: tuple[str, ...]
) -> None:
    """Measure on a plain text CORPUS. Each version of w2vfast runs three times, and each other peer once."""
    names = ["gensim", *(peer.partition("=")[0] for peer in peers)]
    sets = [f"--test-set={path}" for path in test_sets]
    flags = [f"--peer={peer}" for peer in ("gensim", *peers)]
    flags += [f"--once={name}" for name in names if not name.startswith("w2vfast")]
    flags += [f"--first-mode={name}" for name in first_mode]
    _write("machine", machine_line())
    _benchmark("peers", corpus, *sets, *flags, "--threads", threads, "-o", _RESULTS)
    draw_chart(_RESULTS, _RESULTS.with_suffix(".png"))
    _write("summary", _summary(names))
    _benchmark("sweeps", corpus, "--threads", threads, "--repeats", 3)
    _benchmark("first_runs", corpus, "--threads", threads, "--repeats", 3)
    with tempfile.TemporaryDirectory() as directory:
        vectors = Path(directory, "vectors.bin")
        w2vfast.train(corpus, epochs=1, output=vectors)
        _benchmark("everyday", vectors, *sets)
    _benchmark("calls")
    _benchmark("projection", corpus)


if __name__ == "__main__":
    main()
