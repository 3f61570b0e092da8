"""Words that may stand inside a phrase, but not at its ends."""

from w2vfast.system.files import PathLike
from w2vfast.system.inputs import numbered_lines

_ENGLISH = """
    a an the this that these those
    of in on at to for from by with without into as
    and or but nor than not
    am is are was were be been being has have had do does did would could should
    it its he his she her they their we our you your which who
"""


def read_connectors(name: PathLike | None, lowercase: bool) -> frozenset[str]:
    """Return the English list, or the words of a UTF-8 file."""
    if name == "english":
        words = _ENGLISH.split()
        words += [word.capitalize() for word in words if len(word) > 1]  # "A" ends "Vitamin A"
    elif name:
        words = [word for _, line in numbered_lines(name) for word in line.split()]
    else:
        words = []
    return frozenset(map(str.lower, words) if lowercase else words)
