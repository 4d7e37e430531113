"""Paths that Bazel records. It compiles in a sandbox that is gone after the build."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection
from pathlib import Path

from profcore.source.inference import file_name, normalized
from profcore.wire.folders import Tree

_ROOT_MARKERS = {"module.bazel", "workspace", "workspace.bazel"}
# The execution root mirrors the workspace. Bazel hides its path by setting PWD=/proc/self/cwd.
_IN_EXECUTION_ROOT = re.compile(r"(?:/proc/self/cwd/|.*/execroot/[^/]+/|(?=bazel-out/))(.+)")
# `strip_include_prefix` and `include_prefix` reach a package's headers through links here.
_VIRTUAL_INCLUDE = re.compile(r"bazel-out/[^/]+/bin/(?:(.*)/)?_virtual_includes/[^/]+/(.+)")


def locate_bazel_paths(
    recorded: Collection[str], tree: Tree, resolve: Callable[[str], Path | None]
) -> dict[str, Path]:
    """The file for each recorded path that is Bazel's, where exactly one fits."""
    matches = {path: _IN_EXECUTION_ROOT.fullmatch(normalized(path)) for path in recorded}
    relative = {path: match[1] for path, match in matches.items() if match}
    if not relative:
        return {}
    headers = {file_name(path) for path in relative.values() if _VIRTUAL_INCLUDE.match(path)}
    files = list(tree.files_named(_ROOT_MARKERS | headers))
    roots = {*tree.roots, *(file.parent for file in files if file.name.lower() in _ROOT_MARKERS)}
    located = {}
    for path, inside in relative.items():
        found = {file for root in roots if (file := resolve(os.path.join(root, inside)))}
        if len(found := found or _linked_headers(inside, roots, files)) == 1:
            located[path] = found.pop()
    return located


def _linked_headers(path: str, roots: Collection[Path], files: Collection[Path]) -> set[Path]:
    """Where the link is gone: the package's headers whose paths end most like the link's."""
    if not (match := _VIRTUAL_INCLUDE.fullmatch(path)):
        return set()
    packages, names = [root / (match[1] or "") for root in roots], tuple(match[2].split("/"))
    in_package = [file for file in files if any(map(file.is_relative_to, packages))]
    for length in range(len(names), 0, -1):
        if fitting := {file for file in in_package if file.parts[-length:] == names[-length:]}:
            return fitting
    return set()
