"""The command that searches for good settings."""

import click

from w2vfast.cli.corpora import corpus_argument, resumable
from w2vfast.cli.options import INPUT, OUTPUT, Command, options_of
from w2vfast.cli.recommending import seen_option
from w2vfast.settings.commands import TUNE
from w2vfast.settings.settings import Values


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
@options_of(TUNE)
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
