"""Execution counts on lines through coverage mappings, or else on functions through DWARF."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from profcore.errors import ProfileError, errors_as_problems
from profcore.instr.profile import InstrProfile
from profcore.place.base import Account, Pairing, Placement, SourceOf, Sources, SourceText, Stack
from profcore.place.counts import codes
from profcore.place.counts.profiles import CountsProfile, Holders
from profcore.problems import Problem
from profcore.wire.bulk import collector_paused

if TYPE_CHECKING:
    from profcore.binary import Binary
    from profcore.place.counts.program import Program


class CountsPlacer:
    def __init__(self, pairings: Sequence[Pairing[InstrProfile]], sources: Sources) -> None:
        self._sets = [CountsProfile(pairing) for pairing in pairings]
        self._sources = sources
        self._locate = cache(sources.locate)
        self._program: Program | None = None

    def files(self) -> set[Path]:
        return set(self._holders)

    def files_without_lines(self) -> set[Path]:
        """Those with code in a binary that gives counts for functions only."""
        return {path for path, holders in self._holders.items() if _lacks_lines(holders)}

    def missing_line_counts(self, path: Path) -> list[Problem]:
        """A build for PGO has no line counts. That is a problem only where they are asked for."""
        holders = self._holders.get(path, {})
        binaries = [(profile, binary) for profile, found in holders.items() for binary in found]
        if any(profile.maps_lines(binary) for profile, binary in binaries):
            return []
        message = "{}, so it gives counts for functions but not for lines"
        return [codes.NO_LINE_COUNTS.problem(b.path, message.format(_lack(p))) for p, b in binaries]

    def accounts(self, source_of: SourceOf) -> Sequence[Account]:
        from profcore.place.counts.accounts import Accountant

        accountant = Accountant(self.program(), self._holders, self._sources, source_of)
        return [accountant.account(profile) for profile in self._sets]

    def program(self) -> Program | None:
        """All of the workspace's files at once. None if no binary has a coverage mapping."""
        from profcore.place.counts.program import Program

        mapped = {b for each in self._sets for b in each.binaries if each.maps_lines(b)}
        if mapped and not self._program:
            recorded = {file for binary in mapped for file in binary.coverage.source_files()}
            files = sorted(filter(self._sources.in_workspace, self._holders), key=str)
            located = {file: self._locate(file) for file in recorded}
            self._program = Program(self._sets, files, located, self._name_of, self.binaries_of)
        return self._program

    def binaries_of(self, path: Path) -> Sequence[Binary]:
        holders = self._holders.get(path, {})
        return list(
            dict.fromkeys(profile.paired[b] for profile, found in holders.items() for b in found)
        )

    def stacks(self) -> Iterator[Stack]:
        return iter(())

    def problems(self) -> Sequence[Problem]:
        return self._recorded[1]

    @collector_paused()
    def place(self, source: SourceText) -> Placement:
        holders = self._holders.get(source.path, {})
        problems: list[Problem] = []
        placement = self._place_lines(source, holders, problems)
        if _lacks_lines(holders):
            # One program is often built both ways. Adding the two would mix what they count.
            taken = {function.line for function in placement.functions}
            functions = self._place_functions(source, holders, problems)
            placement.functions += [f for f in functions.functions if f.line not in taken]
            placement.functions.sort(key=lambda function: function.line)
            placement.problems += [p for p in functions.problems if p.line not in taken]
        placement.problems += problems
        return placement

    def _place_lines(
        self, source: SourceText, holders: Holders, problems: list[Problem]
    ) -> Placement:
        profiles = [each for each, found in holders.items() if any(map(each.maps_lines, found))]
        if not profiles:
            return Placement()
        from profcore.place.counts.mapped import MappedFile
        from profcore.place.counts.selection import select

        sets = [
            {b: holders[each].get(b, []) for b in filter(each.maps_lines, each.binaries)}
            for each in profiles
        ]
        is_verified = all(source.is_verified(p.paired[b]) for p in profiles for b in holders[p])
        key = "mapped file", is_verified, *map(tuple, sets)
        with errors_as_problems(problems, source.path):
            if key not in source.kept:
                selection = select(source.path, sets, self._locate, self._name_of)
                if not selection.binaries:
                    return Placement(problems=selection.problems)
                source.kept[key] = MappedFile(source, selection, is_verified)
            file: MappedFile = source.kept[key]
            return file.place(source, profiles, problems)
        return Placement()

    def _name_of(self, guid: int) -> str | None:
        for each in self._sets:
            with suppress(ProfileError):  # Matching its records will report this.
                if name := each.profile.name_of(guid):
                    return name
        return None

    def _place_functions(
        self, source: SourceText, holders: Holders, problems: list[Problem]
    ) -> Placement:
        from profcore.place.counts.unmapped import UnmappedFile

        file = UnmappedFile(source)
        for profile, found in holders.items():
            for binary, recorded in found.items():
                if not profile.maps_lines(binary):
                    with errors_as_problems(problems, binary.path):
                        file.add(profile, binary, recorded)
        with errors_as_problems(problems, source.path):
            return file.place()
        return Placement()

    @property
    def _holders(self) -> dict[Path, Holders]:
        return self._recorded[0]

    @cached_property
    def _recorded(self) -> tuple[dict[Path, Holders], list[Problem]]:
        files: dict[Path, Holders] = {}
        problems: list[Problem] = []
        for profile in self._sets:
            for binary in profile.binaries:
                with errors_as_problems(problems, binary.path):
                    for recorded in _recorded_files(profile, binary, problems):
                        if path := self._locate(recorded):
                            holders = files.setdefault(path, {}).setdefault(profile, {})
                            holders.setdefault(binary, []).append(recorded)
        return files, list(dict.fromkeys(problems))


def _lack(profile: CountsProfile) -> str:
    return "has no coverage mapping" if profile.is_front_end else "is instrumented at IR level"


def _lacks_lines(holders: Holders) -> bool:
    return any(not profile.maps_lines(b) for profile, found in holders.items() for b in found)


def _recorded_files(profile: CountsProfile, binary: Binary, problems: list[Problem]) -> list[str]:
    if profile.maps_lines(binary):
        return list(binary.coverage.source_files())
    if binary.dwarf is None:
        message = f"{_lack(profile)} and has no debug information, so its counts cannot be placed"
        problems.append(codes.COUNTS_NEED_DEBUG_INFO.problem(binary.path, message))
        return []
    problems += binary.dwarf.problems()
    return sorted(binary.dwarf.source_files())
