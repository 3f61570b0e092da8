"""Which columns hold an edge, where the user has not named them."""

import re

from w2vfast.errors import UsageError, flag
from w2vfast.settings.settings import Settings

_SOURCE = re.compile(r"(source|src|from)[ _]?(node)?[ _]?(id)?|(node|id|vertex)[ _]?1", re.IGNORECASE)
_TARGET = re.compile(r"(target|dst|dest|destination|to)[ _]?(node)?[ _]?(id)?|(node|id|vertex)[ _]?2", re.IGNORECASE)


def usual_ends(header: list[str]) -> list[int]:
    """The columns of the source and the target, if one has a usual name for each. Or else none."""
    sources = [at for at, name in enumerate(header) if _SOURCE.fullmatch(name)]
    targets = [at for at, name in enumerate(header) if _TARGET.fullmatch(name)]
    return sources + targets if len(sources) == len(targets) == 1 else []


def by_header(name: str, columns: list[int], header: list[str], settings: Settings) -> list[int]:
    """The columns of the source, the target and any weight. The usual names count for more than the usual order."""
    ends = usual_ends(header)
    if ends and not settings.graph.source:
        others = [at for at in range(len(header)) if at not in ends]
        weight = others[:1] if settings.graph.weighted and not settings.graph.weight else []
        columns = ends + (weight or columns[2:])
    if columns[-1] in columns[:-1]:
        raise UsageError(
            f"{name}: a column is used twice; name each with {flag('source')}, {flag('target')} and {flag('weight')}"
        )
    return columns
