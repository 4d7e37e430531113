"""Keep the figures that a rebuild replaces, as the baseline `previous`.

Once a binary is overwritten, its profiles cannot be placed any more. So the figures are saved ahead
of time, as the latest build, and a rebuild only renames that file.
"""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

from profcore.store import Disk, digest
from profcore.wire.steps import Job
from profcore.workspace.baselines.naming import previous_build
from profcore.workspace.snapshot import Snapshot

Build = tuple[str, str]  # A binary's path, and what tells its builds apart.


class _Kept(NamedTuple):
    """What the two files hold. It is stored as a plain tuple."""

    figures: str = ""  # Stands for the inputs of the latest figures.
    latest: frozenset[Build] = frozenset()
    previous: frozenset[Build] = frozenset()


def note_rebuild(snapshot: Snapshot) -> int:
    """Make the latest figures the previous ones, if one of their binaries has been rebuilt.

    Returns the size of the inputs that `keep_latest` would have to read, or 0 if it need not run.
    """
    disk, name = Disk(), _entry(snapshot)
    kept, builds = _Kept(*disk.read(name) or ()), _builds(snapshot)
    replaced = {(path, build) for path, build in kept.latest if builds.get(path, build) != build}
    # One change is often built several times: for counts, for the heap, and for samples.
    if replaced - kept.previous:
        with suppress(OSError):
            disk.path(f"{name}-latest").replace(previous_build(snapshot.inputs.tree.roots))
            disk.write(name, tuple(_Kept(previous=kept.latest)))
    if not _measured_builds(snapshot) or kept.figures == _figures(snapshot):
        return 0
    return sum(each.file.size for each in snapshot.inputs.found if str(each.file.path) in builds)


def keep_latest(snapshot: Snapshot) -> Job[None]:
    if note_rebuild(snapshot):  # Again, since the worker runs this on a newer snapshot if need be.
        # Importing it sooner would double the wait for the first hover in a known workspace.
        from profcore.workspace.baselines.saving import saving

        disk, name = Disk(), _entry(snapshot)
        yield from saving(snapshot, disk.path(f"{name}-latest"))
        previous = _Kept(*disk.read(name) or ()).previous
        disk.write(name, (_figures(snapshot), _measured_builds(snapshot), previous))


def _entry(snapshot: Snapshot) -> str:
    return digest("kept builds", snapshot.inputs.tree.roots)


def _builds(snapshot: Snapshot) -> dict[str, str]:
    files = {each.file.path: each.file for each in snapshot.inputs.found}
    return {
        str(binary.path): binary.build_id or digest(files.get(binary.path))
        for binary in snapshot.own_status.binaries
    }


def _measured_builds(snapshot: Snapshot) -> frozenset[Build]:
    """A build that shows only the runs of an older one has not been measured."""
    builds = _builds(snapshot)
    sets = [each for each in snapshot.own_status.sets if each.active and not each.older_build]
    paths = {str(path) for each in sets for path in each.binaries}
    return frozenset((path, builds[path]) for path in paths if path in builds)


def _figures(snapshot: Snapshot) -> str:
    active = [each.id for each in snapshot.own_status.sets if each.active]
    return digest(snapshot.inputs.files, active, snapshot.inputs.settings.thresholds)
