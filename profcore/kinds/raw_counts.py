"""Raw counts (.profraw): find the binary that wrote each run, and add up the runs of a build."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from profcore.binary import Binary
from profcore.binary.locate import BinaryFinder
from profcore.errors import ProfileError
from profcore.instr.profile import InstrProfile
from profcore.instr.raw.parts import RawPart, find_parts, scan
from profcore.kinds.pools import (
    library_pool_with_old_runs,
    others_in_pool,
    pools_from_before,
    shared_pool,
    written_with,
)
from profcore.kinds.raw import Binaries, Builds, RawFormat, RunGroup
from profcore.problems import Problem
from profcore.processes import usable_cores
from profcore.store import Key, Store
from profcore.wire.files import COPY_SLACK_NS, InputFile, MappedSpans

if TYPE_CHECKING:
    from profcore.instr.merge import Merger
    from profcore.instr.raw import RunSum

# A fork takes as much memory again, so it must save a wait that would be felt: a quarter second.
MIN_BYTES_PER_PROCESS = 256 << 20

# Runs of one build add up as arrays. They differ in size only if they have value profiles.
_SAME_LAYOUT_SECONDS_PER_MB = 0.0005
_VALUES_SECONDS_PER_MB = 0.003
_FILES_SAMPLED = 8
_PAGE = 4096


class RawCounts(RawFormat[list[RawPart], InstrProfile]):
    """A file has a part for each instrumented module: the program, and its shared libraries."""

    def read(
        self, file: InputFile, finder: BinaryFinder, cores: int, event: str | None
    ) -> InstrProfile:
        from profcore.instr.raw.profile import read

        return read(file, partial(_with_records_from, finder))

    def scan(self, file: InputFile) -> list[RawPart]:
        return scan(file)

    def group(
        self, runs: Sequence[list[RawPart]], builds: Builds
    ) -> Iterator[RunGroup[InstrProfile]]:
        instrumented = tuple(binary for binary in builds.all if binary.has_counters)
        current, older = _sort_by_build([p for run in runs for p in run], instrumented, builds)
        # Once a program has been rebuilt and run again, all of its earlier run is out of date,
        # also what it counted in a library that has not changed.
        replaced = {part.file for binaries, parts in older if binaries in current for part in parts}
        old_runs = builds.outdated_runs.union(
            part.file
            for binaries, parts in older
            if binaries in current and not binaries[0].is_library
            for part in parts
        )
        old_pools = _library_pools_of(old_runs, current, builds) if old_runs else set()
        have_runs = {binary for binaries in current for binary in binaries}
        idle = [binary for binary in instrumented if binary not in have_runs]
        for binaries, parts in older:
            yield _group(parts, binaries, builds, older_build=True)
        for binaries, parts in current.items():
            builds.problems += pools_from_before(binaries[0], (part.file for part in parts))
            parts = [part for part in parts if part.file not in old_pools]
            fresh = [part for part in parts if part.file not in replaced] or parts
            if len(fresh) < len(parts):
                outdated = [part for part in parts if part.file in replaced]
                yield _group(outdated, binaries, builds, older_build=True)
            yield from _without_shared_pools(fresh, binaries, idle, builds)

    def add_quickly(self, merger: Merger, file: InputFile, weight: int) -> bool:
        return merger.add_if_same_layout(file, weight)

    def quick_seconds_per_mb(self, files: Sequence[tuple[str, int]]) -> float | None:
        sample = files[:: 1 + len(files) // _FILES_SAMPLED]
        if 2 * len({_outline(path) for path, _ in sample}) > len(sample):
            return None
        has_values = len({size for _, size in files}) > 1
        return _VALUES_SECONDS_PER_MB if has_values else _SAME_LAYOUT_SECONDS_PER_MB


FORMAT = RawCounts()


def _sort_by_build(
    parts: Sequence[RawPart], instrumented: Binaries, builds: Builds
) -> tuple[dict[Binaries, list[RawPart]], list[tuple[Binaries, list[RawPart]]]]:
    """The parts that today's binaries wrote, and those of earlier builds with their successors."""
    current: dict[Binaries, list[RawPart]] = defaultdict(list)
    older = []
    for same in _by_layout(parts):
        first = same[0]
        if by_id := next(filter(None, map(builds.by_id.get, first.binary_ids)), None):
            current[(by_id,)] += same
            continue
        key = Key("exact binaries", (first.file, *instrumented), first)
        exact = builds.find(key, partial(_exact_binaries, first, instrumented))
        earlier: list[RawPart] = []
        for part in same:
            (current[exact] if _ran_after_linking(part, exact) else earlier).append(part)
        if earlier:
            key = key._replace(name="closest binaries")
            closest = exact or builds.find(
                key, partial(_closest_binaries, first, instrumented, builds.store)
            )
            older.append((closest, earlier))
    return current, older


def _library_pools_of(
    old_runs: set[InputFile], current: dict[Binaries, list[RawPart]], builds: Builds
) -> set[InputFile]:
    """The libraries' `%m` files that only these runs wrote. One with others too gets a problem."""
    owners = {part.file: binaries[0] for binaries, parts in current.items() for part in parts}
    of_libraries = {file for file, binary in owners.items() if binary.is_library}
    old = written_with(old_runs, of_libraries)
    mixed = written_with(owners.keys() - of_libraries, old)
    builds.problems += (library_pool_with_old_runs(file, owners[file]) for file in sorted(mixed))
    return old - mixed


def _without_shared_pools(
    parts: list[RawPart], binaries: Binaries, idle: list[Binary], builds: Builds
) -> Iterator[RunGroup[InstrProfile]]:
    """A pool that `idle` binaries may have added to becomes a group of its own, with no counts."""
    own = []
    for part in parts:
        if others := others_in_pool(part, binaries[0], idle):
            writers = (*binaries, *others)
            builds.problems.append(shared_pool(part.file, writers))
            yield RunGroup([part.file], writers, frozenset(part.binary_ids), add_up=list)
        else:
            own.append(part)
    if own:
        yield _group(own, binaries, builds, older_build=False)


def _group(
    parts: list[RawPart], binaries: Binaries, builds: Builds, *, older_build: bool
) -> RunGroup[InstrProfile]:
    files, build_ids = [part.file for part in parts], frozenset(parts[0].binary_ids)
    if not binaries:
        builds.report_unpaired(files, build_ids)

    def add_up() -> list[InstrProfile]:
        sums = (_sum_of(same, binaries[0], builds) for same in _by_layout(parts))
        return [total for total in sums if total is not None]

    return RunGroup(files, binaries, build_ids, add_up, older_build and bool(binaries))


def _by_layout(parts: Iterable[RawPart]) -> Iterable[list[RawPart]]:
    layouts = defaultdict(list)
    for part in parts:
        layouts[part.layout].append(part)
    return layouts.values()


def _outline(path: str) -> object:
    try:
        return next(find_parts(InputFile.at(path))).outline
    except ProfileError:  # Merging the file will report this.
        return None


# Runs that name no build in the workspace.


def _exact_binaries(part: RawPart, binaries: Binaries) -> Binaries:
    """The binaries with exactly this run's records, among those that no build id rules out."""
    return tuple(
        binary
        for binary in binaries
        if not (part.binary_ids and binary.writes_build_id)
        and (records := binary.counter_records(part.format.record.size))
        and part.written_by(records)
    )


def _ran_after_linking(part: RawPart, binaries: Binaries) -> bool:
    """Without a build id, only time tells this build from an earlier one with equal records."""
    return any(part.file.mtime_ns + COPY_SLACK_NS >= binary.file.mtime_ns for binary in binaries)


def _closest_binaries(part: RawPart, binaries: Binaries, store: Store) -> Binaries:
    """The binaries most like the one that wrote this run, which has been rebuilt or deleted."""
    from profcore.instr.raw import add_runs
    from profcore.kinds.likeness import Likeness

    if part.needs_binary:
        return ()
    key = Key("likeness", binaries, part.format)
    likeness = store.get(key, partial(Likeness, binaries, part.format))
    return likeness.closest(add_runs([part]), part.file.mtime_ns)


# Adding up.


@dataclass
class _RunningSum:
    """It is kept from one snapshot to the next, so that one more run costs only its own time."""

    total: RunSum | None = None
    added: set[tuple[RawPart, MappedSpans | None]] = field(default_factory=set)


def _sum_of(parts: list[RawPart], binary: Binary, builds: Builds) -> RunSum | None:
    """`parts` have one layout. One that cannot be read is left out, with a problem."""
    # Checksums come first: counters that change while we read them then cause another load.
    states = {part: _mapped_counters(part, binary) for part in parts}
    builds.watched.update(filter(None, states.values()))
    running = builds.store.get(
        Key("sum of runs", (binary,), parts[0].layout),
        _RunningSum,
        size=4 * _size_of(parts[0]),
        is_current=lambda running: running.added <= states.items(),
    )

    def add(batch: list[RawPart]) -> Iterator[Problem]:
        """A batch with a bad run in it is halved, until that run is alone."""
        from profcore.instr.raw import add_runs

        processes = min(usable_cores(), sum(map(_size_of, batch)) // MIN_BYTES_PER_PROCESS)
        try:
            whole = [_with_records(part, binary) for part in batch]
            running.total = add_runs(whole, running.total, processes)
            running.added.update((part, states[part]) for part in batch)
        except ProfileError as error:
            if len(batch) == 1:
                yield error.problem
            else:
                yield from add(batch[: len(batch) // 2])
                yield from add(batch[len(batch) // 2 :])

    if new := [part for part, state in states.items() if (part, state) not in running.added]:
        builds.problems += add(new)
    if running.total is not None:
        builds.problems += running.total.warnings
    return running.total


def _size_of(part: RawPart) -> int:
    return part.sections["values"].stop - part.sections["records"].start


def _mapped_counters(part: RawPart, binary: Binary) -> MappedSpans | None:
    """Under `%c`, a running program counts straight into its file through a memory map.

    Apple's runtime pads the counters to a page for that. The others need a build that relocates
    them: see `mmapForContinuousMode` in InstrProfilingFile.c.
    """
    counters = part.sections["counters"]
    with suppress(ProfileError):  # Adding the run will report this.
        if counters.start % _PAGE == 0 or binary.may_relocate_counters:
            return MappedSpans.of(part.file, [counters, part.sections["bitmap"]])
    return None


# Runs that hold only counters, and left their records in the binary (-profile-correlate).


def _with_records(part: RawPart, binary: Binary) -> RawPart:
    if not part.needs_binary:
        return part
    from profcore.symbolize.correlate import correlate

    return correlate(part, binary)


def _with_records_from(finder: BinaryFinder, part: RawPart) -> RawPart:
    for binary in finder.modules(part.binary_ids):
        # With no build id to go by, we take the user's word.
        if binary.build_id in part.binary_ids or not (binary.build_id and part.binary_ids):
            return _with_records(part, binary)
    raise part.binary_needed()
