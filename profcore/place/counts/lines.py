"""From nested regions to one count for each line, by llvm-cov's definition."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from heapq import heappop, heappush
from operator import itemgetter

from profcore.binary.coverage.regions import COLUMN, GAP, LINE, SKIPPED

# (start, -end, kind, count). Written so, outer regions sort first.
CountedRegion = tuple[int, int, int, int]

# From a position on, a count applies, or none does: (position, count, role).
Segment = tuple[int, int | None, int]
# Its role: a region goes on, or a gap starts; an empty region lies in a gap; a region starts.
_RESUMES, _STARTS_IN_GAP, _STARTS = range(3)

_END_OF_FILE = 1 << 128


def build_segments(counted: Iterable[CountedRegion]) -> list[Segment]:
    """Flatten regions into segments. The innermost open region gives the count."""
    regions = _added_up(counted)
    regions.append((_END_OF_FILE, -_END_OF_FILE, SKIPPED, 0))
    followers = [*map(itemgetter(0), regions[1:]), _END_OF_FILE]

    segments: list[Segment] = []
    # Open regions as (end, number, count, kind): innermost last, and as a heap by their end.
    outside = (_END_OF_FILE + 1, 0, None, SKIPPED)
    nest: list[tuple[int, int, int | None, int]] = [outside]
    closing = nest.copy()
    soonest, number, around, around_kind = outside
    innermost_ends_first = True

    def resume(position: int, count: int | None) -> None:
        if not segments or segments[-1][2] or segments[-1][1] != count:
            segments.append((position, count, _RESUMES))

    for (start, end, kind, value), following in zip(regions, followers, strict=True):
        if soonest <= start:
            closed = heappop(closing)[0]
            while (soonest := closing[0][0]) <= start:
                outer = heappop(closing)
                if soonest != closed and soonest != closing[0][0]:
                    resume(closed, outer[2])
                    closed = soonest
            while nest[-1][0] <= start:
                nest.pop()
            reach, _, around, around_kind = nest[-1]
            innermost_ends_first = reach == soonest
            if closed != start:
                resume(closed, around)

        end, count = -end, None if kind == SKIPPED else value
        if start < end:
            if following != start:
                if kind == GAP:
                    resume(start, count)
                else:
                    segments.append((start, count, _STARTS))
            if end <= following and end <= soonest and innermost_ends_first:  # It holds no other.
                if end != following and end != soonest:
                    resume(end, around)
            else:
                number += 1
                opened = (end, number, count, kind)
                nest.append(opened)
                heappush(closing, opened)
                around, around_kind = count, kind
                if innermost_ends_first := end <= soonest:
                    soonest = end
        elif start == _END_OF_FILE:
            break
        # An empty region marks its line, but takes its count from the region around it.
        elif kind == SKIPPED or following == _END_OF_FILE:
            segments.append((start, None, _RESUMES if kind == GAP else _STARTS))
            if len(nest) > 1:
                resume(start, around)
        elif kind == GAP:
            resume(start, around if len(nest) > 1 else count)
        elif len(nest) > 1:
            segments.append((start, around, _STARTS_IN_GAP if around_kind == GAP else _STARTS))
        else:
            segments.append((start, count, _STARTS))
    return segments


def _added_up(counted: Iterable[CountedRegion]) -> list[CountedRegion]:
    """In order. Of the kinds that cover the same text, only the first counts."""
    regions: list[CountedRegion] = []
    last_start = last_end = last_kind = -1
    for region in sorted(counted):
        start, end, kind, count = region
        if start != last_start or end != last_end:
            regions.append(region)
            last_start, last_end, last_kind = start, end, kind
        elif kind == last_kind:
            regions[-1] = start, end, kind, regions[-1][3] + count
    return regions


def line_counts(segments: list[Segment], last_line: int) -> dict[int, int]:
    """The largest of the count carried in from above and those of regions that start there."""
    counts: dict[int, int] = {}
    line, next_line = 0, 1 << LINE
    carried_in = current = None
    for position, count, role in segments:
        if position >= next_line:
            previous, line, carried_in = line, position >> LINE, current
            next_line = line + 1 << LINE
            if carried_in is not None:
                stop = line if count is None and role else line + 1  # A skipped region opens it.
                if line == previous + 1 and stop > line and line <= last_line:
                    counts[line] = carried_in
                else:
                    for covered in range(previous + 1, min(stop, last_line + 1)):
                        counts[covered] = carried_in
            if line > last_line:
                break
        if role and count is not None:
            largest = counts.get(line) or carried_in or 0
            counts[line] = count if role == _STARTS and count > largest else largest
        current = count
    return counts


def unrun_parts(segments: list[Segment], counts: Mapping[int, int]) -> Iterator[tuple[int, int]]:
    """The start and end of each stretch that never ran, on a line that did.

    rustc leaves punctuation between its regions, so a stretch goes on over what has no count.
    """
    start = end = 0
    previous = None
    for position, count, role in segments:
        if start:
            end = min(position, start | COLUMN) if previous == 0 else end
            if count or position >> LINE != start >> LINE:
                yield start, end
                start = 0
        if count == 0 and not start and role == _STARTS and counts.get(position >> LINE):
            start = position
        previous = count
    if start:
        yield start, end
