"""What is declared of an option, and how a value is checked against that."""

import math
import os
from collections.abc import Callable, Hashable
from dataclasses import field, fields
from enum import Enum, auto
from functools import partial
from numbers import Integral, Real
from typing import Any, NamedTuple

from w2vfast.errors import UsageError, flag


class Inherited(Enum):
    """When a run takes an option's value from the model that it starts from."""

    NEVER = auto()
    BY_UPDATE = auto()
    ALWAYS = auto()  # by --init-from too


class Access(Enum):
    """What a job does with the path that an option names."""

    READ = auto()
    WRITE = auto()
    STORE = auto()  # it writes a directory of its own
    SCRATCH = auto()  # it adds files of new names to the directory


class Need(NamedTuple):
    """What an option needs of the other settings. Without it, the option has no effect, and gets a warning."""

    is_met: Callable[[Any], object]  # takes an object with every option as an attribute
    message: str  # follows the option's flag
    is_strict: bool = False  # an error in place of the warning


class Option(NamedTuple):
    default: Any  # None where the input decides
    group: str
    kind: Any  # bool, int, float, str, os.PathLike, object, or a tuple of choices
    help: str
    metavar: str | None = None
    low: float = -math.inf
    high: float = math.inf
    needs: tuple[Need, ...] = ()
    fixed: bool = True  # it shapes the weights, so all starts of a run, and all its ranks, must have one value
    inherited: Inherited = Inherited.BY_UPDATE
    repeatable: bool = False  # several values make a list
    negatable: bool = False  # it has a flag --no-NAME too
    parse: Callable[[Any], Any] | None = None  # in place of the check by kind. It raises ValueError or KeyError
    annotation: str = ""  # for editors, where the kind does not say it
    access: Access | None = None  # if its value may be a path
    suffixes: tuple[str, ...] = ()  # those that suit the file which is written


def option(*description: Any, **details: Any) -> Any:
    """Return a dataclass field for an option that shapes the weights. It takes the arguments of `Option`."""
    declared = Option(*description, **details)
    if declared.kind in (os.PathLike, object) and declared.access is None:
        raise TypeError("an option that may be a path must declare its access")
    return field(default=declared.default, metadata={"option": declared})


#: For an option that belongs to the model, and so goes with its vectors.
model_option = partial(option, inherited=Inherited.ALWAYS)
#: For an option that belongs to one start of a run.
job_option = partial(option, fixed=False, inherited=Inherited.NEVER)


def path_option(access: Access, group: str, text: str, metavar: str = "PATH", **details: Any) -> Any:
    """Declare a path. A run does not fix it, since its content is what counts."""
    return job_option(None, group, os.PathLike, text, metavar, access=access, **details)


def options_in(settings: Any) -> dict[str, Option]:
    """Return the options that a struct of settings declares."""
    return {entry.name: entry.metadata["option"] for entry in fields(settings) if "option" in entry.metadata}


def as_list(value: str | list[str] | None) -> list[str]:
    """Return the values of a repeatable option."""
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _expected_number(declared: Option) -> str:
    expected = "a whole number" if declared.kind is int else "a finite number"
    if declared.low == -math.inf:
        return expected
    if declared.high == math.inf:
        return f"{expected} from {declared.low:,} up"
    return f"{expected} from {declared.low:,} to {declared.high:,}"


def _is_in_range(value: Any, declared: Option) -> bool:
    if isinstance(value, bool) or not isinstance(value, Integral if declared.kind is int else Real):
        return False
    number: Any = value
    return bool(declared.low <= number <= declared.high and abs(number) < math.inf)


def checked(name: str, value: Any, declared: Option) -> Any:
    """Return the value as a plain Python one, if it is of the option's kind and in its range."""
    kind = declared.kind
    if kind is object:
        return value
    if declared.repeatable and isinstance(value, list | tuple) and value:
        values = [checked(name, one, declared._replace(repeatable=False)) for one in value]
        return values if len(values) > 1 else values[0]
    if declared.parse:
        try:
            return declared.parse(value)
        except (ValueError, KeyError):
            raise UsageError(f"{flag(name)} cannot be {value!r}. {declared.help}") from None
    if kind is str and declared.metavar == "NAME" and isinstance(value, Integral):
        return str(value)  # a column's number
    if isinstance(kind, tuple):
        is_valid = isinstance(value, str) and value in kind
        expected = "one of " + ", ".join(kind)
    elif kind is bool:
        is_valid = isinstance(value, Hashable) and value in (True, False)
        expected = "True or False"
    elif kind in (int, float):
        is_valid = _is_in_range(value, declared)
        expected = _expected_number(declared)
    else:
        is_valid = isinstance(value, str | kind) and value != ""
        expected = "a name" if kind is str else "a path"
    if not is_valid:
        raise UsageError(f"{flag(name)} must be {expected}, not {value!r}")
    return kind(value) if kind in (bool, int, float) else value
