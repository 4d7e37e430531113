"""Runs of one build, added up as whole arrays."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from profcore.errors import MalformedFile, blaming
from profcore.instr.addition import add_tables, settle
from profcore.instr.arrays import Array, add, group_rows, peak, scale
from profcore.instr.model import MAX_COUNT, Flags, Trace
from profcore.instr.raw.layout import Description, Layout
from profcore.instr.raw.parts import RawPart
from profcore.instr.raw.targets import read_values
from profcore.instr.table import Table, TableProfile
from profcore.instr.traces import TraceSample
from profcore.instr.values import Values


@dataclass(frozen=True, eq=False)
class Tally:
    """What one or more runs counted. Arrays are in the order of the layout's sections."""

    layout: Layout
    counters: Array
    bound: int  # No counter is larger, so most sums need no check for overflow.
    bitmap: Array
    uniform: Array
    values: Values
    traces: TraceSample

    @classmethod
    def read(cls, part: RawPart, known: Iterable[Layout] = ()) -> Tally:
        """One run. Its layout is one of `known`, if any fits."""
        with blaming(part.file.path):
            description = Description(part)
            layout = next((each for each in known if each.fits(description)), None)
            if layout is None:
                layout = Layout(description)
            section = part.read("counters")
            counters = layout.counters(section)
            if (bound := peak(counters)) > MAX_COUNT:
                counters, bound = np.minimum(counters, np.uint64(MAX_COUNT)), MAX_COUNT
            trace = layout.trace(section) if Flags.TEMPORAL in part.flags else []
            return cls(
                layout,
                counters,
                bound,
                np.frombuffer(part.read("bitmap"), np.uint8),
                scale(layout.uniform_counters(part.read("uniform")), 1, MAX_COUNT),
                read_values(description, layout),
                TraceSample.of([Trace(1, tuple(trace))], 1) if trace else TraceSample(),
            )

    def times(self, weight: int) -> Tally:
        if weight == 1:
            return self
        return replace(
            self,
            counters=scale(self.counters, weight, MAX_COUNT),
            bound=self.bound * weight,
            uniform=scale(self.uniform, weight, MAX_COUNT),
            values=self.values.scaled(weight),
            traces=TraceSample().plus(self.traces, weight),
        )

    def plus(self, other: Tally) -> Tally:
        """`other` has the same layout."""
        bound = self.bound + other.bound
        ours, theirs = self.counters, other.counters
        values = self.values
        if len(other.values):
            apart = Values.concatenate([values, other.values.shifted(len(self.layout.site_kinds))])
            values = apart.summed(np.concatenate([values.sites, other.values.sites]))
        return Tally(
            self.layout,
            ours + theirs if bound <= MAX_COUNT else add(ours, theirs, MAX_COUNT),
            bound,
            self.bitmap | other.bitmap,
            add(self.uniform, other.uniform, MAX_COUNT),
            values,
            self.traces.plus(other.traces),
        )

    def table(self) -> Table:
        """A row for each raw record, of which a weak function can have several."""
        return self.layout.table(self.counters, self.bitmap, self.uniform, self.values)


class RunSum(TableProfile):
    """The sum of the runs of one build."""

    def __init__(self, tally: Tally) -> None:
        part = tally.layout.part
        self.tally = tally
        self.flags = part.flags
        self.raw_version = part.version
        self.binary_ids = part.binary_ids
        self.vtable_names = tally.layout.vtable_names
        self.traces = tally.traces.traces()
        self.traces_seen = tally.traces.seen

    def table(self) -> Table:
        return self._table

    @cached_property
    def _table(self) -> Table:
        table = self.tally.table()
        if len(group_rows(table.guids, table.hashes)[1]) < len(table):
            return settle(add_tables([table]))[0]
        return replace(table, values=table.values.summed(table.values.sites).by_count())


def add_runs(parts: Iterable[RawPart], onto: RunSum | None = None) -> RunSum:
    """Add runs that have one `layout`. There must be at least one, counting `onto`."""
    total = None if onto is None else onto.tally
    for part in parts:
        run = Tally.read(part, [] if total is None else [total.layout])
        if total is not None and run.layout is not total.layout:
            other = total.layout.part.file.path
            raise MalformedFile(f"its records differ from those of {other}", part.file.path)
        total = run if total is None else total.plus(run)
    if total is None:
        raise ValueError("there are no runs to add")
    return RunSum(total)
