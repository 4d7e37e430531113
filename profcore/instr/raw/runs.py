"""Runs of one build, added up as whole arrays."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property, reduce
from pathlib import Path

import numpy as np

from profcore.errors import MalformedFile, with_error_path
from profcore.instr.addition import add_tables, resolve_conflicts
from profcore.instr.model import MAX_COUNT, Flags, Trace
from profcore.instr.profile import TableProfile
from profcore.instr.raw.checks import check_run
from profcore.instr.raw.layout import Layout, Sections
from profcore.instr.raw.parts import RawPart
from profcore.instr.raw.targets import read_values
from profcore.instr.table import Table
from profcore.instr.traces import TraceSample
from profcore.instr.values import Values
from profcore.processes import map_reduce, shards_for_forks
from profcore.wire.arrays import add, group_rows, peak, scale

# Values are added in batches, since adding them means sorting them with their sum so far.
VALUE_BATCH = 8


class CounterSum:
    """What one or more runs counted. Arrays are in the order of the layout's sections."""

    def __init__(self, run: Sections, layout: Layout, path: Path) -> None:
        self.layout = layout
        self._counters = layout.counters(run.counters)
        # No counter is larger, so most sums need no check for overflow.
        self._bound = peak(self._counters)
        self.warnings = tuple(check_run(layout, self._counters, self._bound, path))
        if self._bound > MAX_COUNT:
            self._counters = scale(self._counters, 1, MAX_COUNT)
        self._owns_counters = False
        self._bitmap = np.frombuffer(run.bitmap, np.uint8)
        self._uniform = layout.uniform_counters(run.uniform)
        if run.uniform:
            self._uniform = scale(self._uniform, 1, MAX_COUNT)
        self._values: tuple[Values, ...] = (read_values(run, layout),) if run.values else ()
        trace = layout.trace(run.counters) if Flags.TEMPORAL in run.part.flags else []
        self.traces = TraceSample.of([Trace(1, tuple(trace))], 1) if trace else TraceSample()

    @classmethod
    def read(
        cls, part: RawPart, known: Collection[Layout] = (), *, check_names: bool = True
    ) -> CounterSum:
        """One run. Its layout is one of `known`, if any fits."""
        with with_error_path(part.file.path):
            run = Sections.of(part)
            if (layout := next((each for each in known if each.fits(run)), None)) is None:
                layout = Layout(run)
                layout.check(names=check_names)
            return cls(run, layout, part.file.path)

    def copy(self) -> CounterSum:
        self._owns_counters = False
        return copy(self)

    def multiply(self, weight: int) -> None:
        """The traces are left to the caller, who knows how many to keep."""
        if weight > 1:
            self._counters = scale(self._counters, weight, MAX_COUNT)
            self._bound *= weight
            self._uniform = scale(self._uniform, weight, MAX_COUNT)
            self._values = tuple(values.scaled(weight) for values in self._values)

    def add(self, other: CounterSum) -> None:
        """`other` has a layout that fits."""
        self._bound += other._bound
        if self._bound > MAX_COUNT:
            self._counters = add(self._counters, other._counters, MAX_COUNT)
        elif self._owns_counters:
            self._counters += other._counters
        else:
            self._counters, self._owns_counters = self._counters + other._counters, True
        if len(self._bitmap):
            self._bitmap = self._bitmap | other._bitmap
        if len(self._uniform):
            self._uniform = add(self._uniform, other._uniform, MAX_COUNT)
        self._values += other._values
        if len(self._values) > VALUE_BATCH:
            self._values = (self._summed_values(),)
        self.traces = self.traces.plus(other.traces)
        self.warnings += other.warnings

    def table(self) -> Table:
        self._owns_counters = False
        return self.layout.table(self._counters, self._bitmap, self._uniform, self._summed_values())

    def _summed_values(self) -> Values:
        if len(self._values) < 2:
            return self._values[0] if self._values else Values.none()
        sites = len(self.layout.site_kinds)
        apart = Values.concatenate([run.shifted(n * sites) for n, run in enumerate(self._values)])
        return apart.summed(np.concatenate([run.sites for run in self._values]))


def read_runs(
    parts: Iterable[RawPart],
    known: Mapping[Hashable, Collection[Layout]],
    *,
    check_names: bool = True,
) -> list[CounterSum]:
    """`known` has layouts by outline. A new one is decoded once, however many parts have it."""
    layouts: dict[Hashable, dict[Layout, None]] = {}
    runs = []
    for part in parts:
        alike = layouts.get(part.outline) or dict.fromkeys(known.get(part.outline, ()))
        runs.append(CounterSum.read(part, alike, check_names=check_names))
        alike[runs[-1].layout] = None
        layouts[part.outline] = alike
    return runs


class RunSum(TableProfile):
    """The sum of the runs of one build."""

    def __init__(self, counter_sum: CounterSum) -> None:
        part = counter_sum.layout.part
        self.counter_sum = counter_sum
        self.flags = part.flags
        self.raw_version = part.version
        self.binary_ids = part.binary_ids
        self.vtable_names = counter_sum.layout.vtable_names
        self.traces = counter_sum.traces.traces()
        self.traces_seen = counter_sum.traces.seen
        self.warnings = counter_sum.warnings

    def table(self) -> Table:
        return self._table

    @cached_property
    def _table(self) -> Table:
        table = self.counter_sum.table()
        if len(group_rows(table.guids, table.hashes)[1]) < len(table):
            return resolve_conflicts(add_tables([table]))[0]
        return replace(table, values=table.values.summed(table.values.sites).by_count())


def add_runs(parts: Sequence[RawPart], onto: RunSum | None = None, processes: int = 1) -> RunSum:
    """Add runs that have one `layout`. There must be at least one, counting `onto`."""
    if onto is None and not parts:
        raise ValueError("there are no runs to add")
    total = CounterSum.read(parts[0]) if onto is None else onto.counter_sum.copy()
    layout = total.layout

    def add_up(shard: Iterable[RawPart]) -> CounterSum:
        return reduce(_added, map(read, shard))

    def read(part: RawPart) -> CounterSum:
        run = CounterSum.read(part, [layout])
        if run.layout is not layout:
            cause = f"its records differ from those of {layout.part.file.path}"
            raise MalformedFile(cause, part.file.path)
        return run

    if others := parts[1:] if onto is None else parts:
        total.add(map_reduce(add_up, shards_for_forks(others, processes), _added))
    return RunSum(total)


def _added(total: CounterSum, other: CounterSum) -> CounterSum:
    total.add(other)
    return total
