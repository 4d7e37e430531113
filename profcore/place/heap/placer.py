"""Allocations on the lines of one file, and as stacks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from profcore.binary.demangle import display_name
from profcore.errors import errors_as_problems
from profcore.heap import codes as heap_codes
from profcore.heap.classify import Thresholds
from profcore.heap.model import HeapProfile
from profcore.heap.stats import VERDICT_FIELDS, field_list
from profcore.place.base import Pairing, Placement, Sources, SourceText, Stack, StackFrame
from profcore.place.heap import codes
from profcore.place.heap.contexts import Contexts
from profcore.place.heap.declarations import declarations_of, defined_functions, frames_by_function
from profcore.place.heap.frames import CallSite, Function, Location, ResolvedFrame
from profcore.place.heap.verdicts import AllocationClassifier
from profcore.problems import Problem
from profcore.report.model import LineReport
from profcore.source.check import ExpectedFunction, ExpectedToken, Text, declaration_anchor
from profcore.source.names import is_constructor
from profcore.symbolize.heap import SymbolizedProfile

if TYPE_CHECKING:
    from profcore.binary import Binary


class HeapPlacer:
    """Implements `report.placer.Placer`."""

    def __init__(
        self, pairings: Sequence[Pairing[HeapProfile]], sources: Sources, thresholds: Thresholds
    ) -> None:
        self._pairings = tuple(pairings)
        self._sources = sources
        self._thresholds = thresholds

    def files(self) -> set[Path]:
        return set(self._files.binaries)

    def binaries_of(self, path: Path) -> Sequence[Binary]:
        return list(self._files.binaries.get(path, ()))

    def place(self, source: SourceText) -> Placement:
        if source.path not in self._files.binaries:
            return Placement()
        contexts = self._contexts
        spots = sorted(contexts.spots_in(source.path), key=lambda spot: (spot.line, spot.column))
        withheld = changed_lines(spots, source)
        lines = [
            LineReport(line, heap=self._classifier.line(list(on_line)))
            for line, on_line in groupby(spots, key=lambda spot: spot.line)
            if line not in withheld and (source.path, line) not in contexts.doubtful_lines
        ]
        return Placement(lines, problems=[*contexts.warnings, *contexts.problems_in(source.path)])

    def stacks(self) -> Iterator[Stack]:
        frame_of = cache(_stack_frame)
        for context in self._contexts.all:
            frames = tuple(map(frame_of, reversed(context.stack)))
            yield Stack(
                frames, context.stats.total_size, self._classifier.class_of(context) == "cold"
            )

    def problems(self) -> Sequence[Problem]:
        problems = list(self._files.problems)
        for pairing in self._pairings:
            with errors_as_problems(problems, pairing.path):
                problems += _problems_of(pairing)
        return list(dict.fromkeys(problems))

    @cached_property
    def _files(self) -> _Files:
        return _Files({b: None for p in self._pairings for b in p.binaries}, self._sources)

    @cached_property
    def _contexts(self) -> Contexts:
        return _contexts_of(self._pairings, frozenset(self._files.locations.items()))

    @cached_property
    def _classifier(self) -> AllocationClassifier:
        return AllocationClassifier(self._contexts, self._thresholds)


class _Files:
    """The source files that the binaries name."""

    def __init__(self, binaries: Iterable[Binary], sources: Sources) -> None:
        self.locations: dict[str, Location] = {}
        self.binaries: dict[Path, dict[Binary, None]] = defaultdict(dict)
        self.problems: list[Problem] = []
        for binary in binaries:
            recorded_paths: set[str] = set()
            with errors_as_problems(self.problems, binary.path):
                recorded_paths = binary.dwarf.source_files() if binary.dwarf else set()
            for recorded in recorded_paths:
                if path := sources.locate(recorded):
                    self.locations[recorded] = Location(path, sources.in_workspace(path))
                    self.binaries[path][binary] = None


@lru_cache(maxsize=1)
def _contexts_of(
    pairings: tuple[Pairing[HeapProfile], ...], locations: frozenset[tuple[str, Location]]
) -> Contexts:
    """Kept, so that the placer for new thresholds has only to classify again."""
    return Contexts(pairings, dict(locations))


def _problems_of(pairing: Pairing[HeapProfile]) -> Iterator[Problem]:
    profile = pairing.profile
    if profile.estimates_density:
        message = "records no access density, so it is estimated from each context's totals"
        yield heap_codes.ESTIMATED_DENSITY.problem(pairing.path, message)
    if isinstance(profile, SymbolizedProfile):
        yield from profile.quick_problems
        return
    if profile.contexts and (missing := VERDICT_FIELDS - profile.fields):
        message = f"lacks {field_list(missing)}, so none of its allocations is shown"
        yield heap_codes.MISSING_FIELDS.problem(pairing.path, message)
    elif empty := sum(not context.stats.alloc_count for context in profile.contexts.values()):
        message = f"has no AllocCount for {empty:,} of its contexts, which are left off"
        yield heap_codes.MISSING_FIELDS.problem(pairing.path, message)
    # Symbols settle most cases, and are far quicker to read than declarations.
    functions = frames_by_function(profile)
    unknown = {guid for guid, frames in functions.items() if any(not f.inlined for f in frames)}
    unknown.difference_update(*map(defined_functions, pairing.binaries))
    if unknown and (count := len(unknown) - len(declarations_of(pairing.binaries, unknown))):
        message = f"no binary defines {count:,} of its {len(functions):,} functions"
        yield codes.UNKNOWN_FUNCTIONS.problem(pairing.path, message)


def _stack_frame(place: ResolvedFrame) -> StackFrame:
    name = display_name(place.symbol)
    if place.location and place.location.in_workspace:
        return StackFrame(name, place.location.path, place.spot.line if place.spot else None)
    return StackFrame(name)


def changed_lines(spots: Iterable[CallSite], source: SourceText) -> set[int]:
    """The lines of each function that does not fit the text."""
    by_function: dict[Function, list[CallSite]] = defaultdict(list)
    for spot in spots:
        for function in spot.functions:
            by_function[function].append(spot)
    text = Text(source.lines)
    return {
        spot.line
        for function, own in by_function.items()
        if not source.matches_source(_anchor(function, own, text))
        for spot in own
    }


def _anchor(function: Function, spots: Sequence[CallSite], text: Text) -> ExpectedFunction:
    binary, symbol, line = function
    name = display_name(symbol)
    marks = [ExpectedToken(spot.line, spot.column, "start") for spot in spots if spot.column]
    # What the compiler writes for a class makes its calls on a line that need not name it.
    may_be_implicit = ("operator" in name or is_constructor(name)) and any(
        spot.line == line for spot in spots
    )
    if line is None or may_be_implicit:
        return ExpectedFunction(binary, name, line or spots[0].line, marks)
    return replace(declaration_anchor(binary, name, line, text), marks=marks)
