"""Which columns of a table hold an edge, and what their names say of the graph."""

import re

from w2vfast.errors import UsageError, flag
from w2vfast.settings.graphs import GraphSettings
from w2vfast.tables.database import literal
from w2vfast.tables.table import JSON, Column, Table

_SOURCE = r"(source|src|from|start)[ _.-]?(node)?[ _]?(id)?"
_TARGET = r"(target|dst|dest|destination|to|end)[ _.-]?(node)?[ _]?(id)?"
_WEIGHT = r"(edge[ _]?)?weights?"
_NO_WEIGHT = r"(.*[ _])?id|key|label|name|type|kind|.*(time|date|year).*|ts"
#: With one of these in a name, both columns hold the same kind of thing.
_RELATION = r"friend|follow|source|target|from|^to(?![a-z])|src|dst|parent|child|cit(ed|ing)|manag|send|node|neighb"
#: The name of the column of networkx's dicts.
ATTRIBUTES_COLUMN = "{}"


def _named(pattern: str, names: list[str]) -> list[int]:
    return [at for at, name in enumerate(names) if re.fullmatch(pattern, name, re.IGNORECASE)]


def usual_ends(names: list[str]) -> list[int]:
    """Return the places of the source and the target if each has a usual name, and else an empty list."""
    ends = _named(_SOURCE, names)[:1] + _named(_TARGET, names)[:1]
    numbered = _named(r"(node|id|vertex)[ _]?1", names)[:1] + _named(r"(node|id|vertex)[ _]?2", names)[:1]
    return ends if len(ends) == 2 else numbered if len(numbered) == 2 else []


def are_twins(names: list[str]) -> bool:
    """Return whether the first two are like gene1 and gene2."""
    return bool(re.fullmatch(r"([a-z]{3,})[ _]?(1\n\1[ _]?2|a\n\1[ _]?b)", "\n".join(names[:2]), re.IGNORECASE))


def are_usual_pair(names: list[str]) -> bool:
    """Return whether the names are like u and v, gene1 and gene2, or user and friend."""
    stems = [re.sub(r"[ _]?\d+$|[ _][ab]$", "", name.lower()) for name in names]
    are_letters = all(len(stem) < 2 for stem in stems)
    is_relation = any(re.search(_RELATION, stem) for stem in stems)
    return stems[0] == stems[1] or are_letters or is_relation or are_twins(names) or bool(usual_ends(names))


def _weight(table: Table, others: list[Column], settings: GraphSettings, has_clear_ends: bool) -> list[Column]:
    """Return the column of the weights, if they are to be used."""
    names = [column.name for column in others]
    if settings.weighted is False and not settings.weight:
        return []
    if ATTRIBUTES_COLUMN in names:
        attributes = others[names.index(ATTRIBUTES_COLUMN)]
        pattern = rf"""['"]{re.escape(settings.weight or "weight")}['"]: *(?:np\.\w+\()?([^,)}}]+)"""
        return [attributes._replace(value=f"nullif(regexp_extract({attributes.value}, {literal(pattern)}, 1), '')")]
    if settings.weight:
        return table.find([settings.weight])
    if (named := _named(_WEIGHT, names)) and (settings.weighted or not settings.source):
        return [others[named[0]]]
    possible = [column for at, column in enumerate(others) if at not in _named(_NO_WEIGHT, names)]
    if settings.weighted:
        if len(possible) == 1 or (possible and not table.has_header):
            return possible[:1]
        raise table.doubt("it is not clear which column has the weights", f"name it with {flag('weight')}")
    if len(possible) == 1 and not settings.source and (len(others) == 1 or not has_clear_ends):
        remedy = f"give {flag('weighted', True)} if it is a weight, or {flag('weighted', False)} to ignore it"
        raise table.doubt("it has a third column", remedy)
    return []


def edge_columns(table: Table, settings: GraphSettings) -> list[Column]:
    """Return the source, the target and any weight. The usual names count for more than the usual order."""
    columns = table.data_columns
    names = [column.name for column in columns]
    if len(columns) < 2:
        raise table.doubt(
            "an edge needs two nodes", f"put spaces, a tab or a comma between them, or give {flag('delimiter')}"
        )
    usual = usual_ends(names)
    if settings.source and settings.target:
        ends = table.find([settings.source, settings.target])
    elif usual or (
        (len(columns) <= 3 or are_twins(names) or settings.weighted is not None) and columns[0].kind != JSON
    ):
        ends = [columns[at] for at in usual or (0, 1)]
    else:
        remedy = (
            f"name those of an edge with {flag('source')} and {flag('target')}, and any weight with {flag('weight')}"
        )
        raise table.doubt(f"it has {len(columns)} columns", remedy)
    chosen = ends + _weight(table, [column for column in columns if column not in ends], settings, bool(usual))
    if len({column.value for column in chosen}) < len(chosen):
        raise UsageError(
            f"{table.name}: a column is used twice; name each with {flag('source')}, "
            f"{flag('target')} and {flag('weight')}"
        )
    return chosen
