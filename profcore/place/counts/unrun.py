"""The parts of a line that never ran, on a line that did."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from profcore.binary.coverage.regions import COLUMN, LINE
from profcore.binary.coverage.tables import NONE
from profcore.place.counts.figures import Figures
from profcore.place.counts.index import FileBodies
from profcore.place.counts.lines import Copies, line_points
from profcore.report.columns import FileCounts
from profcore.wire.arrays import distinct


class Segments:
    """Every position in one file at which the count can change. No profile affects them."""

    def __init__(self, shown: FileBodies) -> None:
        files = np.zeros_like(shown.rows)
        points, self._slots, layout = line_points(
            Copies.of(shown.mappings, shown.rows, files), files
        )
        edges = distinct(layout.start, layout.end)
        self._positions = layout.in_text(edges)[1]
        self._rows = layout.nesting.innermost(edges)  # Of `_slots`, or NONE where nothing counts.
        self._rows[~layout.is_counted(self._rows)] = NONE
        starts_code = points.position & COLUMN != 0
        starts = self._positions.searchsorted(points.position[starts_code])
        self._rows[starts] = points.row[starts_code]
        self._starts_code = np.zeros(len(edges), bool)
        self._starts_code[starts] = True

    def unrun_parts(self, figures: Figures, counts: FileCounts) -> Iterator[tuple[int, int]]:
        """The start and end of each.

        rustc leaves punctuation between its regions, so a part goes on over what has no count.
        """
        values = np.append(figures.sums(self._slots), np.uint64(0))[self._rows]
        is_zero, lines = (values == 0) & (self._rows != NONE), self._positions >> LINE
        rows = np.isin(lines, lines[is_zero & self._starts_code], kind="table")
        rows &= np.isin(lines, counts.lines[counts.counts > 0], kind="table")
        columns = self._positions, values > 0, is_zero, self._starts_code
        start = end = 0
        was_zero = False
        for position, ran, zero, starts_code in zip(
            *(c[rows].tolist() for c in columns), strict=True
        ):
            if start:
                end = min(position, start | COLUMN) if was_zero else end
                if ran or position >> LINE != start >> LINE:
                    yield start, end
                    start = 0
            if zero and starts_code and not start:
                start = position
            was_zero = zero
        if start:
            yield start, start | COLUMN if was_zero else end
