"""Options as dataclass fields that describe themselves: checking them, and taking them from keywords or a file."""

import difflib
import math
import os
import tomllib
from collections.abc import Hashable, Mapping
from dataclasses import Field, dataclass, field, fields
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

from w2vfast.errors import UsageError
from w2vfast.system.files import PathLike
from w2vfast.system.inputs import UTF8, Reader

_MAX_CONFIG_BYTES = 1 << 20
#: What gensim's and fastText's options are called here. Their names are in lower case, without underscores.
_OTHER_NAMES = {
    "--dim": "vectorsize size",
    "--threads": "workers thread",
    "--model": "sg cbow",
    "--objective": "hs loss",
    "--learning-rate": "alpha lr startalpha",
    "--min-learning-rate": "minalpha endalpha",
    "--epochs": "iter epoch",
    "--window": "ws",
    "--negative": "neg",
    "--sample": "t",
    "--min-count": "mincount",
    "--noise-exponent": "nsexponent",
    "--fixed-window": "shrinkwindows",
    "--max-vocab": "maxfinalvocab maxvocabsize",
    "--init-from": "pretrainedvectors",
    "--metrics": "computeloss",
    "--min-n": "minn",
    "--max-n": "maxn",
    "--buckets": "bucket",
}


class Option(NamedTuple):
    group: str
    kind: Any  # bool, int, float, str, os.PathLike, or a tuple of choices
    help: str
    metavar: str | None = None
    low: float = -math.inf
    high: float = math.inf
    shapes_run: bool = True  # whether a checkpoint stores it; a path never is, since its content is what counts


def option(default: Any, *description: Any, **details: Any) -> Any:
    return field(default=default, metadata={"option": Option(*description, **details)})


def path_option(group: str, text: str, metavar: str = "PATH") -> Any:
    return option(None, group, os.PathLike, text, metavar, shapes_run=False)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def our_flag(name: str) -> str | None:
    """For an option of gensim or fastText, however it is spelt."""
    plain = name.lower().replace("_", "").replace("-", "")
    return next((ours for ours, others in _OTHER_NAMES.items() if plain in others.split()), None)


def _checked(name: str, value: Any, described: Option) -> Any:
    """The value as a plain Python one, if it is of the option's kind and in its range."""
    kind = described.kind
    if kind is object:
        return value
    if isinstance(kind, tuple):
        valid, expected = isinstance(value, str) and value in kind, "one of " + ", ".join(kind)
    elif kind is bool:
        valid, expected = isinstance(value, Hashable) and value in (True, False), "True or False"
    elif kind in (int, float):
        is_number = isinstance(value, Integral if kind is int else Real) and not isinstance(value, bool)
        valid = is_number and described.low <= value <= described.high and abs(value) < math.inf
        expected = "a whole number" if kind is int else "a finite number"
        if described.low > -math.inf:
            expected += f" from {described.low:,} " + (f"to {described.high:,}" if described.high < math.inf else "up")
    else:
        valid, expected = isinstance(value, str | kind) and value != "", "a name" if kind is str else "a path"
    if not valid:
        raise UsageError(f"{flag(name)} must be {expected}, not {value!r}")
    return kind(value) if kind in (bool, int, float) else value


def _refuse_unknown(keywords: Mapping[str, Any], names: list[str], place: str) -> None:
    for unknown in keywords.keys() - names:
        ours = [name for name in names if flag(name) == our_flag(unknown)]
        close = ours or difflib.get_close_matches(unknown, names, 1)
        raise UsageError(f"{place}there is no option {unknown!r}" + (f"; did you mean {close[0]!r}?" if close else ""))


def with_config(keywords: Mapping[str, Any], names: list[str]) -> dict[str, Any]:
    """The keywords, and the defaults in the TOML file that `config` names."""
    chosen = dict(keywords)
    path: PathLike | None = chosen.pop("config", None)
    if path is None:
        return chosen
    with Reader(_checked("config", path, Option("", os.PathLike, ""))) as reader:
        try:
            content = tomllib.loads(reader.read(_MAX_CONFIG_BYTES).decode(UTF8))
            if reader.read(1):
                raise ValueError(f"it has more than {_MAX_CONFIG_BYTES:,} bytes")
        except (ValueError, RecursionError) as error:
            raise UsageError(f"{reader.name} is not a TOML file in UTF-8: {error}") from None
    defaults = {name.replace("-", "_"): value for name, value in content.items()}
    _refuse_unknown(defaults, names, f"{reader.name}: ")
    return defaults | {name: value for name, value in chosen.items() if value is not None or name not in defaults}


@dataclass(frozen=True, kw_only=True)
class Options:
    """Checks its fields against their descriptions."""

    #: The values that the user chose. The others are defaults.
    given: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)

    def __post_init__(self) -> None:
        for entry in fields(self):
            value = getattr(self, entry.name)
            if "option" in entry.metadata and not (value is None and entry.default is None):
                object.__setattr__(self, entry.name, _checked(entry.name, value, entry.metadata["option"]))

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        names = [entry.name for entry in fields(cls) if "option" in entry.metadata]
        keywords = with_config(keywords, names)
        _refuse_unknown(keywords, names, "")
        return cls(**keywords, given={name: value for name, value in keywords.items() if value is not None})

    def with_defaults(self, defaults: Mapping[str, Any]) -> Self:
        """What the user chose, and these values in place of the usual defaults."""
        return type(self)(**{**defaults, **self.given}, given=self.given)

    @classmethod
    def shaping_fields(cls) -> list[Field[Any]]:
        """Those that shape the weights. The others may change from one start of a run to the next."""
        settings = (entry for entry in fields(cls) if entry.name != "given")
        return [entry for entry in settings if "option" not in entry.metadata or entry.metadata["option"].shapes_run]

    def _default_to(self, name: str, value: Any) -> None:
        if getattr(self, name) is None:
            object.__setattr__(self, name, value)
