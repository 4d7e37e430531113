"""Execution counts on lines through coverage mappings, or else on functions through DWARF."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from profcore.errors import errors_as_problems
from profcore.instr.profile import InstrProfile
from profcore.place.base import Pairing, Placement, Sources, SourceText, Stack
from profcore.place.counts import codes
from profcore.place.counts.mapped import MappedFile
from profcore.place.counts.records import CountsProfile, RecordMatcher
from profcore.problems import Problem
from profcore.source.check import Text
from profcore.wire.bulk import collector_paused

if TYPE_CHECKING:
    from profcore.binary import Binary

# For one file: in each set, the binaries that hold it, and the paths that they recorded for it.
Holders = dict[CountsProfile, dict["Binary", list[str]]]


class CountsPlacer:
    def __init__(self, pairings: Sequence[Pairing[InstrProfile]], sources: Sources) -> None:
        self._sets = [CountsProfile(pairing) for pairing in pairings]
        self._locate = cache(sources.locate)

    def files(self) -> set[Path]:
        return set(self._index[0])

    def binaries_of(self, path: Path) -> Sequence[Binary]:
        holders = self._index[0].get(path, {})
        return list(dict.fromkeys(runs.paired[b] for runs, found in holders.items() for b in found))

    def stacks(self) -> Iterator[Stack]:
        return iter(())

    def problems(self) -> Sequence[Problem]:
        return self._index[1]

    @collector_paused()
    def place(self, source: SourceText) -> Placement:
        holders = self._index[0].get(source.path, {})
        problems: list[Problem] = []
        placement = self._place_lines(source, holders, problems)
        if any(not runs.maps_lines(b) for runs, found in holders.items() for b in found):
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
        text = Text(source.lines)
        matcher = RecordMatcher(source, text, self._locate)
        for runs, found in holders.items():
            copies = []
            for binary in filter(runs.maps_lines, found):
                with errors_as_problems(problems, binary.path):
                    copies += matcher.read(runs, binary, found[binary])
            with errors_as_problems(problems, runs.path):
                matcher.join(runs, copies)
        with errors_as_problems(problems, source.path):
            file = MappedFile(source.path, text, matcher.finish())
            return file.place_briefly() if source.brief else file.place()
        return Placement()

    def _place_functions(
        self, source: SourceText, holders: Holders, problems: list[Problem]
    ) -> Placement:
        from profcore.place.counts.unmapped import UnmappedFile

        file = UnmappedFile(source)
        for runs, found in holders.items():
            for binary, recorded in found.items():
                if not runs.maps_lines(binary):
                    with errors_as_problems(problems, binary.path):
                        file.add(runs, binary, recorded)
        with errors_as_problems(problems, source.path):
            return file.place()
        return Placement()

    @cached_property
    def _index(self) -> tuple[dict[Path, Holders], list[Problem]]:
        files: dict[Path, Holders] = {}
        problems: list[Problem] = []
        for runs in self._sets:
            for binary in runs.binaries:
                with errors_as_problems(problems, binary.path):
                    for recorded in _recorded_files(runs, binary, problems):
                        if path := self._locate(recorded):
                            holders = files.setdefault(path, {}).setdefault(runs, {})
                            holders.setdefault(binary, []).append(recorded)
        return files, list(dict.fromkeys(problems))


def _recorded_files(runs: CountsProfile, binary: Binary, problems: list[Problem]) -> list[str]:
    if runs.maps_lines(binary):
        return list(binary.coverage.source_files())
    lacks = "has no coverage mapping" if runs.is_front_end else "is instrumented at IR level"
    if binary.dwarf is None:
        message = f"{lacks} and has no debug information, so its counts cannot be placed"
        problems.append(codes.COUNTS_NEED_DEBUG_INFO.problem(binary.path, message))
        return []
    message = f"{lacks}, so it gives counts for functions but not for lines"
    problems.append(codes.NO_LINE_COUNTS.problem(binary.path, message))
    problems += binary.dwarf.problems()
    return sorted(binary.dwarf.source_files())
