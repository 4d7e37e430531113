"""How often each condition was true and false, by line."""

from __future__ import annotations

from collections.abc import Iterable

from profcore.binary.coverage.counters import WRAPPED
from profcore.binary.coverage.regions import LINE, Extent
from profcore.place.counts.records import FunctionRecord

Key = tuple[int, ...]  # Tells a condition from others, and opens with its position.
# (start, end, true, false). A side is None if no copy has a counter for it.
Tally = tuple[int, int, int | None, int | None]
Pairs = tuple[tuple[int, int], ...]


def written_conditions(copies: Iterable[FunctionRecord]) -> dict[int, list[Tally]]:
    """Each where its text stands, added up over instantiations and over the uses of a macro."""
    sums: dict[Key, Tally] = {}
    for copy in copies:
        file_ids, values = set(copy.file_ids), copy.values
        for file_id, start, end, true, false, repeat in copy.map.branches:
            if file_id in file_ids and (true or false):
                tally = start, end, values[true] if true else None, values[false] if false else None
                if sums.setdefault(key := (start, end, repeat), tally) is not tally:
                    sums[key] = _added(sums[key], tally)
    return _by_line(sums)


def macro_conditions(copies: Iterable[FunctionRecord]) -> dict[int, list[Tally]]:
    """Those inside macros, each where the function uses the macro. Constants are left out."""
    sums: dict[Key, Tally] = {}
    for copy in copies:
        if not copy.map.uses or not copy.is_here:
            continue
        for file_id, start, end, true, false, repeat in copy.map.branches:
            if file_id != copy.map.main_file_id and true and false:
                path = list(copy.map.outwards(Extent(file_id, start, end)))[::-1]
                if path[0].file_id == copy.map.main_file_id:
                    key = (*(step.start for step in path), end, repeat)
                    tally = path[0].start, path[0].end, copy.values[true], copy.values[false]
                    sums[key] = _added(sums[key], tally) if key in sums else tally
    return _by_line(sums)


def _added(one: Tally, other: Tally) -> Tally:
    start, end, true, false = other
    return (
        start,
        end,
        one[2] if true is None else true + (one[2] or 0),
        one[3] if false is None else false + (one[3] or 0),
    )


def _by_line(sums: dict[Key, Tally]) -> dict[int, list[Tally]]:
    lines: dict[int, list[Tally]] = {}
    for key in sorted(sums):
        lines.setdefault(key[0] >> LINE, []).append(sums[key])
    return lines


def branch_pairs(tallies: Iterable[Tally]) -> Pairs:
    """Empty if any of the counts is negative or withheld."""
    pairs = []
    for _, _, true, false in tallies:
        pair = true or 0, false or 0
        if pair[0] >= WRAPPED or pair[1] >= WRAPPED:
            return ()
        pairs.append(pair)
    return tuple(pairs)
