"""The options that say how a graph is read, and how it is walked."""

from dataclasses import dataclass
from typing import Any

from w2vfast.errors import flag
from w2vfast.settings.option import Access, Need, option, path_option
from w2vfast.system.files import PathLike

MAX_WALK_LENGTH = 1_000_000


def _property(text: str) -> Any:
    return option(None, "Graph", bool, text, negatable=True)


def _column_option(text: str, *needs: Need) -> Any:
    return option(None, "Graph", str, text, "NAME", needs=needs)


@dataclass(frozen=True, kw_only=True)
class GraphSettings:
    """How a graph is read. Settings that are None are as the input says."""

    directed: bool | None = _property("An edge leads only from its first node to its second.")
    weighted: bool | None = _property("Edges have weights, by default in the third column.")
    bipartite: bool | None = _property("The two columns are two sets of nodes, named as in user:1 and item:1.")
    source: str | None = _column_option(
        "The column of an edge's first node, by name or by number from 1.",
        Need(lambda settings: settings.target, f"needs {flag('target')}", is_strict=True),
    )
    target: str | None = _column_option(
        "The column of its second node. Columns that are not named are ignored.",
        Need(lambda settings: settings.source, f"needs {flag('source')}", is_strict=True),
    )
    weight: str | None = _column_option("The column or the attribute of its weight. It implies --weighted.")


@dataclass(frozen=True, kw_only=True)
class WalkSettings:
    walks: int = option(
        None,
        "Walks",
        int,
        "Walks from each node.  [default: 10, or more if they are short]",
        "N",
        low=1,
        high=1_000_000,
    )
    walk_length: int = option(80, "Walks", int, "Nodes in a walk, with its first.", "N", low=2, high=MAX_WALK_LENGTH)
    p: float = option(1.0, "Walks", float, "A step back has the weight 1/p.", "X", low=1e-6, high=1e6)
    q: float = option(
        1.0, "Walks", float, "A step away from the last node has the weight 1/q.", "X", low=1e-6, high=1e6
    )
    save_walks: PathLike | None = path_option(
        Access.WRITE, "Output", "Write the walks as text, one on each line.", suffixes=(".txt",)
    )
