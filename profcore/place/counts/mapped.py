"""Lines and functions of one file, from the copies that coverage mappings give."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import attrgetter
from pathlib import Path

from profcore.binary.coverage.counters import WRAPPED
from profcore.binary.coverage.regions import COLUMN, EXPANSION, LINE
from profcore.place.base import Placement
from profcore.place.counts import codes
from profcore.place.counts.calls import call_targets, heat_and_max_count
from profcore.place.counts.conditions import (
    Pairs,
    Tally,
    branch_pairs,
    macro_conditions,
    written_conditions,
)
from profcore.place.counts.instances import group_functions, instances_by_line, ranked
from profcore.place.counts.lines import build_segments, line_counts, unrun_parts
from profcore.place.counts.records import UNKNOWN, FunctionRecord, counted_regions
from profcore.problems import Problem
from profcore.report.model import (
    Condition,
    Excerpt,
    FunctionCounts,
    FunctionReport,
    LineCounts,
    LineReport,
)
from profcore.source.check import MAX_QUOTE_BYTES, Text
from profcore.source.names import common_name, is_constructor

_COMMENT = re.compile(r"\s//.*|^//.*|/\*.*?(?:\*/|$)")
_SWITCH = re.compile(rb"\bswitch\s*\((?:[^;{}]*;)?\s*$")
_CODE = re.compile(r"[^\s{};,()\\]")


class MappedFile:
    def __init__(self, path: Path, text: Text, copies: Sequence[FunctionRecord]) -> None:
        self._path = path
        self._text = text
        self._copies = copies
        self._exact = all(copy.runs.has_counts for copy in copies)
        self._segments = build_segments(counted_regions(copies))
        self._counts = line_counts(self._segments, len(text.lines))
        self._groups = group_functions(copies)
        self._inconsistent = {n for n, count in self._counts.items() if WRAPPED <= count < UNKNOWN}
        # The lines that have more than a count. Most have not.
        self._detailed: defaultdict[int, LineCounts] = defaultdict(LineCounts)

    def place(self) -> Placement:
        functions = self._functions(described=True)
        for line, tallies, pairs in self._sound(written_conditions(self._copies)):
            details = self._detailed[line]
            details.conditions = tuple(map(self._condition, tallies))
            details.branches = pairs
        for line, tallies, _ in self._sound(macro_conditions(self._copies)):
            self._detailed[line].macro_conditions = tuple(map(self._condition, tallies))
        self._add_unrun_parts()
        problems = [*self._add_decisions(), *self._problems()]
        shares = instances_by_line(self._groups, self._counts, len(self._text.lines), self._exact)
        for line, instances in shares.items():
            self._detailed[line].instances = instances
        return Placement(self._lines(), functions, problems)

    def place_briefly(self) -> Placement:
        """Only how often lines ran, their conditions held, and functions were called."""
        for line, tallies, _ in self._sound(written_conditions(self._copies)):
            conditions = [Condition("", true, false) for _, _, true, false in tallies]
            self._detailed[line].conditions = tuple(conditions)
        functions = self._functions(described=False)
        return Placement(self._lines(), functions, list(self._problems()))

    def _lines(self) -> list[LineReport]:
        lines, detailed = [], self._detailed
        plain: dict[int, LineCounts] = {}  # Lines that have only a count share it.
        for line, count in self._counts.items():
            if count >= WRAPPED:
                continue
            counts = detailed.get(line) or plain.get(count) or plain.setdefault(count, LineCounts())
            if self._exact:
                counts.count = count
            else:
                counts.ran = count > 0
            lines.append(LineReport(line, counts))
        return lines

    def _functions(self, *, described: bool) -> list[FunctionReport]:
        functions = []
        for group in self._groups:
            copies = [copy for copies in group.values() for copy in copies]
            if (total := sum([copy.calls for copy in copies])) >= WRAPPED:
                continue
            counts = FunctionCounts(total) if self._exact else FunctionCounts(ran=total > 0)
            name = copies[0].name
            if len(group) > 1:
                calls = ((n, sum(copy.calls for copy in each), ()) for n, each in group.items())
                counts.instances = ranked(calls, self._exact)
                name = common_name([instance.name for instance in counts.instances])
            if described:
                self._describe(copies, counts)
            functions.append(FunctionReport(name, copies[0].line, counts))
        return sorted(functions, key=attrgetter("line"))

    def _describe(self, copies: list[FunctionRecord], counts: FunctionCounts) -> None:
        records = [(copy.runs, copy.record) for copy in copies if copy.record]
        counts.targets = call_targets(records)
        if counts.targets and (line := self._only_line(copies)):
            self._detailed[line].targets = counts.targets
        if self._exact:
            counts.heat, counts.max_count = heat_and_max_count(records)

    def _only_line(self, copies: Sequence[FunctionRecord]) -> int | None:
        """A profile does not say where a call is. That is certain only if one line has code."""
        regions = [
            r for c in copies for r in c.map.regions[c.map.main_file_id] if r[2] <= EXPANSION
        ]
        start, end = min(r[0] for r in regions), max(r[1] for r in regions)
        with_code = []
        for line in range(start >> LINE, min(end >> LINE, len(self._text.lines)) + 1):
            text = self._text.quote(max(start, line << LINE | 1), min(end, line << LINE | COLUMN))
            if line in self._counts and _CODE.search(_COMMENT.sub("", text)):
                with_code.append(line)
                if len(with_code) > 1:
                    break
        # A constructor also runs initializers that are written elsewhere.
        certain = len(with_code) == 1 and not is_constructor(copies[0].name)
        return with_code[0] if certain else None

    def _sound(self, found: dict[int, list[Tally]]) -> Iterator[tuple[int, list[Tally], Pairs]]:
        """The lines on which no condition's count is negative or withheld."""
        for line, tallies in found.items():
            if not (pairs := branch_pairs(tallies)):
                if all(max(t or 0, f or 0) < UNKNOWN for _, _, t, f in tallies):
                    self._inconsistent.add(line)
            elif self._exact:
                yield line, tallies, pairs
            else:
                yield line, [*map(_as_truths, tallies)], ()

    def _condition(self, tally: Tally) -> Condition:
        start, end, true, false = tally
        text, line = self._text.quote(start, end), self._text.line(start >> LINE)
        if b"switch" in line and _SWITCH.search(line[: (start & COLUMN) - 1][-MAX_QUOTE_BYTES:]):
            text = f"switch ({text})"
        return Condition(text, true, false)

    def _add_unrun_parts(self) -> None:
        for start, end in unrun_parts(self._segments, self._counts):
            text = self._text.quote(start, end).rstrip("\\ \t")
            # `= default` is mapped to its last letter, and a system header's macro to no text.
            is_stub = end - start < 2 and (start == end or self._text.at(start - 1).isalpha())
            if not is_stub and _CODE.search(_COMMENT.sub("", text)):
                self._detailed[start >> LINE].never_ran += (Excerpt(text, start & COLUMN),)

    def _add_decisions(self) -> Iterator[Problem]:
        if copies := [copy for copy in self._copies if copy.map.decisions]:
            from profcore.place.counts.decisions import decisions_by_line

            found, failures = decisions_by_line(copies, self._text)
            for line, decisions in found.items():
                self._detailed[line].decisions = tuple(decisions)
            for copy, cause in {copy.line: (copy, cause) for copy, cause in failures}.values():
                message = f"MC/DC is not shown for {copy.name}: {cause}"
                yield codes.UNREADABLE_DECISION.problem(self._path, message, line=copy.line)

    def _problems(self) -> Iterator[Problem]:
        skipped = {(c.line, c.skip_reason.code): c for c in reversed(self._copies) if c.skip_reason}
        for copy in sorted(skipped.values(), key=lambda copy: copy.line):
            if skip_reason := copy.skip_reason:
                subject = copy.name if copy.is_here else f"{copy.name}, which uses this macro,"
                yield skip_reason.problem(self._path, subject, copy.line)
        for line in sorted(self._inconsistent):
            if line - 1 not in self._inconsistent:
                message = (
                    "the counters give a negative or impossible count here, which is not shown"
                )
                yield codes.INCONSISTENT_COUNTERS.problem(self._path, message, line=line)


def _as_truths(tally: Tally) -> Tally:
    start, end, true, false = tally
    return start, end, true if true is None else true > 0, false if false is None else false > 0
