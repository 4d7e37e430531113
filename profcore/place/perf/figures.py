"""The figures of every line and function, over all the recordings that are shown."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from profcore.place.perf.frames import FramesAt, Function, ResolvedFrame
from profcore.place.perf.totals import StackTotals, Totals, Weight
from profcore.report.model import (
    FunctionReport,
    FunctionSamples,
    LineReport,
    LineSamples,
    SampledCall,
)
from profcore.source.names import common_name
from profcore.symbolize.perf.profile import PerfProfile
from profcore.wire.cutoffs import Heat

HOT_SHARE = 0.01
MAX_CALLS = 10  # Of the callers, and of the callees, of one line or function.

Samples = TypeVar("Samples", LineSamples, FunctionSamples)


class Figures:
    def __init__(self, profiles: Sequence[PerfProfile], frames: Sequence[FramesAt]) -> None:
        """`frames` has one entry for each profile."""
        self._event = profiles[0].event.name
        self._period = sum(profile.event.period for profile in profiles)
        self._has_stacks = all(profile.has_stacks for profile in profiles)
        self._misses_callers = any(profile.misses_callers for profile in profiles)
        self._line_numbers: dict[tuple[Path | None, int], int] = {}
        self._function_numbers: dict[Function, int] = {}
        self._instantiations: defaultdict[int, set[str]] = defaultdict(set)
        self._totals = StackTotals()
        for profile, frames_at in zip(profiles, frames, strict=True):
            self._totals.add([[*map(self._number, each)] for each in frames_at], profile.weights)
        self._names = {number: _name_of(names) for number, names in self._instantiations.items()}

    def of_line(self, path: Path, line: int) -> LineReport:
        totals = self._totals.lines[self._line_numbers[path, line]]
        samples = LineSamples(
            totals.own.samples,
            totals.inclusive.samples,
            self._share(totals.own),
            self._share(totals.inclusive),
            self._heat(totals.own),
        )
        return LineReport(line, samples=self._with_calls(samples, totals, None))

    def of_function(self, function: Function) -> FunctionReport:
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

    def _number(self, frame: ResolvedFrame) -> tuple[int, int]:
        """Give its line and its function a number each, if they have none yet."""
        lines, functions = self._line_numbers, self._function_numbers
        function = functions.setdefault(frame.function, len(functions))
        self._instantiations[function].add(frame.name)
        return lines.setdefault((frame.path, frame.line), len(lines)), function

    def _with_calls(self, samples: Samples, totals: Totals, itself: int | None) -> Samples:
        """Without stacks, the only calls that are known are the inlined ones."""
        has_stacks = self._has_stacks
        return replace(
            samples,
            sample_event=self._event,
            total_samples=totals.total.samples if has_stacks else None,
            total_share=self._share(totals.total) if has_stacks else None,
            total_at_least=(has_stacks and self._misses_callers) or None,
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


def _name_of(instantiations: set[str]) -> str:
    """GCC gives a local function's inlined copies no mangled name, and so no parameters."""
    return common_name(sorted({name for name in instantiations if "(" in name} or instantiations))
