"""What a user can get wrong. Each message names the cause and, where there is one, the remedy."""

import re

_CHOICE = r"ns|hs|nce|input|output|average|replace|words|latin-1|utf-16|npz|glove|fasttext|sessions"
_FLAG = rf"(?<![^\s(])--([a-z][a-z-]*)\b(?![./]\w)(?: (?:(\d\S*)|({_CHOICE})\b))?"
_QUOTED_OR_FLAG = re.compile(rf"""(?<!\w)'[^']*'|"[^"]*"|{_FLAG}""")


def with_keywords(message: str) -> str:
    """Messages are written with flags. For Python, `--min-count 5` becomes `min_count=5`."""

    def keyword(match: re.Match[str]) -> str:
        flag, number, choice = match.groups()
        value = f"={number}" if number else f"={choice!r}" if choice else ""
        return flag.replace("-", "_") + value if flag else match[0]

    return _QUOTED_OR_FLAG.sub(keyword, message)


class Error(Exception):
    """Input that cannot be used, or a job that cannot be finished."""

    def __init__(self, message: object = "", *more: object) -> None:
        super().__init__(with_keywords(message) if isinstance(message, str) else message, *more)
        self.with_flags = str(message)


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

    @classmethod
    def of(cls, word: str, close: list[str]) -> "UnknownWordError":
        return cls(f"{word!r} has no vector" + (f"; close spellings: {', '.join(close)}" if close else ""))

    def __str__(self) -> str:
        return self.with_flags  # KeyError would put it in quotes
