"""An instrumentation profile, whatever its encoding.

Looking up a few functions must not import numpy, so the modules that use it load on demand.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING

from profcore.instr.conflicts import one_for_each_hash
from profcore.instr.model import Flags, Record, Summary, Trace
from profcore.wire.cutoffs import SHARES
from profcore.wire.names import guid_of

if TYPE_CHECKING:
    from profcore.instr.table import Table


class InstrProfile(ABC):
    """Records are decoded on demand, so any method may raise a ProfileError."""

    flags: Flags = Flags(0)
    indexed_version: int | None = None
    raw_version: int | None = None

    binary_ids: tuple[bytes, ...] = ()
    vtable_names: Mapping[int, str] = MappingProxyType({})
    traces: tuple[Trace, ...] = ()
    traces_seen: int = 0  # How many traces `traces` is a sample of.

    @abstractmethod
    def __iter__(self) -> Iterator[Record]:
        """Every record, in file order."""

    @abstractmethod
    def records_of(self, guid: int) -> Sequence[Record]:
        """The records of one name, one for each hash."""

    @abstractmethod
    def guids(self) -> Collection[int]:
        """The GUID of each name that has a record."""

    def name_of(self, guid: int) -> str | None:
        """The name of a function or a vtable."""
        records = self.records_of(guid)
        return records[0].name if records else self.vtable_names.get(guid)

    def table(self) -> Table:
        """All records, as arrays."""
        from profcore.instr.table import Table

        return Table.of(self)

    def summary(self, context_sensitive: bool = False, shares: Sequence[int] = SHARES) -> Summary:
        """A context-sensitive profile has two kinds of record, and a summary of each."""
        from profcore.instr.summary import summarize

        return summarize(self.table(), self.flags, context_sensitive, shares)


class RecordList(InstrProfile):
    """A profile made of plain records."""

    def __init__(self, records: Iterable[Record] = (), flags: Flags = InstrProfile.flags) -> None:
        self.records = tuple(records)
        self.flags = flags

    def __iter__(self) -> Iterator[Record]:
        return iter(self.records)

    def records_of(self, guid: int) -> Sequence[Record]:
        return one_for_each_hash(self._by_guid.get(guid, ()))

    def guids(self) -> Collection[int]:
        return self._by_guid.keys()

    @cached_property
    def _by_guid(self) -> dict[int, list[Record]]:
        found: dict[int, list[Record]] = {}
        for record in self.records:
            found.setdefault(guid_of(record.name), []).append(record)
        return found


class TableProfile(InstrProfile):
    """A profile whose records are held as arrays. A subclass gives its `table`."""

    def __iter__(self) -> Iterator[Record]:
        return iter(self.table())

    def records_of(self, guid: int) -> Sequence[Record]:
        table = self.table()
        return one_for_each_hash([table.record(row) for row in table.rows_of(guid)])

    def guids(self) -> Collection[int]:
        return self._guids

    @cached_property
    def _guids(self) -> frozenset[int]:
        return frozenset(self.table().guids.tolist())
