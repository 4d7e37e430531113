"""Put the active recordings on one file's lines and functions, or list them as stacks."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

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
from profcore.place.perf.figures import Figures
from profcore.place.perf.frames import FrameResolver, FramesAt, Function, ResolvedFrame
from profcore.problems import Problem
from profcore.source.check import Text, expected_from_dwarf
from profcore.source.inference import is_toolchain
from profcore.source.names import identifier, is_constructor
from profcore.symbolize.perf.profile import PerfProfile
from profcore.wire.bulk import collector_paused

if TYPE_CHECKING:
    from profcore.binary import Binary


class PerfPlacer:
    """Implements `place.base.Placer`. All its recordings must be of one event."""

    def __init__(self, pairings: Sequence[Pairing[PerfProfile]], sources: Sources) -> None:
        self._profiles = [pairing.profile for pairing in pairings]
        self._sources = sources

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
            [self._figures.of_line(path, line) for line in lines],
            [
                self._figures.of_function(f)
                for f in sorted(functions, key=lambda f: (f.line, f.name))
            ],
        )

    def stacks(self) -> Iterator[Stack]:
        """A weight is the period. If that is the same for every sample, it counts the samples."""
        weights = [each for profile in self._profiles for each in profile.weights.values()]
        is_even = len({period / samples for samples, period in weights}) == 1
        stack_frame = cache(self._stack_frame)
        for profile, frames_at in zip(self._profiles, self._frames, strict=True):
            stack_frames = [[stack_frame(frame) for frame in frames] for frames in frames_at]
            for stack, (samples, period) in profile.weights.items():
                frames = tuple(chain.from_iterable(map(stack_frames.__getitem__, stack)))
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
    def _frames(self) -> list[FramesAt]:
        resolver = FrameResolver(self._sources)
        with collector_paused():
            return [[*map(resolver.resolve, profile.code)] for profile in self._profiles]

    @cached_property
    def _frames_by_file(self) -> dict[Path, dict[Function, list[ResolvedFrame]]]:
        """A function is listed under the file of its declaration, and those of its lines."""
        by_file: defaultdict[Path, dict[Function, list[ResolvedFrame]]] = defaultdict(dict)
        for frame in dict.fromkeys(chain.from_iterable(chain.from_iterable(self._frames))):
            for path in {frame.path, frame.function.file}:
                if isinstance(path, Path):
                    by_file[path].setdefault(frame.function, []).append(frame)
        return dict(by_file)

    @cached_property
    def _figures(self) -> Figures:
        with collector_paused():
            return Figures(self._profiles, self._frames)

    def _changed_functions(self, source: SourceText) -> set[Function]:
        """Those whose text is not what one of the binaries was compiled from."""
        text, changed = Text(source.lines), set()
        for function, frames in self._frames_by_file.get(source.path, {}).items():
            for binary in dict.fromkeys(frame.binary for frame in frames if frame.binary):
                in_binary = [frame for frame in frames if frame.binary is binary]
                if not _matches_source(source, text, binary, in_binary):
                    changed.add(function)
        return changed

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
