"""The command that searches for good settings."""

from typing import Any

import click

import w2vfast
from w2vfast.cli.options import Command, options_of
from w2vfast.settings.declarations import TUNE_OPTIONS, Settings
from w2vfast.system.signals import Stopped


@click.command(cls=Command)
@click.argument("corpus", nargs=-1, required=True)
@click.option("-o", "--output", "config_path", required=True, metavar="FILE.toml", help="Where the best settings go.")
@click.option("--time", type=float, metavar="SECONDS", help="For all trials together.  [default: 300, unless --trials]")
@click.option("--trials", type=int, metavar="N", help="The number of trials.")
@click.option("--test-set", "test_sets", multiple=True, metavar="FILE", help="Score by this, and not by next items.")
@click.option("--allow-seen", is_flag=True, help="Score next items as `evaluate --allow-seen` does.")
@options_of(Settings, only=TUNE_OPTIONS)
def tune(corpus: tuple[str, ...], config_path: str, **keywords: Any) -> None:
    """Search for the settings that score best, and write them for --config.

    Sessions are scored by next items, on a split that it makes itself. For text, give test sets. Options that you give
    are kept as they are. The same command goes on after a stop.

    \b
    Examples:
      w2vfast tune sessions.txt --preset sessions --time 300 -o best.toml
      w2vfast tune corpus.txt --test-set men.txt --trials 20 -o best.toml
    """
    try:
        w2vfast.tune(corpus, output=config_path, **keywords)
    except Stopped as stop:
        stop.add_note("Run the same command again to go on.")
        raise
