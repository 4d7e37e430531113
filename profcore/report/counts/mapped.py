"""Lines and functions of one file, from the copies that coverage mappings give."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from profcore.binary.coverage.counters import WRAPPED
from profcore.binary.coverage.regions import COLUMN, EXPANSION, LINE
from profcore.problems import Problem
from profcore.report.anchors import MAX_QUOTE_BYTES, Text
from profcore.report.counts import codes
from profcore.report.counts.calls import call_targets, heat_and_max_count
from profcore.report.counts.conditions import (
    Tally,
    branch_pairs,
    macro_conditions,
    written_conditions,
)
from profcore.report.counts.copy import UNKNOWN, Copy, add_regions
from profcore.report.counts.instances import (
    Group,
    group_functions,
    instances_by_line,
    ranked,
)
from profcore.report.counts.lines import line_counts, sweep, unrun_parts
from profcore.report.counts.model import Condition, Excerpt, FunctionCounts, Instance, LineCounts
from profcore.report.model import FunctionReport, LineReport
from profcore.report.names import common_name, is_constructor
from profcore.report.placer import Placement

_COMMENT = re.compile(r"\s//.*|^//.*|/\*.*?(?:\*/|$)")
_SWITCH = re.compile(rb"\bswitch\s*\((?:[^;{}]*;)?\s*$")
_CODE = re.compile(r"[^\s{};,()\\]")


class MappedFile:
    def __init__(self, path: Path, text: Text, copies: Sequence[Copy]) -> None:
        self._path = path
        self._text = text
        self._copies = copies
        self._exact = all(copy.runs.has_counts for copy in copies)
        self._segments = sweep(add_regions(copies))
        self._counts = line_counts(self._segments, len(text.lines))
        self._groups = group_functions(copies)
        # By line, the fields of LineCounts besides the count. Most lines have none.
        self._details: defaultdict[int, dict[str, Any]] = defaultdict(dict)
        self._inconsistent = {n for n, count in self._counts.items() if WRAPPED <= count < UNKNOWN}

    def place(self) -> Placement:
        functions = [report for group in self._groups if (report := self._function(group))]
        self._add_conditions()
        self._add_unrun_parts()
        problems = [*self._add_decisions(), *self._problems()]
        shares = instances_by_line(self._groups, self._counts, len(self._text.lines), self._exact)
        for line, instances in shares.items():
            self._details[line]["instances"] = instances
        functions.sort(key=lambda function: function.line)
        return Placement(self._lines(), functions, problems)

    def _lines(self) -> list[LineReport]:
        lines = []
        plain: dict[int, LineCounts] = {}  # Lines that have only a count share it.
        for line, count in self._counts.items():
            if count >= WRAPPED:
                continue
            details = self._details.get(line)
            if details or not (counts := plain.get(count)):
                counts = LineCounts(count, **details) if details else LineCounts(count)
                if not self._exact:
                    counts.count, counts.ran = None, count > 0
                if not details:
                    plain[count] = counts
            lines.append(LineReport(line, counts))
        return lines

    def _function(self, group: Group) -> FunctionReport | None:
        calls = {name: sum(copy.calls for copy in copies) for name, copies in group.items()}
        total = sum(calls.values())
        if total >= WRAPPED:
            return None
        copies = [copy for copies in group.values() for copy in copies]
        measured = [(copy.runs, copy.record) for copy in copies if copy.record]
        targets = call_targets(measured)
        if targets and (line := self._only_line(copies)):
            self._details[line]["targets"] = targets
        name = copies[0].name
        instances: tuple[Instance, ...] = ()
        if len(calls) > 1:
            instances = ranked(((n, c, ()) for n, c in calls.items()), self._exact)
            name = common_name([instance.name for instance in instances])
        if self._exact:
            heat, max_count = heat_and_max_count(measured)
            counts = FunctionCounts(total, None, heat, max_count, targets, (), instances)
        else:
            counts = FunctionCounts(ran=total > 0, targets=targets, instances=instances)
        return FunctionReport(name, copies[0].line, counts)

    def _only_line(self, copies: Sequence[Copy]) -> int | None:
        """A profile does not say where a call is. That is certain only if one line has code."""
        regions = [r for c in copies for r in c.map.regions[c.map.own_view] if r[2] <= EXPANSION]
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

    def _add_conditions(self) -> None:
        for field, found in (
            ("conditions", written_conditions(self._copies)),
            ("macro_conditions", macro_conditions(self._copies)),
        ):
            for line, tallies in found.items():
                if pairs := branch_pairs(tallies):
                    details = self._details[line]
                    details[field] = tuple(map(self._condition, tallies))
                    if self._exact and field == "conditions":
                        details["branches"] = pairs
                elif all(max(t or 0, f or 0) < UNKNOWN for _, _, t, f in tallies):
                    self._inconsistent.add(line)

    def _condition(self, tally: Tally) -> Condition:
        start, end, true, false = tally
        if not self._exact:
            true, false = (side if side is None else side > 0 for side in (true, false))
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
                details = self._details[start >> LINE]
                details["never_ran"] = (
                    *details.get("never_ran", ()),
                    Excerpt(text, start & COLUMN),
                )

    def _add_decisions(self) -> Iterator[Problem]:
        if copies := [copy for copy in self._copies if copy.map.decisions]:
            from profcore.report.counts.decisions import decisions_by_line

            found, failures = decisions_by_line(copies, self._text)
            for line, decisions in found.items():
                self._details[line]["decisions"] = tuple(decisions)
            for copy, cause in {copy.line: (copy, cause) for copy, cause in failures}.values():
                message = f"MC/DC is not shown for {copy.name}: {cause}"
                yield codes.UNREADABLE_DECISION.problem(self._path, message, line=copy.line)

    def _problems(self) -> Iterator[Problem]:
        doubted = {(c.line, c.doubt.code): c for c in reversed(self._copies) if c.doubt}
        for copy in sorted(doubted.values(), key=lambda copy: copy.line):
            if doubt := copy.doubt:
                subject = copy.name if copy.is_here else f"{copy.name}, which uses this macro,"
                yield doubt.problem(self._path, subject, copy.line)
        for line in sorted(self._inconsistent):
            if line - 1 not in self._inconsistent:
                message = (
                    "the counters give a negative or impossible count here, which is not shown"
                )
                yield codes.INCONSISTENT_COUNTERS.problem(self._path, message, line=line)
