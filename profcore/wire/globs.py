"""Absolute globs, in which `**` spans folders. wcmatch is imported only when there is one."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from profcore.wire.folders import list_candidates, walk


def matcher(patterns: Sequence[str]) -> Callable[[str], bool] | None:
    """Tells whether a path, or a folder above it, matches. None if there are no patterns."""
    if not patterns:
        return None
    from wcmatch import glob

    wanted = [each for pattern in patterns for each in _with_contents(pattern)]
    return glob.compile(wanted, flags=glob.GLOBSTAR | glob.DOTGLOB, limit=0).match


def expand(pattern: str, denied: set[str] | None = None) -> dict[Path, bool]:
    """Each matching file with True, and each candidate in a matching folder with False.

    Such a folder, or one below it, is added to `denied` if we may not read it.
    """
    matches = [pattern]  # A name such as `run[1].profraw` means itself where it exists.
    if not os.path.exists(pattern):
        from wcmatch import glob

        itself, contents = _with_contents(pattern)
        wanted = [itself, contents] if "**" in pattern else [itself]
        matches = glob.glob(wanted, flags=glob.GLOBSTAR | glob.DOTGLOB)
    real = list(map(os.path.realpath, matches))
    listings = walk(filter(os.path.isdir, real), partial(list_candidates, denied=denied))
    inside = {Path(path): False for _, files in listings for path in files}
    return inside | {Path(path): True for path in real if not os.path.isdir(path)}


def _with_contents(pattern: str) -> tuple[str, str]:
    """The pattern in wcmatch's spelling, where a backslash escapes, and one for all below it."""
    pattern = pattern.replace(os.sep, "/").replace("\\", "\\\\")
    return pattern, f"{pattern.rstrip('/')}/**"
