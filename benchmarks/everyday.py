"""The short jobs around training, against gensim: vector files, scoring and a query."""

import sys
import tempfile
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
from gensim.models import KeyedVectors

import w2vfast
from benchmarks import options
from benchmarks.measuring import W2VFAST, median_seconds, run_process
from benchmarks.reporting import Table
from w2vfast.vectors.testsets import Analogies, read_test_set

_GENSIM_QUERY = """
import sys
from gensim.models import KeyedVectors
print(KeyedVectors.load_word2vec_format(sys.argv[1], binary=True).most_similar(sys.argv[2]))
"""


def _compare(table: Table, task: str, ours: Callable[[], object], theirs: Callable[[], object], turns: int = 3) -> None:
    mine, gensim = median_seconds([ours, theirs], turns)
    table.add({"task": task, "w2vfast, s": mine, "gensim, s": gensim, "times as fast": gensim / mine})


def _memory_of_load(path: Path) -> dict[str, object]:
    tracemalloc.start()
    vectors = w2vfast.load(path)
    peak = tracemalloc.get_traced_memory()[1]
    words = sum(sys.getsizeof(word) + 8 for word in vectors.words)
    tracemalloc.stop()
    return {"file": path.name, "peak memory less the words, in matrices": (peak - words) / vectors.matrix.nbytes}


@options.command
@click.argument("binary", type=options.EXISTING)
@options.test_sets
def main(binary: Path, test_sets: tuple[Path, ...]) -> None:
    """Measure with the vectors of a BINARY file."""
    table = Table()
    ours = w2vfast.load(binary)
    theirs = KeyedVectors.load_word2vec_format(binary, binary=True)
    with tempfile.TemporaryDirectory() as directory:
        text = Path(directory, "vectors.vec")
        _compare(table, "write text", partial(ours.save, text), partial(theirs.save_word2vec_format, text))
        _compare(table, "load text", partial(w2vfast.load, text), partial(KeyedVectors.load_word2vec_format, text))
        queries = [*W2VFAST, "similar"], [sys.executable, "-c", _GENSIM_QUERY]
        calls = [partial(run_process, [*query, binary, ours.words[0]]) for query in queries]
        _compare(table, "similar, whole process", *calls, turns=7)
        for path in test_sets:
            if isinstance(read_test_set(path), Analogies):
                gensim = partial(theirs.evaluate_word_analogies, path, restrict_vocab=30_000)
                _compare(table, f"evaluate {path.name}", partial(w2vfast.evaluate, ours, path), gensim)
        for path in binary, text:
            table.add(_memory_of_load(path))


if __name__ == "__main__":
    main()
