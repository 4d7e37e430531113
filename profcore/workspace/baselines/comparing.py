"""`diff`, for the library, the terminal and the editor."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from profcore.compare.changes import Row
from profcore.compare.codes import SHARED_RUNS
from profcore.compare.differences import Comparison, Diff, FilePair, Largest
from profcore.compare.figures import Rules
from profcore.compare.saved import SavedFile
from profcore.problems import Problem, listed
from profcore.processes import map_reduce, usable_cores
from profcore.wire.bulk import collector_paused
from profcore.wire.steps import Job, finish
from profcore.wire.text import read_source
from profcore.workspace.baselines.naming import find_side
from profcore.workspace.baselines.saving import pack, shards_of
from profcore.workspace.baselines.sides import SnapshotSide, open_side
from profcore.workspace.snapshot import Snapshot
from profcore.workspace.workspace import Workspace

Name = str | os.PathLike[str]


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


def diffing(
    snapshot: Snapshot, base: Name, new: Name | None, limit: int, shares: bool, cores: int = 1
) -> Job[Diff]:
    before = _named(base, snapshot)
    after = _own_side(snapshot) if new is None else _named(new, snapshot)
    Rules(before.summary, after.summary, shares=shares)  # Refuse before the long work.
    old = yield from _saved(before, cores)
    now = yield from _saved(after, cores)
    comparison = Comparison(old, now, shares)
    largest = Largest(limit, problems=_shared_runs(before, snapshot) if new is None else [])

    def compare(pairs: Iterable[FilePair]) -> Largest:
        with collector_paused():
            for pair in pairs:
                comparison.add(pair, largest)
        return largest

    pairs = comparison.pairs()
    if len(shards := shards_of(pairs, cores)) > 1:
        return comparison.result(map_reduce(compare, shards, Largest.absorb))
    for pair in pairs:
        compare([pair])
        yield
    return comparison.result(largest)


def check_baseline(snapshot: Snapshot, name: str) -> None:
    """Raise the reason, if `name` cannot serve as the `baseline` setting."""
    roots = snapshot.inputs.tree.roots
    baseline = open_side(find_side(name, roots, roots), snapshot)
    Rules(baseline.summary, SnapshotSide(snapshot).summary)


def changes(snapshot: Snapshot, limit: int) -> Job[tuple[Diff, dict[Path, str]]]:
    """The diff from the `baseline` setting, and the texts that its new lines are counted in."""
    roots = snapshot.inputs.tree.roots
    base = find_side(snapshot.inputs.settings.baseline or "", roots, roots)
    found = yield from diffing(snapshot, base, None, limit, shares=False)
    rows: tuple[Row[Any], ...] = (*found.functions, *found.lines, *found.allocations)
    return found, {path: read_source(path) for path in {row.path for row in rows if row.after}}


def _named(name: Name, snapshot: Snapshot) -> SavedFile | SnapshotSide:
    roots = snapshot.inputs.tree.roots
    return open_side(find_side(os.fspath(name), (Path.cwd(), *roots), roots), snapshot)


def _own_side(snapshot: Snapshot) -> SnapshotSide:
    side = SnapshotSide(snapshot, on_disk=True)
    side.require_profiles()
    return side


def _saved(side: SavedFile | SnapshotSide, cores: int) -> Job[SavedFile]:
    """Profiles are saved to memory first, so that there is only one way to compare."""
    if isinstance(side, SavedFile):
        return side
    packed = yield from pack(side, False, cores)
    return SavedFile(side.snapshot.inputs.tree.roots[0], side.roots, packed.data)


def _shared_runs(base: SavedFile | SnapshotSide, snapshot: Snapshot) -> list[Problem]:
    def shown(snapshot: Snapshot) -> set[Path]:
        return {path for each in snapshot.own_status.sets if each.active for path in each.profiles}

    if isinstance(base, SavedFile) or not (shared := shown(base.snapshot) & shown(snapshot)):
        return []
    names = listed(sorted(path.name for path in shared))
    return [SHARED_RUNS.problem(None, f"the workspace's figures include the baseline's: {names}")]
