"""Sets of profiles, and which of them are shown, so that nothing is counted twice."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from profcore.binary import Binary
from profcore.problems import Problem
from profcore.profiles.sniff import Kind
from profcore.wire.files import InputFile
from profcore.workspace.codes import SET_NOT_USED


@dataclass(frozen=True, eq=False)
class ProfileSet:
    """The raw runs of one build, or one other file, with the binaries that they describe."""

    id: str
    kind: Kind
    files: tuple[InputFile, ...]
    binaries: tuple[Binary, ...]
    # The sums to place, and the problems met in adding them up. Only active sets are asked.
    load: Callable[[], list[Any]]
    build_ids: frozenset[bytes]  # As the profiles record them.
    raw: bool
    named: bool
    older_build: bool

    @property
    def newest(self) -> InputFile:
        return max(self.files, key=lambda file: file.mtime_ns)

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
        """Runs of different programs are different runs, whatever libraries they share."""
        return {binary for binary in self.binaries if not binary.is_library}


def activate(
    sets: Sequence[ProfileSet],
    chosen: Collection[str],
    source_names: Callable[[ProfileSet], set[str]],
) -> tuple[list[ProfileSet], list[Problem]]:
    """Pick among the sets of one kind: the user's choice, else the named ones, else all."""
    picked = [s for s in sets if s.id in chosen]
    eligible = picked or [s for s in sets if s.named] or sets
    active: list[ProfileSet] = []
    rivals: dict[ProfileSet, ProfileSet] = {}
    for candidate in sorted((s for s in eligible if s.binaries), key=_precedence):
        if rival := next((s for s in active if _may_overlap(s, candidate, source_names)), None):
            rivals[candidate] = rival
        else:
            active.append(candidate)

    problems = []
    shown = {binary for s in active for binary in s.binaries}
    for loser, rival in rivals.items():
        if picked or _will_be_missed(loser, shown):
            message = f"not shown, because it may hold the same runs as {rival.id}"
            problems.append(SET_NOT_USED.problem(loser.newest.path, message))
    return active, problems


def _will_be_missed(loser: ProfileSet, shown: set[Binary]) -> bool:
    """That newer runs of the same programs win needs no word."""
    if loser.older_build:
        return loser.raw and len(loser.programs) > 1  # We cannot tell whose runs they are.
    return loser.named or bool(loser.build_ids and set(loser.binaries) - shown)


def _precedence(candidate: ProfileSet) -> tuple[bool, bool, int, Path]:
    newest = candidate.newest
    return not candidate.is_current_run, candidate.older_build, -newest.mtime_ns, newest.path


def _may_overlap(
    one: ProfileSet, other: ProfileSet, source_names: Callable[[ProfileSet], set[str]]
) -> bool:
    if one.is_current_run and other.is_current_run:
        return False
    share_a_binary = not set(one.binaries).isdisjoint(other.binaries)
    if one.raw == other.raw:
        if one.programs and other.programs:
            return not one.programs.isdisjoint(other.programs)
        return share_a_binary
    if one.build_ids and other.build_ids:
        return share_a_binary or not one.build_ids.isdisjoint(other.build_ids)
    # A merge of these runs that names no build may have been matched to another build of them.
    return share_a_binary or not source_names(one).isdisjoint(source_names(other))
