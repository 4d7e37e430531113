"""Classify and add up the allocation contexts through a call site, and explain mixed ones.

A call site is *mixed* if both cold and other contexts pass through it. Going outwards from it, the
first caller that is not mixed *decides* the verdict. That is where the compiler trims the context
in `CallStackTrie::buildMIBNodes` (MemoryProfileInfo.cpp).

*Idle* is our own hint for what is long-lived and hardly used, and yet not cold by the thresholds,
as nothing is in a short run.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from profcore.binary.demangle import display_name
from profcore.heap.classify import Class, Thresholds, classify
from profcore.place.heap.contexts import Context, Contexts
from profcore.place.heap.frames import CallSite
from profcore.report.model import Caller, HeapSite, LineHeap, Role, Verdict

MAX_CALLER_DEPTH = 48  # Levels of callers to follow in search of the one that decides.
COLD_CALLER_DEPTH = 8  # Levels to list above a cold or idle allocation, even if it is not mixed.
MAX_CALLERS = 10  # Listed at one level: this many with cold bytes, and as many without.
# Listed above one site, at all levels together. A caller's own line has more about its callers.
MAX_CALLERS_IN_ALL = 120

_WIDEST_ACCESS = 64  # In bytes. The runtime counts memset and memcpy once for every 8.

# A context, and its callers of the call site being reported, innermost first.
_CallerChain = tuple[Context, Sequence[CallSite]]


class _Totals(NamedTuple):
    verdict: Verdict
    blocks: int
    bytes: int
    cold_bytes: int


class AllocationClassifier:
    """Makes the heap figures of lines under one set of thresholds."""

    def __init__(self, contexts: Contexts, thresholds: Thresholds) -> None:
        self._contexts = contexts
        self._thresholds = thresholds
        self._classes: dict[Context, Class] = {}
        self._idleness: dict[Context, bool] = {}
        self._deciders: dict[CallSite, set[CallSite]] = {}

    def class_of(self, context: Context) -> Class:
        if (found := self._classes.get(context)) is None:
            found = self._classes[context] = classify(context.stats, self._thresholds)
        return found

    def line(self, sites: Sequence[CallSite]) -> LineHeap:
        """A context counts once for the line, even if it passes through several of its sites."""
        contexts = set().union(*(self._contexts.through[site] for site in sites))
        verdict, blocks, size, _ = self._totals(contexts)
        reports = tuple(map(self._site_report, sites))
        idle = all(report.idle for report in reports) or None
        return LineHeap(verdict, blocks, size, idle, reports, self._thresholds, reports[0].matched)

    def _site_report(self, site: CallSite) -> HeapSite:
        contexts = self._contexts.through[site]
        totals = self._totals(contexts)
        all_stats = [context.stats for context in contexts]
        histograms = [stats.histogram for stats in all_stats]
        role = self._role(site, contexts)
        idle_bytes = self._idle_bytes(contexts)
        is_underused = idle_bytes or totals.verdict == "cold"
        min_depth = COLD_CALLER_DEPTH if is_underused and role == "allocates" else 0
        callers: tuple[Caller, ...] = ()
        more = None
        if min_depth or totals.verdict == "mixed":
            callers, more = self._callers(
                [(c, _callers_of(c, site)) for c in contexts], 0, min_depth, MAX_CALLERS_IN_ALL
            )
        return HeapSite(
            site.column,
            role,
            display_name(site.symbol),
            *totals,
            idle=all(map(self._is_idle, contexts)) or None,
            idle_bytes=idle_bytes,
            lifetime=sum(stats.total_lifetime for stats in all_stats) / (totals.blocks * 1000),
            density=sum(s.total_lifetime_access_density for s in all_stats) / (totals.blocks * 100),
            # A caller's contexts may allocate different types, whose offsets do not add up.
            histogram=_sum_histograms(histograms) if site in self._contexts.starting_at else (),
            callers=callers,
            more_callers=more,
            matched=(site.path, site.line) in self._contexts.matched_lines or None,
            short_lived_blocks=sum(map(_short_lived_blocks, contexts)) or None,
            untouched_bytes=_untouched_bytes(contexts),
        )

    def _totals(self, contexts: Iterable[Context]) -> _Totals:
        classes = set()
        blocks = size = cold_size = 0
        for context in contexts:
            classes.add(found := self.class_of(context))
            blocks += context.stats.alloc_count
            size += context.stats.total_size
            if found == "cold":
                cold_size += context.stats.total_size
        if len(classes) == 1:
            return _Totals(classes.pop(), blocks, size, cold_size)
        return _Totals("mixed" if "cold" in classes else "notcold", blocks, size, cold_size)

    def _is_mixed(self, contexts: Iterable[Context]) -> bool:
        return len({self.class_of(context) == "cold" for context in contexts}) > 1

    def _idle_bytes(self, contexts: Iterable[Context]) -> int | None:
        return sum(c.stats.total_size for c in contexts if self._is_idle(c)) or None

    def _is_idle(self, context: Context) -> bool:
        if (found := self._idleness.get(context)) is None:
            found = self._idleness[context] = self._compute_idleness(context)
        return found

    def _compute_idleness(self, context: Context) -> bool:
        """Under one access per byte, and alive for at least half of the run."""
        stats, run = context.stats, context.run
        lifetime = stats.total_lifetime / stats.alloc_count
        if run.has_access_density:
            per_byte = stats.total_access_density / stats.alloc_count / 100
        else:  # Derive it from the rate. The runtime rounds that down, so take its upper bound.
            rate = (stats.total_lifetime_access_density / stats.alloc_count + 1) / 100
            per_byte = rate * lifetime / 1000
        long_lived = lifetime > 0 and lifetime >= run.min_duration / 2
        return long_lived and per_byte < 1 and self.class_of(context) == "notcold"

    def _role(self, site: CallSite, contexts: Iterable[Context]) -> Role:
        if site in self._contexts.starting_at:
            return "allocates"
        allocation_sites = {c.workspace_stack[0] for c in contexts if c.workspace_stack}
        decides = any(site in self._deciders_of(allocation) for allocation in allocation_sites)
        return "decides" if decides else "passes"

    def _deciders_of(self, allocation: CallSite) -> set[CallSite]:
        """On each stack through a mixed allocation site, the first caller that is not mixed."""
        if allocation in self._deciders:
            return self._deciders[allocation]
        deciders = self._deciders[allocation] = set()
        contexts = self._contexts.starting_at[allocation]
        undecided = [(contexts, 1)] if self._is_mixed(contexts) else []
        while undecided:
            contexts, depth = undecided.pop()
            by_caller = defaultdict(list)
            for context in contexts:
                if depth < len(context.workspace_stack):
                    by_caller[context.workspace_stack[depth]].append(context)
            for caller, group in by_caller.items():
                if self._is_mixed(group):
                    undecided.append((group, depth + 1))
                else:
                    deciders.add(caller)
        return deciders

    def _callers(
        self, chains: Iterable[_CallerChain], depth: int, min_depth: int, room: int
    ) -> tuple[tuple[Caller, ...], int | None]:
        """The largest callers at `depth`, and how many others there are.

        Callers are followed for `min_depth` levels, and beyond those while they are mixed.
        At most `room` are listed in all.
        """
        groups = defaultdict(list)
        for context, sites in chains:
            if depth < len(sites):
                groups[sites[depth]].append((context, sites))
        totals = {site: self._totals(c for c, _ in group) for site, group in groups.items()}
        idle = {site: self._idle_bytes(c for c, _ in group) for site, group in groups.items()}

        def rank(site: CallSite) -> tuple[int, int, int, int, int, Path]:
            _, _, size, cold_size = totals[site]
            return -cold_size, -(idle[site] or 0), -size, site.line, site.column, site.path

        ranked = sorted(groups, key=rank)
        cold = [site for site in ranked if totals[site].verdict in ("cold", "mixed")]
        warm = [site for site in ranked if totals[site].verdict not in ("cold", "mixed")]
        listed = (cold[:MAX_CALLERS] + warm[:MAX_CALLERS])[:room]
        followed = [
            site
            for site in listed
            if depth + 1 < (MAX_CALLER_DEPTH if totals[site].verdict == "mixed" else min_depth)
        ]
        room_for_each = (room - len(listed)) // max(1, len(followed))
        callers = []
        for site in listed:
            outer = (
                self._callers(groups[site], depth + 1, min_depth, room_for_each)
                if site in followed
                else ((), None)
            )
            name, rest = display_name(site.symbol), (site.column, *outer, idle[site])
            callers.append(Caller(name, site.path, site.line, *totals[site], *rest))
        return tuple(callers), len(groups) - len(callers) or None


def _short_lived_blocks(context: Context) -> int:
    """All of them, if on average they live under 1% of the run, taken as from 1 ms to 1 s."""
    blocks, limit = context.stats.alloc_count, min(max(1, context.run.min_duration / 100), 1000)
    return blocks if blocks > 1 and context.stats.total_lifetime < limit * blocks else 0


def _untouched_bytes(contexts: Collection[Context]) -> int | None:
    """The bytes that the accesses cannot have reached, even if no two were to the same byte."""
    if not all(context.run.has_access_counts for context in contexts):
        return None
    all_stats = (context.stats for context in contexts)
    return sum(max(0, s.total_size - _WIDEST_ACCESS * s.total_access_count) for s in all_stats)


def _callers_of(context: Context, site: CallSite) -> Sequence[CallSite]:
    """The context's call sites in the workspace that lie beyond its innermost frame at `site`."""
    if site.in_workspace:
        return context.workspace_stack[context.workspace_stack.index(site) + 1 :]
    sites = [frame.site for frame in context.stack]
    return [outer for outer in sites[sites.index(site) :] if outer and outer.in_workspace]


def _sum_histograms(histograms: Collection[Sequence[int]]) -> tuple[int, ...]:
    """Empty unless every context has a histogram, since a partial sum would mislead."""
    return tuple(map(sum, zip_longest(*histograms, fillvalue=0))) if all(histograms) else ()
