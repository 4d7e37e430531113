"""Paths as compilers record them, on any system. Nothing here looks at the disk."""

import posixpath
import re
from functools import lru_cache

_ABSOLUTE = re.compile(r"[\\/]|[A-Za-z]:[\\/]")
_WINDOWS = re.compile(r"[A-Za-z]:\\|\\\\")


@lru_cache(maxsize=1 << 14)
def join(folder: str, path: str) -> str:
    if not folder or _ABSOLUTE.match(path):
        return path
    if folder.endswith(("/", "\\")) or not path:
        return folder + path
    return folder + ("\\" if _WINDOWS.match(folder) else "/") + path


def normalized(path: str) -> str:
    """Without `.` and `..`, as the coverage mapping spells it."""
    return posixpath.normpath(path) if "./" in path or "//" in path else path
