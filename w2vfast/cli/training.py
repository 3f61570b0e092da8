"""The commands that read a corpus or a graph, and the one that compiles for them."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

import click

from w2vfast.cli.options import INPUT, OUTPUT, Command, options_of
from w2vfast.cli.recommending import seen_option
from w2vfast.errors import Error
from w2vfast.graphs.defaults import DEFAULTS
from w2vfast.settings.commands import COMPILE, ENCODE, GRAPH, PHRASES, TRAIN, TUNE
from w2vfast.settings.resolving import resolve
from w2vfast.settings.settings import Values
from w2vfast.system.progress import logger
from w2vfast.system.resources import collector_paused
from w2vfast.system.signals import Stopped

_PRESET_HELP = "Defaults for text, documents or sessions. --group-by implies sessions."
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


@click.command(cls=Command)
@corpus_argument
@options_of(TRAIN, preset=_PRESET_HELP)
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
        from w2vfast.api import corpus_job
        from w2vfast.training.job import run
        from w2vfast.training.outputs import default_stem

    with resumable():
        run(corpus_job(corpus, given, stem=default_stem(corpus[0])))


@click.command(cls=Command)
@click.argument("edges", type=INPUT, nargs=-1, required=True)
@options_of(GRAPH, DEFAULTS)
def graph(edges: tuple[str, ...], given: Values) -> None:
    """Train a vector for each node of a graph, by DeepWalk or node2vec.

    EDGES has an edge on each line: two nodes, with spaces, a tab or a comma between them. It may be compressed, or be
    an .adjlist or Matrix Market file, or a table whose columns --source and --target name.

    \b
    Example:
      w2vfast graph edges.txt -o nodes.npz --p 1 --q 0.5
    """
    from w2vfast.api import graph_job
    from w2vfast.training.job import run
    from w2vfast.training.outputs import default_stem

    with resumable():
        run(graph_job(edges, given, stem=default_stem(edges[0])))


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
    from w2vfast.api import read_corpus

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
    from w2vfast.api import learn_phrases

    if "output" not in given and "save_phrases" not in given:
        raise click.UsageError("Missing option '-o' / '--output', or '--save-phrases'.")
    learn_phrases(corpus, **given)


@click.command(cls=Command)
@corpus_argument
@click.option(
    "-o", "--output", "config_path", type=OUTPUT, required=True, metavar="FILE.toml", help="Where the best settings go."
)
@click.option("--time", type=float, metavar="SECONDS", help="Time for all trials.  [default: 300, unless --trials]")
@click.option("--trials", type=int, metavar="N", help="The number of trials.")
@click.option(
    "--test-set", "test_sets", type=INPUT, multiple=True, metavar="FILE", help="Score by this, and not by next items."
)
@seen_option
@options_of(TUNE, preset=_PRESET_HELP)
def tune(
    corpus: tuple[str, ...],
    config_path: str,
    time: float | None,
    trials: int | None,
    test_sets: tuple[str, ...],
    allow_seen: bool | None,
    given: Values,
) -> None:
    """Search for the settings that score best, and write them for --config.

    Sessions are scored by next items, on a split that it makes itself. For text, give test sets. Options that you give
    are kept as they are. The same command resumes after a stop.

    \b
    Examples:
      w2vfast tune sessions.txt --preset sessions --time 300 -o best.toml
      w2vfast tune corpus.txt --test-set men.txt --trials 20 -o best.toml
    """
    from w2vfast.tuning.tuning import run_tuning

    with resumable():
        run_tuning(corpus, given, time, trials, test_sets, allow_seen, config_path)


log = logger(__name__)


@click.command("compile", cls=Command)
@options_of(COMPILE)
def compile_command(given: Values) -> None:
    """Compile for these settings, and train nothing.

    Use it for an image or a cluster's nodes. The code is kept in $W2VFAST_CACHE_DIR, or else in the user's cache
    directory, and serves CPUs of this kind.

    \b
    Example:
      w2vfast compile --model cbow --dim 300
    """
    from w2vfast.compiler import cache
    from w2vfast.training.compiling import compile_all

    if not cache.is_writable():
        raise Error("the cache of compiled code cannot be written; name a directory in W2VFAST_CACHE_DIR")
    compile_all(resolve({**given, "threads": 2}))
    log.info("the compiled code is in %s", cache.directory())
