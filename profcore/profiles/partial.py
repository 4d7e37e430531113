"""The sum of some of a merge's inputs. Any grouping of them gives the same whole."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, cast

from profcore.errors import IncompatibleProfiles, ProfileError, with_error_path
from profcore.problems import Problem
from profcore.profiles.binaries import BinaryFinder, Places
from profcore.profiles.doubling import total_of
from profcore.profiles.inputs import Source
from profcore.profiles.read import Profile, read_known
from profcore.profiles.sniff import KIND_NAMES, Kind, ProfileInfo
from profcore.wire.bulk import collector_paused, reuse_large_buffers
from profcore.wire.files import InputFile
from profcore.wire.forking import share_with_forks

if TYPE_CHECKING:
    from profcore.instr.merge import Merger as InstrMerger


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
    checks_names: bool = True  # Of raw runs. If not, whoever absorbs the sum does.


class PartialMerge:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self.merged = 0
        self.failures: list[ProfileError] = []
        self.totals: dict[Source, int] = {}  # Of the files that may be earlier merges.
        self._mergers: dict[Kind, Merger] = {}

    def add(self, source: Source, finder: BinaryFinder) -> None:
        """A bad file becomes a failure. Files that do not mix raise: neither is the bad one."""
        try:
            file = InputFile.at(source.path)
            with with_error_path(file.path):
                if not self._add_twin(file, source):
                    profile = read_known(file, source.info, finder, self._setup.cores)
                    self._add_profile(profile, file, source)
            self.merged += 1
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
            if kind not in self._mergers and not other._setup.checks_names:
                self._mergers[kind] = self._new_merger(kind)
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

    def _add_twin(self, file: InputFile, source: Source) -> bool:
        counts = cast("InstrMerger | None", self._mergers.get("instr"))
        return bool(counts and source.info.format == "raw" and counts.add_twin(file, source.weight))

    def _add_profile(self, profile: Profile, file: InputFile, source: Source) -> None:
        """Reading checked the heap data beside counts in full, so no file is added by half."""
        is_suspect = source.in_folder and source.info.format != "raw"
        totals = {source: total_of(profile)} if is_suspect else {}
        for kind in source.info.kinds:
            merger = self._mergers.get(kind) or self._new_merger(kind)
            merger.add(getattr(profile, kind), source.weight, file.path)
            self._mergers[kind] = merger
        self.totals |= totals

    def _new_merger(self, kind: Kind) -> Merger:
        if kind == "instr":
            from profcore.instr.merge import Merger as InstrMerger

            return InstrMerger(self._setup.max_traces, checks_names=self._setup.checks_names)
        if kind == "heap":
            from profcore.heap.merge import Merger as HeapMerger

            return HeapMerger()
        from profcore.sample.merge import Merger as SampleMerger

        return SampleMerger()


def merge_share(
    sources: Iterable[Source], setup: Setup, advance: Callable[[int], None] | None = None
) -> PartialMerge:
    reuse_large_buffers()
    total, finder = PartialMerge(setup), BinaryFinder(setup.places)
    with collector_paused():
        for source in sources:
            total.add(source, finder)
            if advance:
                advance(1)
    return total


def merge_on_forks(
    runs: Sequence[Source], setup: Setup, processes: int, advance: Callable[[int], None]
) -> PartialMerge:
    """Forks add up runs of one build from the start, while this process decodes its names."""
    reported = 0

    def reporting(indexes: Iterator[int]) -> Iterator[Source]:
        nonlocal reported
        for index in indexes:  # All before it are taken.
            advance(max(index - reported, 0))
            reported = max(index, reported)
            yield runs[index]

    unchecked = setup._replace(checks_names=False)
    total, *others = share_with_forks(
        lambda indexes: merge_share(reporting(indexes), setup),
        range(len(runs)),
        processes,
        lambda indexes: merge_share(map(runs.__getitem__, indexes), unchecked),
    )
    try:
        for other in others:
            total.absorb(other)
    except ProfileError:  # Such as damaged names. A sum no longer tells which files have them.
        total = merge_share(runs, setup)
    advance(len(runs) - reported)
    return total
