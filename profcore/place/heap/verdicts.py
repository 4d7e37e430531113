"""What the contexts through one spot amount to under given thresholds, and which caller decides."""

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

MAX_CALLER_DEPTH = 48  # In search of the caller that decides.
COLD_CALLER_DEPTH = 8  # Above an allocation that is cold or idle whoever calls it.
MAX_CALLERS = 10  # Listed at one level: this many with cold bytes, and as many without.

_Way = tuple[Context, Sequence[CallSite]]  # A context, and its spots further out than some spot.


class _Totals(NamedTuple):
    verdict: Verdict
    blocks: int
    bytes: int
    cold_bytes: int


class AllocationClassifier:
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

    def line(self, spots: Sequence[CallSite]) -> LineHeap:
        contexts = set().union(*(self._contexts.through[spot] for spot in spots))
        verdict, blocks, size, _ = self._totals(contexts)
        sites = tuple(map(self._site, spots))
        idle = all(site.idle for site in sites) or None
        return LineHeap(verdict, blocks, size, idle, sites, self._thresholds)

    def _site(self, spot: CallSite) -> HeapSite:
        contexts = self._contexts.through[spot]
        totals = self._totals(contexts)
        every = [context.stats for context in contexts]
        histograms = [stats.histogram for stats in every]
        role = self._role(spot, contexts)
        idle_bytes = self._idle_bytes(contexts)
        is_wasted = idle_bytes or totals.verdict == "cold"
        least = COLD_CALLER_DEPTH if is_wasted and role == "allocates" else 0
        callers: tuple[Caller, ...] = ()
        more = None
        if least or totals.verdict == "mixed":
            callers, more = self._callers([(c, _outside(c, spot)) for c in contexts], 0, least)
        return HeapSite(
            spot.column,
            role,
            display_name(spot.symbol),
            *totals,
            idle=all(map(self._is_idle, contexts)) or None,
            idle_bytes=idle_bytes,
            lifetime=sum(stats.total_lifetime for stats in every) / (totals.blocks * 1000),
            density=sum(s.total_lifetime_access_density for s in every) / (totals.blocks * 100),
            # Offsets mean something only within the blocks of one allocation.
            histogram=_sum(histograms) if spot in self._contexts.starting_at else (),
            callers=callers,
            more_callers=more,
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
            found = self._idleness[context] = self._judge_idleness(context)
        return found

    def _judge_idleness(self, context: Context) -> bool:
        stats, run = context.stats, context.run
        if not 0 < run.least_duration < self._thresholds.cold_lifetime * 1000:
            return False
        lifetime = stats.total_lifetime / stats.alloc_count
        if run.counts_accesses:
            per_byte = stats.total_access_density / stats.alloc_count / 100
        else:  # The runtime rounds this rate down, so take the most that it can have been.
            rate = (stats.total_lifetime_access_density / stats.alloc_count + 1) / 100
            per_byte = rate * lifetime / 1000
        long_lived = lifetime > 0 and lifetime >= run.longest_lifetime / 2
        return long_lived and per_byte < 1 and self.class_of(context) == "notcold"

    def _role(self, spot: CallSite, contexts: Iterable[Context]) -> Role:
        if spot in self._contexts.starting_at:
            return "allocates"
        origins = {context.workspace_stack[0] for context in contexts if context.workspace_stack}
        decides = any(spot in self._deciders_of(origin) for origin in origins)
        return "decides" if decides else "passes"

    def _deciders_of(self, origin: CallSite) -> set[CallSite]:
        """On each way out from a mixed allocation, the first caller that is not mixed."""
        if origin in self._deciders:
            return self._deciders[origin]
        deciders = self._deciders[origin] = set()
        contexts = self._contexts.starting_at[origin]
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
        self, ways: Iterable[_Way], depth: int, least: int
    ) -> tuple[tuple[Caller, ...], int | None]:
        """The largest callers at `depth`, and how many others there are.

        Callers are followed for `least` levels, and beyond those while they are mixed.
        """
        groups = defaultdict(list)
        for way in ways:
            if depth < len(way[1]):
                groups[way[1][depth]].append(way)
        totals = {spot: self._totals(c for c, _ in group) for spot, group in groups.items()}
        idle = {spot: self._idle_bytes(c for c, _ in group) for spot, group in groups.items()}

        def rank(spot: CallSite) -> tuple[int, int, int, int, int, Path]:
            _, _, size, cold_size = totals[spot]
            return -cold_size, -(idle[spot] or 0), -size, spot.line, spot.column, spot.path

        ranked = sorted(groups, key=rank)
        cold = [spot for spot in ranked if totals[spot].verdict in ("cold", "mixed")]
        warm = [spot for spot in ranked if totals[spot].verdict not in ("cold", "mixed")]
        callers = []
        for spot in cold[:MAX_CALLERS] + warm[:MAX_CALLERS]:
            goes_on = depth + 1 < (MAX_CALLER_DEPTH if totals[spot].verdict == "mixed" else least)
            outer = self._callers(groups[spot], depth + 1, least) if goes_on else ((), None)
            name, rest = display_name(spot.symbol), (spot.column, *outer, idle[spot])
            callers.append(Caller(name, spot.path, spot.line, *totals[spot], *rest))
        return tuple(callers), len(groups) - len(callers) or None


def _outside(context: Context, spot: CallSite) -> Sequence[CallSite]:
    """The workspace's spots beyond the innermost frame at `spot`."""
    if spot.in_workspace:
        return context.workspace_stack[context.workspace_stack.index(spot) + 1 :]
    spots = [place.spot for place in context.stack]
    return [outer for outer in spots[spots.index(spot) :] if outer and outer.in_workspace]


def _sum(histograms: Collection[Sequence[int]]) -> tuple[int, ...]:
    """Nothing unless every context has one."""
    return tuple(map(sum, zip_longest(*histograms, fillvalue=0))) if all(histograms) else ()
