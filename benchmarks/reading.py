"""Reading text: speed against gensim, growth with size, many distinct words, and phrases."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import click
from gensim.models import Phrases, Word2Vec

from benchmarks import options
from benchmarks.measuring import W2VFAST, median_seconds, run_process, seconds_of
from benchmarks.reporting import Table
from w2vfast.api import read_corpus


def _speed(table: Table, corpus: Path, threads: int, raw: Path) -> None:
    def read(path: Path, **settings: Any) -> None:
        read_corpus(path, {"threads": threads} | settings)

    with open(corpus, encoding="utf-8") as source, open(raw, "w", encoding="utf-8") as file:
        file.writelines(f"“{line.strip().capitalize().replace(' the ', ', the ')}.”\n" for line in source)
    calls = {
        "w2vfast": partial(read, corpus),
        "w2vfast, one thread": partial(read, corpus, threads=1),
        "w2vfast, punctuated text with --tokenize words": partial(read, raw, tokenize="words"),
        "gensim build_vocab": lambda: Word2Vec().build_vocab(corpus_file=str(corpus)),
    }
    read(raw, tokenize="words")  # compiles
    times = median_seconds(list(calls.values()), 3)
    for name, seconds in zip(calls, times, strict=True):
        table.add({"reader": name, "seconds": seconds, "ratio": seconds / times[0]})


def _growth(table: Table, corpus: Path, threads: int, distinct: int, directory: Path) -> None:
    def encode(name: str, path: Path, min_count: int) -> None:
        flags = "-o", directory / "encoded", "--min-count", min_count, "--threads", threads
        table.add({"encode, whole process": name, **run_process([*W2VFAST, "encode", path, *flags])._asdict()})

    text = corpus.read_bytes()
    large = directory / "large.txt"
    encode("the corpus", corpus, 5)
    for name, copy in ("ten copies", text), ("ten copies as one line", text.replace(b"\n", b" ")):
        with open(large, "wb") as file:
            file.writelines([copy] * 10)
        encode(name, large, 50)
    with open(large, "w") as file:
        file.writelines(f"token{number:08} {number % 100} {number % 7}\n" for number in range(distinct))
    encode(f"{distinct:,} distinct tokens", large, 5)


def _gensim_phrases(corpus: Path, output: Path) -> None:
    with open(corpus, encoding="utf-8") as source, open(output, "w", encoding="utf-8") as file:
        model = Phrases(map(str.split, source), min_count=5, threshold=100).freeze()
        source.seek(0)
        file.writelines(" ".join(model[line.split()]) + "\n" for line in source)


def _phrases(table: Table, corpus: Path, threads: int, output: Path) -> None:
    def report(name: str, seconds: float, megabytes: float | str = "") -> None:
        text = output.read_bytes()
        joined = {phrase: text.count(phrase.encode()) for phrase in ("_", "new_york", "united_states")}
        table.add({"phrases": name, "seconds": seconds, "megabytes": megabytes, **joined})

    ours = partial(run_process, [*W2VFAST, "phrases", corpus, "-o", output, "--threads", threads])
    report("w2vfast, whole process", *min(ours() for _ in range(3)))
    report("gensim", seconds_of(partial(_gensim_phrases, corpus, output)))


@options.command
@options.corpus
@options.threads
@click.option("--distinct", default=20_000_000)
def main(corpus: Path, threads: int, distinct: int) -> None:
    """Measure on a plain text CORPUS. Needs temporary space for 25 times its size."""
    table = Table()
    with tempfile.TemporaryDirectory() as directory:
        _speed(table, corpus, threads, Path(directory, "raw.txt"))
        _phrases(table, corpus, threads, Path(directory, "joined.txt"))
        _growth(table, corpus, threads, distinct, Path(directory))


if __name__ == "__main__":
    main()
