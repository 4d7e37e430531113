"""Put the active heap profiles on one file's lines, or list them as stacks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from profcore.binary.demangle import display_name
from profcore.errors import errors_as_problems
from profcore.heap import codes as heap_codes
from profcore.heap.classify import Thresholds
from profcore.heap.model import HeapProfile
from profcore.heap.stats import VERDICT_FIELDS, field_list
from profcore.place.base import (
    SOURCE_CHANGED,
    Account,
    Pairing,
    Placement,
    SourceOf,
    Sources,
    SourceText,
    Stack,
    StackFrame,
)
from profcore.place.heap import codes
from profcore.place.heap.account import account_before_placing, bytes_by_site
from profcore.place.heap.contexts import Contexts
from profcore.place.heap.declarations import declarations_of, defined_functions, frames_by_function
from profcore.place.heap.frames import CallSite, Function, Location, ResolvedFrame
from profcore.place.heap.verdicts import AllocationClassifier
from profcore.problems import Problem
from profcore.report.model import LineReport
from profcore.source.check import ExpectedFunction, Text, expected_from_dwarf
from profcore.source.names import is_constructor
from profcore.store import Key, Store
from profcore.symbolize.heap import SymbolizedProfile

if TYPE_CHECKING:
    from profcore.binary import Binary


class HeapPlacer:
    """Implements `place.base.Placer`."""

    def __init__(
        self, pairings: Sequence[Pairing[HeapProfile]], sources: Sources, thresholds: Thresholds
    ) -> None:
        self._pairings = tuple(pairings)
        self._sources = sources
        self._thresholds = thresholds

    def files(self) -> set[Path]:
        return set(self._files.binaries)

    def binaries_of(self, path: Path) -> Sequence[Binary]:
        return list(self._files.binaries.get(path, ()))

    def place(self, source: SourceText) -> Placement:
        if source.path not in self._files.binaries:
            return Placement()
        contexts = self._contexts
        sites = sorted(contexts.sites_in(source.path), key=lambda site: (site.line, site.column))
        withheld = _changed_lines(sites, source)
        lines = [
            LineReport(line, heap=self._classifier.line(list(on_line)))
            for line, on_line in groupby(sites, key=lambda site: site.line)
            if line not in withheld and (source.path, line) not in contexts.ambiguous_lines
        ]
        return Placement(lines, problems=[*contexts.warnings, *contexts.problems_in(source.path)])

    def accounts(self, source_of: SourceOf) -> Sequence[Account]:
        """A context's bytes go by its innermost frame in the workspace, which gets the hint."""
        contexts = self._contexts

        @cache
        def changed_in(path: Path) -> set[int]:
            source = source_of(path)
            return _changed_lines(contexts.sites_in(path), source).union(source.changed_lines)

        accounts = []
        for pairing, its_contexts in zip(self._pairings, contexts.by_pairing, strict=True):
            accounts.append(account := account_before_placing(pairing.profile))
            for site, size in bytes_by_site(its_contexts, account).items():
                if account.source_for(site.path, size, self._sources, source_of):
                    if (site.path, site.line) in contexts.ambiguous_lines:
                        account.withheld[codes.AMBIGUOUS.name] += size
                    elif site.line in changed_in(site.path):
                        account.withheld[SOURCE_CHANGED] += size
                    else:
                        account.placed += size
                        is_matched = (site.path, site.line) in contexts.matched_lines
                        account.matched += size if is_matched else 0
        return accounts

    def stacks(self) -> Iterator[Stack]:
        frame_of = cache(_stack_frame)
        for context in self._contexts.all:
            frames = tuple(map(frame_of, reversed(context.stack)))
            cold = self._classifier.class_of(context) == "cold"
            yield Stack(frames, context.stats.total_size, cold, blocks=context.stats.alloc_count)

    def problems(self) -> Sequence[Problem]:
        problems = list(self._files.problems)
        for pairing in self._pairings:
            with errors_as_problems(problems, pairing.path):
                problems += _problems_of(pairing)
        return list(dict.fromkeys(problems))

    @cached_property
    def _files(self) -> _SourceFiles:
        return _SourceFiles({b: None for p in self._pairings for b in p.binaries}, self._sources)

    @cached_property
    def _contexts(self) -> Contexts:
        """Stored, so that the placer for new thresholds has only to classify them again."""
        inputs = self._pairings, self._files.locations
        binaries = tuple(binary for pairing in self._pairings for binary in pairing.binaries)
        store = binaries[0].store if binaries else Store()
        return store.get(
            Key("heap contexts", binaries),
            lambda: (inputs, Contexts(*inputs)),
            is_current=lambda stored: stored[0] == inputs,
        )[1]

    @cached_property
    def _classifier(self) -> AllocationClassifier:
        return AllocationClassifier(self._contexts, self._thresholds)


class _SourceFiles:
    """The source files that the binaries name."""

    def __init__(self, binaries: Iterable[Binary], sources: Sources) -> None:
        self.locations: dict[str, Location] = {}
        self.binaries: dict[Path, dict[Binary, None]] = defaultdict(dict)
        self.problems: list[Problem] = []
        for binary in binaries:
            recorded_paths: set[str] = set()
            with errors_as_problems(self.problems, binary.path):
                recorded_paths = binary.dwarf.source_files() if binary.dwarf else set()
            for recorded in recorded_paths:
                if path := sources.locate(recorded):
                    self.locations[recorded] = Location(path, sources.in_workspace(path))
                    self.binaries[path][binary] = None


def _problems_of(pairing: Pairing[HeapProfile]) -> Iterator[Problem]:
    profile = pairing.profile
    if profile.estimates_density:
        message = "records no access density, so it is estimated from each context's totals"
        yield heap_codes.ESTIMATED_DENSITY.problem(pairing.path, message)
    if isinstance(profile, SymbolizedProfile):
        yield from profile.quick_problems
        return
    if profile.contexts and (missing := VERDICT_FIELDS - profile.fields):
        message = f"lacks {field_list(missing)}, so none of its allocations is shown"
        yield heap_codes.MISSING_FIELDS.problem(pairing.path, message)
    elif empty := sum(not context.stats.alloc_count for context in profile.contexts.values()):
        message = f"has no AllocCount for {empty:,} of its contexts, which are left off"
        yield heap_codes.MISSING_FIELDS.problem(pairing.path, message)
    # Symbols settle most cases, and are far quicker to read than declarations.
    functions = frames_by_function(profile)
    unknown = {guid for guid, frames in functions.items() if any(not f.inlined for f in frames)}
    unknown.difference_update(*map(defined_functions, pairing.binaries))
    if unknown and (count := len(unknown) - len(declarations_of(pairing.binaries, unknown))):
        message = f"no binary defines {count:,} of its {len(functions):,} functions"
        yield codes.UNKNOWN_FUNCTIONS.problem(pairing.path, message)


def _stack_frame(frame: ResolvedFrame) -> StackFrame:
    name = display_name(frame.symbol)
    if frame.location and frame.location.in_workspace:
        return StackFrame(name, frame.location.path, frame.site.line if frame.site else None)
    return StackFrame(name)


def _changed_lines(sites: Iterable[CallSite], source: SourceText) -> set[int]:
    """The lines of the call sites in functions whose text has changed since the build."""
    by_function: dict[Function, list[CallSite]] = defaultdict(list)
    for site in sites:
        for function in site.functions:
            by_function[function].append(site)
    text = Text(source.lines)
    return {
        site.line
        for function, own in by_function.items()
        if not source.matches_source(_expected_text(function, own, text))
        for site in own
    }


def _expected_text(function: Function, sites: Sequence[CallSite], text: Text) -> ExpectedFunction:
    binary, symbol, line = function
    name = display_name(symbol)
    # An implicit constructor or operator makes its calls on the line of its class.
    may_be_implicit = ("operator" in name or is_constructor(name)) and any(
        site.line == line for site in sites
    )
    positions = [(site.line, site.column) for site in sites]
    is_named = line is not None and not may_be_implicit
    return expected_from_dwarf(
        binary, name, line or sites[0].line, positions, text, is_named=is_named
    )
