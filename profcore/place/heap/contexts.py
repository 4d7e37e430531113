"""Index allocation contexts by the call sites on their stacks. No threshold affects the result."""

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
from profcore.heap.stats import ACCESS_DENSITY, ACCESSES, VERDICT_FIELDS, Stats, add
from profcore.place.base import Pairing
from profcore.place.heap import codes
from profcore.place.heap.declarations import resolve_frames
from profcore.place.heap.frames import CallSite, FrameTable, Function, ResolvedFrame, SourceFiles
from profcore.problems import Problem
from profcore.symbolize.heap import Call, SymbolizedProfile
from profcore.wire.bulk import collector_paused

if TYPE_CHECKING:
    from profcore.binary import Binary

# Timestamps count from the last whole second before the program started, so they can be this many
# milliseconds too high. See `GetTimestamp` in compiler-rt's memprof_allocator.cpp.
_MAX_CLOCK_ERROR = 1000


class Run(NamedTuple):
    """What a profile shows of the run that it recorded. Times are in milliseconds."""

    min_duration: float  # The run took at least this long.
    has_access_density: bool
    has_access_counts: bool


@dataclass(eq=False, slots=True)
class Context:
    """One call stack that allocated, with the statistics of its blocks (a `MemInfoBlock`)."""

    stack: tuple[ResolvedFrame, ...]  # Innermost first.
    workspace_stack: tuple[CallSite, ...]  # The call sites of `stack` that are in the workspace.
    stats: Stats
    run: Run


class Contexts:
    """The contexts of all active heap profiles."""

    def __init__(self, pairings: Sequence[Pairing[HeapProfile]], files: SourceFiles) -> None:
        self.all: list[Context] = []
        self.by_pairing: list[list[Context]] = []
        self.warnings: list[Problem] = []  # About whole profiles, found while resolving frames.
        self.ambiguous_lines: set[tuple[Path, int]] = set()
        self.matched_lines: set[tuple[Path, int]] = set()  # In functions that have changed.
        self._problems: dict[Path | None, set[Problem]] = defaultdict(set)
        self._files = files
        self._table = FrameTable(files)
        with collector_paused():
            for pairing in pairings:
                first = len(self.all)
                with errors_as_problems(self.warnings, pairing.path):
                    self._add(pairing)
                self.by_pairing.append(self.all[first:])
            # By their innermost call site in the workspace, and by each call site on their stacks.
            self.starting_at: dict[CallSite, list[Context]] = defaultdict(list)
            self.through: dict[CallSite, list[Context]] = defaultdict(list)
            for context in self.all:
                if context.workspace_stack:
                    self.starting_at[context.workspace_stack[0]].append(context)
                for site in {frame.site for frame in context.stack}:
                    if site:
                        self.through[site].append(context)
        self._sites: dict[Path, list[CallSite]] = defaultdict(list)
        for site in self.through:
            self._sites[site.path].append(site)

    def sites_in(self, path: Path) -> Sequence[CallSite]:
        return self._sites.get(path, ())

    def problems_in(self, path: Path) -> list[Problem]:
        return sorted(self._problems.get(path, ()), key=lambda p: (p.line or 0, p.message))

    def _add(self, pairing: Pairing[HeapProfile]) -> None:
        profile = pairing.profile
        if not profile.fields >= VERDICT_FIELDS:
            return
        if isinstance(profile, SymbolizedProfile):
            stacks = self._stacks_by_address(profile)
            self.warnings += (p for p in profile.problems() if p not in profile.quick_problems)
            self.warnings += filter(None, [profile.cut_stacks()])
        else:
            stacks = self._stacks_by_guid(pairing)
        run = _run_of(stacks.values(), profile)
        for stack, stats in stacks.items():
            workspace_stack = tuple([f.site for f in stack if f.site and f.site.in_workspace])
            if stats.alloc_count:
                self.all.append(Context(stack, workspace_stack, stats, run))
        frames = set().union(*stacks)
        self._add_problems(filter(None, map(_no_line_problem, frames)))
        self._add_problems(_folding_problems(frames))

    def _stacks_by_address(
        self, profile: SymbolizedProfile
    ) -> Mapping[tuple[ResolvedFrame, ...], Stats]:
        calls = set(chain.from_iterable(profile.chains))
        frames = {call: self._frames_of(call) for call in calls}
        stacks: dict[tuple[ResolvedFrame, ...], Stats] = {}
        for calls_made, stats in profile.chains.items():  # Equal frames are one context.
            stack = tuple(chain.from_iterable(map(frames.__getitem__, calls_made)))
            stacks[stack] = add(stacks[stack], stats) if stack in stacks else stats
        return stacks

    def _frames_of(self, call: Call) -> list[ResolvedFrame]:
        frames = []
        for source in call.sources:
            file = self._files.get(source.file or "")
            declared_here = self._files.get(source.decl_file or "") == file
            decl_line = source.decl_line if declared_here else None
            function = Function(call.binary, source.symbol or "?", decl_line)
            position = source.file, source.line, source.column
            frames.append(self._table.intern(function, *position, source.inlined))
        return frames

    def _stacks_by_guid(
        self, pairing: Pairing[HeapProfile]
    ) -> Mapping[tuple[ResolvedFrame, ...], Stats]:
        profile = pairing.profile
        resolved = resolve_frames(pairing, self._files, self._table)
        self._add_problems(resolved.problems)
        self.ambiguous_lines |= resolved.ambiguous_lines
        self.matched_lines |= resolved.matched_lines
        return {
            tuple(map(resolved.frames.__getitem__, stack)): context.stats
            for stack, context in profile.contexts.items()
        }

    def _add_problems(self, problems: Iterable[Problem]) -> None:
        for problem in problems:
            self._problems[problem.path].add(problem)


def _run_of(contexts: Iterable[Stats], profile: HeapProfile) -> Run:
    longest, last_free = 0.0, 0
    for stats in contexts:
        average = stats.total_lifetime / (stats.alloc_count or 1)
        longest = max(longest, average, stats.max_lifetime)
        last_free = max(last_free, stats.dealloc_timestamp)
    duration, fields = max(longest, last_free - _MAX_CLOCK_ERROR), profile.fields
    return Run(duration, fields >= ACCESS_DENSITY, fields >= ACCESSES)


def _no_line_problem(frame: ResolvedFrame) -> Problem | None:
    """When the optimiser merges calls from different lines into one, it gives that line 0."""
    if frame.site or not (frame.function and frame.location and frame.location.in_workspace):
        return None
    if frame.symbol.startswith("_GLOBAL__"):  # It only calls initializers, which have lines.
        return None
    message = f"{display_name(frame.symbol)} allocates through a call that has no line"
    return codes.NO_LINE.problem(frame.location.path, message, line=frame.function.line)


def _folding_problems(frames: Iterable[ResolvedFrame]) -> Iterator[Problem]:
    """Identical code folding (--icf) keeps one function's code and lines for several functions."""
    aliases_in = cache(_aliases)
    for frame in frames:
        if frame.function and frame.site and frame.site.in_workspace:
            name = frame.symbol
            if aliases := aliases_in(frame.function.binary).get(name):
                others = sorted(set(map(display_name, aliases)) - {display_name(name)})
                if others:
                    message = (
                        f"{display_name(name)} shares its code with {others[0]}, "
                        "so its lines show the allocations of both"
                    )
                    yield codes.FOLDED.problem(frame.site.path, message, line=frame.site.line)


def _aliases(binary: Binary) -> dict[str, list[str]]:
    """For each symbol that shares its address, all the names there."""
    names = defaultdict(list)
    for name, address, _ in binary.symbols:
        names[address].append(name)
    return {name: shared for shared in names.values() if len(shared) > 1 for name in shared}
