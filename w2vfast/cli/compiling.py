"""The command that fills the cache of compiled code."""

from typing import Any

import click

from w2vfast.cli.options import Command, options_of
from w2vfast.errors import Error
from w2vfast.settings.declarations import Settings
from w2vfast.system.progress import logger

log = logger(__name__)


@click.command("compile", cls=Command)
@options_of(
    Settings, only=("model", "objective", "dim", "independent_negatives", "exclude_window", "subwords", "deterministic")
)
def compile_command(**keywords: Any) -> None:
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
    compile_all(Settings.from_keywords(keywords | {"threads": 2}).consistent())
    log.info("the compiled code is in %s", cache.directory())
