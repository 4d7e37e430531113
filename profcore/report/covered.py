"""One file's code as coverage sees it: what has counts, and what has none. It loads numpy."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from profcore.report.columns import ABSENT, CodeLines, Column, FileCounts
from profcore.report.coverage import FileCoverage, Tallies, Tally
from profcore.report.serialize import to_json

NO_PLACE = 0  # The line of withheld code in a file that was edited or lost.


@dataclass(frozen=True, eq=False)
class CoveredFile:
    counts: FileCounts
    withheld: CodeLines
    # For each MC/DC condition: its line, and whether it is covered. None where that is unknown.
    mcdc: tuple[tuple[int, bool], ...] | None = None

    def without(self, lines: Set[int], branch_lines: Set[int] = frozenset()) -> CoveredFile:
        """A function goes with the line of its name."""
        if not (lines or branch_lines):
            return self
        no_branches = lines | branch_lines
        gone = list(lines), list(no_branches), list(lines)
        withheld = (each[~np.isin(each, g)] for each, g in zip(self.withheld, gone, strict=True))
        return CoveredFile(
            self.counts.without(lines, branch_lines),
            CodeLines(*withheld),
            self.mcdc and tuple(each for each in self.mcdc if each[0] not in no_branches),
        )

    def only(self, lines: Set[int]) -> CoveredFile:
        counts = self.counts
        columns = counts.lines, counts.function_lines, *self.withheld
        return self.without(set(np.concatenate(columns).tolist()) - lines)

    def with_withheld_lines(self, lines: Set[int]) -> CoveredFile:
        """Those of `lines` that have no count take the place of the withheld lines."""
        unknown = np.setdiff1d(np.array(list(lines), np.int64), self.counts.lines)
        return replace(self, withheld=self.withheld._replace(lines=unknown))

    def branches_by_line(self) -> tuple[Column, Column, Column]:
        """Each line that has branches, how many of them were taken, and how many it has."""
        counts = self.counts
        sides = np.stack((counts.true, counts.false))
        lines, rows = np.unique(counts.condition_lines, return_inverse=True)
        covered, total = (
            np.bincount(rows, each.sum(axis=0)).astype(np.int64)
            for each in (sides > 0, sides != ABSENT)
        )
        return lines, covered, total

    def summary(self) -> FileCoverage:
        counts, mcdc = self.counts, self.mcdc
        tallies = Tallies(
            _tally(counts.counts, self.withheld.lines),
            _tally(np.concatenate((counts.true, counts.false)), self.withheld.branches),
            _tally(counts.calls, self.withheld.functions),
            None if mcdc is None else Tally(sum(covered for _, covered in mcdc), len(mcdc)),
        )
        return FileCoverage(counts.path, tallies, self._uncovered())

    def to_json(self) -> dict[str, Any]:
        """Each line and function that has a count."""
        report, lines = replace(self.counts, exact=True).report(), []
        for line in report.lines:
            assert line.counts
            sides = [side for each in line.counts.conditions for side in (each.true, each.false)]
            branches = [side for side in sides if side is not None]
            lines.append({"line": line.line, "count": line.counts.count, "branches": branches})
        functions = [
            {"name": to_json(f.name), "line": f.line, "calls": f.counts.calls}
            for f in report.functions
            if f.counts and f.counts.calls is not None
        ]
        return {"lines": lines, "functions": functions}

    def _uncovered(self) -> tuple[tuple[int, int], ...]:
        """A withheld line ends a range, since it may have run."""
        lines = self.counts.lines
        is_zero = self.counts.counts == 0
        is_next = np.diff(self.withheld.lines.searchsorted(lines)) == 0
        goes_on = is_zero[:-1] & is_zero[1:] & is_next
        firsts = lines[is_zero & ~np.append(False, goes_on)[: len(lines)]]
        lasts = lines[is_zero & ~np.append(goes_on, False)[: len(lines)]]
        return tuple(zip(firsts.tolist(), lasts.tolist(), strict=True))


def _tally(counts: Column, withheld: Column) -> Tally:
    known = int(np.count_nonzero(counts != ABSENT))
    return Tally(int(np.count_nonzero(counts > 0)), known + len(withheld), len(withheld) or None)
