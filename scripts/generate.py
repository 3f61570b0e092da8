"""Write the files that follow from the options' declarations: the types of the keywords, and the page of options."""

import math
import os
from pathlib import Path

from w2vfast.settings.declarations import TUNE_OPTIONS, CorpusSettings, PhraseSettings, Settings
from w2vfast.settings.graphs import GRAPH_OPTIONS, GraphSettings
from w2vfast.settings.option import Inherited, Option, options_in
from w2vfast.settings.presets import PRESETS
from w2vfast.settings.spelling import flag

ROOT = Path(__file__).parents[1]
_COMMANDS = {
    "train": options_in(Settings),
    "encode": options_in(CorpusSettings),
    "phrases": options_in(PhraseSettings),
    "tune": {name: options_in(Settings)[name] for name in TUNE_OPTIONS},
    "graph": {name: options_in(GraphSettings)[name] for name in GRAPH_OPTIONS},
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
5. the `--preset`;
6. the model that the run starts from, as the column "inherited by" says;
7. the default.

A run that is resumed refuses another value for an option that is marked as fixed. A learning rate that w2vfast chose is
not inherited. An inherited value that contradicts a given one is dropped, with a warning. An option that has no effect
gets a warning too.
"""


def _annotation(declared: Option) -> str:
    if declared.kind is object:
        return declared.annotation
    if isinstance(declared.kind, tuple):
        return "Literal[" + ", ".join(f'"{choice}"' for choice in declared.kind) + "] | str"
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
    spelling = f"{flag(name)} {value or ''}".strip().replace("|", "\\|")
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
    for preset, values in PRESETS.items():
        text += f"| `{preset}` | {', '.join(f'`{name}={value}`' for name, value in values.items()) or 'nothing'} |\n"
    return text


FILES = {ROOT / "w2vfast/settings/keywords.py": keywords, ROOT / "docs/options.md": page}

if __name__ == "__main__":
    for path, content in FILES.items():
        path.write_text(content(), encoding="utf-8")
