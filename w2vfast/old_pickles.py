"""The classes that pickles of earlier releases name, under the module names that they had then."""

import sys
from collections import namedtuple
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

#: A class's present module, or for a named tuple that has changed, the fields that it had.
_CLASSES: dict[str, dict[str, str | list[str]]] = {
    "vectors.table": {"Vectors": "vectors.vectors"},
    "vectors.ngrams": {"Hashing": "text.ngrams", "Subwords": "text.ngrams"},
    "vectors.formats": {},
    "vectors.formats.contents": {"OutputSide": ["matrix", "offsets", "history_decay", "mix"]},
    "text.preparation": {"Phrases": ""},
    "recommending.mix": {"Mix": ["means", "items", "seen", "repeats"]},
}


def _find(classes: dict[str, str | list[str]], name: str) -> Any:
    if name not in classes:
        raise AttributeError(name)
    if isinstance(place := classes[name], list):
        return namedtuple(name, place, defaults=[None])
    return getattr(import_module(f"w2vfast.{place}".rstrip(".")), name)


for _name, _classes in _CLASSES.items():
    sys.modules[f"w2vfast.{_name}"] = _module = ModuleType(f"w2vfast.{_name}")
    vars(_module).update(__getattr__=partial(_find, _classes), __path__=[])
