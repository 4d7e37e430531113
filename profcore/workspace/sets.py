"""Group profiles into sets, and choose the sets to show so that nothing is counted twice."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from profcore.binary import Binary
from profcore.errors import ProfileError
from profcore.kinds.base import Kind
from profcore.kinds.formats import format_of
from profcore.kinds.raw import Binaries, RecordingInfo, RunGroup
from profcore.problems import Problem
from profcore.source.inference import SourceList, file_name, is_toolchain
from profcore.store import Key
from profcore.wire.files import InputFile
from profcore.workspace.codes import SET_NOT_USED
from profcore.workspace.opening import OpenFiles, OpenProfile

if TYPE_CHECKING:
    from profcore.binary.remapping import Remapping


@dataclass(frozen=True, eq=False)
class ProfileSet:
    """The raw runs of one build, or one merged file, with the binaries that they describe."""

    id: str
    kind: Kind[Any]
    files: tuple[InputFile, ...]
    binaries: Binaries
    build_ids: frozenset[bytes]  # As the profiles record them.
    add_up: Callable[[], list[Any]]  # The profiles to place. Called only if the set is shown.
    raw: bool
    named: bool  # By the `profiles` setting.
    older_build: bool
    recording: RecordingInfo | None = None

    @cached_property
    def newest(self) -> InputFile:
        return max(self.files, key=lambda file: file.mtime_ns)

    @property
    def can_be_shown(self) -> bool:
        return bool(self.binaries) and not (self.recording and self.recording.problems)

    @property
    def is_current_run(self) -> bool:
        return self.raw and not self.older_build

    @property
    def absent_builds(self) -> int:
        """How many of the builds that it names are none of its binaries."""
        present = [binary.build_id for binary in self.binaries]
        return max(0, len(self.build_ids.difference(present)) - present.count(None))

    @property
    def programs(self) -> set[Binary]:
        return {binary for binary in self.binaries if not binary.is_library}

    def predates(self, binary: Binary) -> bool:
        """Whether it names no build id, and was written before this binary of its was linked."""
        names_no_build = not self.raw and not self.build_ids and binary in self.binaries
        return names_no_build and self.newest.mtime_ns < binary.file.mtime_ns

    @cached_property
    def source_names(self) -> set[str]:
        """The names of its binaries' source files, other than the toolchain's."""
        paths: set[str] = set()
        for binary in self.binaries:
            with suppress(ProfileError):  # This is reported if the set is shown.
                paths.update(source_list(self.kind, binary).paths)
        return {file_name(path) for path in paths if not is_toolchain(path)}


def source_list(kind: Kind[Any], binary: Binary) -> SourceList:
    key = Key("source list", (binary,), kind.name)
    return binary.store.get(key, partial(kind.source_list, binary))


# Making sets.


def sets_of(
    kind: Kind[Any], files: OpenFiles, roots: Sequence[Path], without: Collection[InputFile] = ()
) -> list[ProfileSet]:
    sets, runs = [], defaultdict(list)
    for profile in files.profiles:
        if kind.name not in profile.contents or profile.file in without:
            continue
        if (format := format_of(profile.info, kind.name)).is_raw:
            # Runs that a setting names stay apart from the other runs of their build.
            runs[profile.named, format].append(profile.contents[kind.name])
        else:
            sets.append(_set_of_file(kind, profile, files, roots))
    for named, format in sorted(runs, reverse=True):
        groups = format.raw.group(runs[named, format], files.builds)
        sets += (_set_of_runs(kind, group, named, roots, files.remapping) for group in groups)
    return _with_distinct_ids(sets)


def _set_of_file(
    kind: Kind[Any], opened: OpenProfile, files: OpenFiles, roots: Sequence[Path]
) -> ProfileSet:
    builds, profile = files.builds, files.remapped(kind, opened)
    ids = frozenset(kind.build_ids(profile))

    def match(candidates: Binaries) -> Binaries:
        key = Key("matching binaries", (opened.file, *candidates), (kind.name, files.remap))
        return candidates and builds.find(key, partial(kind.match, profile, candidates))

    if not (binaries := match(builds.named) or match(builds.all)):
        builds.report_unpaired([opened.file], ids)
    return ProfileSet(
        f"{kind.name}:{_shortened(opened.file.path, roots)}",
        kind,
        (opened.file,),
        binaries,
        ids,
        lambda: [profile],
        raw=False,
        named=opened.named,
        older_build=bool(ids) and any(b.build_id and b.build_id not in ids for b in binaries),
    )


def _set_of_runs(
    kind: Kind[Any],
    group: RunGroup[Any],
    named: bool,
    roots: Sequence[Path],
    remapping: Remapping | None,
) -> ProfileSet:
    def add_up() -> list[Any]:
        if remapping and group.older_build:
            return [kind.remapped(each, remapping, group.binaries) for each in group.add_up()]
        return group.add_up()

    place = _shortened((group.binaries or group.files)[0].path, roots)
    name = f"{'older-runs' if group.older_build else 'runs'}:{place}"
    return ProfileSet(
        f"{kind.name}:{_shortened(group.recording.path, roots) if group.recording else name}",
        kind,
        tuple(dict.fromkeys(group.files)),
        group.binaries,
        group.build_ids,
        add_up,
        raw=True,
        named=named,
        older_build=group.older_build,
        recording=group.recording,
    )


def _shortened(path: Path, roots: Sequence[Path]) -> str:
    inside = len(roots) == 1 and path.is_relative_to(roots[0])
    return (path.relative_to(roots[0]) if inside else path).as_posix()


def _with_distinct_ids(sets: Iterable[ProfileSet]) -> list[ProfileSet]:
    by_id: dict[str, ProfileSet] = {}
    for each in sets:
        name, number = each.id, 1
        while name in by_id:
            number += 1
            name = f"{each.id}#{number}"
        by_id[name] = replace(each, id=name)
    return list(by_id.values())


# Choosing among them.


def activate(
    sets: Sequence[ProfileSet], chosen: Collection[str]
) -> tuple[list[ProfileSet], list[Problem]]:
    """Pick among the sets of one kind: the user's choice, else the named ones, else all."""
    picked = [s for s in sets if s.id in chosen]
    asked_for = picked or [s for s in sets if s.named]
    eligible = asked_for or [s for s in sets if not (s.recording and s.recording.is_previous)]
    problems = [problem for s in eligible if s.recording for problem in s.recording.problems]
    active: list[ProfileSet] = []
    reasons: dict[ProfileSet, str] = {}
    for candidate in sorted((s for s in eligible if s.can_be_shown), key=_precedence):
        conflicts = (_conflict(candidate, s, bool(asked_for)) for s in active)
        if reason := next(filter(None, conflicts), None):
            reasons[candidate] = reason
        else:
            active.append(candidate)

    for hidden, reason in reasons.items():
        if picked or _is_worth_a_warning(hidden, active):
            problems.append(
                SET_NOT_USED.problem(hidden.newest.path, f"not shown, because {reason}")
            )
    return active, problems


def are_rivals(one: ProfileSet, other: ProfileSet) -> bool:
    """Whether showing one means showing it in place of the other."""
    return one.kind is other.kind and _conflict(one, other, asked_for=False) is not None


def _conflict(candidate: ProfileSet, shown: ProfileSet, asked_for: bool) -> str | None:
    """Why `candidate` cannot be added to `shown`."""
    ours, theirs = candidate.recording, shown.recording
    if not (ours or theirs):
        return (
            f"it may hold the same runs as {shown.id}" if _may_overlap(candidate, shown) else None
        )
    if not (ours and ours.event and theirs and theirs.event):
        return f"a recording and a sample profile do not add up, and {shown.id} is shown"
    if ours.event.name != theirs.event.name:
        return f"its event is {ours.event.name}, and that of {shown.id} is {theirs.event.name}"
    for name in sorted(ours.programs.keys() & theirs.programs.keys()):
        if ours.programs[name] != theirs.programs[name]:
            return f"{shown.id} recorded another build of {name}"
        if not asked_for:
            return f"{shown.id} is a newer recording of {name}"
    return None


def _is_worth_a_warning(hidden: ProfileSet, active: Sequence[ProfileSet]) -> bool:
    """We do not warn when newer runs of the same programs replace a set."""
    if hidden.older_build:
        return hidden.raw and len(hidden.programs) > 1  # We cannot tell whose runs they are.
    unseen = set(hidden.binaries).difference(*(each.binaries for each in active))
    is_traceable = hidden.build_ids or any(each.recording for each in active)
    return hidden.named or bool(is_traceable and unseen)


def _precedence(candidate: ProfileSet) -> tuple[bool, bool, int, Path]:
    newest = candidate.newest
    return not candidate.is_current_run, candidate.older_build, -newest.mtime_ns, newest.path


def _may_overlap(one: ProfileSet, other: ProfileSet) -> bool:
    """Whether some run may be in both sets."""
    if one.is_current_run and other.is_current_run:
        return False
    share_a_binary = not set(one.binaries).isdisjoint(other.binaries)
    if one.raw == other.raw:
        # Runs of different programs are different runs, whatever libraries they share.
        if one.programs and other.programs:
            return not one.programs.isdisjoint(other.programs)
        return share_a_binary
    if one.build_ids and other.build_ids:
        return share_a_binary or not one.build_ids.isdisjoint(other.build_ids)
    # A merge of these runs that names no build may have been matched to another build of them.
    return share_a_binary or not one.source_names.isdisjoint(other.source_names)
