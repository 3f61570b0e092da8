"""What a search writes: its trials, so that it can resume, and the best settings."""

import json
import os
from typing import Any, NamedTuple

from w2vfast.errors import Error
from w2vfast.system.files import PathLike
from w2vfast.system.inputs import Reader
from w2vfast.system.outputs import is_stream, write_atomically
from w2vfast.system.progress import logger

log = logger(__name__)
FORMAT_VERSION = 1


class Trial(NamedTuple):
    settings: dict[str, Any]
    score: float | None  # None if it diverged, or would have taken too long
    seconds: float


def trials_path(output: PathLike | None) -> str | None:
    return None if output is None or is_stream(output) else f"{os.fspath(output)}.trials"


def read_trials(path: PathLike, search: str) -> list[Trial]:
    """Return the stored trials of this search."""
    if not os.path.exists(path):
        return []
    with Reader(path) as reader:
        data = reader.read()
    try:
        content = json.loads(data)
        if content["version"] > FORMAT_VERSION:
            raise Error(f"{path} has format version {content['version']}; upgrade w2vfast")
        if content["search"] != search:
            raise Error(
                f"{path} holds the trials of another corpus or other settings; remove it, or choose another output"
            )
        return [Trial(**trial) for trial in content["trials"]]
    except (ValueError, KeyError, TypeError):
        raise Error(f"{path} is damaged; remove it to start the search afresh") from None


def write_trials(path: PathLike, search: str, trials: list[Trial]) -> None:
    content = {"version": FORMAT_VERSION, "search": search, "trials": [trial._asdict() for trial in trials]}
    with write_atomically(path) as file:
        file.write(json.dumps(content).encode() + b"\n")


def write_config(path: PathLike, settings: dict[str, Any], comment: str) -> None:
    """Write the settings as TOML, which spells our values as JSON does."""
    lines = [f"# {comment}"]
    for name, value in settings.items():
        spelt = json.dumps(value, ensure_ascii=False, default=os.fspath).replace("\x7f", "\\u007f")
        lines.append(f"{name} = {spelt}")
    with write_atomically(path) as file:
        file.write("\n".join([*lines, ""]).encode())
