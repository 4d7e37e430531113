"""From the paths that binaries record to files on this machine."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from profcore.problems import Problem
from profcore.source.codes import AMBIGUOUS_PATH, SOURCES_NOT_FOUND
from profcore.source.inference import (
    PrefixMapping,
    file_name,
    infer,
    is_toolchain,
    is_windows,
    normalized,
)
from profcore.wire.folders import Tree, is_under


@dataclass(frozen=True, slots=True, order=True)
class PathMapping:
    """The files under a recorded prefix are in `folder`."""

    recorded: str
    folder: Path
    inferred: bool  # If not, the `path-map` setting says so.


@dataclass(frozen=True)
class SourcePaths:
    """Implements `place.base.Sources`. Every path in it is a real one, without symlinks."""

    roots: tuple[Path, ...]
    located: Mapping[str, Path]
    inferred: tuple[PathMapping, ...]
    problems: tuple[Problem, ...]

    def locate(self, recorded: str) -> Path | None:
        return self.located.get(recorded)

    def in_workspace(self, path: Path) -> bool:
        return is_under(path, self.roots)

    def recorded_as(self, path: Path) -> list[str]:
        return [r for r in self._by_spelling.get(str(path).lower(), ()) if self.located[r] == path]

    def spellings(self, path: Path) -> list[Path]:
        """The located paths that differ from `path` at most in case."""
        return [self.located[r] for r in self._by_spelling.get(str(path).lower(), ())]

    @cached_property
    def _by_spelling(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for recorded, path in self.located.items():
            index[str(path).lower()].append(recorded)
        return index


def resolve_paths(
    recorded: Mapping[Path, Collection[str]], tree: Tree, path_map: Sequence[tuple[str, Path]]
) -> SourcePaths:
    """`recorded` gives each binary's source paths."""
    resolve = _Resolver()
    located: dict[str, Path] = {}
    unresolved: set[str] = set()
    for path in {path for paths in recorded.values() for path in paths}:
        mapped = list(_mapped(path, path_map))
        options = mapped or ([path] if os.path.isabs(path) else [])
        if found := next(filter(None, map(resolve, options)), None):
            located[path] = found
        if not mapped and not (found and tree.holds(found)) and not is_toolchain(path):
            unresolved.add(path)

    same_name = defaultdict(list)
    for file in tree.files_named(set(map(file_name, unresolved))) if unresolved else ():
        same_name[file.name.lower()].append(file)
    options_of: dict[str, dict[PrefixMapping, Path]] = defaultdict(dict)
    problems = []
    for binary, paths in recorded.items():
        own = unresolved.intersection(paths)
        some_found = any(p in located and tree.holds(located[p]) for p in paths if p not in own)
        placed = infer(own, same_name, tree.roots, some_found) if own else {}
        for path, mappings in placed.items():
            options_of[path] |= mappings
        if own and not placed and not some_found:
            message = f"none of its sources is in the workspace; it names {min(own)}"
            problems.append(SOURCES_NOT_FOUND.problem(binary, message))

    inferred = set()
    for path, mappings in sorted(options_of.items()):
        files = sorted({Path(os.path.realpath(file)) for file in mappings.values()})
        if len(files) == 1:
            located[path] = files[0]
            inferred.add(PathMapping(min(mappings).recorded, min(mappings).folder, inferred=True))
        else:
            message = f"{path} fits {' and '.join(map(str, files))} equally well"
            problems += (AMBIGUOUS_PATH.problem(file, message) for file in files)
    return SourcePaths(tree.roots, located, tuple(sorted(inferred)), tuple(problems))


def _mapped(recorded: str, path_map: Sequence[tuple[str, Path]]) -> Iterator[str]:
    """What `path-map` makes of a path, longest prefix first."""
    path = normalized(recorded) if path_map else recorded
    fold = str.lower if is_windows(recorded) else str
    for prefix, folder in sorted(path_map, key=lambda entry: -len(normalized(entry[0]))):
        start = normalized(prefix).rstrip("/") + "/"
        if fold(path + "/").startswith(fold(start)):
            yield str(folder / path[len(start) :])
        elif start == "./" and not (path.startswith("/") or path[1:2] == ":"):
            yield str(folder / path)


class _Resolver:
    """The real path of an existing file. Folders are resolved once: files are many."""

    def __init__(self) -> None:
        self._real_folder = cache(lambda folder: Path(os.path.realpath(folder)))

    def __call__(self, path: str) -> Path | None:
        # A build folder may be gone from the middle of `build/../src/a.c`.
        for spelling in (path, os.path.normpath(path)):
            if os.path.isfile(spelling):
                if os.path.islink(spelling):
                    return Path(os.path.realpath(spelling))
                folder, name = os.path.split(spelling)
                return self._real_folder(folder) / name
        return None
