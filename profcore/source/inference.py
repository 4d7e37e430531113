"""Work out where the folders that one binary records lie in the workspace.

Each workspace file that has a recorded file's name suggests a mapping: from the recorded path to
its own, less their common ending. The mapping that explains the most files wins.
"""

from __future__ import annotations

import os
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

Parts = tuple[str, ...]

_WINDOWS = re.compile(r"[A-Za-z]:[\\/]|[^/]*\\")
# A project's `src/lib.rs` or `string.h` is not the toolchain's.
_TOOLCHAIN = re.compile(
    r"^/usr/(local/)?(include|lib\w*)/|^/rustc/|^/rust/deps/|/\.rustup/|/include/c\+\+/"
    r"|/\.?cargo/(registry|git)/|/lib\w*/(clang|gcc)/|/compiler-rt/lib/|\.sdk/usr/|/sysroot/usr/"
    r"|/Windows Kits/|/VC/Tools/|(^|/)<[^/]*>$"
    r"|(^/proc/self/cwd|/execroot/[^/]+|bazel-out/[^/]+/bin)/external/"
)


class PrefixMapping(NamedTuple):
    prefix: Parts
    folder: Path

    @property
    def recorded(self) -> str:
        return "/" if self.prefix == ("",) else "/".join(self.prefix) or "."

    @property
    def names_a_folder(self) -> bool:
        return any(part not in ("", "..") for part in self.prefix)


class SourceList(NamedTuple):
    """The source files that one binary records."""

    paths: Collection[str] = ()
    compiled: Callable[[], Sequence[str]] = tuple  # The main file of each translation unit.
    all_measured: bool = False  # Whether every file has instrumented code.


class Hints(NamedTuple):
    """What else is known of the binary whose paths are inferred."""

    roots: Collection[Path]
    folder: Path  # Where it lies.
    others_were_found: bool  # It has other paths, which lead into the workspace as they stand.
    compiled: Callable[[], Sequence[str]]  # The main file of each of its translation units.


def normalized(recorded: str) -> str:
    """With forward slashes and without `.` or `..` inside, whatever system recorded it."""
    return posixpath.normpath(recorded.replace("\\", "/") if is_windows(recorded) else recorded)


def is_windows(recorded: str) -> bool:
    return _WINDOWS.match(recorded) is not None


def is_toolchain(recorded: str) -> bool:
    return _TOOLCHAIN.search(normalized(recorded)) is not None


def file_name(recorded: str) -> str:
    return posixpath.basename(normalized(recorded)).lower()


def infer(
    unresolved: Collection[str],
    same_name: Mapping[str, Sequence[Path]],
    hints: Hints,
) -> dict[str, dict[PrefixMapping, Path]]:
    """The best mappings for each recorded path that has any. More than one is a tie.

    `same_name` has the workspace's files by name.
    """
    parts = {recorded: tuple(normalized(recorded).split("/")) for recorded in unresolved}
    explains: dict[PrefixMapping, dict[str, Path]] = defaultdict(dict)
    for recorded in unresolved:
        for path in same_name.get(file_name(recorded), ()):
            if mapping := _mapping(parts[recorded], path, is_windows(recorded)):
                explains[mapping][recorded] = path
    under: dict[Parts, set[str]] = defaultdict(set)
    for recorded, names in parts.items():
        for length in range(bool(names[0] == ""), len(names)):
            under[names[:length]].add(recorded)

    by_merit: dict[tuple[int, int, bool], list[PrefixMapping]] = defaultdict(list)
    for mapping, found in explains.items():
        is_beside = not mapping.prefix and mapping.folder == hints.folder
        is_likely = is_beside or mapping.folder in hints.roots
        by_merit[len(found), -len(mapping.prefix), is_likely].append(mapping)

    best: dict[str, dict[PrefixMapping, Path]] = defaultdict(dict)
    settled: set[str] = set()
    for _, mappings in sorted(by_merit.items(), reverse=True):
        if hints.others_were_found or best:
            mappings = [m for m in mappings if _is_convincing(m, explains[m], under[m.prefix])]
        for mapping in mappings:
            for recorded in explains[mapping].keys() - settled:
                best[recorded][mapping] = explains[mapping][recorded]
        for mapping in mappings:
            # A file that is missing from a mapped folder is gone. Do not look for it elsewhere.
            settled.update(under[mapping.prefix] if mapping.names_a_folder else explains[mapping])

    # A relative path may belong to any of the folders that the compiler ran in.
    for mapping in _compilation_folders(best, explains, hints):
        for recorded, path in explains[mapping].items():
            best[recorded][mapping] = path
    return best


def _compilation_folders(
    best: Mapping[str, Collection[PrefixMapping]],
    explains: Mapping[PrefixMapping, Collection[str]],
    hints: Hints,
) -> set[PrefixMapping]:
    """The folders that some relative path needs, and all that fit a path of several units."""
    relative = [each for each in explains if not each.names_a_folder and each.prefix != ("",)]
    folders = {mapping for mappings in best.values() for mapping in mappings}.intersection(relative)
    fits = Counter(recorded for mapping in relative for recorded in explains[mapping])
    # rustc splits a crate into units as it likes, so they prove nothing.
    if contested := [path for path, n in fits.items() if n > 1 and not path.endswith(".rs")]:
        units = Counter(map(normalized, hints.compiled()))
        repeated = {path for path in contested if units[normalized(path)] > 1}
        folders.update(each for each in relative if not repeated.isdisjoint(explains[each]))
    return folders


def _mapping(recorded: Parts, path: Path, ignore_case: bool) -> PrefixMapping | None:
    shared = 0
    for theirs, ours in zip(reversed(recorded), reversed(path.parts[1:]), strict=False):
        if theirs != ours and not (ignore_case and theirs.lower() == ours.lower()):
            break
        shared += 1
    return PrefixMapping(recorded[:-shared], path.parents[shared - 1]) if shared else None


def _is_convincing(
    mapping: PrefixMapping, explained: Collection[str], under_prefix: Collection[str]
) -> bool:
    """A library's file may share its name with one of the project's by chance."""
    if not mapping.names_a_folder:
        return True
    exists_here = any(os.path.isabs(p) and os.path.isdir(os.path.dirname(p)) for p in explained)
    return not exists_here and 2 * len(explained) > len(under_prefix)
