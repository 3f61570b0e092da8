"""The check of a job's paths. Each option declares what is done with its path, so a new one cannot be missed."""

import os
from collections.abc import Iterable

from w2vfast.settings.option import Access
from w2vfast.settings.settings import OPTIONS, Values
from w2vfast.system.collisions import check_outputs
from w2vfast.system.files import PathLike, refuse_other_format


def paths_in(values: Values, access: Access) -> dict[str, PathLike]:
    """Return the paths that are used in this way, by option."""
    accesses = {"config": Access.READ} | {name: declared.access for name, declared in OPTIONS.items()}
    return {
        name: value
        for name, value in values.items()
        if accesses.get(name) is access and isinstance(value, str | os.PathLike) and value != ""
    }


def check_paths(
    given: Values, inputs: Iterable[PathLike], outputs: Iterable[PathLike] = (), stores: Iterable[PathLike] = ()
) -> None:
    """Refuse an output that is also an input, or cannot be written. No option names the other arguments."""
    written = paths_in(given, Access.WRITE)
    check_outputs(
        [*written.values(), *outputs],
        [*paths_in(given, Access.READ).values(), *inputs],
        [*paths_in(given, Access.STORE).values(), *stores],
    )
    for name, path in written.items():
        if OPTIONS[name].suffixes:
            refuse_other_format(path, OPTIONS[name].suffixes)
