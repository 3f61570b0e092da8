"""Click options made from the settings' declarations, help that shows them in groups, and a model as an argument."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import click

import w2vfast
from w2vfast.errors import Error, dashed
from w2vfast.settings.option import Option
from w2vfast.settings.paths import check_paths
from w2vfast.settings.reading import ENCODING_ERRORS
from w2vfast.settings.resolving import given_values
from w2vfast.settings.settings import OPTIONS, Values
from w2vfast.settings.spelling import our_flag
from w2vfast.system.inputs import UTF8
from w2vfast.system.progress import messages_shown

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
_DEFAULT = click.core.ParameterSource.DEFAULT
_GROUPS = "Options", "Output", "Graph", "Walks", "Corpus", "Table", "Phrases", "Model", "Schedule", "Job"


class _Path(click.types.StringParamType):
    name = "path"


#: The types of the paths that no declared option names. A command's are checked against each other before it runs.
INPUT = _Path()
OUTPUT = _Path()


class GroupedOption(click.Option):
    def __init__(self, *arguments: Any, group: str, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.group = group


class Command(click.Command):
    """Shows the library's messages while it runs."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for group in _GROUPS:
            options = (option for option in self.get_params(ctx) if isinstance(option, click.Option))
            members = [option for option in options if getattr(option, "group", "Options") == group]
            if records := [record for option in members if (record := option.get_help_record(ctx))]:
                with formatter.section(group):
                    formatter.write_dl(records)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        given = [argument.split("=")[0] for argument in args if argument.startswith("-")]
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            flags = {name for option in self.params for name in option.opts}
            name = next((name for name in given if name.startswith(error.option_name)), error.option_name)
            if ours := flags & {our_flag(name), dashed(name.lstrip("-"))}:
                raise click.UsageError(f"there is no option {name}; did you mean {ours.pop()}?", ctx) from None
            raise

    def _paths(self, ctx: click.Context, kind: _Path) -> list[str]:
        values = [ctx.params[str(parameter.name)] for parameter in self.params if parameter.type is kind]
        return [path for value in values for path in (value if isinstance(value, tuple) else [value]) if path]

    def invoke(self, ctx: click.Context) -> Any:
        """Pass the declared options to the command as one argument, `given`."""
        names = [str(option.name) for option in self.params if isinstance(option, GroupedOption)]
        keywords = {name: ctx.params.pop(name) for name in names}
        typed = {name: keywords[name] for name in names if ctx.get_parameter_source(name) is not _DEFAULT}
        given = given_values(typed, [name for name in names if name != "config"])
        with messages_shown(given.pop("quiet", False)):
            if outputs := self._paths(ctx, OUTPUT):
                is_folder = ctx.params.get("format") in ("model2vec", "projector")
                check_paths(given, self._paths(ctx, INPUT), [] if is_folder else outputs, outputs if is_folder else [])
            if names:
                ctx.params["given"] = given
            return super().invoke(ctx)


def _click_option(name: str, option: Option) -> Decorator:
    details: dict[str, Any] = {"cls": GroupedOption, "group": option.group, "help": option.help}
    if option.kind is bool:
        return click.option(dashed(name) + f"/{dashed('no_' + name)}" * option.negatable, is_flag=True, **details)
    if isinstance(option.kind, tuple):
        details["type"] = click.Choice(option.kind)
    elif option.kind in (int, float):
        details["type"] = option.kind
    if option.default is not None:
        details |= {"default": option.default, "show_default": True}
    names = ["-o", dashed(name)] if name == "output" else [dashed(name)]
    return click.option(*names, metavar=option.metavar, multiple=option.repeatable, **details)


def options_of(names: Sequence[str], defaults: Values | None = None, **helps: str) -> Decorator:
    """Give a command these declared options. It may show other defaults, and other help, for some of them."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        general = partial(click.option, cls=GroupedOption, group="Options")
        command = general("-q", "--quiet", is_flag=True, help="Show only warnings and errors.")(command)
        command = general("--config", metavar="FILE.toml", help="Defaults for these options, by keyword.")(command)
        for name in reversed(names):
            declared = OPTIONS[name]
            shown = declared._replace(
                default=(defaults or {}).get(name, declared.default), help=helps.get(name, declared.help)
            )
            command = _click_option(name, shown)(command)
        return command

    return decorate


def vectors_argument(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a command a file of vectors, and the options for reading it."""
    errors = click.Choice(ENCODING_ERRORS)
    click.option(
        "--encoding-errors",
        type=errors,
        default="strict",
        show_default=True,
        help="What to do with bytes that are not text.",
    )(command)
    click.option("--encoding", default=UTF8, metavar="NAME", help="Encoding of the files read.  [default: UTF-8]")(
        command
    )
    click.option("--limit", type=click.IntRange(1), metavar="N", help="Read only the first N words.")(command)
    return click.argument("path", type=INPUT, metavar="VECTORS")(command)


def load_mapped(path: str, **reading: Any) -> "w2vfast.Vectors":
    if os.path.isfile(path):  # a pipe can be read only once
        with suppress(Error):  # not every file can be mapped. Any other fault comes again
            return w2vfast.load(path, mmap=True, **reading)
    return w2vfast.load(path, **reading)
