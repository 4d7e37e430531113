"""Where a file that the debug information names may be, if its tree has moved since the build."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

MAX_MOVED_DEPTH = 12


def moved_paths(recorded: str, binaries: Iterable[Path]) -> Iterator[str]:
    """The recorded path, then its tails under each folder that holds one of the binaries."""
    if not recorded.startswith(("//", "\\\\")):  # Windows would contact that host.
        yield recorded
    parts = re.split(r"[\\/]+", recorded.lstrip("\\/"))[-MAX_MOVED_DEPTH:]
    for folder in dict.fromkeys(up for path in binaries for up in path.parents):
        for start in range(len(parts)):
            yield os.path.join(folder, *parts[start:])
