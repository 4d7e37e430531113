"""Open what discovery found. A file that has turned bad keeps its last good content."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from profcore.binary import Binary
from profcore.problems import Problem
from profcore.profiles.binaries import BinaryFinder, Places
from profcore.profiles.read import read_known
from profcore.profiles.sniff import Kind, ProfileInfo
from profcore.wire.files import InputFile
from profcore.workspace.codes import LAST_GOOD_VIEW
from profcore.workspace.copies import without_copies
from profcore.workspace.discovery import Found
from profcore.workspace.memo import Memo


class OpenProfile(NamedTuple):
    file: InputFile
    info: ProfileInfo
    named: bool
    contents: dict[Kind, Any]  # Raw counts are a list of parts, and a raw heap file is one run.


@dataclass
class Loaded:
    profiles: list[OpenProfile] = field(default_factory=list)
    binaries: tuple[Binary, ...] = ()  # One for each build: the named first, then the newest.
    named_binaries: tuple[Binary, ...] = ()
    held: set[Path] = field(default_factory=set)
    problems: list[Problem] = field(default_factory=list)


def load(found: Sequence[Found], memo: Memo) -> Loaded:
    distinct, problems = without_copies(found, memo)
    loaded = Loaded(problems=problems)
    binaries: list[Binary] = []
    named: set[Path] = set()
    for entry in distinct:
        path = entry.file.path
        opened = _open(entry, memo)
        if isinstance(opened, Problem):
            loaded.problems.append(opened)
            if (last_good := memo.recall(("last good", path))) is None:
                continue
            message = "the numbers shown are from before this file changed"
            loaded.problems.append(LAST_GOOD_VIEW.problem(path, message))
            loaded.held.add(path)
            opened = last_good
        memo.keep(("last good", path), opened)
        if isinstance(opened, OpenProfile):
            loaded.profiles.append(opened)
        elif isinstance(opened, Binary):
            binaries += opened.slices
            named.update([path] * entry.named)

    binaries.sort(key=lambda b: (b.path not in named, -b.file.mtime_ns, b.path))
    loaded.binaries = tuple(_one_per_build(binaries, memo))
    named_builds = {b.build_id or b.path for b in binaries if b.path in named}
    loaded.named_binaries = tuple(
        b for b in loaded.binaries if (b.build_id or b.path) in named_builds
    )
    return loaded


def _open(entry: Found, memo: Memo) -> OpenProfile | Binary | Problem:
    if not isinstance(entry.content, ProfileInfo):
        return entry.content
    contents = memo.call(_read, entry.file, entry.content)
    if isinstance(contents, Problem):
        return contents
    return OpenProfile(entry.file, entry.content, entry.named, contents)


def _read(file: InputFile, info: ProfileInfo) -> dict[Kind, Any]:
    if info.format != "raw":
        profile = read_known(file, info, BinaryFinder(Places()))
        return {kind: getattr(profile, kind) for kind in info.kinds}
    if info.kinds == ("heap",):
        from profcore.heap.raw import read as read_heap

        return {"heap": read_heap(file)}
    from profcore.instr.raw import scan

    return {"instr": scan(file)}


def _one_per_build(binaries: Sequence[Binary], memo: Memo) -> Iterator[Binary]:
    """Copies, stripped copies and debug files of one build make one binary."""
    builds: dict[object, list[Binary]] = defaultdict(list)
    for binary in binaries:
        builds[binary.build_id or binary].append(binary)
    for copies in builds.values():
        best = max(copies, key=lambda b: (not b.is_debug_file, b.has_coverage, _has_dwarf(b)))
        if not _has_dwarf(best) and (debug := next(filter(_has_dwarf, copies), None)):
            joined = memo.call(Binary.with_debug_file, best, debug)
            best = best if isinstance(joined, Problem) else joined
        yield best


def _has_dwarf(binary: Binary) -> bool:
    return binary.has_section(".debug_info")
