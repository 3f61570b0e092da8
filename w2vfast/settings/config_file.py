"""The TOML file of --config."""

import os
import tomllib
from typing import Any

from w2vfast.errors import UsageError, flag
from w2vfast.settings.spelling import refuse_unknown
from w2vfast.system.inputs import UTF8, Reader

_MAX_BYTES = 1 << 20


def read_config(path: object, names: list[str]) -> dict[str, Any]:
    """Return the file's values by keyword. It may have only these names."""
    if not isinstance(path, str | os.PathLike) or path == "":
        raise UsageError(f"{flag('config')} must be a path, not {path!r}")
    with Reader(path) as reader:
        try:
            content = tomllib.loads(reader.read(_MAX_BYTES).decode(UTF8))
            if reader.read(1):
                raise ValueError(f"it has more than {_MAX_BYTES:,} bytes")
        except (ValueError, RecursionError) as error:
            raise UsageError(f"{reader.name} is not a TOML file in UTF-8: {error}") from None
    values = {name.replace("-", "_"): value for name, value in content.items()}
    refuse_unknown(values, names, f"{reader.name}: ")
    return values
