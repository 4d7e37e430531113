"""The sum of some of a merge's inputs. Any grouping of them gives the same whole."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Any, NamedTuple, Protocol

from profcore.errors import IncompatibleProfiles, ProfileError, blaming
from profcore.problems import Problem
from profcore.profiles.binaries import BinaryFinder, Places
from profcore.profiles.doubling import total_of
from profcore.profiles.inputs import Source
from profcore.profiles.read import Profile, read_known
from profcore.profiles.sniff import KIND_NAMES, Kind, ProfileInfo
from profcore.wire.bulk import collector_paused
from profcore.wire.files import InputFile

_LARGEST_REUSED_BUFFER = 31 << 20


class Merger(Protocol):
    """What the `merge` module of each kind offers."""

    def add(self, profile: Any, weight: int, path: Path) -> None: ...
    def absorb(self, other: Any) -> None: ...
    def finish(self) -> tuple[Any, list[Problem]]: ...


class Setup(NamedTuple):
    """What every process of one merge is told."""

    places: Places
    max_traces: int
    cores: int = 1  # For symbolizing one heap profile.


class PartialMerge:
    def __init__(self, max_traces: int) -> None:
        self._max_traces = max_traces
        self.merged = 0
        self.failures: list[ProfileError] = []
        self.totals: dict[Source, int] = {}  # Of the files that may be earlier merges.
        self._mergers: dict[Kind, Merger] = {}

    def add(self, source: Source, finder: BinaryFinder, cores: int) -> None:
        """A bad file becomes a failure. Files that do not mix raise: neither is the bad one."""
        path = Path(source.path)
        try:
            with blaming(path):
                # Heap data that shares a file with counts is checked in full here, so a file
                # is never added by half.
                profile = read_known(InputFile.at(path), source.info, finder, cores)
                is_suspect = source.in_folder and source.info.format != "raw"
                totals = {source: total_of(profile)} if is_suspect else {}
                for kind in source.info.kinds:
                    merger = self._mergers.get(kind) or self._new_merger(kind)
                    merger.add(getattr(profile, kind), source.weight, path)
                    self._mergers[kind] = merger
            self.merged += 1
            self.totals |= totals
        except IncompatibleProfiles:
            raise
        except ProfileError as error:
            # A bare copy: the traceback would keep the file's contents alive.
            self.failures.append(type(error)(error.cause, error.path, error.line, error.remedy))

    def absorb(self, other: PartialMerge) -> None:
        """`other` must not be used afterwards."""
        self.merged += other.merged
        self.failures += other.failures
        self.totals |= other.totals
        for kind, merger in other._mergers.items():
            if self._mergers.setdefault(kind, merger) is not merger:
                self._mergers[kind].absorb(merger)

    def finish(self, default: Kind) -> Profile:
        """With no input merged, the result is an empty profile of the `default` kind."""
        mergers = self._mergers or {default: self._new_merger(default)}
        parts: dict[str, Any] = {}
        problems: list[Problem] = []
        kinds = tuple(kind for kind in KIND_NAMES if kind in mergers)
        for kind in kinds:
            parts[kind], found = mergers[kind].finish()
            problems += found
        return Profile(ProfileInfo(kinds, "merged", None), problems=tuple(problems), **parts)

    def _new_merger(self, kind: Kind) -> Merger:
        if kind == "instr":
            from profcore.instr.merge import Merger as InstrMerger

            return InstrMerger(self._max_traces)
        if kind == "heap":
            from profcore.heap.merge import Merger as HeapMerger

            return HeapMerger()
        from profcore.sample.merge import Merger as SampleMerger

        return SampleMerger()


def merge_share(
    sources: Iterable[Source], setup: Setup, advance: Callable[[int], None] | None = None
) -> PartialMerge:
    # Freeing one large block teaches glibc to reuse the buffers of each file. Otherwise it asks
    # the kernel for new ones, which takes as long as adding up raw runs does.
    bytes(_LARGEST_REUSED_BUFFER)
    total, finder = PartialMerge(setup.max_traces), BinaryFinder(setup.places)
    with collector_paused():
        for source in sources:
            total.add(source, finder, setup.cores)
            if advance:
                advance(1)
    return total


def merge_on_two_threads(
    sources: Sequence[Source], setup: Setup, advance: Callable[[int], None]
) -> PartialMerge:
    """Each thread takes the next file that is left. Only the caller's calls `advance`."""
    left, unreported = deque(sources), deque[int]()
    outcomes: list[PartialMerge | BaseException] = []

    def next_files() -> Iterator[Source]:
        with suppress(IndexError):
            while True:
                yield left.popleft()

    def assist() -> None:
        try:
            outcomes.append(merge_share(next_files(), setup, unreported.append))
        except BaseException as error:
            outcomes.append(error)
            left.clear()

    def report(files: int) -> None:
        advance(files + sum(unreported.pop() for _ in range(len(unreported))))

    assistant = Thread(target=assist)
    assistant.start()
    try:
        total = merge_share(next_files(), setup, report)
    finally:
        left.clear()
        assistant.join()
    if isinstance(outcomes[0], BaseException):
        raise outcomes[0]
    total.absorb(outcomes[0])
    report(0)
    return total
