"""The names of a store's files. They are known without NumPy, so that checking paths does not load it."""

import os
import re

from w2vfast.system.files import PathLike

MANIFEST = "w2vfast.json"
LOCK = "w2vfast.lock"
ARRAY_FILE = re.compile(r"[a-z_]+-(\d+)\.w2v")


def is_store_file(name: str) -> bool:
    return name in (MANIFEST, LOCK) or bool(ARRAY_FILE.fullmatch(name))


def is_store(path: PathLike) -> bool:
    """Return whether the directory has a store's files, or some of them."""
    return os.path.isdir(path) and any(map(is_store_file, os.listdir(path)))
