"""What a user can get wrong. Each message names the cause and, where there is one, the remedy."""

import re
import shlex

#: An option in a message has both its spellings, between characters that Unicode keeps out of all text.
_OPTION = re.compile("\ufdd0(.*?)\ufdd1(.*?)\ufdd2")


def dashed(name: str) -> str:
    """Return an option's name as the command line spells it."""
    return "--" + name.replace("_", "-")


def flag(name: str, value: object = None) -> str:
    """Return an option for a message, which the command line shows as `--min-count 5`, and Python as `min_count=5`."""
    if value is None:
        return f"\ufdd0{dashed(name)}\ufdd1{name}\ufdd2"
    if isinstance(value, bool):
        typed = dashed(name if value else f"no_{name}")
    else:
        typed = " ".join(
            f"{dashed(name)} {shlex.quote(str(one))}" for one in (value if isinstance(value, list) else [value])
        )
    return f"\ufdd0{typed}\ufdd1{name}={value!r}\ufdd2"


def with_flags(message: str) -> str:
    return _OPTION.sub(r"\1", message)


def with_keywords(message: str) -> str:
    return _OPTION.sub(r"\2", message)


class Error(Exception):
    """Input that cannot be used, or a job that cannot be finished."""

    def __init__(self, message: object = "", *more: object) -> None:
        super().__init__(with_keywords(message) if isinstance(message, str) else message, *more)
        self.message = str(message)  # its options are still to be spelt


class UsageError(Error, ValueError):
    """Settings or arguments that are out of range, or contradict each other."""


class TrainingFailed(Error):
    """These settings give no usable weights."""


def missing_extra(extra: str, purpose: str) -> Error:
    return Error(f'{purpose} needs the extra "{extra}": pip install "w2vfast[{extra}]"')


class StopTraining(Exception):
    """Raise it in `on_epoch` to end the run there. The vectors so far are written and returned."""


class UnknownWordError(Error, KeyError):
    """A word that has no vector."""

    def __str__(self) -> str:
        return with_keywords(self.message)  # KeyError would put it in quotes


class UnknownSpellingError(UnknownWordError):
    """Its arguments are a word, and a function that finds close spellings. That is slow, so it waits for a reader."""

    __init__ = Exception.__init__

    @property
    def message(self) -> str:  # type: ignore[override]
        word, close_to = self.args
        close = close_to(word)
        return f"{word!r} has no vector" + (f"; close spellings: {', '.join(close)}" if close else "")

    def __repr__(self) -> str:
        return f"UnknownWordError({self.message!r})"

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return UnknownWordError, (self.message,)
