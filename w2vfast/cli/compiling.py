"""The command that fills the cache of compiled code."""

import click

from w2vfast.cli.options import Command, options_of
from w2vfast.errors import Error
from w2vfast.settings.commands import COMPILE
from w2vfast.settings.resolving import resolve
from w2vfast.settings.settings import Values
from w2vfast.system.progress import logger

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
