"""Merging counts. No order or grouping of the inputs changes the result."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import or_
from pathlib import Path

import numpy as np

from profcore.errors import IncompatibleProfiles, with_error_path
from profcore.instr.addition import add_same_rows, add_tables, resolve_conflicts, weighted
from profcore.instr.codes import COUNTER_OVERFLOW, RECORD_MISMATCH
from profcore.instr.hashes import classify_hashes
from profcore.instr.model import MAX_COUNT, Flags, Origin, Trace
from profcore.instr.profile import InstrProfile, TableProfile
from profcore.instr.raw.layout import Layout
from profcore.instr.raw.parts import RawPart
from profcore.instr.raw.profile import RawProfile
from profcore.instr.raw.runs import CounterSum, read_runs
from profcore.instr.raw.same_layout import SameLayoutReader
from profcore.instr.table import Table
from profcore.instr.traces import MAX_TRACES, TraceSample
from profcore.instr.values import check_operation_sizes, kinds_of_sites
from profcore.problems import Problem, listed
from profcore.wire.arrays import Ragged, peak
from profcore.wire.files import InputFile

# Flags that change what a counter means, each with the words for its absence and its presence.
EXCLUSIVE_FLAGS = {
    Flags.IR: ("a front-end profile", "an IR-level profile"),
    Flags.SINGLE_BYTE: ("a profile of counts", "a single-byte profile"),
    Flags.ENTRY_ONLY: ("a profile of blocks", "a profile of function entries only"),
    Flags.ENTRY_FIRST: ("an ordinary profile", "an entry-first profile"),
    Flags.LOOP_ENTRIES: ("an ordinary profile", "a profile with loop entry counters"),
}
# Raw runs with one layout add up as plain arrays. Past these limits, the sums become table rows.
MAX_OPEN_LAYOUTS = 256
MAX_OPEN_RECORDS = 50_000
ROOM_FOR_INPUTS = 2  # The limits grow to hold this many inputs the size of the largest.
MIN_PENDING_ROWS = 10_000
NAMES_IN_A_WARNING = 5


@dataclass(eq=False, repr=False)
class MergedProfile(TableProfile):
    """One record for each name and hash, sorted by GUID and hash, with values by falling count."""

    rows: Table
    origins: Collection[Origin]
    flags: Flags = field()
    binary_ids: tuple[bytes, ...] = field()
    vtable_names: Mapping[int, str] = field()
    traces: tuple[Trace, ...] = field()
    traces_seen: int = field()

    def table(self) -> Table:
        return self.rows


class Merger:
    """`max_traces` bounds the temporal traces that are held, and so those that can be written.

    Without `check_names`, damaged names in raw runs come to light only when the sum is absorbed.
    """

    def __init__(self, max_traces: int = MAX_TRACES, *, check_names: bool = True) -> None:
        self._max_traces = max_traces
        self._check_names = check_names
        self._flags: dict[Flags, Path | None] = {}  # With the first input that has records.
        self._origins: set[Origin] = set()
        self._binary_ids: set[bytes] = set()
        self._vtable_names: dict[int, str] = {}
        self._traces = TraceSample()
        self._warnings: set[Problem] = set()
        self._sums: dict[Hashable, dict[Layout, CounterSum]] = {}  # By outline.
        self._readers: dict[int, SameLayoutReader] = {}  # By the size of their files.
        self._most_layouts = self._most_records = 0  # In any one input.
        self._tables: list[Table] = []  # The sum so far, then tables yet to be added to it.

    def add(self, profile: InstrProfile, weight: int, path: Path | None) -> None:
        """All of `profile` is checked before anything is added."""
        if weight < 1:
            raise ValueError(f"a weight must be at least 1, not {weight}")
        with with_error_path(path) if path else nullcontext():
            if isinstance(profile, RawProfile):
                self._add_runs(profile.parts, weight, path)
            else:
                self._add_table(profile, weight, path)
        self._binary_ids.update(profile.binary_ids)
        self._compact()

    def add_if_same_layout(self, file: InputFile, weight: int) -> bool:
        """Add a raw file, and say so, if it has the same layout as one that was added."""
        if not (reader := self._readers.get(file.size)) or not (run := reader.read(file)):
            return False
        self._add_run(CounterSum(run, reader.layout, file.path), weight)
        return True

    def absorb(self, other: Merger) -> None:
        self._admit(other._flags)
        self._origins |= other._origins
        self._binary_ids |= other._binary_ids
        self._warnings |= other._warnings
        self._vtable_names |= other._vtable_names
        self._traces = self._traces.plus(other._traces, limit=self._max_traces)
        self._most_layouts = max(self._most_layouts, other._most_layouts)
        self._most_records = max(self._most_records, other._most_records)
        for table in other._tables:
            self._add_rows(table)
        for total in other._open_sums():
            self._add_sum(total.copy())
        self._compact()

    def finish(self) -> tuple[MergedProfile, list[Problem]]:
        table, mismatched = resolve_conflicts(
            add_tables(self._tables + [t.table() for t in self._open_sums()])
        )
        # An input with no records must not affect the flags or the version of the result.
        origins = {origin for origin in self._origins if not origin.is_empty} or {*self._origins}
        profile = MergedProfile(
            table,
            origins,
            reduce(or_, (origin.flags for origin in origins), Flags(0)),
            tuple(sorted(self._binary_ids)),
            dict(self._vtable_names),
            self._traces.traces(self._max_traces),
            self._traces.seen,
        )
        warnings = sorted(self._warnings, key=str)
        return profile, warnings + _mismatches(mismatched) + _overflows(table)

    def _add_runs(self, parts: Sequence[RawPart], weight: int, path: Path | None) -> None:
        runs = read_runs(parts, self._sums, check_names=self._check_names)
        self._admit({run.layout.part.flags: path for run in runs if len(run.layout)})
        self._most_layouts = max(self._most_layouts, len(runs))
        self._most_records = max(self._most_records, sum(len(run.layout) for run in runs))
        for run in runs:
            self._add_run(run, weight)

    def _add_run(self, run: CounterSum, weight: int) -> None:
        self._traces = self._traces.plus(run.traces, weight, self._max_traces)
        self._warnings.update(run.warnings)
        run.multiply(weight)
        self._add_sum(run)

    def _add_sum(self, total: CounterSum) -> None:
        layout = total.layout
        known = self._sums.setdefault(layout.part.outline, {})
        if layout not in known:  # An equal layout from another process is another object.
            layout = next((each for each in known if each.fits(layout.description)), layout)
        if layout in known:
            known[layout].add(total)
        else:
            layout.check(names=self._check_names)
            if self._check_names:  # The names tell rustc from clang.
                self._origins.add(layout.origin)
            known[layout] = total
            self._vtable_names |= layout.vtable_names
            if layout.part.fills_file:
                self._readers[layout.part.file.size] = SameLayoutReader(layout)

    def _add_table(self, profile: InstrProfile, weight: int, path: Path | None) -> None:
        table = profile.table()
        check_operation_sizes(table.values, kinds_of_sites(table.site_counts))
        versions = profile.raw_version, profile.indexed_version
        if isinstance(profile, MergedProfile):
            origins = profile.origins
        else:
            hashes = classify_hashes(profile.flags, table.hashes, table.names)
            has_bitmaps = bool(len(table.bitmaps.flat))
            origins = [Origin(profile.flags, *versions, not len(table), hashes, has_bitmaps)]
        self._admit({origin.flags: path for origin in origins if not origin.is_empty})
        self._origins.update(origins)
        self._add_rows(weighted(table, weight))
        self._vtable_names |= profile.vtable_names
        traces = TraceSample.of(profile.traces, profile.traces_seen)
        self._traces = self._traces.plus(traces, weight, self._max_traces)

    def _add_rows(self, table: Table) -> None:
        if self._tables and (total := add_same_rows(self._tables[-1], table)) is not None:
            self._tables[-1] = total
        else:
            self._tables.append(replace(table, names=table.names.packed()))

    def _admit(self, newcomers: Mapping[Flags, Path | None]) -> None:
        """Record the flags of inputs, or raise if they cannot be merged with the others."""
        known = dict(self._flags)
        for flags, path in newcomers.items():
            if flags not in known:
                for other, other_path in known.items():
                    _check_compatible(flags, path, other, other_path)
                known[flags] = path
        self._flags = known

    def _open_sums(self) -> list[CounterSum]:
        return [total for known in self._sums.values() for total in known.values()]

    def _compact(self) -> None:
        """Keep memory in proportion to the result, however many inputs there are."""
        sums = self._open_sums()
        layouts = max(MAX_OPEN_LAYOUTS, ROOM_FOR_INPUTS * self._most_layouts)
        records = max(MAX_OPEN_RECORDS, ROOM_FOR_INPUTS * self._most_records)
        if len(sums) > layouts or sum(len(total.layout) for total in sums) > records:
            # Damaged names raise here, which leaves their sum for `absorb` to find.
            self._origins |= {total.layout.origin for total in sums}
            self._sums, self._readers = {}, {}
            while sums:
                self._add_rows(sums.pop().table())
        pending = sum(map(len, self._tables[1:]))
        if len(self._tables) > MAX_OPEN_LAYOUTS or (
            pending > MIN_PENDING_ROWS and pending >= len(self._tables[0])
        ):
            self._tables = [add_tables(self._tables)]


def as_merged(profile: InstrProfile) -> tuple[MergedProfile, list[Problem]]:
    """`profile` in the form that is written."""
    if isinstance(profile, MergedProfile):
        return profile, []
    merger = Merger(max(MAX_TRACES, len(profile.traces)))
    merger.add(profile, 1, None)
    return merger.finish()


def _check_compatible(new: Flags, path: Path | None, old: Flags, old_path: Path | None) -> None:
    for flag, kinds in EXCLUSIVE_FLAGS.items():
        if flag in new ^ old:
            raise IncompatibleProfiles(
                f"{kinds[flag in new]} cannot be merged with {old_path or 'another'}, "
                f"which is {kinds[flag in old]}",
                path,
            )


def _mismatches(mismatched: Mapping[str, list[str]]) -> list[Problem]:
    return [
        RECORD_MISMATCH.problem(
            None,
            f"count mismatch: the inputs disagree on the number of {what} in {_listed(names)}; "
            "those with the larger sum are kept",
        )
        for what, names in sorted(mismatched.items())
    ]


def _overflows(table: Table) -> list[Problem]:
    if peak(table.counts.flat) < MAX_COUNT:
        return []
    rows = np.flatnonzero(Ragged(table.counts.flat == MAX_COUNT, table.counts.sizes).any())
    message = f"counter overflow in {_listed(map(table.name, rows.tolist()))}"
    return (
        [COUNTER_OVERFLOW.problem(None, f"{message}: capped at {MAX_COUNT}")] if len(rows) else []
    )


def _listed(names: Iterable[str]) -> str:
    return listed(sorted(set(names)), NAMES_IN_A_WARNING)
