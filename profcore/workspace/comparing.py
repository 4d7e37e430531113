"""`save` and `diff`, for the library, the terminal and the editor."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from operator import add
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from profcore.compare.changes import Row
from profcore.compare.codes import SHARED_RUNS
from profcore.compare.differences import Comparison, Diff, FilePair, Largest
from profcore.compare.figures import Rules
from profcore.compare.saved import PackedFile, SavedFile, pack_archive, pack_file, pack_stacks
from profcore.compare.side import Totals
from profcore.kinds.formats import KindName
from profcore.problems import Problem, listed
from profcore.processes import map_reduce, shards_for_forks, usable_cores
from profcore.wire.atomic import write_atomically
from profcore.wire.bulk import collector_paused
from profcore.wire.steps import Job, finish
from profcore.wire.text import read_source
from profcore.workspace.naming import find_side, saved_path
from profcore.workspace.sides import SnapshotSide, open_side
from profcore.workspace.snapshot import Snapshot
from profcore.workspace.workspace import Workspace

Item = TypeVar("Item")
Result = TypeVar("Result")
Name = str | os.PathLike[str]

_FILES_PER_PROCESS = 8


class Saved(NamedTuple):
    path: Path
    kinds: tuple[KindName, ...]
    files: int
    problems: tuple[Problem, ...]


def save(name: Name, workspace: Workspace | None = None, *, details: bool = False) -> Saved:
    """Write the active sets' figures, with their source text, to NAME.proflens.

    `workspace` defaults to the current folder. With `details`, even a large program keeps the text
    of its conditions and the counts of each instantiation.
    """
    snapshot = (workspace or Workspace(["."])).snapshot
    return finish(saving(snapshot, saved_path(name), details, usable_cores()))


def diff(
    base: Name,
    new: Name | None = None,
    workspace: Workspace | None = None,
    *,
    limit: int = 100,
    shares: bool = False,
) -> Diff:
    """The totals of two sides, and the `limit` largest changes of each list.

    A side is a saved name or file, a profile, or a folder of runs. `new` defaults to the profiles
    of `workspace`, and that to the current folder. With `shares`, parts of the total are compared.
    """
    snapshot = (workspace or Workspace(["."])).snapshot
    return finish(diffing(snapshot, base, new, limit, shares, usable_cores()))


def saving(snapshot: Snapshot, output: Path, details: bool = False, cores: int = 1) -> Job[Saved]:
    side = SnapshotSide(snapshot)
    side.require_profiles()
    data, problems = yield from _pack(side, details, cores)
    write_atomically(output, [data])
    return Saved(output, side.summary.kinds, len(side.paths), problems)


def diffing(
    snapshot: Snapshot, base: Name, new: Name | None, limit: int, shares: bool, cores: int = 1
) -> Job[Diff]:
    roots = snapshot.inputs.tree.roots

    def named(name: Name) -> SavedFile | SnapshotSide:
        return open_side(find_side(os.fspath(name), (Path.cwd(), *roots), roots), snapshot)

    sides = [named(base), SnapshotSide(snapshot, on_disk=True) if new is None else named(new)]
    warnings = []
    if new is None and isinstance(sides[1], SnapshotSide):
        sides[1].require_profiles()
        warnings = _shared_runs(sides[0], snapshot)
    saved = []
    for side in sides:
        if isinstance(side, SnapshotSide):  # It is saved to memory, so that there is one diff.
            data, _ = yield from _pack(side, False, cores)
            side = SavedFile(roots[0], side.roots, data)
        saved.append(side)
    comparison = Comparison(saved[0], saved[1], shares)
    largest = Largest(limit, problems=warnings)

    def compare(pairs: Iterable[FilePair]) -> Largest:
        with collector_paused():
            for pair in pairs:
                comparison.add(pair, largest)
        return largest

    pairs = comparison.pairs()
    if len(shards := _shards(pairs, cores)) > 1:
        return comparison.result(map_reduce(compare, shards, Largest.absorb))
    for pair in pairs:
        compare([pair])
        yield
    return comparison.result(largest)


def check_baseline(snapshot: Snapshot, name: str) -> None:
    """Raise the reason, if `name` cannot serve as the `baseline` setting."""
    roots = snapshot.inputs.tree.roots
    Rules(
        open_side(find_side(name, roots, roots), snapshot).summary, SnapshotSide(snapshot).summary
    )


def changes(snapshot: Snapshot, limit: int) -> Job[tuple[Diff, dict[Path, str]]]:
    """The diff from the `baseline` setting, and the texts that its new lines are counted in."""
    roots = snapshot.inputs.tree.roots
    base = find_side(snapshot.inputs.settings.baseline or "", roots, roots)
    found = yield from diffing(snapshot, base, None, limit, shares=False)
    rows: tuple[Row[Any], ...] = (*found.functions, *found.lines, *found.allocations)
    return found, {path: read_source(path) for path in {row.path for row in rows if row.after}}


def _pack(side: SnapshotSide, details: bool, cores: int) -> Job[tuple[bytes, tuple[Problem, ...]]]:
    summary, totals = side.summary, Totals()
    stacks: dict[KindName, bytes] = {}
    files = yield from _pack_files(lambda path: pack_file(side.file(path)), side.paths, cores)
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
    return pack_archive(summary, totals, files, stacks, side.roots), tuple(dict.fromkeys(problems))


def _pack_files(
    pack: Callable[[Item], PackedFile], items: Sequence[Item], cores: int
) -> Job[list[PackedFile]]:
    def pack_all(items: Iterable[Item]) -> list[PackedFile]:
        with collector_paused():
            return [*map(pack, items)]

    if len(shards := _shards(items, cores)) > 1:
        return map_reduce(pack_all, shards, add)
    files = []
    for item in items:
        files += pack_all([item])
        yield
    return files


def _shards(items: Sequence[Item], cores: int) -> list[Sequence[Item]]:
    return shards_for_forks(items, min(cores, len(items) // _FILES_PER_PROCESS))


def _shared_runs(base: SavedFile | SnapshotSide, snapshot: Snapshot) -> list[Problem]:
    def shown(snapshot: Snapshot) -> set[Path]:
        return {path for each in snapshot.own_status.sets if each.active for path in each.profiles}

    if isinstance(base, SavedFile) or not (shared := shown(base.snapshot) & shown(snapshot)):
        return []
    names = listed(sorted(path.name for path in shared))
    return [SHARED_RUNS.problem(None, f"the workspace's figures include the baseline's: {names}")]
