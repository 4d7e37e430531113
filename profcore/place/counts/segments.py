"""Which region gives the count at each point of a text, by llvm-cov's rules.

This is `SegmentBuilder` and `LineCoverageStats` of LLVM's CoverageMapping.cpp, put as searches in
sorted arrays. It looks at no count, so its result holds for every profile.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from profcore.binary.coverage.regions import COLUMN, EXPANSION, GAP, LINE, SKIPPED
from profcore.binary.coverage.tables import NONE, Array, Regions
from profcore.wire.arrays import Ragged, offsets_of
from profcore.wire.limits import check_limit

MAX_LINES = 1 << 26  # Of the texts that are laid out together.
_BEYOND = np.iinfo(np.int64).max


class Nesting:
    """Spans that are sorted by start, and then longest first."""

    def __init__(self, start: Array, end: Array, rows: Array) -> None:
        """Only `rows` take part. A span around everything comes first, and stands for none."""
        self._rows = np.concatenate(([NONE], rows))
        self._start = start[rows]
        self._end = np.concatenate(([_BEYOND], end[rows]))
        # For each span, the last one before it that ends later.
        self._outer = outer = np.arange(-1, len(rows))
        pending = np.arange(1, len(outer))
        while len(pending := pending[self._end[outer[pending]] <= self._end[pending]]):
            outer[pending] = outer[outer[pending]]

    def innermost(self, positions: Array) -> Array:
        """The row of the last span that has started and not yet ended, or NONE."""
        found = np.searchsorted(self._start, positions, "right")
        pending = np.flatnonzero(self._end[found] <= positions)
        while len(pending):
            found[pending] = outer = self._outer[found[pending]]
            pending = pending[self._end[outer] <= positions[pending]]
        rows: Array = self._rows[found]
        return rows


class Layout:
    """The regions of several texts, such as files, on one axis, one text after another.

    Regions that cover the same span are combined, as by `SegmentBuilder::combineRegions`. `start`,
    `end` and `kind` have a row for each span, and `members` has the regions that add up to it.
    """

    def __init__(self, regions: Regions, texts: Array, text_count: int) -> None:
        first, last = np.full(text_count, COLUMN), np.full(text_count, NONE)
        np.minimum.at(first, texts, regions.start >> LINE)
        np.maximum.at(last, texts, regions.end >> LINE)
        self._bounds = offsets_of(np.maximum(last - first + 1, 0))
        check_limit(int(self._bounds[-1]), MAX_LINES, "the number of lines with coverage regions")
        self._shifts = self._bounds[:-1] - first << LINE

        shifts = self._shifts.take(texts)
        start, end = regions.start + shifts, regions.end + shifts
        order = _sorted(start, end, regions.kind)
        start, end, kind = start[order], end[order], regions.kind[order]
        is_new = np.ones(len(order), bool)
        is_new[1:] = (start[1:] != start[:-1]) | (end[1:] != end[:-1])
        heads, spans = np.flatnonzero(is_new), np.cumsum(is_new) - 1
        self.start, self.end, self.kind = start[heads], end[heads], kind[heads]
        # Only the first kind counts, or a macro's use would be added to the code that it is.
        counts = kind == self.kind[spans]
        self.members = Ragged(order[counts], np.bincount(spans[counts], minlength=len(heads)))

    @cached_property
    def nesting(self) -> Nesting:
        return Nesting(self.start, self.end, np.flatnonzero(self.start < self.end))

    def is_counted(self, spans: Array) -> Array:
        """False for a span that the preprocessor skipped, and for NONE."""
        counted: Array = np.append(self.kind != SKIPPED, False)[spans]
        return counted

    def on_axis(self, texts: Array, positions: Array) -> Array:
        """NONE for a position outside the lines of its text."""
        moved = positions + self._shifts[texts]
        lines = moved >> LINE
        return np.where(
            (self._bounds[texts] <= lines) & (lines < self._bounds[texts + 1]), moved, NONE
        )

    def in_text(self, positions: Array) -> tuple[Array, Array]:
        """The inverse of `on_axis`."""
        texts = np.searchsorted(self._bounds, positions >> LINE, "right") - 1
        return texts, positions - self._shifts[texts]

    def points(self, *, as_files: bool = False) -> tuple[Array, Array]:
        """The positions that give lines their counts, in order, and the span that counts at each.

        A line's count is the largest at its points. They are column 0, for the count carried in
        from above, and each place on the line where code starts.
        """
        last_here = np.flatnonzero(np.diff(self.start, append=_BEYOND))
        start, kind = self.start[last_here], self.kind[last_here]
        spans, in_gap = last_here.copy(), np.zeros(len(start), bool)
        # An empty region marks its line, but takes its count from the region around it.
        empty = np.flatnonzero((start == self.end[last_here]) & (kind <= EXPANSION))
        around = self.nesting.innermost(start[empty])
        inside, around = empty[around != NONE], around[around != NONE]
        spans[inside], kind[inside] = around, self.kind[around]
        in_gap[inside] = kind[inside] == GAP
        if as_files:  # llvm-cov takes an empty region at the very end of a file as skipped.
            lasts = (start >> LINE).searchsorted(self._bounds[1:]) - 1
            final = empty[np.isin(empty, lasts, kind="table")]
            kind[final], in_gap[final] = SKIPPED, False

        line_starts = np.arange(self._bounds[-1]) << LINE
        carried = self.nesting.innermost(line_starts)
        is_counted = self.is_counted(carried)
        # A line that opens with a skipped region has no count, unless code starts on it too.
        lines, is_code = start >> LINE, kind <= EXPANSION
        opens = np.flatnonzero((kind == SKIPPED) & (np.diff(lines, prepend=NONE) != 0))
        opens = opens[self.end[carried[lines[opens]]] >= start[opens]]
        is_hidden = np.zeros(len(line_starts), bool)
        is_hidden[lines[opens]] = True
        is_hidden[lines[is_code | in_gap]] = False
        is_counted &= ~is_hidden

        positions = np.concatenate((line_starts[is_counted], start[is_code]))
        order = np.argsort(positions, kind="stable")
        return positions[order], np.concatenate((carried[is_counted], spans[is_code]))[order]


def _sorted(start: Array, end: Array, kind: Array) -> Array:
    """By start, then longest first, then by kind. Mirrors `SegmentBuilder::sortNestedRegions`."""
    order = np.argsort(start, kind="stable")
    start, end, kind = start[order], end[order], kind[order]
    is_tied = start[1:] == start[:-1]
    is_wrong = is_tied & ((end[1:] > end[:-1]) | ((end[1:] == end[:-1]) & (kind[1:] < kind[:-1])))
    if is_wrong.any():  # Sorting on all three keys is slow, and few ties need it.
        ties = np.concatenate(([0], np.cumsum(~is_tied)))
        unsorted = np.zeros(len(order), bool)
        unsorted[ties[1:][is_wrong]] = True
        rows = np.flatnonzero(unsorted[ties])
        order[rows] = order[rows[np.lexsort((kind[rows], -end[rows], ties[rows]))]]
    return order
