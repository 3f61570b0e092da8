"""The `w2vfast` command: its subcommands, and how each kind of ending becomes a message and an exit status."""

import io
import os
import signal
import sys
import warnings
from contextlib import suppress
from typing import NoReturn

import click

from w2vfast.cli import embedding, evaluating, queries, recommending, training, word2vec
from w2vfast.errors import Error, UsageError, with_flags
from w2vfast.system.launcher import has_started_mpi
from w2vfast.system.progress import tell
from w2vfast.system.signals import Stopped, die_of_interrupt, raising_stopped
from w2vfast.version import __version__


@click.group(
    commands=[
        *(training.train, training.graph, training.encode, training.phrases),
        *(queries.similar, queries.analogy, evaluating.evaluate, queries.info, queries.convert, queries.plot),
        embedding.embed,
        recommending.recommend,
        recommending.links,
        training.tune,
        word2vec.word2vec,
        training.compile_command,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
@click.version_option(__version__, prog_name="w2vfast")
def cli() -> None:
    """Train word2vec vectors on every core, and use them.

    \b
    Example:
      w2vfast train corpus.txt
      w2vfast similar corpus.vec king
    """


def _fail(message: str, status: int) -> int:
    if not getattr(sys.exception(), "is_reported_elsewhere", False):  # by rank 0 of an MPI job
        tell(with_flags(message))
    return status


def run(arguments: list[str]) -> int:
    """Run a command line, and return the exit status."""
    try:
        with raising_stopped(), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: tell(f"warning: {message}")
            with cli.make_context("w2vfast", list(arguments)) as context:
                cli.invoke(context)
    except click.exceptions.Exit as ending:
        return ending.exit_code
    except click.exceptions.NoArgsIsHelpError as error:
        return _fail(error.format_message(), 2)
    except click.UsageError as error:
        return _fail(
            f"error: {error.format_message()}\nSee `{error.ctx.command_path if error.ctx else 'w2vfast'} --help`.", 2
        )
    except BrokenPipeError:
        return 141  # as after SIGPIPE
    except Error as error:
        return _fail(f"error: {error.message}", 2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        return _fail(f"error: {error}", 1)
    except MemoryError:
        return _fail("error: out of memory; give the job more, or use fewer words or dimensions", 1)
    except Stopped as stop:
        return _fail(" ".join([f"Stopped by {stop.signal.name}.", *getattr(stop, "__notes__", [])]), 128 + stop.signal)
    return 0


def _configure(stream: io.TextIOWrapper) -> None:
    stream.reconfigure(errors="backslashreplace")  # for words that the terminal's encoding lacks
    if sys.platform == "win32" and not stream.isatty():
        # A file or a pipe would get the ANSI code page, which lacks most characters, and a CR inside quoted words.
        stream.reconfigure(
            encoding=None if "PYTHONIOENCODING" in os.environ else "utf-8", errors=stream.errors, newline="\n"
        )


def run_and_exit() -> NoReturn:
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            _configure(stream)
    status = run(sys.argv[1:])
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError):
            stream.flush()
    if has_started_mpi():
        sys.exit(status)  # MPI signs off in an exit handler. Without that, the launcher kills the other ranks
    if status == 128 + signal.SIGINT:
        die_of_interrupt()
    os._exit(status)  # all files are closed; a normal exit would wait for a compiler thread, and then tidy memory
