"""Each instantiation's share of the lines of a template."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from profcore.binary.coverage.counters import WRAPPED
from profcore.binary.coverage.regions import LINE
from profcore.place.counts.conditions import Tally, branch_pairs, written_conditions
from profcore.place.counts.lines import build_segments, line_counts
from profcore.place.counts.records import FunctionRecord, counted_regions
from profcore.report.model import Instance

# The copies of one function as written, by instantiation.
Group = dict[str, list[FunctionRecord]]


def group_functions(copies: Iterable[FunctionRecord]) -> list[Group]:
    """Instantiations are the functions that start at the same place. In order of that place."""
    groups: dict[int, Group] = {}
    for copy in copies:
        if copy.is_here:
            groups.setdefault(copy.start, {}).setdefault(copy.name, []).append(copy)
    return [_without_placeholders(groups[start]) for start in sorted(groups)]


def _without_placeholders(group: Group) -> Group:
    """rustc maps a generic function that its own crate does not use under a made-up name."""
    if len(group) == 1:
        return group
    return {name: cs for name, cs in group.items() if cs[0].map.has_counters} or group


def ranked(shares: Iterable[tuple[str, int, Sequence[Tally]]], exact: bool) -> tuple[Instance, ...]:
    """From the name, count and conditions of each."""
    ordered = sorted(shares, key=lambda share: (-share[1], share[0]))
    if not exact:
        return tuple(Instance(name, ran=count > 0) for name, count, _ in ordered)
    return tuple(Instance(name, count, None, branch_pairs(ts)) for name, count, ts in ordered)


def instances_by_line(
    groups: Sequence[Group], counts: Mapping[int, int], last_line: int, exact: bool
) -> dict[int, tuple[Instance, ...]]:
    """A line belongs to the innermost function on it. A lambda shares its first with another."""
    lines: dict[int, tuple[Instance, ...]] = {}
    reach = 0  # The last line of any template so far.
    for group in groups:
        first_line = next(iter(group.values()))[0].start >> LINE
        if len(group) == 1 and first_line > reach:
            continue
        if any(copy.withheld for copies in group.values() for copy in copies):
            continue
        for line, shares in _shares(group, last_line).items():
            total = sum(count for _, count, _ in shares)
            if line == first_line and total < counts.get(line, 0):
                continue
            if len(group) > 1 and total < WRAPPED:
                lines[line] = ranked(shares, exact)
                reach = max(reach, line)
            else:
                lines.pop(line, None)
    return lines


def _shares(group: Group, last_line: int) -> dict[int, list[tuple[str, int, Sequence[Tally]]]]:
    shares: dict[int, list[tuple[str, int, Sequence[Tally]]]] = {}
    for name, copies in group.items():
        own_text = [replace(copy, file_ids=[copy.map.main_file_id]) for copy in copies]
        conditions = written_conditions(own_text)
        for line, count in line_counts(
            build_segments(counted_regions(own_text)), last_line
        ).items():
            shares.setdefault(line, []).append((name, count, conditions.get(line, ())))
    return shares
