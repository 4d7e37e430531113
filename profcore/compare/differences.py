"""The largest changes of a whole program, gathered one file at a time."""

from __future__ import annotations

import re
from bisect import insort
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from profcore.compare.changes import Allocation, FileChanges, Row
from profcore.compare.codes import CannotCompare
from profcore.compare.figures import TOTAL_FIGURES, Rules
from profcore.compare.saved import SavedFile
from profcore.compare.side import Totals
from profcore.problems import Problem
from profcore.report.model import Change, FunctionReport, LineReport
from profcore.report.serialize import ALWAYS, to_json

LISTS = ("functions", "lines", "allocations")
_WORD = re.compile(r"\w")


@dataclass(frozen=True)
class TotalsDiff:
    """Only of the kinds that both sides have."""

    before: Totals
    after: Totals
    changes: tuple[Change, ...] = field(metadata=ALWAYS)  # One for each total, changed or not.


@dataclass(frozen=True)
class Diff:
    """In each list, the largest change comes first."""

    totals: TotalsDiff
    functions: tuple[Row[FunctionReport], ...] = field(metadata=ALWAYS)
    lines: tuple[Row[LineReport], ...] = field(metadata=ALWAYS)
    allocations: tuple[Row[Allocation], ...] = field(metadata=ALWAYS)
    truncated: tuple[str, ...]  # The lists that have more rows than the limit.
    problems: tuple[Problem, ...] = field(metadata=ALWAYS)

    def to_json(self) -> dict[str, Any]:
        return dict(to_json(self))

    def total(self, name: str) -> Change:
        for change in self.totals.changes:
            if change.figure == name:
                return change
        known = ", ".join(change.figure for change in self.totals.changes)
        raise CannotCompare(f"`{name}` was not measured on both sides, which have: {known}")

    def grew_by_over(self, name: str, percent: float | Fraction) -> bool:
        """Whether that total did. Any growth from 0 is over every limit."""
        total = self.total(name)
        return (total.after or 0) * 100 > (total.before or 0) * (100 + Fraction(str(percent)))


class FilePair(NamedTuple):
    """A file's path on each side, or None on a side that does not have it."""

    before: Path | None
    after: Path | None


@dataclass
class Largest:
    """The rows that are kept so far: one more than the limit, to tell that there are more."""

    limit: int
    rows: dict[str, list[Row[Any]]] = field(default_factory=lambda: {name: [] for name in LISTS})
    problems: list[Problem] = field(default_factory=list)

    def floor(self, name: str) -> float:
        """What a row must outweigh to be kept."""
        rows = self.rows[name]
        return rows[-1].weight if len(rows) > self.limit and _is_telling(rows[-1]) else 0

    def add(self, name: str, rows: Iterable[Row[Any]]) -> None:
        """Noise and lone braces get only the room that other rows leave."""
        kept = self.rows[name]
        for row in rows:
            insort(kept, row, key=lambda each: (not _is_telling(each), *_order(each)))
            del kept[self.limit + 1 :]

    def absorb(self, other: Largest) -> Largest:
        for name, rows in other.rows.items():
            self.add(name, rows)
        self.problems += other.problems
        return self


class Comparison:
    """Two saved files, compared in steps: `add` each of `pairs`, then take the `result`."""

    def __init__(self, before: SavedFile, after: SavedFile, shares: bool) -> None:
        self._before, self._after = before, after
        self._rules = Rules(before.summary, after.summary, (before.totals, after.totals), shares)
        before.load_all()
        after.load_all()

    def pairs(self) -> list[FilePair]:
        before, after = self._before, self._after
        missing = [path for path in before.paths if path not in after.paths]
        pairs = []
        for path in after.paths:
            earlier = path if path in before.paths else None
            if missing and not earlier:
                earlier = before.earlier_path(path, after.file(path).text, missing)
                missing = [other for other in missing if other != earlier]
            pairs.append(FilePair(earlier, path))
        return pairs + [FilePair(path, None) for path in missing]

    def add(self, pair: FilePair, largest: Largest) -> None:
        old = pair.before and self._before.file(pair.before)
        new = pair.after and self._after.file(pair.after)
        if not (known := new or old):
            return
        old, new = old or known.emptied(), new or known.emptied()
        changes = FileChanges(old, new, self._rules)
        largest.add("functions", changes.functions(partial(largest.floor, "functions")))
        largest.add("lines", changes.lines(partial(largest.floor, "lines")))
        largest.add("allocations", changes.allocations())
        largest.problems += (*of_baseline(old.notes.problems), *new.notes.problems)

    def result(self, largest: Largest) -> Diff:
        functions, lines, allocations = (
            tuple(sorted(largest.rows[name][: largest.limit], key=_order)) for name in LISTS
        )
        problems = (
            *self._rules.problems,
            *of_baseline(self._before.summary.problems),
            *self._after.summary.problems,
            *largest.problems,
        )
        return Diff(
            self._totals(),
            functions,
            lines,
            allocations,
            tuple(name for name in LISTS if len(largest.rows[name]) > largest.limit),
            tuple(dict.fromkeys(problems)),
        )

    def _totals(self) -> TotalsDiff:
        changes = [*filter(None, map(self._rules.total_change, TOTAL_FIGURES))]
        return TotalsDiff(
            Totals(**{change.figure: change.before for change in changes}),
            Totals(**{change.figure: change.after for change in changes}),
            tuple(changes),
        )


def of_baseline(problems: Sequence[Problem]) -> list[Problem]:
    """Their line numbers are of an earlier text, so they are dropped."""
    return [replace(p, line=None, message=f"in the baseline: {p.message}") for p in problems]


def _is_telling(row: Row[Any]) -> bool:
    return not row.noise and not repeats_its_block(row)


def repeats_its_block(row: Row[Any]) -> bool:
    """Whether it is a brace whose only change is the count that its block's lines have too."""
    return not _WORD.search(row.text) and all(c.figure in ("count", "ran") for c in row.changes)


def _order(row: Row[Any]) -> tuple[float, str, int]:
    entry = row.after or row.before
    return -row.weight, str(row.path), entry.line if entry else 0
