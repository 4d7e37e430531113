"""Adding heap profiles up: contexts with equal frames become one, in any order of inputs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from profcore.heap.forks import Lineage, fork_problems
from profcore.heap.model import (
    Access,
    Allocation,
    Calls,
    Context,
    DataAccesses,
    HeapProfile,
    Record,
    Stack,
    records_of,
)
from profcore.heap.stats import ALL_FIELDS, add, weighted
from profcore.problems import Problem
from profcore.wire.bulk import collector_paused

if TYPE_CHECKING:
    from profcore.heap.table import HeapTable

Value = TypeVar("Value")


class MergedProfile(HeapProfile):
    """A record lists each context and call once, in an order that only their content decides."""

    def __init__(
        self,
        contexts: Mapping[Stack, Context],
        calls: Calls,
        fields: frozenset[int],
        data_accesses: DataAccesses,
    ) -> None:
        super().__init__({}, fields, data_accesses)
        self.contexts = contexts
        self.calls = calls

    @cached_property
    def records(self) -> Mapping[int, Record]:
        allocations = (
            (guid, Allocation(stack, stats))
            for stack, (stats, holders) in sorted(self.contexts.items())
            for guid in holders
        )
        calls = {frames: self.calls[frames] for frames in sorted(self.calls)}
        return dict(sorted(records_of(allocations, calls).items()))

    @property
    def has_callees(self) -> bool:
        return any(any(listers.values()) for listers in self.calls.values())

    def table(self) -> HeapTable:
        from profcore.heap.table import HeapTable  # It imports numpy.

        return HeapTable.of(self.contexts, self.calls, self.stored_fields)


class TableProfile(MergedProfile):
    """One raw run, as arrays. Its contexts and calls are built only if they are asked for."""

    has_callees = False

    def __init__(self, table: HeapTable, fields: frozenset[int]) -> None:
        HeapProfile.__init__(self, {}, fields)
        self._table = table

    @cached_property
    def contexts(self) -> Mapping[Stack, Context]:
        return self._table.contexts()

    @cached_property
    def calls(self) -> Calls:
        return self._table.calls()

    def table(self) -> HeapTable:
        return self._table


class Merger:
    def __init__(self) -> None:
        self._contexts: dict[Stack, Context] = {}
        self._calls: dict[Stack, Mapping[int, tuple[int, ...]]] = {}
        self._fields = ALL_FIELDS
        self._data_accesses = DataAccesses()
        self._lineages: set[Lineage] = set()
        self._problems: set[Problem] = set()
        # A first input that comes as arrays stays so, until there is a second to add to it.
        self._only: TableProfile | None = None

    def add(self, profile: HeapProfile, weight: int, path: Path | None = None) -> None:
        """Any two heap profiles are compatible, so `path` is never named."""
        with collector_paused():
            is_first = not (self._only or self._contexts or self._calls or self._data_accesses)
            if is_first and weight == 1 and isinstance(only := profile.as_arrays(), TableProfile):
                self._problems.update(profile.problems())
                self._lineages |= profile.lineages
                self._only = only
                return
            # Whatever can fail is decoded before anything is changed.
            contexts, calls, problems = profile.contexts, profile.calls, profile.problems()
            if self._only:
                self._contexts, self._calls = dict(self._only.contexts), dict(self._only.calls)
                self._fields, self._only = self._only.fields, None
            self._problems.update(problems)
            self._lineages |= profile.lineages
            if weight != 1:
                contexts = {
                    stack: Context(weighted(stats, weight), holders)
                    for stack, (stats, holders) in contexts.items()
                }
            _add_into(self._contexts, contexts, _add_contexts)
            _add_into(self._calls, calls, _add_listers)
        if contexts:
            self._fields &= profile.fields
        self._data_accesses = _add_accesses(self._data_accesses, profile.data_accesses, weight)

    def absorb(self, other: Merger) -> None:
        self._problems |= other._problems
        self._lineages |= other._lineages
        self.add(other.finish()[0], 1)

    def finish(self) -> tuple[MergedProfile, list[Problem]]:
        contexts, calls = self._contexts.copy(), self._calls.copy()
        profile = self._only or MergedProfile(contexts, calls, self._fields, self._data_accesses)
        return profile, sorted({*self._problems, *fork_problems(self._lineages)}, key=str)


def merged(profile: HeapProfile) -> MergedProfile:
    """The form in which a profile is written."""
    if isinstance(profile, MergedProfile):
        return profile
    merger = Merger()
    merger.add(profile, 1)
    return merger.finish()[0]


def _add_into(
    totals: dict[Stack, Value],
    more: Mapping[Stack, Value],
    combine: Callable[[Value, Value], Value],
) -> None:
    if not totals:  # A dict's copy reuses its hashes, which are slow to compute for stacks.
        totals.update(more)
        return
    for stack, value in more.items():
        kept = totals.get(stack)
        totals[stack] = value if kept is None else combine(kept, value)


def _add_contexts(a: Context, b: Context) -> Context:
    holders = a.holders
    if holders != b.holders:
        holders = tuple(sorted((Counter(a.holders) | Counter(b.holders)).elements()))
    return Context(add(a.stats, b.stats), holders)


def _add_listers(
    a: Mapping[int, tuple[int, ...]], b: Mapping[int, tuple[int, ...]]
) -> Mapping[int, tuple[int, ...]]:
    if a == b:
        return a
    return {guid: tuple(sorted({*a.get(guid, ()), *b.get(guid, ())})) for guid in {*a, *b}}


def _add_accesses(a: DataAccesses, b: DataAccesses, weight: int) -> DataAccesses:
    if not b:
        return a
    sampled = dict(a.sampled)
    for key, access in b.sampled.items():
        kept = sampled.get(key, Access(0))
        locations = tuple(sorted({*kept.locations, *access.locations}))
        sampled[key] = Access(kept.total + access.total * weight, locations)
    # Data that any run saw in use is not known to be cold.
    return DataAccesses(
        {key: sampled[key] for key in sorted(sampled, key=lambda k: (isinstance(k, int), k))},
        tuple(sorted({*a.cold_symbols, *b.cold_symbols}.difference(sampled))),
        tuple(sorted({*a.cold_literals, *b.cold_literals}.difference(sampled))),
    )
