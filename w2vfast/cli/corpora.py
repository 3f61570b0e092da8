"""The commands that read a corpus."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

import w2vfast
from w2vfast.cli.options import Command, GroupedOption, options_of
from w2vfast.settings.declarations import CorpusSettings, PhraseSettings, Settings
from w2vfast.settings.graphs import GRAPH_OPTIONS, GraphSettings
from w2vfast.settings.presets import PRESETS
from w2vfast.system.files import STANDARD_STREAM, uncompressed_name
from w2vfast.system.signals import Stopped

_corpus_argument = click.argument("corpus", nargs=-1, required=True)


def _keeps_output(settings: dict[str, Any]) -> bool:
    if settings.get("keep_output", PRESETS.get(settings.get("preset", ""), {}).get("keep_output")):
        return True
    from w2vfast.training.checkpoint import stored_settings

    return any(
        stored_settings(settings[name]).get("keep_output") for name in ("update", "checkpoint") if name in settings
    )


@contextmanager
def resumable(settings: dict[str, Any]) -> Iterator[None]:
    """A run that is stopped says how to go on."""
    try:
        yield
    except Stopped as stop:
        if "checkpoint" in settings:
            stop.add_note(f"Run the same command again to go on from the checkpoint in {settings['checkpoint']}.")
        else:
            stop.add_note("With --checkpoint DIR, a stopped run can go on.")
        raise


def default_output(corpus: str, suffix: str) -> str:
    stem = "" if corpus == STANDARD_STREAM else uncompressed_name(Path(corpus).absolute()).stem
    return (stem or "vectors") + suffix


@click.command(cls=Command)
@_corpus_argument
@options_of(Settings)
def train(corpus: tuple[str, ...], output: str | None = None, **settings: Any) -> None:
    """Train word vectors.

    A CORPUS has a sentence or document on each line, with white space between its tokens. It is a file (plain, gzip,
    bzip2, xz or zstd), a directory of them, - for stdin, or the result of `encode`. With --column, it is a table.

    \b
    Example:
      w2vfast train corpus.txt -o vectors.bin --dim 200 --checkpoint run
    """
    if output is None:
        output = default_output(corpus[0], ".npz" if _keeps_output(settings) else ".vec")
    with resumable(settings):
        w2vfast.train(corpus, output=output, **settings)


@click.command(cls=Command)
@click.argument("edges", nargs=-1, required=True)
@options_of(GraphSettings, only=GRAPH_OPTIONS)
def graph(edges: tuple[str, ...], output: str | None = None, **settings: Any) -> None:
    """Train a vector for each node of a graph, by DeepWalk or node2vec.

    EDGES has an edge on each line: two nodes, with spaces, a tab or a comma between them. It may be compressed, or be
    a table whose columns --source and --target name.

    \b
    Example:
      w2vfast graph edges.txt -o nodes.npz --p 1 --q 0.5
    """
    with resumable(settings):
        w2vfast.train_graph(edges, output=default_output(edges[0], ".vec") if output is None else output, **settings)


@click.command(cls=Command)
@_corpus_argument
@click.option("-o", "--output", cls=GroupedOption, group="Output", metavar="DIR", help="Where it goes.  [required]")
@options_of(CorpusSettings)
def encode(corpus: tuple[str, ...], output: str | None = None, **settings: Any) -> None:
    """Turn text into ids that `train` starts from at once.

    \b
    Example:
      w2vfast encode corpus.txt.gz -o encoded
      w2vfast train encoded --min-count 20 -o vectors.bin
    """
    from w2vfast.corpus.reading import read_corpus
    from w2vfast.corpus.sources import Source

    if not isinstance(output, str):
        raise click.UsageError("Missing option '-o' / '--output'.")
    read_corpus(Source(corpus), CorpusSettings.from_keywords(settings), output)


@click.command(cls=Command)
@_corpus_argument
@options_of(PhraseSettings)
def phrases(corpus: tuple[str, ...], **settings: Any) -> None:
    """Join collocations: new york becomes new_york.

    A pair's score is (count(a b) - min-count) / (count(a) * count(b)) * tokens.

    \b
    Example:
      w2vfast phrases corpus.txt -o joined.txt --passes 2
      w2vfast phrases raw.txt --tokenize words --connectors english --save-phrases phrases.json
    """
    if "output" not in settings and "save_phrases" not in settings:
        raise click.UsageError("Missing option '-o' / '--output', or '--save-phrases'.")
    w2vfast.learn_phrases(corpus, **settings)
