"""Words as cells of the rows that the commands print or write."""

import re
import sys

import click

from w2vfast.system.progress import without_controls

_AWKWARD_IN_A_TABLE = re.compile(r'["\t\r\n]|^[-=+@#\s]|\s$|^$')
#: What a spreadsheet would take for a formula, after any apostrophes. A plain number is none.
_FORMULA = re.compile(r"(?![-+]\d+(\.\d+)?\Z)'*(\s*[-=+@]|[\t\r])")


def _quoted(word: str) -> str:
    return '"' + word.replace('"', '""') + '"'


def cell(word: str) -> str:
    """Return a word as a cell of TSV, which keeps it exactly. It is quoted as in CSV, if need be."""
    return _quoted(word) if _AWKWARD_IN_A_TABLE.search(word) else word


class CsvCells:
    """Makes words cells of CSV. An apostrophe keeps a spreadsheet from running one, and no two words become one."""

    def __init__(self) -> None:
        self.guarded = ""  # a word that got an apostrophe

    def __call__(self, word: str) -> str:
        if _FORMULA.match(word):
            self.guarded = self.guarded or word
            word = "'" + word
        return _quoted(word) if "," in word or ";" in word else cell(word)


def show(text: str) -> None:
    """Print to stdout. A terminal gets no control characters, and a file or a pipe gets the text as it is."""
    is_terminal = sys.stdout and sys.stdout.isatty()
    click.echo(without_controls(text) if is_terminal else text, nl=False, color=True)
