"""From the files that were found to a placer for each kind: load, pair, choose and locate."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

from profcore.binary import Binary
from profcore.place.base import Pairing
from profcore.problems import Problem
from profcore.profiles.sniff import KIND_NAMES, Kind
from profcore.workspace.codes import NO_PROFILE, OLDER_BUILD, SET_NOT_USED
from profcore.workspace.discovery import Found
from profcore.workspace.inference import file_name, is_toolchain
from profcore.workspace.kinds import recorded_paths
from profcore.workspace.loading import Loaded, load
from profcore.workspace.memo import Memo
from profcore.workspace.pairing import Pairer
from profcore.workspace.paths import locate_all
from profcore.workspace.sets import ProfileSet, activate
from profcore.workspace.settings import Settings
from profcore.workspace.status import BinaryStatus, PathMapping, ProfileStatus, SetStatus, Status
from profcore.workspace.tree import Tree
from profcore.workspace.view import KindView, Placing


class Assembly:
    def __init__(
        self,
        found: Sequence[Found],
        tree: Tree,
        settings: Settings,
        chosen: Collection[str],
        memo: Memo,
    ) -> None:
        self._tree, self._settings, self._memo = tree, settings, memo
        memo.turn()
        loaded = load(found, memo)
        self.held = loaded.held
        self.views: dict[Kind, KindView] = {}
        self._problems = [*settings.problems, *loaded.problems]

        pairer = Pairer(loaded, tree.roots, memo)
        sets: list[ProfileSet] = []
        for kind in KIND_NAMES:
            of_kind = pairer.sets(kind)
            sets += of_kind
            active, problems = activate(of_kind, chosen, self._source_names)
            self._problems += problems
            if profiles := self._load(active):
                self.views[kind] = self._view(kind, profiles)
        self._problems += pairer.problems
        for missing in sorted(set(chosen) - {each.id for each in sets}):
            self._problems.append(SET_NOT_USED.problem(None, f"there is no set {missing}"))
        if not self.views:
            self._problems.append(_nothing_to_show(loaded))
        self.status = self._status(loaded, sets)
        memo.forget_unused()

    def paths_still_hold(self) -> bool:
        return all(
            view.locator == locate_all(view.recorded, self._tree, self._settings.path_map)
            for view in self.views.values()
        )

    def _load(self, active: Sequence[ProfileSet]) -> dict[ProfileSet, list[Any]]:
        profiles = {}
        for each in active:
            results = each.load()
            self._problems += (result for result in results if isinstance(result, Problem))
            if sums := [result for result in results if not isinstance(result, Problem)]:
                profiles[each] = sums
                if each.older_build:
                    message = (
                        f"measured on an older build of {each.binaries[0].path.name}, "
                        "and matched to this one by name and hash"
                    )
                    self._problems.append(OLDER_BUILD.problem(each.newest.path, message))
                elif not each.raw and (strangers := each.absent_builds):
                    message = (
                        f"also holds runs of {strangers:,} older or absent binaries, "
                        "which are added where names and hashes match"
                    )
                    remedy = "Merge only the runs of the current builds, or add the binaries."
                    self._problems.append(
                        OLDER_BUILD.problem(each.newest.path, message, remedy=remedy)
                    )
        return profiles

    def _view(self, kind: Kind, profiles: dict[ProfileSet, list[Any]]) -> KindView:
        pairings = tuple(
            Pairing(profile, each.binaries, each.newest.path, each.older_build)
            for each, sums in profiles.items()
            for profile in sums
        )
        recorded = {b.path: self._recorded(kind, b) for each in profiles for b in each.binaries}
        locator = locate_all(recorded, self._tree, self._settings.path_map)
        thresholds = self._settings.thresholds
        located = frozenset(locator.located.items())
        key = (kind, pairings, located, locator.roots, thresholds)
        placing = self._memo.recall(key) or Placing(kind, pairings, locator, thresholds)
        self._memo.keep(key, placing)
        self._problems += (*locator.problems, *placing.placer().problems())
        builds = (kind, frozenset(b for each in profiles for b in each.binaries), located)
        kept = self._memo.keep(builds, self._memo.recall(builds) or {})
        return KindView(placing, locator, profiles, recorded, kept)

    def _recorded(self, kind: Kind, binary: Binary) -> Collection[str]:
        paths = self._memo.call(recorded_paths, kind, binary)
        if not isinstance(paths, Problem):
            return paths
        self._problems.append(paths)
        return ()

    def _source_names(self, each: ProfileSet) -> set[str]:
        paths = (path for binary in each.binaries for path in self._recorded(each.kind, binary))
        return {file_name(path) for path in paths if not is_toolchain(path)}

    def _status(self, loaded: Loaded, sets: Sequence[ProfileSet]) -> Status:
        active = {each for view in self.views.values() for each in view.profiles}
        paired = {binary for each in sets for binary in each.binaries}
        given = [PathMapping(prefix, folder, False) for prefix, folder in self._settings.path_map]
        inferred = {mapping for view in self.views.values() for mapping in view.locator.inferred}
        return Status(
            "ready",
            tuple(
                ProfileStatus(p.file.path, p.info.kinds, p.info.format, p.info.version)
                for p in loaded.profiles
            ),
            tuple(
                BinaryStatus(b.path, b.format, b.build_id.hex() if b.build_id else None)
                for b in sorted(loaded.binaries, key=lambda binary: binary.path)
                if b in paired or b.has_counters or b.has_section(".debug_info")
            ),
            tuple(_set_status(each, each in active) for each in sets),
            (*given, *sorted(inferred)),
            tuple(dict.fromkeys(self._problems)),
        )


def _set_status(each: ProfileSet, active: bool) -> SetStatus:
    binaries = tuple(dict.fromkeys(binary.path for binary in each.binaries))
    return SetStatus(
        each.id,
        each.kind,
        binaries[0] if binaries else None,
        binaries,
        tuple(file.path for file in each.files),
        active,
        each.raw,
        each.older_build,
    )


def _nothing_to_show(loaded: Loaded) -> Problem:
    if loaded.profiles:
        return NO_PROFILE.problem(None, "none of the profiles can be shown")
    programs = (b for b in loaded.binaries if "CMakeFiles" not in b.path.parts)
    if ready := next((binary for binary in programs if binary.has_counters), None):
        return NO_PROFILE.problem(
            None, f"no usable profile was found; {ready.path} is instrumented, so run it"
        )
    return NO_PROFILE.problem(None, "no usable profile was found")
