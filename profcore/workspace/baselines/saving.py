"""`save`, for the library, the terminal and the editor."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from operator import add
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from profcore.compare.saved import PackedFile, pack_archive, pack_file, pack_stacks
from profcore.compare.side import Totals
from profcore.kinds.formats import KindName
from profcore.problems import Problem
from profcore.processes import map_reduce, shards_for_forks, usable_cores
from profcore.wire.atomic import write_atomically
from profcore.wire.bulk import collector_paused
from profcore.wire.steps import Job, finish
from profcore.workspace.baselines.naming import saved_path
from profcore.workspace.baselines.sides import SnapshotSide
from profcore.workspace.snapshot import Snapshot
from profcore.workspace.workspace import Workspace

if TYPE_CHECKING:
    from profcore.report.columns import FileCounts

Item = TypeVar("Item")

_FILES_PER_PROCESS = 8
# Whole reports take about two seconds for each MiB of source, and counts alone a twentieth of that.
_MOST_SOURCE_WITH_DETAILS = 4 << 20


class Saved(NamedTuple):
    path: Path
    kinds: tuple[KindName, ...]
    files: int
    brief: bool  # Whether counts were saved without their details.
    problems: tuple[Problem, ...]


class Packed(NamedTuple):
    data: bytes
    brief: bool
    problems: tuple[Problem, ...]


def save(
    name: str | os.PathLike[str], workspace: Workspace | None = None, *, details: bool = False
) -> Saved:
    """Write the active sets' figures, with their source text, to NAME.proflens.

    `workspace` defaults to the current folder. With `details`, even a large program keeps the text
    of its conditions and the counts of each instantiation.
    """
    snapshot = (workspace or Workspace(["."])).snapshot
    return finish(saving(snapshot, saved_path(name), details, usable_cores()))


def saving(snapshot: Snapshot, output: Path, details: bool = False, cores: int = 1) -> Job[Saved]:
    side = SnapshotSide(snapshot)
    side.require_profiles()
    data, brief, problems = yield from pack(side, details, cores)
    write_atomically(output, [data])
    return Saved(output, side.summary.kinds, len(side.paths), brief, problems)


def pack(side: SnapshotSide, details: bool, cores: int) -> Job[Packed]:
    """The bytes of a saved file."""
    counts = {} if details or is_small(side.paths) else (yield from side.brief_counts())
    files = yield from _pack_files(side, counts, cores)
    summary, totals = replace(side.summary, brief=bool(counts) or None), Totals()
    stacks: dict[KindName, bytes] = {}
    for kind in summary.kinds:
        if kind == "instr":
            calls, count = sum(file.calls for file in files), sum(file.count for file in files)
            totals = replace(totals, calls=calls, count=count)
            continue
        found = list(side.stacks(kind))
        stacks[kind] = pack_stacks(found, side.roots)
        if kind == "heap":
            size, blocks = sum(s.weight for s in found), sum(s.blocks or 0 for s in found)
            totals = replace(totals, bytes=size, blocks=blocks)
        else:
            totals = replace(totals, samples=sum(s.samples or s.weight for s in found))
        yield
    problems = (*summary.problems, *(problem for file in files for problem in file.problems))
    data = pack_archive(summary, totals, files, stacks, side.roots)
    return Packed(data, bool(counts), tuple(dict.fromkeys(problems)))


def shards_of(files: Sequence[Item], cores: int) -> list[Sequence[Item]]:
    return shards_for_forks(files, min(cores, len(files) // _FILES_PER_PROCESS))


def is_small(paths: Iterable[Path]) -> bool:
    """Whether whole reports of all these files are worth the wait."""
    size = 0
    for path in paths:
        with suppress(OSError):  # Its report will say so.
            size += path.stat().st_size
    return size <= _MOST_SOURCE_WITH_DETAILS


def _pack_files(
    side: SnapshotSide, counts: dict[Path, FileCounts], cores: int
) -> Job[list[PackedFile]]:
    def pack_all(paths: Iterable[Path]) -> list[PackedFile]:
        with collector_paused():
            files = (side.brief_file(counts[p]) if p in counts else side.file(p) for p in paths)
            return [*map(pack_file, files)]

    if len(shards := shards_of(side.paths, cores)) > 1:
        return map_reduce(pack_all, shards, add)
    files = []
    for path in side.paths:
        files += pack_all([path])
        yield
    return files
