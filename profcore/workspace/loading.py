"""Open the discovered files, match profiles to binaries, and pick the sets to show."""

from __future__ import annotations

import gc
from collections.abc import Iterator, Sequence
from copy import copy
from pathlib import Path
from typing import Any

from profcore.binary import Binary
from profcore.errors import errors_as_problems
from profcore.kinds import KINDS
from profcore.kinds.base import Kind
from profcore.kinds.formats import KindName, format_of
from profcore.problems import Problem
from profcore.source.paths import PathMapping
from profcore.store import Store
from profcore.wire.files import FileState
from profcore.workspace.active import ActiveProfiles
from profcore.workspace.baselines.naming import no_set_of
from profcore.workspace.baselines.saved_sets import SavedSets
from profcore.workspace.codes import NO_PROFILE, OLDER_BUILD, SET_NOT_USED
from profcore.workspace.coverage.idle import idle_programs
from profcore.workspace.discovery import Inputs
from profcore.workspace.last_good import LastGood
from profcore.workspace.opening import OpenFiles, OpenProfile
from profcore.workspace.programs import never_ran, outdated_builds
from profcore.workspace.recipes import OTHER_KINDS, first_steps
from profcore.workspace.sets import ProfileSet, activate, are_rivals, sets_of
from profcore.workspace.status import BinaryStatus, ProfileStatus, SetStatus, Status


class Loaded:
    """A snapshot's contents. Only headers and sums are read here: the rest is decoded on demand."""

    def __init__(self, inputs: Inputs, store: Store, last_good: LastGood) -> None:
        self._inputs = inputs
        self._files = files = OpenFiles(
            inputs.found, store, last_good, inputs.settings.event, inputs.remap
        )
        self.held = files.held
        self.active: dict[KindName, ActiveProfiles] = {}
        self._problems = [*inputs.settings.problems, *files.problems]

        self.saved = SavedSets(inputs, has_own_profiles=bool(files.profiles))
        self._problems += self.saved.problems

        sets: list[ProfileSet] = []
        for kind in KINDS.values():
            of_kind = sets_of(kind, files, inputs.tree.roots)
            is_settled = kind.name in self.saved.active or no_set_of(kind.name) in inputs.chosen
            sets += of_kind if is_settled else self._show(kind, of_kind, store)
        self._sets = {each.id: each for each in sets}
        self._problems += files.builds.problems
        hiders = set(map(no_set_of, KINDS))
        known = {*self._sets, *hiders, *(each.id for each in self.saved.sets())}
        for missing in sorted(set(inputs.chosen) - known):
            self._problems.append(SET_NOT_USED.problem(None, f"there is no set {missing}"))
        if not (self.active or self.saved.active or hiders.intersection(inputs.chosen)):
            self._problems.append(_nothing_to_show(files, inputs.tree.roots))
        self.status = self._status(sets)
        self._free_the_rest(store, last_good)

    def shown_beside(self, set_id: str) -> list[str]:
        """The active sets of its kind that can stay if this one is shown."""
        if not (new := self._sets.get(set_id)):  # A saved file is shown alone.
            return []
        others = (each for each in self._shown if each.kind is new.kind and each is not new)
        return sorted(each.id for each in others if not are_rivals(new, each))

    def other_inputs(self) -> set[FileState]:
        """What has been read so far beyond the discovered files, such as debug files."""
        return self._files.builds.watched.union(
            *(binary.debug_files.states for binary in self._binaries)
        )

    def of_idle_programs(self) -> Loaded | None:
        """A copy that shows only the instrumented programs whose runs this one lacks."""
        shown = self.active["instr"].binaries if "instr" in self.active else ()
        if "instr" in self.saved.active:
            return None
        if not (idle := idle_programs(shown, self._files.builds, self._inputs)):
            return None
        other = copy(self)
        other.active = {"instr": idle}
        return other

    @property
    def _binaries(self) -> set[Binary]:
        """Those of the workspace, and those elsewhere that recordings name."""
        builds = self._files.builds
        shown = (binary for each in self._shown for binary in each.binaries)
        return {*builds.all, *filter(None, builds.opened.values()), *shown}

    @property
    def _shown(self) -> set[ProfileSet]:
        return {each for active in self.active.values() for each in active.sums}

    def _show(self, kind: Kind[Any], sets: list[ProfileSet], store: Store) -> list[ProfileSet]:
        """Activate the right sets of one kind, and return all of its sets."""
        inputs, builds = self._inputs, self._files.builds
        hidden: list[ProfileSet] = []
        while True:
            shown, problems = activate(sets, inputs.chosen)
            if not (sums := {s: profiles for s in shown if (profiles := _add_up(s, problems))}):
                break
            active = ActiveProfiles(kind, sums, inputs, store)
            outdated = [
                (s, o)
                for o in outdated_builds(active, builds)
                for s in sums
                if o.binary in s.binaries and s.id not in inputs.chosen
            ]
            self._problems += (reason.problem(each) for each, reason in outdated)
            if not (to_hide := {s: None for s, o in outdated if o.rival not in s.binaries}):
                self.active[kind.name] = active
                problems += (*active.problems, *never_ran(active, sets + hidden, builds))
                break
            # An outdated run may also have counted in libraries, so we group the rest again.
            hidden += to_hide
            without = {file for each in hidden for file in each.files}
            builds.outdated_runs.update(f for each in to_hide if each.programs for f in each.files)
            sets = sets_of(kind, self._files, inputs.tree.roots, without)
        self._problems += problems
        return sets + hidden

    def _free_the_rest(self, store: Store, last_good: LastGood) -> None:
        files = self._files
        in_use = {*self._binaries, *files.builds.watched, *files.binaries, *self._inputs.candidates}
        in_use.update((f.file for f in self._inputs.found), (p.file for p in files.profiles))
        last_good.keep_only([active.placed_from for active in self.active.values()])
        if any(isinstance(gone, Binary) for gone in store.keep_only(in_use)):
            gc.collect()  # A binary and its decoders refer to each other, and can be huge.

    def _status(self, sets: Sequence[ProfileSet]) -> Status:
        shown = self._shown
        paired = {binary for each in sets for binary in each.binaries}
        given = [PathMapping(*entry, inferred=False) for entry in self._inputs.settings.path_map]
        inferred = {each for active in self.active.values() for each in active.paths.inferred}
        return Status(
            "ready",
            (*map(_profile_status, self._files.profiles), *self.saved.profiles()),
            tuple(
                BinaryStatus(b.path, b.format, b.build_id.hex() if b.build_id else None)
                for b in sorted({*self._files.builds.all, *paired}, key=lambda binary: binary.path)
                if b in paired or b.has_counters or b.has_section(".debug_info")
            ),
            (*(_set_status(each, each in shown) for each in sets), *self.saved.sets()),
            (*given, *sorted(inferred)),
            tuple(dict.fromkeys(self._problems)),
        )


def _add_up(each: ProfileSet, problems: list[Problem]) -> list[Any]:
    profiles: list[Any] = []
    with errors_as_problems(problems, each.newest.path):
        profiles = each.add_up()
    problems += _other_builds(each) if profiles else ()
    return profiles


def _other_builds(each: ProfileSet) -> Iterator[Problem]:
    """Warn of a set that was not measured on exactly the binaries that it is shown with."""
    if each.older_build:
        message = (
            f"measured on an older build of {each.binaries[0].path.name}, "
            "and matched to this one by name and hash"
        )
        yield OLDER_BUILD.problem(each.newest.path, message)
    elif not each.raw and each.absent_builds:
        message = (
            f"also holds runs of {each.absent_builds:,} older or absent binaries, "
            "which are added where names and hashes match"
        )
        remedy = "Merge only the runs of the current builds, or add the binaries."
        yield OLDER_BUILD.problem(each.newest.path, message, remedy=remedy)


def _profile_status(profile: OpenProfile) -> ProfileStatus:
    info, format = profile.info, format_of(profile.info)
    events = format.raw.events(profile.contents[format.kind]) if format.is_raw else ()
    return ProfileStatus(profile.file.path, info.kinds, info.format, info.version, events)


def _set_status(each: ProfileSet, active: bool) -> SetStatus:
    binaries = tuple(dict.fromkeys(binary.path for binary in each.binaries))
    return SetStatus(
        each.id,
        each.kind.name,
        binaries[0] if binaries else None,
        binaries,
        tuple(file.path for file in each.files),
        active,
        each.raw,
        each.older_build,
        event=each.recording.event if each.recording else None,
    )


def _nothing_to_show(files: OpenFiles, roots: Sequence[Path]) -> Problem:
    if files.profiles:
        return NO_PROFILE.problem(None, "none of the profiles can be shown")
    programs = (b for b in files.builds.all if "CMakeFiles" not in b.path.parts)
    if ready := next((binary for binary in programs if binary.has_counters), None):
        return NO_PROFILE.problem(
            None, f"no usable profile was found; {ready.path} is instrumented, so run it"
        )
    remedy = "\n".join((*first_steps(roots), *OTHER_KINDS))
    return NO_PROFILE.problem(None, "no usable profile was found", remedy=remedy)
