"""What a name such as `before` means, in `save`, `diff` and the `baseline` setting."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from profcore.errors import UnreadableFile
from profcore.store import Disk, digest

SAVED_SUFFIX = ".proflens"
PREVIOUS = "previous"


def saved_path(name: str | os.PathLike[str]) -> Path:
    return Path(os.fspath(name).removesuffix(SAVED_SUFFIX) + SAVED_SUFFIX)


def previous_build(roots: Sequence[Path]) -> Path:
    """Where the language server keeps the figures that the last rebuild replaced."""
    return Disk().path(digest("previous build", tuple(roots)))


def find_side(name: str, folders: Iterable[Path], roots: Sequence[Path]) -> Path:
    """A saved name comes first, since `main` is a likely name for a program too."""
    name = os.path.expanduser(name)
    places = [folder / each for folder in folders for each in (saved_path(name), name)]
    places += [previous_build(roots)] if name == PREVIOUS else []
    if found := next(filter(os.path.exists, places), None):
        return Path(os.path.realpath(found))
    if name == PREVIOUS:
        remedy = "The language server keeps one when it sees a rebuild. Or use `proflens save`."
        raise UnreadableFile("there is no previous build", remedy=remedy)
    message = f"there is no saved file, profile or folder named {name}"
    raise UnreadableFile(message, remedy="Check the name. `proflens save NAME` saves one.")


def no_set_of(kind: str) -> str:
    """Stands among the ids of the chosen sets, and hides a whole kind."""
    return f"none:{kind}"
