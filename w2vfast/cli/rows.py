"""Words as cells of the tab-separated rows that the commands print."""

import re

_AWKWARD_IN_A_TABLE = re.compile(r'["\t\r\n]|^[-=+@#\s]|\s$|^$')


def cell(word: str) -> str:
    """Quoted as in CSV, if need be."""
    return '"' + word.replace('"', '""') + '"' if _AWKWARD_IN_A_TABLE.search(word) else word
