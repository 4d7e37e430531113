"""Put the active recordings on one file's lines and functions, or list them as stacks."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from profcore.place.base import (
    NO_LINE,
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
from profcore.place.perf.frames import FrameResolver, Function, ResolvedFrame
from profcore.place.perf.totals import StackTotals, Totals, Weight
from profcore.problems import Problem
from profcore.report.model import (
    FunctionReport,
    FunctionSamples,
    LineReport,
    LineSamples,
    SampledCall,
)
from profcore.source.check import Text, expected_from_dwarf
from profcore.source.inference import is_toolchain
from profcore.source.names import common_name, identifier, is_constructor
from profcore.symbolize.perf.profile import PerfProfile
from profcore.wire.bulk import collector_paused
from profcore.wire.cutoffs import Heat

if TYPE_CHECKING:
    from profcore.binary import Binary

HOT_SHARE = 0.01
MAX_CALLS = 10  # Of the callers, and of the callees, of one line or function.

Samples = TypeVar("Samples", LineSamples, FunctionSamples)


class PerfPlacer:
    """Implements `place.base.Placer`. All its recordings must be of one event."""

    def __init__(self, pairings: Sequence[Pairing[PerfProfile]], sources: Sources) -> None:
        self._profiles = [pairing.profile for pairing in pairings]
        self._sources = sources
        self._period = sum(profile.event.period for profile in self._profiles)
        self._has_stacks = all(profile.has_stacks for profile in self._profiles)
        self._line_numbers: defaultdict[tuple[Path | None, int], int] = defaultdict(
            count().__next__
        )
        self._function_numbers: defaultdict[Function, int] = defaultdict(count().__next__)

    def files(self) -> set[Path]:
        return set(self._frames_by_file)

    def binaries_of(self, path: Path) -> Sequence[Binary]:
        frames = chain.from_iterable(self._frames_by_file.get(path, {}).values())
        return list(dict.fromkeys(frame.binary for frame in frames if frame.binary))

    def place(self, source: SourceText) -> Placement:
        path, by_function = source.path, self._frames_by_file.get(source.path, {})
        changed = self._changed_functions(source)

        def lines_of(functions: Iterable[Function]) -> set[int]:
            frames = chain.from_iterable(by_function[function] for function in functions)
            return {frame.line for frame in frames if frame.path == path and frame.line}

        lines = sorted(lines_of(by_function) - lines_of(changed))
        functions = [f for f in by_function if f.file == path and f not in changed]
        return Placement(
            [self._line_report(path, line) for line in lines],
            [self._function_report(f) for f in sorted(functions, key=lambda f: (f.line, f.name))],
        )

    def stacks(self) -> Iterator[Stack]:
        """A weight is the period. If that is the same for every sample, it counts the samples."""
        weights = [each for profile in self._profiles for each in profile.weights.values()]
        is_even = len({period / samples for samples, period in weights}) == 1
        stack_frame = cache(self._stack_frame)
        for profile, frames_at in zip(self._profiles, self._frames, strict=True):
            outward = [[stack_frame(frame) for frame in frames] for frames in frames_at]
            for stack, (samples, period) in profile.weights.items():
                frames = tuple(chain.from_iterable(map(outward.__getitem__, stack)))
                yield Stack(frames[::-1], samples if is_even else period, samples=samples)

    def problems(self) -> Sequence[Problem]:
        return [problem for profile in self._profiles for problem in profile.problems]

    def accounts(self, source_of: SourceOf) -> Sequence[Account]:
        """Each sample goes by its innermost frame."""
        changed_in = cache(lambda path: self._changed_functions(source_of(path)))
        accounts = []
        for profile, frames_at in zip(self._profiles, self._frames, strict=True):
            accounts.append(account := Account(profile.event.samples))
            for index, samples in _own_samples(profile).items():
                code, frame = profile.code[index], frames_at[index][0]
                recorded = code.frames[0].file
                if code.is_system or (not frame.path and is_toolchain(recorded or "")):
                    account.outside += samples
                elif not recorded:
                    account.withheld[code.why_no_line or NO_LINE] += samples
                elif source := account.source_for(frame.path, samples, self._sources, source_of):
                    changed = changed_in(source.path)  # This fills in `changed_lines`.
                    if frame.function in changed or frame.line in source.changed_lines:
                        account.withheld[SOURCE_CHANGED] += samples
                    elif frame.line or frame.function.file == source.path:
                        account.placed += samples
                    else:
                        account.withheld[NO_LINE] += samples
        return accounts

    @cached_property
    def _frames(self) -> list[list[list[ResolvedFrame]]]:
        """For each profile, the frames at each of its addresses."""
        resolver = FrameResolver(self._sources)
        with collector_paused():
            return [[*map(resolver.resolve, profile.code)] for profile in self._profiles]

    @cached_property
    def _frames_by_file(self) -> dict[Path, dict[Function, list[ResolvedFrame]]]:
        """A function is listed under the file of its declaration, and those of its lines."""
        by_file: defaultdict[Path, dict[Function, list[ResolvedFrame]]] = defaultdict(dict)
        for frame in self._distinct_frames:
            for path in {frame.path, frame.function.file}:
                if isinstance(path, Path):
                    by_file[path].setdefault(frame.function, []).append(frame)
        return dict(by_file)

    @cached_property
    def _distinct_frames(self) -> list[ResolvedFrame]:
        return [*dict.fromkeys(chain.from_iterable(chain.from_iterable(self._frames)))]

    @cached_property
    def _totals(self) -> StackTotals:
        totals, lines, functions = StackTotals(), self._line_numbers, self._function_numbers
        with collector_paused():
            for profile, frames_at in zip(self._profiles, self._frames, strict=True):
                numbered = [
                    [(lines[frame.path, frame.line], functions[frame.function]) for frame in frames]
                    for frames in frames_at
                ]
                totals.add(numbered, profile.weights)
        return totals

    @cached_property
    def _names(self) -> dict[int, str]:
        """By the function's number. Several instantiations go by what their names share."""
        names: defaultdict[int, set[str]] = defaultdict(set)
        for frame in self._distinct_frames:
            names[self._function_numbers[frame.function]].add(frame.name)
        return {
            number: common_name(sorted(_without_bare_name(found)))
            for number, found in names.items()
        }

    def _changed_functions(self, source: SourceText) -> set[Function]:
        """Those whose text is not what one of the binaries was compiled from."""
        text, changed = Text(source.lines), set()
        for function, frames in self._frames_by_file.get(source.path, {}).items():
            for binary in dict.fromkeys(frame.binary for frame in frames if frame.binary):
                in_binary = [frame for frame in frames if frame.binary is binary]
                if not _matches_source(source, text, binary, in_binary):
                    changed.add(function)
        return changed

    def _line_report(self, path: Path, line: int) -> LineReport:
        totals = self._totals.lines[self._line_numbers[path, line]]
        samples = LineSamples(
            totals.own.samples,
            totals.inclusive.samples,
            self._share(totals.own),
            self._share(totals.inclusive),
            self._heat(totals.own),
        )
        return LineReport(line, samples=self._with_calls(samples, totals, None))

    def _function_report(self, function: Function) -> FunctionReport:
        number = self._function_numbers[function]
        totals = self._totals.functions[number]
        samples = FunctionSamples(
            totals.inclusive.samples,
            self._share(totals.inclusive),
            self._heat(totals.inclusive),
            own_samples=totals.own.samples,
            own_share=self._share(totals.own),
        )
        samples = self._with_calls(samples, totals, number)
        return FunctionReport(self._names[number], function.line, samples=samples)

    def _with_calls(self, samples: Samples, totals: Totals, itself: int | None) -> Samples:
        """Without stacks, the only calls that are known are the inlined ones."""
        has_stacks = self._has_stacks
        misses_callers = any(profile.misses_callers for profile in self._profiles)
        return replace(
            samples,
            sample_event=self._profiles[0].event.name,
            total_samples=totals.total.samples if has_stacks else None,
            total_share=self._share(totals.total) if has_stacks else None,
            total_at_least=(has_stacks and misses_callers) or None,
            sample_callers=self._calls(totals.callers, itself),
            sample_callees=self._calls(totals.callees, itself),
        )

    def _calls(self, weights: Mapping[int, Weight], itself: int | None) -> tuple[SampledCall, ...]:
        calls = [
            SampledCall(self._names[number], weight.samples, self._share(weight))
            for number, weight in weights.items()
            if number != itself
        ]
        return tuple(sorted(calls, key=lambda call: (-call.share, call.name))[:MAX_CALLS])

    def _share(self, weight: Weight) -> float:
        return min(weight.period / self._period, 1.0) if self._period else 0.0

    def _heat(self, weight: Weight) -> Heat | None:
        return "hot" if self._share(weight) >= HOT_SHARE else None

    def _stack_frame(self, frame: ResolvedFrame) -> StackFrame:
        path, line = frame.function.file or frame.path, frame.function.line
        if not (isinstance(path, Path) and self._sources.in_workspace(path)):
            return StackFrame(frame.name)
        return StackFrame(frame.name, path, (frame.path == path and frame.line) or line or None)


def _own_samples(profile: PerfProfile) -> Counter[int]:
    samples: Counter[int] = Counter()
    for stack, weight in profile.weights.items():
        samples[stack[0]] += weight[0]
    return samples


def _without_bare_name(names: set[str]) -> set[str]:
    """GCC gives a local function's inlined copies no mangled name, so no parameters either."""
    return {name for name in names if "(" in name} or names


def _matches_source(
    source: SourceText, text: Text, binary: Binary, frames: Sequence[ResolvedFrame]
) -> bool:
    """Whether the text has the function's name on its line, and tokens where it has code."""
    function, name = frames[0].function, frames[0].name
    positions = sorted({(f.line, f.column) for f in frames if f.path == source.path and f.line})
    is_here = function.file == source.path
    line = function.line if is_here else min(positions, default=(1, 0))[0]
    # The compiler may have written these itself, and declared them on the line of their class.
    may_be_implicit = identifier(name) == "operator" or "~" in name or is_constructor(name)
    is_named = is_here and frames[0].is_declared and not may_be_implicit
    expected = expected_from_dwarf(binary, name, line, positions, text, is_named=is_named)
    return source.matches_source(expected)
