"""A heap profile whose frames name functions: symbolized, indexed or YAML."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import NamedTuple

from profcore.heap.classify import Thresholds
from profcore.heap.forks import Lineage
from profcore.heap.stats import (
    ACCESSES,
    DENSITY,
    VERDICT_FIELDS,
    Stats,
    add,
    with_estimated_density,
)
from profcore.heap.summary import Summary, summarize
from profcore.problems import Problem
from profcore.wire.names import guid_of

MAX_STACK_DEPTH = 1 << 14  # The runtime keeps 256 addresses, and each may be inlined.


class Frame(NamedTuple):
    function: int  # A GUID.
    line_offset: int  # From the declaration, modulo 2**32.
    column: int
    inlined: bool


Stack = tuple[Frame, ...]  # Innermost first.


class Allocation(NamedTuple):
    stack: Stack
    stats: Stats


class CallSite(NamedTuple):
    frames: Stack  # One call instruction, with the calls that it was inlined through.
    callees: tuple[int, ...] = ()


class Record(NamedTuple):
    """What the compiler looks up for one function. Inlined allocations repeat across records."""

    allocations: list[Allocation]
    call_sites: list[CallSite]


class Context(NamedTuple):
    """All the allocations made through one stack, counted once."""

    stats: Stats
    holders: tuple[int, ...]  # Sorted: the functions whose records list it, as often as they do.


# For each call instruction, the functions whose records list it, and the callees that each gives.
Calls = Mapping[Stack, Mapping[int, tuple[int, ...]]]


class Access(NamedTuple):
    total: int
    locations: tuple[tuple[str, int], ...] = ()  # File names and lines.


@dataclass(frozen=True)
class DataAccesses:
    """Accesses to static data, which is known by its symbol or by the hash of a literal."""

    sampled: Mapping[str | int, Access] = field(default_factory=dict)
    cold_symbols: tuple[str, ...] = ()
    cold_literals: tuple[int, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.sampled or self.cold_symbols or self.cold_literals)


class HeapProfile:
    """`records` are by function, as in a file. `contexts` and `calls` list each stack once."""

    lineages: frozenset[Lineage] = frozenset()  # Of its runs. Only raw files show them.

    def __init__(
        self,
        records: Mapping[int, Record],
        stored_fields: frozenset[int],
        data_accesses: DataAccesses | None = None,
        stored_summary: Summary | None = None,
    ) -> None:
        self._records = records
        self.stored_fields = stored_fields
        self.data_accesses = data_accesses or DataAccesses()
        self.stored_summary = stored_summary

    @property
    def records(self) -> Mapping[int, Record]:
        return self._records

    @property
    def estimates_density(self) -> bool:
        return (VERDICT_FIELDS | ACCESSES) - self.stored_fields == DENSITY

    @property
    def fields(self) -> frozenset[int]:
        """The fields of `contexts` that are known. The others mean nothing."""
        return self.stored_fields | DENSITY if self.estimates_density else self.stored_fields

    @cached_property
    def contexts(self) -> Mapping[Stack, Context]:
        listed: dict[Stack, dict[int, list[Stats]]] = {}
        for guid, record in self.records.items():
            for stack, stats in record.allocations:
                listed.setdefault(stack, {}).setdefault(guid, []).append(stats)
        contexts = {}
        estimates = self.estimates_density
        for stack, copies in listed.items():
            holders = holders_of(stack)
            guid = next((holder for holder in holders if holder in copies), min(copies))
            # A function that is inlined into itself lists each allocation once per level.
            distinct = copies[guid][:: holders.count(guid) or 1]
            stats = reduce(add, map(with_estimated_density, distinct) if estimates else distinct)
            listers = (g for g in sorted(copies) for _ in range(holders.count(g) or 1))
            contexts[stack] = Context(stats, tuple(listers))
        return contexts

    @cached_property
    def calls(self) -> Calls:
        calls: dict[Stack, dict[int, tuple[int, ...]]] = {}
        for guid, record in self.records.items():
            for frames, callees in record.call_sites:
                listers = calls.setdefault(frames, {})
                listers[guid] = tuple(sorted({*listers.get(guid, ()), *callees}))
        return calls

    def summary(self, thresholds: Thresholds) -> Summary:
        return summarize((context.stats for context in self.contexts.values()), thresholds)

    def as_arrays(self) -> HeapProfile:
        """The same contexts and calls as a `TableProfile` if that is quicker, or else itself."""
        return self

    def problems(self) -> list[Problem]:
        """Why the numbers may not be what the user expects."""
        return []


def holders_of(stack: Stack) -> list[int]:
    """An allocation belongs to its own function, and to each one that it was inlined into."""
    holders = []
    for frame in stack:
        holders.append(frame.function)
        if not frame.inlined:
            break
    return holders


def records_of(allocations: Iterable[tuple[int, Allocation]], calls: Calls) -> dict[int, Record]:
    records: defaultdict[int, Record] = defaultdict(lambda: Record([], []))
    for guid, allocation in allocations:
        records[guid].allocations.append(allocation)
    for frames, listers in calls.items():
        for guid, callees in listers.items():
            records[guid].call_sites.append(CallSite(frames, callees))
    return dict(records)


def canonical_name(linkage_name: str) -> str:
    """Without the endings that link-time optimisation and function splitting add."""
    for marker in (".llvm.", ".part.") if "." in linkage_name else ():
        stem, found, ending = linkage_name.rpartition(marker)
        if found and "." not in ending:
            linkage_name = stem
    return linkage_name


def function_guid(linkage_name: str) -> int:
    """Mirrors `memprof::getGUID`."""
    return guid_of(canonical_name(linkage_name))
