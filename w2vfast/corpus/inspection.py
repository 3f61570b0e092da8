"""Whether the start of a file shows it to be a table."""

import re

from w2vfast.corpus.decoding import TextBlock
from w2vfast.errors import UsageError, flag
from w2vfast.settings.settings import Settings
from w2vfast.system.folders import is_named_as_table
from w2vfast.tables.layout import DELIMITERS
from w2vfast.tables.records import SPACE
from w2vfast.tables.typed_files import is_json

_SAMPLE_BYTES = 1 << 18
_SAMPLE_ROWS = 1000


def _first_lines(block: TextBlock) -> list[str]:
    start = block.text[:_SAMPLE_BYTES]
    whole = start[: start.rfind(b"\n") + 1] or start
    lines = [line.strip() for line in whole.decode(errors="replace").split("\n", _SAMPLE_ROWS)[:_SAMPLE_ROWS]]
    return [line for line in lines if line]


def refuse_table(block: TextBlock, settings: Settings) -> None:
    """Refuse what its suffix, its tabs or its JSON show to be a table. Its users and times would become words."""
    lines = _first_lines(block)
    if not lines:
        return
    signs = [sign for sign in DELIMITERS if sign != SPACE and any(sign in line for line in lines)]
    tabs = {line.count("\t") for line in lines}
    has_columns = len(lines) > 2 and len(tabs) == 1 and 0 not in tabs
    is_named_so = is_named_as_table(block.source) and (signs or '"' in lines[0])
    text = "".join(lines)
    has_objects = is_json(text) and bool(re.match(r'\[? *\{ *"[^"]*" *:', text))
    as_text = f"If it is plain text, give {flag('delimiter', SPACE)}"
    if settings.text.ids and signs and not has_objects:
        commonest = max(signs, key=text.count)
        as_text = f"If each line is a session, give {flag('delimiter', commonest)} or {flag('delimiter', SPACE)}"
        separates_items = 10 * text.count(commonest) > text.count(SPACE) + len(lines)
        has_columns |= separates_items and (commonest != "\t" or SPACE in text)
    if has_columns or is_named_so or has_objects:
        raise UsageError(
            f"{block.source} may be a table, and starts with {lines[0][:80]!r}; name the column that holds the text "
            f"or the items with {flag('column')}. {as_text}"
        )
