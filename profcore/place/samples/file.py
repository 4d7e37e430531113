"""Put the samples of all active profiles on one source file, and note what is withheld and why."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from profcore.errors import errors_as_problems
from profcore.place.base import SOURCE_CHANGED, Placement, SourceText
from profcore.place.samples import codes
from profcore.place.samples.functions import Definition, FunctionIndex, SourceFunction
from profcore.place.samples.lines import (
    LineMap,
    edit_since_profile,
    map_lines,
    share_between_instantiations,
)
from profcore.place.samples.records import (
    InlineInstance,
    InstancesByDefinition,
    RecordMatches,
    match_records,
)
from profcore.place.samples.totals import FunctionTotals, LineTotals, add_to_lines, total_samples
from profcore.problems import Code, Problem
from profcore.report.model import FunctionReport, LineReport
from profcore.sample.model import MAX_COUNT
from profcore.source.check import Text, expected_from_dwarf


class FileSamples:
    def __init__(self, source: SourceText, indexes: Sequence[FunctionIndex]) -> None:
        # For each function with records in a profile: None if they are shown, or else the reason.
        self.verdicts: dict[tuple[FunctionIndex, SourceFunction], str | None] = {}
        self.ambiguous_lines: set[int] = set()
        self._source = source
        self._indexes = indexes
        self._text = Text(source.lines)
        self._lines: defaultdict[int, LineTotals] = defaultdict(LineTotals)
        self._functions: defaultdict[SourceFunction, FunctionTotals] = defaultdict(FunctionTotals)
        self._mentioned: set[SourceFunction] = set()
        self._problems: list[Problem] = []
        for index in indexes:
            with errors_as_problems(self._problems, index.pairing.path):
                if any(map(index.can_place, index.files.get(source.path, ()))):
                    self._add(index, match_records(index, source.path))
            self._problems += index.binary_errors

    def placement(self) -> Placement:
        """Shares are of the samples of all the profiles."""
        total = None
        if self._functions or self._lines:
            total = total_samples([index.profile for index in self._indexes])
        lines = [
            LineReport(line, samples=totals.report(total))
            for line, totals in sorted(self._lines.items())
            if line not in self.ambiguous_lines
        ]
        functions = [
            FunctionReport(totals.name, function.line, samples=totals.report(total))
            for function, totals in sorted(self._functions.items())
            # A function is not called unsampled if another profile names it.
            if totals.max_counts or function not in self._mentioned
        ]
        return Placement(lines, functions, list(dict.fromkeys(self._problems)))

    def _add(self, index: FunctionIndex, matches: RecordMatches) -> None:
        for function, (definition, count) in matches.ambiguous.items():
            message = f"cannot tell {count} functions named {definition.display_name} apart"
            self._add_problem(codes.AMBIGUOUS, index, definition, message)
            self.verdicts[index, function] = codes.AMBIGUOUS.name
        lines_by_instance: dict[InlineInstance, dict[int, int]] = {}
        matched: set[InlineInstance] = set()
        for function, instances in matches.matched.items():
            if function in matches.ambiguous:
                continue
            line_maps = self._map_lines(index, instances)
            if isinstance(line_maps, str):
                self.verdicts[index, function] = line_maps
                continue
            self.verdicts[index, function] = None
            for definition, line_map in line_maps.items():
                lines = line_map.lines_in(self._source.path)
                self._note_ambiguous_lines(index, definition, line_map, lines)
                lines_by_instance |= dict.fromkeys(instances[definition], lines)
                matched.update(instances[definition] if line_map.is_matched else ())
            if function.path == self._source.path:
                names = {each: d.display_name for d, group in instances.items() for each in group}
                self._functions[function].add(index, names)
                self._functions[function].matched |= not matched.isdisjoint(names)
        add_to_lines(self._lines, index, lines_by_instance, matched)
        self._mentioned |= matches.mentioned
        if index.profile.symbols and not index.profile.traits.partial:
            self._add_unsampled(index, matches)

    def _map_lines(
        self, index: FunctionIndex, instances: InstancesByDefinition
    ) -> dict[Definition, LineMap] | str:
        """The line map of each instantiation of a function, or the reason to withhold them all.

        A sum over only some instantiations would be too low.
        """
        maps = {}
        for definition, group in instances.items():
            binary, name = definition.subprograms[0].binary, definition.display_name
            with index.reading(binary):
                edit = edit_since_profile(index, definition, self._source)
                maps[definition] = map_lines(index, definition, group, edit)
            if not (line_map := maps.get(definition)):
                return index.binary_errors[0].code
            if line_map.mismatch:
                message = f"does not fit {name} in {binary.path.name}: {line_map.mismatch}"
                self._add_problem(codes.OUT_OF_DATE, index, definition, message)
                return codes.OUT_OF_DATE.name
            if not self._matches_source(definition, line_map):
                return SOURCE_CHANGED
            if any(MAX_COUNT in each.record.lines.values() for each in group):
                message = f"has counts of 2^64-1 in {name}, which are left out"
                self._add_problem(codes.COUNT_UNKNOWN, index, definition, message)
        share_between_instantiations(index, maps.values())
        return maps

    def _matches_source(self, definition: Definition, line_map: LineMap) -> bool:
        """Whether the text has the function's name on its line, and tokens where it has code."""
        binary, _, declaration = definition.subprograms[0]
        path = self._source.path
        positions = {p[1:] for each in line_map.positions.values() for p in each if p.path == path}
        is_here = definition.path == path
        if not (is_here or positions):
            return True
        expected = expected_from_dwarf(
            binary,
            definition.display_name,
            declaration.decl_line if is_here else min(positions)[0],
            sorted(positions),
            self._text,
            is_named=is_here and not declaration.artificial,
        )
        expected.is_matched = line_map.is_matched
        return self._source.matches_source(expected)

    def _note_ambiguous_lines(
        self, index: FunctionIndex, definition: Definition, line_map: LineMap, lines: dict[int, int]
    ) -> None:
        if not (offsets := sorted(line_map.ambiguous & lines.keys(), key=lines.__getitem__)):
            return
        self.ambiguous_lines.update(lines[offset] for offset in offsets)
        path, line = self._source.path, lines[offsets[0]]
        other = next(each for each in line_map.positions[offsets[0]] if each.path != path)
        more = f", nor {len(offsets) - 1:,} more such pairs" if len(offsets) > 1 else ""
        message = (
            f"{index.pairing.path.name} cannot tell this line of {definition.display_name} from "
            f"line {other.line} of {other.path.name if other.path else 'another file'}{more}, "
            "so their samples are withheld"
        )
        self._problems.append(codes.AMBIGUOUS_OFFSET.problem(path, message, line=line))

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
            is_known = is_listed or not declaration.inlined
            if is_known and self._matches_source(definition, LineMap()):
                totals = self._functions[function]
                totals.instantiations[definition.display_name] += 0
                totals.unsampled.add("never-sampled" if is_listed else "new")

    def _add_problem(
        self, code: Code, index: FunctionIndex, definition: Definition, predicate: str
    ) -> None:
        """The message is the profile's file name followed by `predicate`."""
        path, message = self._source.path, f"{index.pairing.path.name} {predicate}"
        line = definition.declaration.decl_line if definition.path == path else None
        self._problems.append(code.problem(path, message, line=line))
