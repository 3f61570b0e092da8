"""The commands that read a corpus."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import click

from w2vfast.cli.options import INPUT, Command, options_of
from w2vfast.settings.commands import ENCODE, GRAPH, PHRASES, TRAIN
from w2vfast.settings.presets import GRAPH_DEFAULTS
from w2vfast.settings.settings import Values
from w2vfast.system.files import STANDARD_STREAM, uncompressed_name
from w2vfast.system.resources import collector_paused
from w2vfast.system.signals import Stopped

corpus_argument = click.argument("corpus", type=INPUT, nargs=-1, required=True)


@contextmanager
def resumable() -> Iterator[None]:
    """Make a run that is stopped say how to resume it."""
    try:
        yield
    except Stopped as stop:
        stop.add_note("Run the same command again to resume.")
        raise


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Keep the garbage collector off the objects that imports make. It would take a tenth of a short run."""
    with collector_paused():
        yield
        gc.freeze()
        gc.unfreeze()  # they are now in the oldest generation


def default_stem(corpus: str) -> str:
    stem = "" if corpus == STANDARD_STREAM else uncompressed_name(Path(corpus).absolute()).stem
    return stem or "vectors"


@click.command(cls=Command)
@corpus_argument
@options_of(TRAIN)
def train(corpus: tuple[str, ...], given: Values) -> None:
    """Train word vectors.

    A CORPUS has a sentence or document on each line, as raw text or as tokens with white space between them. It is a
    file (plain, gzip, bzip2, xz or zstd), a directory of them, - for stdin, or the result of `encode`. With --column,
    it is a table. After a stop, the same command resumes.

    \b
    Example:
      w2vfast train corpus.txt -o vectors.bin --dim 200 --checkpoint run
    """
    with _without_collecting():
        from w2vfast.corpus.reading import source_of
        from w2vfast.training.job import Job

    with resumable():
        Job(partial(source_of, corpus), given, stem=default_stem(corpus[0])).finished()


@click.command(cls=Command)
@click.argument("edges", type=INPUT, nargs=-1, required=True)
@options_of(GRAPH, GRAPH_DEFAULTS)
def graph(edges: tuple[str, ...], given: Values) -> None:
    """Train a vector for each node of a graph, by DeepWalk or node2vec.

    EDGES has an edge on each line: two nodes, with spaces, a tab or a comma between them. It may be compressed, or be
    an .adjlist or Matrix Market file, or a table whose columns --source and --target name.

    \b
    Example:
      w2vfast graph edges.txt -o nodes.npz --p 1 --q 0.5
    """
    from w2vfast.graphs.training import graph_job

    with resumable():
        graph_job(edges, given, stem=default_stem(edges[0])).finished()


@click.command(cls=Command)
@corpus_argument
@options_of(ENCODE, output="The directory to write.  [required]")
def encode(corpus: tuple[str, ...], given: Values) -> None:
    """Turn text into ids that `train` starts from at once.

    \b
    Example:
      w2vfast encode corpus.txt.gz -o encoded
      w2vfast train encoded --min-count 20 -o vectors.bin
    """
    from w2vfast.corpus.reading import read_corpus

    if not isinstance(given.get("output"), str):
        raise click.UsageError("Missing option '-o' / '--output'.")
    read_corpus(corpus, {name: value for name, value in given.items() if name != "output"}, given["output"])


@click.command(cls=Command)
@corpus_argument
@options_of(
    PHRASES, output="Write the joined text; - is stdout.", min_count="Pairs must be commoner than this.  [default: 5]"
)
def phrases(corpus: tuple[str, ...], given: Values) -> None:
    """Join collocations: new york becomes new_york.

    A pair's score is (count(a b) - min-count) / (count(a) * count(b)) * tokens.

    \b
    Example:
      w2vfast phrases corpus.txt -o joined.txt --passes 2
      w2vfast phrases raw.txt --tokenize words --connectors english --save-phrases phrases.json
    """
    from w2vfast.corpus.phrases.learning import run_phrases

    if "output" not in given and "save_phrases" not in given:
        raise click.UsageError("Missing option '-o' / '--output', or '--save-phrases'.")
    run_phrases(corpus, given)
