"""One file's report from coverage mappings: the index's counts, and the details that hovers add."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from profcore.binary.coverage.regions import COLUMN, EXPANSION, LINE
from profcore.binary.coverage.tables import Array, take
from profcore.errors import errors_as_problems
from profcore.place.base import Placement, SourceText
from profcore.place.counts import codes
from profcore.place.counts.calls import call_targets
from profcore.place.counts.conditions import FileConditions
from profcore.place.counts.figures import Figures, NameLines
from profcore.place.counts.fitting import TextFit
from profcore.place.counts.index import FileBodies, Index, build_index, needless_dummies
from profcore.place.counts.instances import FileInstances, ranked
from profcore.place.counts.profiles import CountsProfile
from profcore.place.counts.records import Records
from profcore.place.counts.selection import Selection
from profcore.place.counts.unrun import Segments
from profcore.problems import Problem
from profcore.report.columns import FileCounts
from profcore.report.model import Excerpt, FunctionReport, LineCounts, LineReport
from profcore.source.check import Text
from profcore.source.names import is_constructor
from profcore.wire.arrays import distinct, spread
from profcore.wire.steps import finish

_COMMENT = re.compile(r"\s//.*|^//.*|/\*.*?(?:\*/|$)")
_CODE = re.compile(r"[^\s{};,()\\]")


class MappedFile:
    """One text and the functions that some binaries have in it. It outlives their profiles."""

    def __init__(self, source: SourceText, selection: Selection, is_verified: bool) -> None:
        self._path, self._text = source.path, Text(source.lines)
        binaries, catalog, mappings, self._damage = selection
        self._binaries, self._catalog, self._mappings = binaries, catalog, mappings
        self._hidden = needless_dummies(catalog)
        shown = FileBodies(catalog, mappings, [self._path], self._hidden)
        self._users = distinct(mappings.bodies.function[shown.rows])
        self._fit = TextFit(shown, 0, self._text, binaries[0], is_verified)
        self._hidden[self._fit.doctests] = True
        self._indexed: dict[bytes, _IndexedFile] = {}  # By the functions that are hidden.

    def _records(
        self, source: SourceText, profiles: Sequence[CountsProfile], problems: list[Problem]
    ) -> Records:
        paired = {part: whole for profile in profiles for part, whole in profile.paired.items()}
        held = zip(map(paired.__getitem__, self._binaries), self._catalog.held, strict=True)
        found = zip(self._binaries, self._fit.misfits(source, held), strict=True)
        misfits = {binary: functions for binary, functions in found if len(functions)}
        records = Records(self._catalog, self._binaries, misfits)
        for profile in profiles:
            with errors_as_problems(problems, profile.path):
                records.add(profile)
        return records

    def place(
        self, source: SourceText, profiles: Sequence[CountsProfile], problems: list[Problem]
    ) -> Placement:
        """An input that cannot be read is left out, and added to `problems`."""
        problems += self._damage
        records = self._records(source, profiles, problems)
        hidden = self._hidden | records.outranked()
        if (key := hidden.tobytes()) not in self._indexed:
            shown = FileBodies(self._catalog, self._mappings, [self._path], hidden)
            self._indexed = {key: _IndexedFile(shown, self._text)}
        indexed = self._indexed[key]
        lines, last_line = self._fit.name_lines
        names = NameLines(lines[~hidden[self._users]], last_line)
        figures = Figures(indexed.index, records)
        counts = figures.of_file(self._path, names)
        if not source.brief:
            return indexed.in_detail(figures, counts, names)
        report = counts.report()
        return Placement([*report.lines], [*report.functions], [*report.problems])


class _IndexedFile:
    def __init__(self, shown: FileBodies, text: Text) -> None:
        self._shown, self._text = shown, text
        self.index: Index = finish(build_index(shown))

    def in_detail(self, figures: Figures, counts: FileCounts, names: NameLines) -> Placement:
        line_counts = dict(zip(counts.lines.tolist(), counts.counts.tolist(), strict=True))
        # The lines that have more than a count. Most have not.
        details: defaultdict[int, LineCounts] = defaultdict(LineCounts)
        for line, conditions in self._conditions.written(counts).items():
            details[line].conditions = conditions
            if counts.exact:
                details[line].branches = tuple([(c.true or 0, c.false or 0) for c in conditions])
        for line, conditions in self._conditions.at_macro_uses(figures, counts.exact).items():
            details[line].macro_conditions = conditions
        for line, excerpt in self._excerpts(self._segments.unrun_parts(figures, counts)):
            details[line].never_ran += (excerpt,)
        if self.index.definitions.table.is_template.any():
            for line, shares in self._instances.by_line(figures, line_counts, counts.exact).items():
                details[line].instances = shares
        functions = self._functions(figures, counts, names, details)
        problems = [*self._add_decisions(figures, counts.path, names, details), *counts.problems]
        return Placement(_lines(line_counts, details, counts.exact), functions, problems)

    @cached_property
    def _conditions(self) -> FileConditions:
        return FileConditions(self._shown, self._text)

    @cached_property
    def _segments(self) -> Segments:
        return Segments(self._shown)

    @cached_property
    def _instances(self) -> FileInstances:
        return FileInstances(self._shown, self.index)

    def _excerpts(self, spans: Iterable[tuple[int, int]]) -> Iterator[tuple[int, Excerpt]]:
        for start, end in spans:
            text = self._text.quote(start, end).rstrip("\\ \t")
            # `= default` is mapped to its last letter, and a system header's macro to no text.
            is_stub = end - start < 2 and (start == end or self._text.at(start - 1).isalpha())
            if not is_stub and _CODE.search(_COMMENT.sub("", text)):
                yield start >> LINE, Excerpt(text, start & COLUMN)

    def _functions(
        self,
        figures: Figures,
        counts: FileCounts,
        names: NameLines,
        details: defaultdict[int, LineCounts],
    ) -> list[FunctionReport]:
        """A function with one line of code lends that line its call targets."""
        functions = counts.function_reports(np.arange(len(counts.names)))
        definitions = figures.shown_definitions(0, names)[0].tolist()
        is_template = self.index.definitions.table.is_template.tolist()
        has_values = figures.records.has_values
        for function, definition in zip(functions, definitions, strict=True):
            assert function.counts
            if is_template[definition]:
                calls = figures.calls_by_name(definition)
                function.counts.instances = ranked(((*each, ()) for each in calls), counts.exact)
            if has_values.any() and has_values[copies := figures.copies[definition]].any():
                found = call_targets([r for c in copies.tolist() for r in figures.records.of(c)])
                found.add_to(function.counts)
                if found.targets and (line := self._only_line(copies, counts.lines)):
                    found.add_to(details[line])
        return list(functions)

    def _only_line(self, copies: Array, counted_lines: Array) -> int | None:
        """A profile does not say where a call is. That is certain only if one line has code."""
        catalog, mappings = self._shown.catalog, self._shown.mappings
        bodies = take(mappings.bodies, catalog.functions.main_body[copies])
        regions = take(mappings.regions, spread(bodies.first_region, bodies.regions))
        code = take(regions, regions.kind <= EXPANSION)
        start, end = int(code.start.min(initial=1 << 62)), int(code.end.max(initial=0))
        with_code = []
        first, last = counted_lines.searchsorted([start >> LINE, (end >> LINE) + 1])
        for line in counted_lines[first:last].tolist():
            text = self._text.quote(max(start, line << LINE | 1), min(end, line << LINE | COLUMN))
            if _CODE.search(_COMMENT.sub("", text)):
                with_code.append(line)
                if len(with_code) > 1:
                    break
        # A constructor also runs initializers that are written elsewhere.
        is_certain = len(with_code) == 1 and not is_constructor(catalog.names[copies[0]])
        return with_code[0] if is_certain else None

    def _add_decisions(
        self, figures: Figures, path: Path, names: NameLines, details: defaultdict[int, LineCounts]
    ) -> list[Problem]:
        if not len(self._shown.mappings.mcdc.body):
            return []
        from profcore.place.counts.decisions import decisions_by_line

        found, failures = decisions_by_line(self._shown, figures.records, self._text)
        for line, decisions in found.items():
            details[line].decisions = tuple(decisions)
        problems = {}
        for function, cause in failures.items():
            line = names.lines.item(self.index.users.table.function.searchsorted(function))
            message = f"MC/DC is not shown for {self.index.catalog.names[function]}: {cause}"
            problems[line] = codes.UNREADABLE_DECISION.problem(path, message, line=line)
        return list(problems.values())


def _lines(
    line_counts: Mapping[int, int], details: Mapping[int, LineCounts], exact: bool
) -> list[LineReport]:
    lines = []
    plain: dict[int, LineCounts] = {}  # Lines that have only a count share it.
    for line, count in line_counts.items():
        counts = details.get(line) or plain.get(count) or plain.setdefault(count, LineCounts())
        if exact:
            counts.count = count
        else:
            counts.ran = count > 0
        lines.append(LineReport(line, counts))
    return lines
