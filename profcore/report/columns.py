"""One file's execution counts as columns, for work on whole programs. Importing it loads numpy."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence, Set
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from profcore.problems import Problem
from profcore.report.model import (
    Condition,
    FileReport,
    FunctionCounts,
    FunctionReport,
    LineCounts,
    LineReport,
    SourceState,
)
from profcore.wire.cutoffs import Heat

Column = NDArray[np.int64]

ABSENT = -1  # In a column, where a report has None.

_EMPTY = np.zeros(0, np.int64)


class CodeLines(NamedTuple):
    """Where a file has code: a line for each line, each side of a condition and each function."""

    lines: Column = _EMPTY
    branches: Column = _EMPTY
    functions: Column = _EMPTY


@dataclass(frozen=True, eq=False)
class FileCounts:
    """What a brief report holds, with no object for each line. Every column is in line order."""

    path: Path
    source: SourceState | None
    exact: bool  # If not, counters only say whether code ran, and every count is 0 or 1.
    lines: Column
    counts: Column
    # A row for each condition, from left to right. A side that is not counted is ABSENT.
    condition_lines: Column
    true: Column
    false: Column
    # A row for each function as written.
    names: Sequence[str]
    function_lines: Column
    calls: Column
    max_counts: Column
    heats: Sequence[Heat | None]
    problems: tuple[Problem, ...] = ()
    has_call_targets: bool = False  # Whether a whole report may have some.

    @classmethod
    def of(cls, report: FileReport) -> FileCounts:
        lines = [(line.line, line.counts) for line in report.lines if line.counts]
        conditions = [(line, each) for line, counts in lines for each in counts.conditions]
        functions = [(f.name, f.line, f.counts) for f in report.functions if f.counts]
        exact = all(counts.ran is None for _, counts in lines)
        return cls(
            report.path,
            report.source,
            exact,
            _column(line for line, _ in lines),
            _column(counts.count if exact else counts.ran for _, counts in lines),
            _column(line for line, _ in conditions),
            _column(each.true for _, each in conditions),
            _column(each.false for _, each in conditions),
            [name for name, _, _ in functions],
            _column(line for _, line, _ in functions),
            _column(counts.calls if exact else counts.ran for _, _, counts in functions),
            _column(counts.max_count for _, _, counts in functions),
            [counts.heat for _, _, counts in functions],
            report.problems,
        )

    def only(self, lines: Collection[int] | Column, functions: Column | None = None) -> FileCounts:
        """With just these lines, and the functions in these rows, or else all of them."""
        wanted = lines if isinstance(lines, np.ndarray) else list(lines)
        kept, conditions = np.isin(self.lines, wanted), np.isin(self.condition_lines, wanted)
        rows = np.arange(len(self.names)) if functions is None else functions
        return self._rows(np.flatnonzero(kept), np.flatnonzero(conditions), rows)

    def without(self, lines: Set[int], branch_lines: Set[int]) -> FileCounts:
        """Less all that is on `lines`, and the conditions on `branch_lines`."""
        return self._rows(
            np.flatnonzero(~np.isin(self.lines, list(lines))),
            np.flatnonzero(~np.isin(self.condition_lines, [*lines, *branch_lines])),
            np.flatnonzero(~np.isin(self.function_lines, list(lines))),
        )

    def plus(self, other: FileCounts) -> FileCounts:
        """With the rows of `other`, which has none of these lines."""
        columns = {
            name: np.concatenate((column, getattr(other, name)))
            for name, column in vars(self).items()
            if isinstance(column, np.ndarray)
        }
        names, heats = [*self.names, *other.names], [*self.heats, *other.heats]
        both = replace(self, names=names, heats=heats, **columns)  # type: ignore[arg-type]
        lines = both.lines, both.condition_lines, both.function_lines
        return both._rows(*(np.argsort(each, kind="stable") for each in lines))

    def code_lines(self) -> CodeLines:
        sides = [self.condition_lines[side != ABSENT] for side in (self.true, self.false)]
        return CodeLines(self.lines, np.concatenate(sides), self.function_lines)

    def _rows(self, kept: Column, conditions: Column, rows: Column) -> FileCounts:
        return replace(
            self,
            lines=self.lines[kept],
            counts=self.counts[kept],
            condition_lines=self.condition_lines[conditions],
            true=self.true[conditions],
            false=self.false[conditions],
            names=[self.names[row] for row in rows.tolist()],
            function_lines=self.function_lines[rows],
            calls=self.calls[rows],
            max_counts=self.max_counts[rows],
            heats=[self.heats[row] for row in rows.tolist()],
        )

    def report(self) -> FileReport:
        """The brief report. Its conditions have no text."""
        conditions: dict[int, tuple[Condition, ...]] = {}
        sides = map(self._values, (self.true, self.false))
        for line, true, false in zip(self.condition_lines.tolist(), *sides, strict=True):
            conditions[line] = (*conditions.get(line, ()), Condition("", true, false))
        lines = [
            LineReport(line, LineCounts(*self._count_or_ran(count), (), conditions.get(line, ())))
            for line, count in zip(self.lines.tolist(), self.counts.tolist(), strict=True)
        ]
        functions = self.function_reports(np.arange(len(self.names)))
        return FileReport(self.path, self.source, tuple(lines), functions, self.problems)

    def function_reports(self, rows: Column) -> tuple[FunctionReport, ...]:
        lines, calls = self.function_lines[rows].tolist(), self.calls[rows].tolist()
        columns = rows.tolist(), lines, calls, self._values(self.max_counts[rows])
        return tuple(
            FunctionReport(
                self.names[row],
                line,
                FunctionCounts(*self._count_or_ran(count), self.heats[row], largest),
            )
            for row, line, count, largest in zip(*columns, strict=True)
        )

    def _values(self, column: Column) -> list[int | None]:
        convert = int if self.exact else bool
        return [None if value == ABSENT else convert(value) for value in column.tolist()]

    def _count_or_ran(self, value: int) -> tuple[int | None, bool | None]:
        if value == ABSENT:
            return None, None
        return (value, None) if self.exact else (None, value > 0)


def _column(values: Iterable[int | None]) -> Column:
    return np.array([ABSENT if value is None else value for value in values], np.int64)
