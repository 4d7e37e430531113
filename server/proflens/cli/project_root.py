"""The workspace without --root: the current folder, or else the project above it."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from profcore.source.codes import SOURCES_NOT_FOUND
from profcore.workspace import Workspace
from profcore.workspace.settings import FILE_NAME
from profcore.workspace.status import Status

_MARKERS = (FILE_NAME, ".git")  # In a worktree or a submodule, .git is a file.


def default_workspace(
    overrides: dict[str, Any], chosen: list[str] | None
) -> tuple[Path, Workspace]:
    """The root, and its workspace. `chosen` are the ids of --set."""
    here = Path(os.path.realpath(os.curdir))
    workspace = Workspace([here], overrides)
    workspace.choose(chosen)
    root = next(filter(_is_project, (here, *here.parents)), here)
    if root == here or _is_enough(status := workspace.snapshot.status, chosen):
        return here, workspace
    if any(each.active for each in status.sets):  # A build folder: its runs are the ones meant.
        overrides = {"profiles": [os.curdir], **overrides}
    workspace = Workspace([root], _starting_at(os.path.relpath(here, root), overrides))
    workspace.choose(chosen)
    return root, workspace


def _is_project(folder: Path) -> bool:
    return any(os.path.exists(folder / marker) for marker in _MARKERS)


def _is_enough(status: Status, chosen: list[str] | None) -> bool:
    """Whether the folder has the chosen sets, or else a set whose sources it has too."""
    if chosen:
        return {each.id for each in status.sets}.issuperset(chosen)
    lacking = {each.path for each in status.problems if each.code == SOURCES_NOT_FOUND.name}
    shown = (each.binaries for each in status.sets if each.active)
    return any(not binaries or not lacking.issuperset(binaries) for binaries in shown)


def _starting_at(folder: str, overrides: dict[str, Any]) -> dict[str, Any]:
    """Settings start at the root, but the paths in flags were typed in `folder`."""

    def moved(path: str) -> str:
        return os.path.normpath(os.path.join(folder, os.path.expanduser(path)))

    changed = dict(overrides)
    for key in {"profiles", "binaries"} & overrides.keys():
        changed[key] = list(map(moved, overrides[key]))
    if "exclude" in overrides:  # A bare name applies at any depth.
        changed["exclude"] = [
            moved(glob) if "/" in glob.rstrip("/") else glob for glob in overrides["exclude"]
        ]
    if "path-map" in overrides:
        changed["path-map"] = {old: moved(new) for old, new in overrides["path-map"].items()}
    return changed
