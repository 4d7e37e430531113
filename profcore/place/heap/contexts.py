"""Every allocation context by the places that it passes through. Thresholds play no part here."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from profcore.binary.demangle import display_name
from profcore.errors import errors_as_problems
from profcore.heap.model import HeapProfile
from profcore.heap.stats import ACCESS_DENSITY, VERDICT_FIELDS, Stats, add
from profcore.place.base import Pairing
from profcore.place.heap import codes
from profcore.place.heap.declarations import resolve
from profcore.place.heap.frames import CallSite, Function, Locations, ResolvedFrame, ResolvedFrames
from profcore.problems import Problem
from profcore.symbolize.heap import Call, SymbolizedProfile
from profcore.wire.bulk import collector_paused

if TYPE_CHECKING:
    from profcore.binary import Binary

# The runtime counts time from the last whole second before the program started.
_CLOCK_LEAD = 1000


class Run(NamedTuple):
    """What one profile says of itself. Times are in milliseconds."""

    longest_lifetime: float
    least_duration: float
    counts_accesses: bool


@dataclass(eq=False, slots=True)
class Context:
    stack: tuple[ResolvedFrame, ...]  # Innermost first.
    workspace_stack: tuple[CallSite, ...]  # Its spots in the workspace.
    stats: Stats
    run: Run


class Contexts:
    def __init__(self, pairings: Sequence[Pairing[HeapProfile]], where: Locations) -> None:
        self.all: list[Context] = []
        self.warnings: list[Problem] = []  # About whole profiles, and not known before now.
        self.doubtful_lines: set[tuple[Path, int]] = set()
        self._problems: dict[Path | None, set[Problem]] = defaultdict(set)
        self._where = where
        self._places = ResolvedFrames()
        with collector_paused():
            for pairing in pairings:
                with errors_as_problems(self.warnings, pairing.path):
                    self._add(pairing)
            self.starting_at: dict[CallSite, list[Context]] = defaultdict(list)
            self.through: dict[CallSite, list[Context]] = defaultdict(list)
            for context in self.all:
                if context.workspace_stack:
                    self.starting_at[context.workspace_stack[0]].append(context)
                for spot in {place.spot for place in context.stack}:
                    if spot:
                        self.through[spot].append(context)
        self._spots: dict[Path, list[CallSite]] = defaultdict(list)
        for spot in self.through:
            self._spots[spot.path].append(spot)

    def spots_in(self, path: Path) -> Sequence[CallSite]:
        return self._spots.get(path, ())

    def problems_in(self, path: Path) -> list[Problem]:
        return sorted(self._problems.get(path, ()), key=lambda p: (p.line or 0, p.message))

    def _add(self, pairing: Pairing[HeapProfile]) -> None:
        profile = pairing.profile
        if not profile.fields >= VERDICT_FIELDS:
            return
        if isinstance(profile, SymbolizedProfile):
            stacks = self._by_address(profile)
            self.warnings += (p for p in profile.problems() if p not in profile.quick_problems)
        else:
            stacks = self._by_guid(pairing)
        run = _run_of(stacks.values(), profile)
        for stack, stats in stacks.items():
            workspace_stack = tuple([p.spot for p in stack if p.spot and p.spot.in_workspace])
            if stats.alloc_count:
                self.all.append(Context(stack, workspace_stack, stats, run))
        places = set().union(*stacks)
        self._note(filter(None, map(_lacking_line, places)))
        self._note(_folded(places))

    def _by_address(self, profile: SymbolizedProfile) -> Mapping[tuple[ResolvedFrame, ...], Stats]:
        calls = set(chain.from_iterable(profile.chains))
        places = {call: self._places_of(call) for call in calls}
        stacks: dict[tuple[ResolvedFrame, ...], Stats] = {}
        for calls_made, stats in profile.chains.items():
            stack = tuple(chain.from_iterable(map(places.__getitem__, calls_made)))
            stacks[stack] = add(stacks[stack], stats) if stack in stacks else stats
        return stacks

    def _places_of(self, call: Call) -> list[ResolvedFrame]:
        places = []
        for frame in call.sources:
            location = self._where.get(frame.file or "")
            declared_here = self._where.get(frame.decl_file or "") == location
            decl_line = frame.decl_line if declared_here else None
            function = Function(call.binary, frame.symbol or "?", decl_line)
            key = frame.inlined, location or frame.file
            places.append(self._places.at(function, location, frame.line, frame.column, key))
        return places

    def _by_guid(self, pairing: Pairing[HeapProfile]) -> Mapping[tuple[ResolvedFrame, ...], Stats]:
        profile = pairing.profile
        resolved = resolve(profile, pairing.path, pairing.binaries, self._where, self._places)
        self._note(resolved.problems)
        self.doubtful_lines |= resolved.doubtful_lines
        return {
            tuple(map(resolved.places.__getitem__, stack)): context.stats
            for stack, context in profile.contexts.items()
        }

    def _note(self, problems: Iterable[Problem]) -> None:
        for problem in problems:
            self._problems[problem.path].add(problem)


def _run_of(contexts: Iterable[Stats], profile: HeapProfile) -> Run:
    longest, last_free = 0.0, 0
    for stats in contexts:
        average = stats.total_lifetime / (stats.alloc_count or 1)
        longest = max(longest, average, stats.max_lifetime)
        last_free = max(last_free, stats.dealloc_timestamp)
    return Run(longest, max(longest, last_free - _CLOCK_LEAD), profile.fields >= ACCESS_DENSITY)


def _lacking_line(place: ResolvedFrame) -> Problem | None:
    """The optimiser drops the line when it folds calls on different lines into one."""
    if place.spot or not (place.function and place.location and place.location.in_workspace):
        return None
    if place.symbol.startswith("_GLOBAL__"):  # It runs the initializers, which have their lines.
        return None
    message = f"{display_name(place.symbol)} allocates through a call that has no line"
    return codes.NO_LINE.problem(place.location.path, message, line=place.function.line)


def _folded(places: Iterable[ResolvedFrame]) -> Iterator[Problem]:
    """The linker can keep one copy of functions whose code is the same, with one's lines."""
    aliases_in = cache(_aliases)
    for place in places:
        if place.function and place.spot and place.spot.in_workspace:
            name = place.symbol
            if aliases := aliases_in(place.function.binary).get(name):
                others = sorted(set(map(display_name, aliases)) - {display_name(name)})
                if others:
                    message = (
                        f"{display_name(name)} shares its code with {others[0]}, "
                        "so its lines show the allocations of both"
                    )
                    yield codes.FOLDED.problem(place.spot.path, message, line=place.spot.line)


def _aliases(binary: Binary) -> dict[str, list[str]]:
    """For each symbol that shares its address, all the names there."""
    names = defaultdict(list)
    for name, address, _ in binary.symbols:
        names[address].append(name)
    return {name: shared for shared in names.values() if len(shared) > 1 for name in shared}
