"""Write the files that follow from the options' declarations: the types of the keywords, and the page of options."""

import json
import math
import os
from pathlib import Path

from w2vfast.api import RECIPES
from w2vfast.errors import dashed
from w2vfast.graphs.defaults import DEFAULTS
from w2vfast.settings import commands as lists
from w2vfast.settings.option import Inherited, Option
from w2vfast.settings.settings import OPTIONS

ROOT = Path(__file__).parents[1]
_COMMANDS = {
    command: {name: OPTIONS[name] for name in getattr(lists, command.upper())}
    for command in ("train", "encode", "phrases", "tune", "graph")
}
_KEYWORDS = {"PhraseKeywords": "phrases", "TrainKeywords": "train", "GraphKeywords": "graph"}
_LATER_RUNS = {Inherited.NEVER: "", Inherited.BY_UPDATE: "`--update`", Inherited.ALWAYS: "`--update`, `--init-from`"}
_KEYWORDS_HEAD = '''"""The keywords' types, for editors and type checkers. scripts/generate.py writes this file."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, TypedDict

from w2vfast.system.files import PathLike

if TYPE_CHECKING:
    import w2vfast
'''
_PAGE_HEAD = """# Options

These are the options of the commands that read a corpus or a graph.
In Python and in a `--config` file, `--min-count` is
`min_count`. `w2vfast COMMAND --help` lists the others. `scripts/generate.py` writes this page.

A value comes from the first of these that has one:

1. a flag or keyword;
2. the `--config` file;
3. the run's own checkpoint, if it is resumed;
4. the file of `--phrases`, for the case and the tokenizer;
5. a `--preset` that you name;
6. the model that the run starts from, as the column "inherited by" says;
7. the kind of input: `--group-by` implies `--preset sessions`, and a graph has defaults of its own;
8. the default. Some [follow from the corpus](corpus.md#what-the-input-decides), and one line says what was chosen.

A `--checkpoint` refuses another value for an option that is marked as fixed. A value that the old corpus decided is not
inherited. A value of a preset or of an old model that contradicts a given one is dropped, with a warning. An option
that has no effect gets a warning too.
"""


def _annotation(declared: Option) -> str:
    if declared.annotation or declared.kind is object:
        return declared.annotation or "Any"
    if isinstance(declared.kind, tuple):
        choices = (repr(choice) if '"' in choice else json.dumps(choice) for choice in declared.kind)
        return f"Literal[{', '.join(choices)}] | str"
    if declared.repeatable:
        return "str | list[str]"
    return "PathLike" if declared.kind is os.PathLike else declared.kind.__name__


def keywords() -> str:
    text = _KEYWORDS_HEAD
    for title, command in _KEYWORDS.items():
        text += f"\n\nclass {title}(TypedDict, total=False):\n    config: PathLike | None\n"
        for name, declared in _COMMANDS[command].items():
            text += f"    {name}: {_annotation(declared)} | None\n"
    return text


def _row(name: str, declared: Option, commands: list[str]) -> str:
    meaning, _, default = declared.help.removesuffix("]").partition("  [default: ")
    if declared.default is not None and declared.kind is not bool:
        default = str(declared.default)
    if declared.high < math.inf and declared.high < 2**31 - 1:
        meaning += f" At most {declared.high:,}."
    value = "|".join(declared.kind) if isinstance(declared.kind, tuple) else declared.metavar
    negated = f"no_{name}"
    spelling = f"{dashed(name)}{f', {dashed(negated)}' * declared.negatable} {value or ''}".strip().replace("|", "\\|")
    cells = [f"`{spelling}`", meaning, default, ", ".join(commands)]
    if "train" in commands or "graph" in commands:
        cells += ["yes" if declared.fixed else "", _LATER_RUNS[declared.inherited]]
    else:
        cells += ["", ""]
    return "| " + " | ".join(cells) + " |\n"


def page() -> str:
    commands: dict[tuple[str, Option], list[str]] = {}
    for command, options in _COMMANDS.items():
        for name, declared in options.items():
            commands.setdefault((name, declared), []).append(command)
    text = _PAGE_HEAD
    for group in dict.fromkeys(declared.group for _, declared in commands):
        text += (
            f"\n## {group}\n\n| option | meaning | default | commands | fixed | inherited by |\n" + "|---" * 6 + "|\n"
        )
        for (name, declared), names in commands.items():
            if declared.group == group:
                text += _row(name, declared, names)
    text += "\n## Presets\n\n| `--preset` | sets |\n|---|---|\n"
    for preset, recipe in RECIPES.items():
        values = recipe.defaults
        text += f"| `{preset}` | {', '.join(f'`{name}={value}`' for name, value in values.items()) or 'nothing'} |\n"
    defaults = ", ".join(f"`{name}={value}`" for name, value in DEFAULTS.items())
    return f"{text}\n`graph` has the defaults of the node2vec paper: {defaults}.\n"


FILES = {ROOT / "w2vfast/settings/keywords.py": keywords, ROOT / "docs/options.md": page}

if __name__ == "__main__":
    for path, content in FILES.items():
        path.write_text(content(), encoding="utf-8")
