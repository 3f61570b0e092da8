"""Results as rows of a Markdown table, and the machine they were measured on."""

import platform
import re
from importlib.metadata import version
from pathlib import Path
from typing import Any

from w2vfast.compiler import target
from w2vfast.system.resources import usable_cpus


def machine() -> dict[str, Any]:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return {
        "cpu": f"{named[1] if named else platform.processor()} ({target.CPU_NAME})",
        "cpus": usable_cpus(),
        "lanes": target.LANES,
        "python": platform.python_version(),
        **{name: version(name) for name in ("w2vfast", "numba", "numpy", "gensim")},
    }


def machine_line() -> str:
    return ", ".join(f"{name} {value}" for name, value in machine().items())


def _cell(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:#.3g}".rstrip(".")


class Table:
    """Prints each row as it comes, under a header whenever the columns change."""

    def __init__(self) -> None:
        self._columns: list[str] = []
        print(machine_line())

    def add(self, row: dict[str, Any]) -> None:
        if list(row) != self._columns:
            self._columns = list(row)
            print("\n| " + " | ".join(row) + " |\n" + "|---" * len(row) + "|")
        print("| " + " | ".join(map(_cell, row.values())) + " |", flush=True)
