"""Put the active sample profiles on one file's lines and functions, or list them as stacks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from profcore.errors import errors_as_problems
from profcore.place.base import Pairing, Placement, Sources, SourceText, Stack, StackFrame
from profcore.place.samples import codes
from profcore.place.samples.functions import Definition, FunctionIndex, SourceFunction, key_of
from profcore.place.samples.lines import LineMap, map_lines
from profcore.place.samples.records import (
    InlineInstance,
    InstancesByDefinition,
    RecordMatches,
    instances_in,
    match_records,
    own_samples,
)
from profcore.place.samples.totals import FunctionTotals, LineTotals, add_to_lines, total_samples
from profcore.problems import Code, Problem, listed
from profcore.report.model import FunctionReport, LineReport
from profcore.sample.model import MAX_COUNT
from profcore.sample.names import hash_of
from profcore.sample.profile import SampleProfile
from profcore.source.check import Text, declaration_anchor
from profcore.wire.bulk import collector_paused

if TYPE_CHECKING:
    from profcore.binary import Binary


class SamplesPlacer:
    """Implements `place.base.Placer`."""

    def __init__(self, pairings: Sequence[Pairing[SampleProfile]], sources: Sources) -> None:
        self._indexes = [FunctionIndex(pairing, sources) for pairing in pairings]

    def files(self) -> set[Path]:
        return {path for index in self._indexes for path in index.files}

    def binaries_of(self, path: Path) -> Sequence[Binary]:
        return [binary for index in self._indexes for binary in index.files.get(path, ())]

    def place(self, source: SourceText) -> Placement:
        samples = _FileSamples(source)
        problems: list[Problem] = []
        with collector_paused():
            for index in self._indexes:
                with errors_as_problems(problems, index.pairing.path):
                    if _can_place(index, source.path):
                        samples.add(index, match_records(index, source.path))
                problems += index.binary_errors
            placement = samples.placement([index.profile for index in self._indexes])
        placement.problems += problems
        return placement

    def stacks(self) -> Iterator[Stack]:
        """Unless the profile is context-sensitive, a stack is one function and its inlinees."""
        for index in self._indexes:
            yield from _stacks(index)

    def problems(self) -> Sequence[Problem]:
        return self._problems

    @cached_property
    def _problems(self) -> list[Problem]:
        problems: list[Problem] = []
        for index in self._indexes:
            for binary in index.pairing.binaries:
                with index.reading(binary):
                    problems += _missing_flags(index, binary)
            with errors_as_problems(problems, index.pairing.path):
                problems += _unknown_functions(index)
            problems += index.binary_errors
        return problems


class _FileSamples:
    """Collects one source file's samples from one profile after another."""

    def __init__(self, source: SourceText) -> None:
        self._source = source
        self._text = Text(source.lines)
        self._lines: defaultdict[int, LineTotals] = defaultdict(LineTotals)
        self._functions: defaultdict[SourceFunction, FunctionTotals] = defaultdict(FunctionTotals)
        self._mentioned: set[SourceFunction] = set()
        self._problems: list[Problem] = []

    def add(self, index: FunctionIndex, matches: RecordMatches) -> None:
        for definition, count in matches.ambiguous.values():
            message = f"cannot tell {count} functions named {definition.display_name} apart"
            self._add_problem(codes.AMBIGUOUS, index, definition, message)
        line_maps: dict[InlineInstance, LineMap] = {}
        for function, instances in matches.matched.items():
            if function not in matches.ambiguous and (maps := self._map_lines(index, instances)):
                definitions = {each: d for d, group in instances.items() for each in group}
                line_maps |= {each: maps[d] for each, d in definitions.items()}
                names = {each: d.display_name for each, d in definitions.items()}
                self._functions[function].add(index.profile, names)
        add_to_lines(self._lines, index, line_maps)
        self._mentioned |= matches.mentioned
        if index.profile.symbols and not index.profile.traits.partial:
            self._add_unsampled(index, matches)

    def placement(self, profiles: Sequence[SampleProfile]) -> Placement:
        """Shares are of the samples of all `profiles`."""
        total = total_samples(profiles) if self._functions else None
        lines = [
            LineReport(line, samples=totals.report(total))
            for line, totals in sorted(self._lines.items())
        ]
        functions = [
            FunctionReport(totals.name, function.line, samples=totals.report(total))
            for function, totals in sorted(self._functions.items())
            # A function is not called unsampled if another profile names it.
            if totals.max_counts or function not in self._mentioned
        ]
        return Placement(lines, functions, list(dict.fromkeys(self._problems)))

    def _map_lines(
        self, index: FunctionIndex, instances: InstancesByDefinition
    ) -> dict[Definition, LineMap] | None:
        """The line map of each instantiation of a function, or None if any has none.

        A sum over only some instantiations would be too low, so they are shown all or none.
        """
        maps = {}
        for definition, group in instances.items():
            binary, name = definition.subprograms[0].binary, definition.display_name
            with index.reading(binary):
                maps[definition] = map_lines(index, definition, group)
            if not (line_map := maps.get(definition)):
                return None
            if line_map.mismatch:
                message = f"does not fit {name} in {binary.path.name}: {line_map.mismatch}"
                self._add_problem(codes.OUT_OF_DATE, index, definition, message)
                return None
            if not self._matches_source(definition, line_map.positions):
                return None
            if any(MAX_COUNT in each.record.lines.values() for each in group):
                message = f"has counts of 2^64-1 in {name}, which are left out"
                self._add_problem(codes.COUNT_UNKNOWN, index, definition, message)
        return maps

    def _matches_source(self, definition: Definition, positions: Sequence[tuple[int, int]]) -> bool:
        """Whether the text has the function's name on its line, and tokens at `positions`."""
        binary, _, declaration = definition.subprograms[0]
        name, line = definition.display_name, declaration.decl_line
        expected = declaration_anchor(binary, name, line, self._text)
        identifier = None if declaration.artificial else expected.identifier
        tokens = self._text.marks_at(positions)
        return self._source.matches_source(replace(expected, marks=tokens, identifier=identifier))

    def _add_unsampled(self, index: FunctionIndex, matches: RecordMatches) -> None:
        """Mark functions without samples as "never-sampled" or "new", by the symbol list.

        The profiled build may have inlined every call of a function and kept no symbol for it. So
        one that is inlined anywhere is not called new.
        """
        for definition in dict.fromkeys(d for same in matches.definitions.values() for d in same):
            declaration, function = definition.declaration, definition.source_function
            if function in matches.mentioned or declaration.artificial or not declaration.ranges:
                continue
            is_listed = index.is_in_symbol_list(declaration.symbol)
            if (is_listed or not declaration.inlined) and self._matches_source(definition, ()):
                totals = self._functions[function]
                totals.instantiations[definition.display_name] += 0
                totals.unsampled.add("never-sampled" if is_listed else "new")

    def _add_problem(
        self, code: Code, index: FunctionIndex, definition: Definition, predicate: str
    ) -> None:
        """The message is the profile's file name followed by `predicate`."""
        message, line = f"{index.pairing.path.name} {predicate}", definition.declaration.decl_line
        self._problems.append(code.problem(self._source.path, message, line=line))


def _can_place(index: FunctionIndex, path: Path) -> bool:
    """A lack of probes is reported once by `_missing_flags`, and not for each function."""
    needs_probes = index.profile.traits.probe_based
    return any(not needs_probes or binary.probes for binary in index.files.get(path, ()))


def _missing_flags(index: FunctionIndex, binary: Binary) -> Iterator[Problem]:
    profile = index.pairing.path.name
    if not binary.dwarf:
        message = f"it has no debug information (-g) to place the samples of {profile}"
        yield codes.MISSING_FLAG.problem(binary.path, message)
        return
    yield from binary.dwarf.problems()
    if index.profile.traits.probe_based and not binary.probes:
        message = (
            f"{profile} counts pseudo probes, and this binary was built "
            "without -fpseudo-probe-for-profiling"
        )
        yield codes.MISSING_FLAG.problem(binary.path, message)


def _unknown_functions(index: FunctionIndex) -> Iterator[Problem]:
    """Report top-level records that no binary knows. The cheapest look-ups come first."""
    if not index.pairing.binaries:
        return
    unknown = {key_of(name) for name in index.profile.roots} - index.symbols.keys()
    if index.profile.traits.probe_based:  # A function that was optimised away keeps its descriptor.
        for binary in index.pairing.binaries:
            if probes := binary.probes:
                unknown = {key for key in unknown if not probes.descriptor(hash_of(key))}
    if unknown and (unknown := unknown - index.all_definitions.keys()):
        names = listed(sorted({index.display_name(name) for name in unknown}))
        message = f"it has samples of functions that are in none of its binaries: {names}"
        yield codes.UNKNOWN_FUNCTIONS.problem(index.pairing.path, message)


def _stacks(index: FunctionIndex) -> Iterator[Stack]:
    @cache
    def frame(name: str, caller: str | None) -> StackFrame:
        candidates = index.candidates(name, caller, {})
        path = candidates[0].path if len(candidates) == 1 else None
        if path and index.sources.in_workspace(path):
            return StackFrame(index.display_name(name), path, candidates[0].declaration.decl_line)
        return StackFrame(index.display_name(name))

    for instance in instances_in(index.profile.functions):
        if weight := own_samples(instance.record):
            names = [*(name for name, _ in instance.callers), instance.name]
            yield Stack(tuple(map(frame, names, [None, *names])), weight)
