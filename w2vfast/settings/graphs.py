"""The options of `graph`: those of the walks, and those of `train` that mean something for them."""

from dataclasses import dataclass
from typing import Any

from w2vfast.settings.declarations import Settings
from w2vfast.settings.option import Need, option, options_in, path_option
from w2vfast.system.files import PathLike

MAX_WALK_LENGTH = 1_000_000
_OF_TRAINING = """output format metrics encoding encoding_errors temp_dir model objective dim window negative
    noise_exponent epochs learning_rate min_learning_rate seed threads deterministic mpi checkpoint checkpoint_every
    init_from update freeze"""


def _with_default(name: str, default: Any) -> Any:
    return option(**options_in(Settings)[name]._replace(default=default)._asdict())


def _column_option(text: str, *needs: Need) -> Any:
    return option(None, "Graph", str, text, "NAME", needs=needs)


@dataclass(frozen=True, kw_only=True)
class GraphSettings(Settings):
    directed: bool = option(False, "Graph", bool, "An edge leads only from its first node to its second.")
    weighted: bool = option(False, "Graph", bool, "The third column has each edge's weight.")
    source: str | None = _column_option(
        "The column of an edge's first node, by name or by number from 1.",
        Need(lambda settings: settings.target, "needs --target", is_strict=True),
    )
    target: str | None = _column_option(
        "The column of its second node. Columns that are not named are ignored.",
        Need(lambda settings: settings.source, "needs --source", is_strict=True),
    )
    weight: str | None = _column_option("The column or the attribute of its weight. It implies --weighted.")
    no_header: bool = option(False, "Graph", bool, "The first row is an edge, whatever it looks like.")

    walks: int = option(10, "Walks", int, "Walks from each node.", "N", low=1, high=1_000_000)
    walk_length: int = option(80, "Walks", int, "Nodes in a walk, with its first.", "N", low=2, high=MAX_WALK_LENGTH)
    p: float = option(1.0, "Walks", float, "A step back has the weight 1/p.", "X", low=1e-6, high=1e6)
    q: float = option(
        1.0, "Walks", float, "A step away from the last node has the weight 1/q.", "X", low=1e-6, high=1e6
    )
    save_walks: PathLike | None = path_option("Output", "Write the walks as text, one on each line.")

    # Those of the node2vec paper. Every node is kept, however rare or common.
    dim: int = _with_default("dim", 128)
    window: int = _with_default("window", 10)
    epochs: int = _with_default("epochs", 1)
    sample: float = _with_default("sample", 0.0)
    min_count: int = _with_default("min_count", 1)

    @property
    def is_weighted(self) -> bool:
        return self.weighted or self.weight is not None

    @property
    def outputs(self) -> list[PathLike]:
        return [*super().outputs, self.save_walks] if self.save_walks else super().outputs


GRAPH_OPTIONS = [
    name
    for name, declared in options_in(GraphSettings).items()
    if declared.group in ("Graph", "Walks") or name in (*_OF_TRAINING.split(), "save_walks")
]
