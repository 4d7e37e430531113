"""One raw file as a profile."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, reduce
from operator import or_

from profcore.instr.model import Trace
from profcore.instr.profile import TableProfile
from profcore.instr.raw.parts import RawPart, find_parts
from profcore.instr.raw.runs import CounterSum, read_runs
from profcore.instr.table import Table
from profcore.wire.files import InputFile


class RawProfile(TableProfile):
    """Iterating gives the records as they were written: one for each module with a function."""

    def __init__(self, parts: Sequence[RawPart]) -> None:
        self.parts = parts
        counting = [part for part in parts if part.header["counters"]] or parts
        self.flags = reduce(or_, (part.flags for part in counting))
        self.raw_version = max(part.version for part in counting)
        self.binary_ids = tuple(build_id for part in parts for build_id in part.binary_ids)

    @cached_property
    def vtable_names(self) -> Mapping[int, str]:  # type: ignore[override]
        return {guid: name for run in self._runs for guid, name in run.layout.vtable_names.items()}

    @cached_property
    def traces(self) -> tuple[Trace, ...]:  # type: ignore[override]
        return tuple(trace for run in self._runs for trace in run.traces.traces())

    @cached_property
    def traces_seen(self) -> int:  # type: ignore[override]
        return len(self.traces)

    def table(self) -> Table:
        return self._table

    @cached_property
    def _table(self) -> Table:
        return Table.concatenate([run.table() for run in self._runs])

    @cached_property
    def _runs(self) -> list[CounterSum]:
        return read_runs(self.parts, {})


def read(file: InputFile, correlate: Callable[[RawPart], RawPart] | None = None) -> RawProfile:
    """`correlate` supplies the records of each part that left them in its binary."""
    parts = []
    for part in find_parts(file):
        if part.needs_binary and correlate is not None:
            part = correlate(part)
        if part.needs_binary:
            raise part.binary_needed()
        parts.append(part)
    return RawProfile(parts)
