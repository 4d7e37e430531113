"""How often each condition was true and false, by line."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from profcore.binary.coverage.counters import WRAPPED
from profcore.binary.coverage.regions import LINE, Branch, Extent
from profcore.report.counts.copy import Copy

Key = tuple[int, ...]  # Tells a condition from others, and opens with its position.
# (start, end, true, false). A side is None if no copy has a counter for it.
Tally = tuple[int, int, int | None, int | None]
_UNCOUNTED: Tally = (0, 0, None, None)


def written_conditions(copies: Iterable[Copy]) -> dict[int, list[Tally]]:
    """Each where its text stands, added up over instantiations and over the uses of a macro."""
    sums: dict[Key, Tally] = {}
    for copy in copies:
        if branches := copy.map.branches:
            views = set(copy.views)
            for (view, start, end, true, false), repeat in _numbered(branches):
                if view in views:
                    _add(sums, (start, end, repeat), (start, end, true, false), copy.values)
    return _by_line(sums)


def macro_conditions(copies: Iterable[Copy]) -> dict[int, list[Tally]]:
    """Those inside macros, each where the function uses the macro. Constants are left out."""
    sums: dict[Key, Tally] = {}
    for copy in copies:
        if not copy.map.uses or not copy.is_here:
            continue
        for (view, start, end, true, false), repeat in _numbered(copy.map.branches):
            if view != copy.map.own_view and true and false:
                path = list(copy.map.outwards(Extent(view, start, end)))[::-1]
                if path[0].view == copy.map.own_view:
                    key = (*(step.start for step in path), end, repeat)
                    _add(sums, key, (path[0].start, path[0].end, true, false), copy.values)
    return _by_line(sums)


def _numbered(branches: Sequence[Branch]) -> Iterator[tuple[Branch, int]]:
    """All conditions in a macro's argument are mapped to the parameter. Numbers keep them apart."""
    seen: dict[tuple[int, ...], int] = {}
    for branch in branches:
        if branch[3] or branch[4]:
            extent = branch[:3]
            seen[extent] = repeat = seen.get(extent, 0) + 1
            yield branch, repeat


def _add(sums: dict[Key, Tally], key: Key, counters: Tally, values: Mapping[int, int]) -> None:
    start, end, true_counter, false_counter = counters
    _, _, true, false = sums.get(key, _UNCOUNTED)
    if true_counter:
        true = (true or 0) + values[true_counter]
    if false_counter:
        false = (false or 0) + values[false_counter]
    sums[key] = start, end, true, false


def _by_line(sums: dict[Key, Tally]) -> dict[int, list[Tally]]:
    lines: dict[int, list[Tally]] = {}
    for key in sorted(sums):
        lines.setdefault(key[0] >> LINE, []).append(sums[key])
    return lines


def branch_pairs(tallies: Iterable[Tally]) -> tuple[tuple[int, int], ...]:
    """Empty if any of the counts is negative or withheld."""
    pairs = []
    for _, _, true, false in tallies:
        pair = true or 0, false or 0
        if pair[0] >= WRAPPED or pair[1] >= WRAPPED:
            return ()
        pairs.append(pair)
    return tuple(pairs)
