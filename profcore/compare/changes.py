"""How the lines, functions and allocation sites of one file changed."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Generic, Literal, TypeVar

from profcore.compare.columns import Columns
from profcore.compare.figures import (
    FUNCTION_FIGURES,
    LINE_FIGURES,
    SITE_FIGURES,
    Figure,
    Rules,
    column_of,
)
from profcore.compare.matching import LineMatches, Match, match_functions, pair_by
from profcore.compare.side import FileFigures
from profcore.report.model import Change, FunctionReport, HeapSite, LineReport
from profcore.report.serialize import FLATTEN, HIDDEN
from profcore.source.names import identifier

# What a row must outweigh to be wanted. It rises as rows are kept, and 0 means that all are wanted.
Floor = Callable[[], float]


@dataclass(frozen=True, slots=True)
class Allocation:
    line: int
    site: HeapSite | None = field(default=None, metadata=FLATTEN)  # None if it allocates nothing.


Entry = TypeVar("Entry", LineReport, FunctionReport, Allocation)


@dataclass(frozen=True, slots=True)
class Row(Generic[Entry]):
    """One piece of code on both sides. New code has no `before`, and removed code no `after`."""

    name: str | None  # Of the function.
    path: Path
    before: Entry | None
    after: Entry | None
    changes: tuple[Change, ...]
    noise: Literal[True] | None  # Whether every change is.
    text: str  # Its line of source.
    weight: float = field(metadata=HIDDEN)  # Its largest change, as a part of the total.


class _Table:
    """The figures of one side's lines, functions or sites, by row."""

    def __init__(self, file: FileFigures, columns: Columns, figures: Iterable[Figure]) -> None:
        self.incomplete = file.notes.incomplete
        self.lines: list[int] = columns.get("line", [])
        self.columns = {f: column for f in figures if (column := column_of(columns, f))}

    @cached_property
    def _rows(self) -> dict[int, int]:
        return {line: row for row, line in enumerate(self.lines)}

    def rows_at(self, lines: Iterable[int]) -> list[int]:
        """The row with the largest figures comes first."""
        rows = [self._rows[line] for line in lines if line in self._rows]
        return sorted(rows, key=self.figures_of, reverse=True) if len(rows) > 1 else rows

    def figures_of(self, row: int) -> list[int]:
        return [column[row] or 0 for column in self.columns.values()]

    def values(self, figure: Figure, rows: Iterable[int]) -> list[int]:
        column = self.columns.get(figure)
        return [column[row] for row in rows if column[row] is not None] if column else []


class _Tables:
    """Both sides' figures. A side's rows are None where it does not have the code."""

    def __init__(
        self,
        files: tuple[FileFigures, FileFigures],
        columns: tuple[Columns, Columns],
        figures: Iterable[Figure],
        rules: Rules,
    ) -> None:
        self._rules = rules
        self._figures = [figure for figure in figures if figure.kind in rules.kinds]
        self.old, self.new = (_Table(files[n], columns[n], self._figures) for n in (0, 1))

    def differing(
        self, old_keys: Sequence[int], new_keys: Sequence[int], floor: Floor
    ) -> Iterator[int]:
        """The keys whose change may outweigh the floor, heaviest first. Equal keys are partners.

        This runs on every row of a program, and spares nearly all of them `changes`.
        """
        weights = {} if floor() else dict.fromkeys(set(old_keys) ^ set(new_keys), 0.0)
        for figure in self._figures:
            old, new = self.old.columns.get(figure, []), self.new.columns.get(figure, [])
            keys = new_keys
            if (old or new) and (old_keys != new_keys or len(old) != len(new)):
                keys = [*{*old_keys, *new_keys}]
                old = [*map(dict(zip(old_keys, old, strict=False)).get, keys)]
                new = [*map(dict(zip(new_keys, new, strict=False)).get, keys)]
            for row in self._rules.rows_above(figure, old, new, floor()):
                weight = self._rules.weigh(figure, old[row], new[row])
                weights[keys[row]] = max(weight, weights.get(keys[row], 0))
        ranked = sorted(weights, key=lambda key: (-weights[key], key))
        return takewhile(lambda key: not floor() or weights[key] > floor(), ranked)

    def changes(
        self, old: Sequence[int] | None, new: Sequence[int] | None
    ) -> tuple[tuple[Change, ...], float]:
        """Also the weight of the largest."""
        changes: dict[object, Change] = {}
        heaviest = 0.0
        for figure in self._figures:
            if not (values := self._values(figure, old, new)):
                continue
            weight = self._rules.weigh(figure, *values)
            if weight or None in values:
                heaviest = max(heaviest, weight)
                # With no callees, the three figures of samples are one.
                key = (figure.key if figure.kind == "heap" else figure.kind, values)
                changes.setdefault(key, self._rules.change(figure, *values))
        return tuple(changes.values()), heaviest

    def _values(
        self, figure: Figure, old: Sequence[int] | None, new: Sequence[int] | None
    ) -> tuple[int | None, int | None] | None:
        """None unless the figure is known on both sides."""
        found = self.old.values(figure, old or ()), self.new.values(figure, new or ())
        if not any(found):
            return None
        values: list[int | None] = []
        for table, rows, known in zip((self.old, self.new), (old, new), found, strict=True):
            if known:
                values.append(self._rules.combine(figure, known))
            elif figure.kind in table.incomplete:
                return None
            elif rows is None:
                values.append(None)
            elif figure.kind == "instr" or (
                figure.key == "totalSamples" and figure not in table.columns
            ):
                return None  # A line without a counter, or a profile without stacks.
            else:
                values.append(0)  # No sample fell on it, or it allocated nothing.
        return values[0], values[1]


class FileChanges:
    """The methods that take a `floor` give changed rows. Those named `every_` give all."""

    def __init__(self, before: FileFigures, after: FileFigures, rules: Rules) -> None:
        self._before, self._after, self._rules = before, after, rules
        is_same = before.notes.text_digest == after.notes.text_digest  # Then neither is read.
        self._matches = LineMatches() if is_same else LineMatches(before.text, after.text)
        files = before, after
        self._lines = _Tables(files, (before.lines, after.lines), LINE_FIGURES, rules)
        self._functions = _Tables(
            files, (before.functions, after.functions), FUNCTION_FIGURES, rules
        )

    def lines(self, floor: Floor) -> Iterator[Row[LineReport]]:
        old, new, moves = self._lines.old.lines, self._lines.new.lines, self._matches.moves
        # The key of an old line is its new number, or with no single partner, its own negated.
        keys = old if self._matches.is_same_text else [moves.get(line, -line) for line in old]
        seen = {Match((), ())}
        for key in self._lines.differing(keys, new, floor):
            match = self._matches.of_old(-key) if key < 0 else self._matches.of_new(key)
            if match not in seen and (row := self._line(match)).changes:
                yield row
            seen.add(match)

    def every_line(self) -> Iterator[tuple[int, LineReport | None, tuple[Change, ...]]]:
        """For lines of the new text: the number, the entry in the baseline, and the changes."""
        old, new = self._lines.old, self._lines.new
        for match in self._matched(old.lines, new.lines):
            row = self._line(match)
            if row.after and (row.changes or new.rows_at(match.new)):
                yield row.after.line, row.before, row.changes
            # The other parts of a split line take an entry only if it has their own figures.
            for other in new.rows_at(match.new)[1:]:
                same = (r for r in old.rows_at(match.old) if self._is_unchanged(r, other))
                if (twin := next(same, None)) is not None:
                    yield new.lines[other], self._before.line(twin), ()

    def functions(self, floor: Floor) -> Iterator[Row[FunctionReport]]:
        # The key of an old row is its partner's, or with none, its own complemented.
        keys = [self._partners.get(row, ~row) for row in range(len(self._functions.old.lines))]
        new_keys = [*range(len(self._functions.new.lines))]
        for key in self._functions.differing(keys, new_keys, floor):
            old, new = (~key, None) if key < 0 else (self._origins.get(key), key)
            if (row := self._function(old, new)).changes:
                yield row

    def every_function(self) -> Iterator[Row[FunctionReport]]:
        for new in range(len(self._functions.new.lines)):
            yield self._function(self._origins.get(new), new)
        for old in range(len(self._functions.old.lines)):
            if old not in self._partners:
                yield self._function(old, None)

    def allocations(self) -> Iterator[Row[Allocation]]:
        if "heap" not in self._rules.kinds:
            return
        old_sites, new_sites = _allocations(self._before), _allocations(self._after)
        for match in self._matched(old_sites, new_sites):
            old, new = _sites_at(match.old, old_sites), _sites_at(match.new, new_sites)
            columns = _site_columns(old), _site_columns(new)
            tables = _Tables((self._before, self._after), columns, SITE_FIGURES, self._rules)
            for i, j in _pair_sites(old, new):
                before = old[i] if i is not None else None
                after = new[j] if j is not None else None
                changes, weight = tables.changes(_rows(i), _rows(j))
                if changes:
                    name = next(
                        each.site.function for each in (after, before) if each and each.site
                    )
                    yield self._row(name, before, after, changes, weight)

    def _matched(self, old: Iterable[int], new: Iterable[int]) -> list[Match]:
        matches = {*map(self._matches.of_old, old), *map(self._matches.of_new, new)}
        return sorted(match for match in matches if any(match))

    def _line(self, match: Match) -> Row[LineReport]:
        old = self._lines.old.rows_at(match.old) if match.old else None
        new = self._lines.new.rows_at(match.new) if match.new else None
        before = self._before.line(old[0]) if old else _bare_line(match.old)
        after = self._after.line(new[0]) if new else _bare_line(match.new)
        return self._row(None, before, after, *self._lines.changes(old, new))

    def _is_unchanged(self, old: int, new: int) -> bool:
        return not self._lines.changes([old], [new])[0]

    @cached_property
    def _partners(self) -> dict[int, int]:
        old, new = (
            [*zip(file.functions.get("name", ()), file.functions.get("line", ()), strict=True)]
            for file in (self._before, self._after)
        )
        return match_functions(old, new, self._matches)

    @cached_property
    def _origins(self) -> dict[int, int]:
        return {new: old for old, new in self._partners.items()}

    def _function(self, old: int | None, new: int | None) -> Row[FunctionReport]:
        before = self._before.function(old) if old is not None else None
        after = self._after.function(new) if new is not None else None
        if before and not after:
            after = _unsampled(before, self._matches.of_old(before.line).new, self._after)
        elif after and not before:
            before = _unsampled(after, self._matches.of_new(after.line).old, self._before)
        changes, weight = self._functions.changes(
            _rows(old) or ([] if before else None), _rows(new) or ([] if after else None)
        )
        name = next(each.name for each in (after, before) if each)
        return self._row(name, before, after, changes, weight)

    def _row(
        self,
        name: str | None,
        before: Entry | None,
        after: Entry | None,
        changes: tuple[Change, ...],
        weight: float,
    ) -> Row[Entry]:
        sides = (self._after, after), (self._before, before)
        text = next(file.text_at(entry.line) for file, entry in sides if entry)
        noise = bool(changes) and all(change.noise for change in changes)
        return Row(name, self._after.path, before, after, changes, noise or None, text, weight)


def _rows(row: int | None) -> list[int] | None:
    return None if row is None else [row]


def _bare_line(lines: Sequence[int]) -> LineReport | None:
    """For code that is there, but has no figures."""
    return LineReport(lines[0]) if lines else None


def _unsampled(
    function: FunctionReport, lines: Sequence[int], other: FileFigures
) -> FunctionReport | None:
    """A function with no samples has no entry. The other side's text tells if it is there."""
    word = identifier(function.name) or ""
    line = next((line for line in lines if word in other.text_at(line)), None)
    return FunctionReport(function.name, line) if line and function.samples else None


def _allocations(file: FileFigures) -> Mapping[int, list[Allocation]]:
    lines = (file.line(row) for row, heap in enumerate(file.lines.get("heap", ())) if heap)
    return {
        line.line: [Allocation(line.line, s) for s in line.heap.sites if s.role == "allocates"]
        for line in lines
        if line.heap
    }


def _sites_at(lines: Sequence[int], sites: Mapping[int, list[Allocation]]) -> list[Allocation]:
    found = [each for line in lines for each in sites.get(line, ())]
    return found or [Allocation(line) for line in lines[:1]]


def _site_columns(allocations: Sequence[Allocation]) -> Columns:
    return {f.key: [getattr(each.site, f.key, None) for each in allocations] for f in SITE_FIGURES}


def _pair_sites(
    old: Sequence[Allocation], new: Sequence[Allocation]
) -> list[tuple[int | None, int | None]]:
    """From left to right, unless a site came or went."""
    if len(old) == len(new):
        return [(index, index) for index in range(len(old))]
    pairs = pair_by(old, new, lambda a: a.site and a.site.bytes, lambda a: a.site and a.site.column)
    added = [(None, j) for j in range(len(new)) if j not in pairs.values()]
    return [*((i, pairs.get(i)) for i in range(len(old))), *added]
