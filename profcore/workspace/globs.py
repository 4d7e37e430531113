"""Absolute globs, in which `**` spans folders."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from profcore.profiles.candidates import walk

_TOKEN = re.compile(r"/\*\*(?=/|$)|\*+|\?|\[!?\]?[^\]]*\]|.", re.DOTALL)


def matcher(patterns: Iterable[str]) -> Callable[[str], bool] | None:
    """Tells whether a path, or a folder above it, matches. None if there are no patterns."""
    alternatives = "|".join("".join(map(_regex, _TOKEN.findall(_plain(p)))) for p in patterns)
    if not alternatives:
        return None
    regex = re.compile(f"(?:{alternatives})(?:/|$)", re.DOTALL)
    return lambda path: regex.match(_plain(path)) is not None


def expand(pattern: str) -> Iterator[tuple[Path, bool]]:
    """Yield each matching file with True, and each candidate in a matching folder with False."""
    # A name such as `run[1].profraw` means itself where it exists.
    for match in [pattern] if os.path.exists(pattern) else _matches(pattern):
        if os.path.isdir(match):
            yield from ((path, False) for path in walk([Path(match)]))
        else:
            yield Path(os.path.realpath(match)), True


def _matches(pattern: str) -> Iterator[str]:
    base, deep, _ = pattern.partition("**")
    if not deep:
        yield from glob.iglob(pattern, include_hidden=True)
        return
    # The standard library follows symlink loops under `**`.
    matches = matcher([pattern])
    for top in glob.iglob(os.path.dirname(base), include_hidden=True):
        for folder, _, names in os.walk(top):
            paths = (os.path.join(folder, name) for name in names)
            yield from filter(matches, paths)


def _plain(path: str) -> str:
    return os.path.normcase(path).replace(os.sep, "/")


def _regex(token: str) -> str:
    if token == "/**":
        return "(?:/.*)?"
    if token.startswith("*"):
        return "[^/]*"
    if token == "?":
        return "[^/]"
    if len(token) > 2:
        negated = token[1] == "!"
        members = re.sub(r"(.)-(.)|.", _class_member, token[1 + negated : -1])
        return f"[{'^' * negated}{members}]" if members else re.escape(token)
    return re.escape(token)


def _class_member(match: re.Match[str]) -> str:
    if match[1] and match[1] <= match[2]:
        return f"{re.escape(match[1])}-{re.escape(match[2])}"
    return re.escape(match[0])
