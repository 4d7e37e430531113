"""Execution counts on lines through coverage mappings, or else on functions through DWARF."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from profcore.errors import FileChanged, ProfileError, errors_as_problems
from profcore.instr.profile import InstrProfile
from profcore.place.base import Account, Pairing, Placement, SourceOf, Sources, SourceText, Stack
from profcore.place.counts import codes
from profcore.place.counts.profiles import CountsProfile, Holders
from profcore.problems import Problem
from profcore.wire.bulk import collector_paused
from profcore.wire.steps import finish

if TYPE_CHECKING:
    from profcore.binary import Binary
    from profcore.binary.coverage.tables import Mappings
    from profcore.place.counts.catalog import Catalog
    from profcore.place.counts.mapped import MappedFile
    from profcore.place.counts.program import Program

Recorded = dict["Binary", list[str]]  # The paths under which each binary has one file.


class CountsPlacer:
    def __init__(self, pairings: Sequence[Pairing[InstrProfile]], sources: Sources) -> None:
        self._sets = [CountsProfile(pairing) for pairing in pairings]
        self._sources = sources
        self._locate = cache(sources.locate)
        self._program: Program | None = None

    def files(self) -> set[Path]:
        return set(self._index[0])

    def files_without_lines(self) -> set[Path]:
        """Those with code in a binary that gives counts for functions only."""
        return {path for path, holders in self._index[0].items() if _lacks_lines(holders)}

    def missing_line_counts(self, path: Path) -> list[Problem]:
        """A build for PGO has no line counts. That is a problem only where they are asked for."""
        holders = self._index[0].get(path, {})
        binaries = [(profile, binary) for profile, found in holders.items() for binary in found]
        if any(profile.maps_lines(binary) for profile, binary in binaries):
            return []
        message = "{}, so it gives counts for functions but not for lines"
        return [codes.NO_LINE_COUNTS.problem(b.path, message.format(_lack(p))) for p, b in binaries]

    def accounts(self, source_of: SourceOf) -> Sequence[Account]:
        from profcore.place.counts.accounts import Accountant

        accountant = Accountant(self.program(), self._index[0], self._sources, source_of)
        return [accountant.account(profile) for profile in self._sets]

    def program(self) -> Program | None:
        """All of the workspace's files at once. None if no binary has a coverage mapping."""
        from profcore.place.counts.program import Program

        mapped = {b for each in self._sets for b in each.binaries if each.maps_lines(b)}
        if mapped and not self._program:
            recorded = {file for binary in mapped for file in binary.coverage.source_files()}
            files = sorted(filter(self._sources.in_workspace, self._index[0]), key=str)
            located = {file: self._locate(file) for file in recorded}
            self._program = Program(self._sets, files, located, self._name_of, self.binaries_of)
        return self._program

    def binaries_of(self, path: Path) -> Sequence[Binary]:
        holders = self._index[0].get(path, {})
        return list(
            dict.fromkeys(profile.paired[b] for profile, found in holders.items() for b in found)
        )

    def stacks(self) -> Iterator[Stack]:
        return iter(())

    def problems(self) -> Sequence[Problem]:
        return self._index[1]

    @collector_paused()
    def place(self, source: SourceText) -> Placement:
        holders = self._index[0].get(source.path, {})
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
        with errors_as_problems(problems, source.path):
            if file := self._mapped_file(source, profiles, holders, problems):
                return file.place(file.records(source, profiles, problems), brief=source.brief)
        return Placement()

    def _mapped_file(
        self,
        source: SourceText,
        profiles: Sequence[CountsProfile],
        holders: Holders,
        problems: list[Problem],
    ) -> MappedFile | None:
        """A damaged binary is left out, with a problem."""
        from profcore.place.counts.mapped import MappedFile

        sets = [
            {b: holders[each].get(b, []) for b in filter(each.maps_lines, each.binaries)}
            for each in profiles
        ]
        is_verified = all(source.is_verified(p.paired[b]) for p in profiles for b in holders[p])
        key = "mapped file", is_verified, *map(tuple, sets)
        if key not in source.kept:
            found: list[Problem] = []
            try:
                binaries, catalog, mappings = self._read_file(source.path, sets)
            except FileChanged:
                raise
            except ProfileError:
                sets = [self._sound_binaries(source.path, each, found) for each in sets]
                binaries, catalog, mappings = self._read_file(source.path, sets)
            made = (
                MappedFile(source, binaries, catalog, mappings, is_verified) if binaries else None
            )
            source.kept[key] = made, found
        file: MappedFile | None = source.kept[key][0]
        problems += source.kept[key][1]
        return file

    def _sound_binaries(self, path: Path, holders: Recorded, problems: list[Problem]) -> Recorded:
        sound = {}
        for binary, recorded in holders.items():
            with errors_as_problems(problems, binary.path):
                binary.coverage.emitted()  # Its set will search all of its records.
                self._read_file(path, [{binary: recorded}])
                sound[binary] = recorded
        return sound

    def _read_file(
        self, path: Path, sets: Sequence[Recorded]
    ) -> tuple[list[Binary], Catalog, Mappings]:
        from profcore.place.counts.catalog import read_catalog

        records = {b: b.coverage.records_in(files) for each in sets for b, files in each.items()}
        # In a set of several binaries, a function of another file may claim the same record.
        for binaries in (each for each in sets if len(each) > 1):
            guids = {b: {b.coverage.header_of(r)[0] for r in records[b]} for b in binaries}
            wanted = set().union(*guids.values())
            for binary in binaries:
                records[binary] += binary.coverage.records_named(wanted - guids[binary])
        blocks = {binary: [tuple(records[binary])] for binary in sorted(records, key=repr)}
        return list(blocks), *finish(read_catalog(blocks, self._locate, self._name_of, path))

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

    @cached_property
    def _index(self) -> tuple[dict[Path, Holders], list[Problem]]:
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
