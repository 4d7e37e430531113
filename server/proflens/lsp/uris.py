"""File URIs as paths, with names that are not UTF-8 kept whole."""

from __future__ import annotations

import os
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit


def path_of(uri: str) -> Path | None:
    """The real path, as the workspace knows files. None for a buffer that is not a file."""
    return Path(os.path.realpath(path)) if (path := given_path(uri)) else None


def given_path(uri: str) -> Path | None:
    """The path as the editor spells it."""
    try:
        scheme, host, path, _, _ = urlsplit(uri, allow_fragments=False)
        path = unquote(path, errors="surrogateescape")
        if host not in ("", "localhost"):
            path = f"//{host}{path}"
        elif os.name == "nt" and re.match("/[A-Za-z]:", path):
            path = path[1:]
        return Path(path) if scheme == "file" and "\0" not in path else None
    except ValueError:
        return None
