"""Adding heap profiles up: contexts with equal frames become one, in any order of inputs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path

from profcore.heap.model import (
    Access,
    Allocation,
    CallSite,
    Context,
    DataAccesses,
    HeapProfile,
    Stack,
    holders_of,
    records_of,
)
from profcore.heap.stats import ALL_FIELDS, add, weighted
from profcore.problems import Problem

CallSites = Mapping[tuple[int, Stack], tuple[int, ...]]  # Callees, by function and call.


class MergedProfile(HeapProfile):
    """Each context and call site is listed once per record, in an order that content decides."""

    def __init__(
        self,
        contexts: Mapping[Stack, Context],
        call_sites: CallSites,
        fields: frozenset[int],
        data_accesses: DataAccesses,
    ) -> None:
        self.contexts = dict(sorted(contexts.items()))
        sites = sorted((guid, CallSite(frames, to)) for (guid, frames), to in call_sites.items())
        records = records_of(_allocations(self.contexts), sites)
        super().__init__(dict(sorted(records.items())), fields, data_accesses)


def _allocations(contexts: Mapping[Stack, Context]) -> Iterable[tuple[int, Allocation]]:
    for stack, (stats, holders) in contexts.items():
        allocation = Allocation(stack, stats)
        levels = holders_of(stack)
        for guid in holders:
            for _ in range(levels.count(guid) or 1):
                yield guid, allocation


class Merger:
    def __init__(self) -> None:
        self._contexts: dict[Stack, Context] = {}
        self._call_sites: dict[tuple[int, Stack], tuple[int, ...]] = {}
        self._fields = ALL_FIELDS
        self._data_accesses = DataAccesses()
        self._problems: set[Problem] = set()

    def add(self, profile: HeapProfile, weight: int, path: Path | None = None) -> None:
        """Any two heap profiles are compatible, so `path` is never named."""
        # Whatever can fail is decoded before anything is changed.
        contexts, call_sites = profile.contexts, list(profile.call_sites())
        self._problems.update(profile.problems())
        self._add_contexts(contexts, weight)
        for guid, site in call_sites:
            self._add_call_site((guid, site.frames), site.callees)
        if contexts:
            self._fields &= profile.fields
        self._data_accesses = _add_accesses(self._data_accesses, profile.data_accesses, weight)

    def absorb(self, other: Merger) -> None:
        self._problems |= other._problems
        self._add_contexts(other._contexts, 1)
        for call, callees in other._call_sites.items():
            self._add_call_site(call, callees)
        self._fields &= other._fields
        self._data_accesses = _add_accesses(self._data_accesses, other._data_accesses, 1)

    def finish(self) -> tuple[MergedProfile, list[Problem]]:
        profile = MergedProfile(self._contexts, self._call_sites, self._fields, self._data_accesses)
        return profile, sorted(self._problems, key=str)

    def _add_contexts(self, contexts: Mapping[Stack, Context], weight: int) -> None:
        for stack, context in contexts.items():
            stats = weighted(context.stats, weight)
            if kept := self._contexts.get(stack):
                context = Context(add(kept.stats, stats), kept.holders | context.holders)
            elif weight != 1:
                context = Context(stats, context.holders)
            self._contexts[stack] = context

    def _add_call_site(self, call: tuple[int, Stack], callees: tuple[int, ...]) -> None:
        kept = self._call_sites.setdefault(call, ())
        if callees:
            self._call_sites[call] = tuple(sorted({*kept, *callees}))


def merged(profile: HeapProfile) -> MergedProfile:
    """The form in which a profile is written."""
    if isinstance(profile, MergedProfile):
        return profile
    merger = Merger()
    merger.add(profile, 1)
    return merger.finish()[0]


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
