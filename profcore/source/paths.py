"""From the paths that binaries record to files on this machine."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from profcore.problems import Problem, listed
from profcore.source.bazel import locate_bazel_paths
from profcore.source.codes import AMBIGUOUS_PATH, SOURCES_NOT_FOUND
from profcore.source.inference import (
    Hints,
    PrefixMapping,
    SourceList,
    file_name,
    infer,
    is_toolchain,
    is_windows,
    normalized,
)
from profcore.wire.folders import Tree, is_under

PathMap = Sequence[tuple[str, Path]]

_PREPROCESSED_REMEDY = (
    "Compile from the source: drop -save-temps and distcc, and leave ccache's run_second_cpp on."
)
_RELATIVE_PATH_REMEDY = (
    "Compile every file from one folder, or without a relative -ffile-compilation-dir or "
    "-fcoverage-compilation-dir. If only one is meant, say which in the `path-map` setting."
)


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
    excluded: frozenset[Path] = frozenset()  # By the setting. They count as a library's files do.

    def locate(self, recorded: str) -> Path | None:
        return self.located.get(recorded)

    def in_workspace(self, path: Path) -> bool:
        return is_under(path, self.roots) and path not in self.excluded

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
    recorded: Mapping[Path, SourceList], tree: Tree, path_map: PathMap
) -> SourcePaths:
    """`recorded` has the source paths of each binary.

    We try `path-map`, then a path as it stands, then Bazel's layout, and then inference.
    """
    resolve = _Resolver()
    paths = {path for each in recorded.values() for path in each.paths}
    path_map, problems = _working_entries(path_map, paths, resolve)
    located: dict[str, Path] = {}
    unresolved: set[str] = set()
    for path in paths:
        mapped = list(_mapped(path, path_map))
        # /proc/self/cwd was the compiler's folder, and would now be ours.
        as_it_stands = [path] if os.path.isabs(path) and not path.startswith("/proc/") else []
        if found := next(filter(None, map(resolve, mapped or as_it_stands)), None):
            located[path] = found
        if not mapped and not (found and tree.holds(found)) and not is_toolchain(path):
            unresolved.add(path)
    by_bazel = locate_bazel_paths(unresolved, tree, resolve)
    located |= by_bazel
    unresolved -= by_bazel.keys()

    same_name = defaultdict(list)
    for file in tree.files_named(set(map(file_name, unresolved))) if unresolved else ():
        same_name[file.name.lower()].append(file)
    options: dict[str, dict[PrefixMapping, Path]] = defaultdict(dict)
    reported: set[str] = set()
    for binary, sources in recorded.items():
        if not (own := unresolved.intersection(sources.paths)):
            continue
        some_found = any(tree.holds(located[p]) for p in sources.paths if p in located)
        hints = Hints(tree.roots, binary.parent, some_found, sources.compiled)
        for path, mappings in (best := infer(own, same_name, hints)).items():
            options[path] |= mappings
        if not best and not some_found:
            reported |= own
            message = f"none of its sources is in the workspace; it names {min(own)}"
            problems.append(SOURCES_NOT_FOUND.problem(binary, message))

    inferred = set()
    for path, mappings in sorted(options.items()):
        files = sorted({Path(os.path.realpath(file)) for file in mappings.values()})
        if len(files) == 1:
            located[path] = files[0]
            inferred.add(PathMapping(min(mappings).recorded, min(mappings).folder, inferred=True))
        else:
            reported.add(path)
            problems += _ambiguous(path, files)

    unclaimed = {file for files in same_name.values() for file in files} - {*located.values()}
    likely_ours = {file.name.lower() for file in unclaimed}
    for binary, sources in recorded.items():
        problems += _not_placed(binary, sources, located, likely_ours, reported)
    is_excluded = tree.excluded or (lambda _: False)
    excluded = frozenset(path for path in located.values() if is_excluded(str(path)))
    return SourcePaths(tree.roots, located, tuple(sorted(inferred)), tuple(problems), excluded)


def _ambiguous(path: str, files: Sequence[Path]) -> Iterator[Problem]:
    message = f"{path} fits {' and '.join(map(str, files))} equally well"
    remedy = "" if os.path.isabs(path) else _RELATIVE_PATH_REMEDY
    return (AMBIGUOUS_PATH.problem(file, message, remedy=remedy) for file in files)


def _not_placed(
    binary: Path,
    sources: SourceList,
    located: Mapping[str, Path],
    likely_ours: Collection[str],
    reported: set[str],
) -> Iterator[Problem]:
    """Name the paths whose numbers reach no source line, and add them to `reported`.

    DWARF also lists the files of every prebuilt library, so there we name only those that are
    `likely_ours`: the workspace has a file of that name which no other path leads to.
    """
    preprocessed, missing = [], []
    for path in sources.paths:
        if path.endswith((".i", ".ii")) and path not in reported:
            preprocessed.append(path)
        elif path not in located and path not in reported and not is_toolchain(path):
            missing += [path] * (sources.all_measured or file_name(path) in likely_ours)
    reported.update(preprocessed, missing)
    if preprocessed:
        message = (
            "was compiled from preprocessed text, so these numbers are not on the original "
            f"source: {listed(sorted(preprocessed))}"
        )
        yield SOURCES_NOT_FOUND.problem(binary, message, remedy=_PREPROCESSED_REMEDY)
    if missing:
        names = listed(sorted(missing))
        message = f"names sources that were not found, whose numbers are left out: {names}"
        yield SOURCES_NOT_FOUND.problem(binary, message)


def _working_entries(
    path_map: PathMap, paths: Collection[str], resolve: _Resolver
) -> tuple[PathMap, list[Problem]]:
    """A prefix that leads to no file at all is mistyped. It is reported, and then ignored."""
    working, problems = list(path_map), []
    for prefix in dict.fromkeys(prefix for prefix, _ in path_map):
        entries = [entry for entry in path_map if entry[0] == prefix]  # One for each root.
        targets = [(path, target) for path in paths for target in _mapped(path, entries)]
        if targets and not any(resolve(target) for _, target in targets):
            working = [entry for entry in working if entry[0] != prefix]
            message = "`path-map` leads to no file: it turns {} into {}".format(*min(targets))
            problems.append(SOURCES_NOT_FOUND.problem(None, message, remedy="Correct `path-map`."))
    return working, problems


def _mapped(recorded: str, path_map: PathMap) -> Iterator[str]:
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
