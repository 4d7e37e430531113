"""Evaluate an index on the counters of the active profiles."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from profcore.binary.coverage.counters import evaluate
from profcore.binary.coverage.regions import WRAPPED
from profcore.binary.coverage.tables import NONE, Array, take
from profcore.errors import with_error_path
from profcore.place.counts import codes
from profcore.place.counts.index import Index
from profcore.place.counts.records import Records
from profcore.problems import Problem
from profcore.report.columns import ABSENT, FileCounts
from profcore.source.names import common_name
from profcore.wire.arrays import Ragged, offsets_of, peak
from profcore.wire.cutoffs import COLD, HOT, threshold

# A value from WRAPPED up is no count. Sums and maxima keep the largest such value, so whatever
# depends on a withheld count is withheld too.
WITHHELD = np.uint64(2**64 - 1)
_NEGATIVE = np.uint64(WRAPPED)

# A function's heat is the highest of its sets' verdicts. None says that a set cannot tell.
_HEATS = np.array((None, "cold", "warm", None, "hot"), object)
_COLD, _WARM, _UNDECIDED, _HOT = range(1, 5)


class NameLines(NamedTuple):
    """What the text of a file adds to its index."""

    lines: Array  # For each of the file's users: the line of its name, or of its first macro here.
    last_line: int


def add_rows(values: Array, firsts: Array) -> Array:
    """The sum of each run of `values`. One that overflows counts as negative."""
    sums: Array = np.add.reduceat(values, firsts)
    if peak(values) * len(values) >= WRAPPED:
        largest = np.maximum.reduceat(values, firsts)
        overflows = np.add.reduceat(values.astype(float), firsts) >= 1.5 * WRAPPED
        sums = np.where(overflows | (sums >= _NEGATIVE), np.maximum(largest, _NEGATIVE), sums)
    return sums


class Figures:
    """Every count of an index, in columns beside the index's own."""

    def __init__(self, index: Index, records: Records) -> None:
        self.index, self.records = index, records
        catalog = index.catalog
        # The last value is what the slot NONE reads.
        self.values = values = np.zeros(catalog.slots + len(index.sums.sizes) + 1, np.uint64)
        own = values[: catalog.slots]
        own[:] = records.values
        evaluate(catalog.expressions, values)
        np.minimum(own, _NEGATIVE, out=own)
        sizes = np.diff(catalog.functions.first_slot, append=catalog.slots)
        for functions, value in ((records.has_wrapped, _NEGATIVE), (records.is_withheld, WITHHELD)):
            if functions.any():
                own[np.repeat(functions, sizes)] = value
        values[catalog.slots : -1] = self.sums(index.sums)

        self._first_points = offsets_of(index.lines.table.points)[index.lines.bounds]
        self.copies = Ragged(index.copies, index.definitions.table.copies)
        self._max_counts, self._heats = self._judge_heat()

    def sums(self, slots: Ragged) -> Array:
        return add_rows(self.values.take(slots.flat), slots.offsets[:-1])

    def is_exact(self, file: int) -> bool:
        users = self.index.users
        return not self.records.only_ran[users.table.function[users.rows(file)]].any()

    def line_counts(self, file: int, last_line: int) -> tuple[Array, Array]:
        """Each line that has code, and its count, which may be negative or withheld."""
        lines, points = (column[self.index.lines.rows(file)] for column in self.index.lines.table)
        slots = self.index.point_slots[self._first_points[file] : self._first_points[file + 1]]
        counts = np.maximum.reduceat(self.values.take(slots), np.cumsum(points) - points)
        # A region can end just after the last line of a file that a function includes.
        end = lines.searchsorted(last_line, "right")
        return lines[:end].astype(np.int64), counts[:end]

    def shown_definitions(self, file: int, names: NameLines) -> tuple[Array, Array]:
        """The definitions whose calls are known, and the line of each, in line order."""
        index, rows = self.index, self.index.definitions.rows(file)
        found = np.flatnonzero(self.values[index.definitions.table.calls[rows]] < _NEGATIVE)
        found += rows.start
        users = index.users.table.function[index.users.rows(file)]
        lines = names.lines[users.searchsorted(index.copies[self.copies.offsets[found]])]
        order = np.argsort(lines, kind="stable")
        return found[order], lines[order].astype(np.int64)

    def calls_by_name(self, definition: int) -> list[tuple[str, int]]:
        """Its instantiations, most called first."""
        catalog, copies = self.index.catalog, self.copies[definition]
        calls: dict[str, int] = {}
        entries = self.values[catalog.entry_slot[copies]].tolist()
        for copy, count in zip(copies.tolist(), entries, strict=True):
            calls[catalog.names[copy]] = calls.get(catalog.names[copy], 0) + count
        return sorted(calls.items(), key=lambda item: (-item[1], item[0]))

    def of_file(self, path: Path, names: NameLines) -> FileCounts:
        index, file = self.index, self.index.files[path]
        exact = self.is_exact(file)

        def shown(values: Array) -> Array:
            return values.view(np.int64) if exact else (values > 0).astype(np.int64)

        lines, counts = self.line_counts(file, names.last_line)
        at, true, false = take(index.conditions.table, index.conditions.rows(file))
        slots = np.array((true, false), np.int64)
        sides = self.values.take(slots)
        negative: list[int] = []
        if max(peak(counts), peak(sides)) >= WRAPPED:
            worst = sides.max(axis=0)
            negative += lines[counts == _NEGATIVE].tolist()
            negative += np.setdiff1d(at[worst == _NEGATIVE], at[worst == WITHHELD]).tolist()
            lines, counts = lines[counts < _NEGATIVE], counts[counts < _NEGATIVE]
            has_conditions = np.setdiff1d(lines, at[worst >= _NEGATIVE])
        else:
            has_conditions = lines
        kept = np.append(has_conditions, np.int64(NONE))[has_conditions.searchsorted(at)] == at
        true, false = np.where(slots == NONE, ABSENT, shown(sides)).compress(kept, axis=1)

        definitions, function_lines = self.shown_definitions(file, names)
        firsts = index.copies[self.copies.offsets[definitions]].tolist()
        titles = [index.catalog.names[copy] for copy in firsts]
        for row in np.flatnonzero(index.definitions.table.is_template[definitions]).tolist():
            titles[row] = common_name([name for name, _ in self.calls_by_name(definitions[row])])
        heats = self._heats[definitions] * exact
        return FileCounts(
            path,
            None,
            exact,
            lines,
            shown(counts),
            at[kept].astype(np.int64),
            true,
            false,
            titles,
            function_lines,
            shown(self.values[index.definitions.table.calls[definitions]]),
            np.where(heats > 0, self._max_counts[definitions].view(np.int64), ABSENT),
            _HEATS[heats].tolist(),
            (*self._withheld_problems(path, names), *_negative_problems(path, negative)),
            bool(self.records.has_values[index.users.table.function[index.users.rows(file)]].any()),
        )

    def _withheld_problems(self, path: Path, names: NameLines) -> Iterator[Problem]:
        catalog, users = self.index.catalog, self.index.users
        functions = users.table.function[users.rows(self.index.files[path])]
        problems: dict[tuple[int, str], Problem] = {}
        for place, reason in self.records.reasons(functions):
            function, line = functions.item(place), names.lines.item(place)
            if (line, reason.code.name) not in problems:
                is_here = catalog.files[catalog.home[function]] == path
                subject = catalog.names[function] + ("" if is_here else ", which uses this macro,")
                problems[line, reason.code.name] = reason.problem(path, subject, line)
        yield from (problems[key] for key in sorted(problems))
        yield from catalog.lost.get(path, ())

    def _judge_heat(self) -> tuple[Array, Array]:
        """Each definition's largest counter, and its heat. Each set judges by its own summary."""
        count = len(self.copies.sizes)
        definition_of = np.full(len(self.records.states), count)  # `count` stands for none.
        definition_of[self.copies.flat] = np.repeat(np.arange(count), self.copies.sizes)
        totals, heats = np.zeros(count + 1, np.uint64), np.zeros(count + 1, np.uint8)
        for profile, functions, largest in self.records.matches:
            definitions = definition_of[functions]
            sums = np.zeros(count + 1, np.uint64)
            np.add.at(sums, definitions, largest)
            totals += sums
            with with_error_path(profile.path):
                cutoffs = profile.cutoffs(False)
            verdicts = _heats_of(
                sums[definitions], threshold(cutoffs, HOT), threshold(cutoffs, COLD)
            )
            heats[definitions] = np.maximum(heats[definitions], verdicts)
        overflows = np.bincount(definition_of, self.records.totals, count + 1) >= WRAPPED
        return totals, heats * ~overflows


def _heats_of(counts: Array, hot: int | None, cold: int | None) -> Array:
    """`heat_of`, for many counts."""
    if not hot or cold is None:
        return np.full(len(counts), _UNDECIDED, np.uint8)
    verdicts = np.array([_WARM, _COLD, _HOT, _UNDECIDED], np.uint8)
    return verdicts[(counts <= cold) + 2 * (counts >= hot)]


def _negative_problems(path: Path, lines: Iterable[int]) -> Iterator[Problem]:
    """One for each run of lines."""
    negative = set(lines)
    for line in sorted(negative):
        if line - 1 not in negative:
            message = "the counters give a negative or impossible count here, which is not shown"
            yield codes.INCONSISTENT_COUNTERS.problem(path, message, line=line)
