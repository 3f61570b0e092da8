"""What a user can get wrong. Each message names the cause and, where there is one, the remedy."""


class Error(Exception):
    """Input that cannot be used, or a job that cannot be finished."""


class UsageError(Error, ValueError):
    """Settings or arguments that are out of range, or contradict each other."""


class UnknownWordError(Error, KeyError):
    """A word that has no vector."""

    @classmethod
    def of(cls, word: str, close: list[str]) -> "UnknownWordError":
        return cls(f"{word!r} has no vector" + (f"; close spellings: {', '.join(close)}" if close else ""))

    def __str__(self) -> str:
        return str(self.args[0])  # KeyError would put it in quotes
