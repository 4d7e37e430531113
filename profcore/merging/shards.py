"""Split a merge into shards for several processes, and add up one shard."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from profcore.binary.locate import BinaryFinder, Places
from profcore.errors import IncompatibleProfiles, ProfileError, with_error_path
from profcore.kinds import KINDS
from profcore.kinds.base import Merger
from profcore.kinds.formats import Format, KindName, ProfileInfo
from profcore.kinds.options import WriteOptions
from profcore.kinds.read import Profile, read_known
from profcore.merging.inputs import MergeInput
from profcore.problems import Problem
from profcore.processes import MAX_FORKS, can_fork, deal_to_forks, map_reduce
from profcore.wire.bulk import collector_paused, reuse_large_buffers
from profcore.wire.files import InputFile

# The least work that is worth a process. It may have to start Python and import numpy, and its sum
# has to be sent back and added again. A fork that adds up runs of one build has none of that cost.
MIN_SHARD_SECONDS = 0.5
MIN_FORK_SECONDS = 0.02
_SECONDS_PER_FILE = 0.0003


class Setup(NamedTuple):
    """What every process of one merge is told."""

    places: Places
    options: WriteOptions
    cores: int = 1  # For symbolizing one profile.
    # If set, other processes leave to this one the checks that all runs of a build share.
    checking_pid: int | None = None


class PartialMerge:
    """The sum of some of the inputs, with a merger for each kind that they hold."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._is_checked = setup.checking_pid in (None, os.getpid())
        self._mergers: dict[KindName, Merger[Any]] = {}
        self.merged = 0
        self.failures: list[ProfileError] = []

    def add(self, each: MergeInput, finder: BinaryFinder) -> None:
        """A bad file becomes a failure. Files that do not mix raise, since neither is at fault."""
        try:
            file = InputFile.at(each.path)
            with with_error_path(file.path):
                self._add(file, each, finder)
            self.merged += 1
        except IncompatibleProfiles:
            raise
        except ProfileError as error:
            # A copy without the traceback, which would keep the file's contents alive.
            self.failures.append(type(error)(error.cause, error.path, error.line, error.remedy))

    def absorb(self, other: PartialMerge) -> PartialMerge:
        """Add `other`, which must not be used afterwards, and return this sum."""
        self.merged += other.merged
        self.failures += other.failures
        for kind, merger in other._mergers.items():
            if kind in self._mergers or not other._is_checked:
                self._mergers.setdefault(kind, self._merger(kind)).absorb(merger)
            else:
                self._mergers[kind] = merger
        return self

    def finish(self, default: KindName | None) -> Profile:
        """With no input merged, the result is an empty profile of the `default` or first kind."""
        kinds = tuple(kind for kind in KINDS if kind in self._mergers)
        parts = {}
        problems: list[Problem] = []
        for kind in kinds or [default or next(iter(KINDS))]:
            parts[kind], found = self._merger(kind).finish()
            problems += found
        info = ProfileInfo(tuple(parts), "merged", None)
        return Profile.of(info, parts, problems=tuple(problems))

    def _add(self, file: InputFile, each: MergeInput, finder: BinaryFinder) -> None:
        format = each.format
        merger = self._mergers.get(format.kind)
        if merger and format.is_raw and format.raw.add_quickly(merger, file, each.weight):
            return
        # Reading checks the heap data beside counts in full, so no file is added by half.
        profile = read_known(file, each.info, finder, self._setup.cores, self._setup.options.event)
        for kind in each.info.kinds:
            merger = self._merger(kind)
            merger.add(profile.part(kind), each.weight, file.path)
            self._mergers[kind] = merger

    def _merger(self, kind: KindName) -> Merger[Any]:
        new = KINDS[kind].merger if self._is_checked else KINDS[kind].unchecked_merger
        return self._mergers.get(kind) or new(self._setup.options)


def merge_shard(setup: Setup, inputs: Iterable[MergeInput]) -> PartialMerge:
    reuse_large_buffers()
    total, finder = PartialMerge(setup), BinaryFinder(setup.places)
    with collector_paused():
        for each in inputs:
            total.add(each, finder)
    return total


def merge_on_cores(
    inputs: Sequence[MergeInput], setup: Setup, cores: int, advance: Callable[[int], None]
) -> PartialMerge:
    quick = _quick_rates(inputs) if cores > 1 else {}
    if quick and all(each.format in quick for each in inputs):
        for format in quick:  # Forks inherit these imports. numpy's may also start threads.
            KINDS[format.kind].merger(setup.options)
        if can_fork():
            shards = _split(inputs, quick, min(cores, MAX_FORKS), MIN_FORK_SECONDS)
            return _merge_on_forks([*chain(*shards)], setup, len(shards), advance)
    shards = _split(inputs, quick, cores, MIN_SHARD_SECONDS)
    setup = setup._replace(cores=cores // len(shards))
    return map_reduce(partial(merge_shard, setup), shards, PartialMerge.absorb, advance)


def _merge_on_forks(
    runs: Sequence[MergeInput], setup: Setup, processes: int, advance: Callable[[int], None]
) -> PartialMerge:
    """Forks add up runs from the start, while this process checks the names of their build."""
    work = partial(merge_shard, setup._replace(checking_pid=os.getpid()))
    try:
        return deal_to_forks(work, runs, processes, PartialMerge.absorb, advance)
    except ProfileError:  # A fork's sum failed a check, and does not tell which files are bad.
        return merge_shard(setup, runs)


def split(inputs: Sequence[MergeInput], shards: int) -> list[list[MergeInput]]:
    """At most so many shards, however little work each has."""
    return _split(inputs, _quick_rates(inputs), shards, _SECONDS_PER_FILE)


def _split(
    inputs: Sequence[MergeInput], quick: dict[Format, float], most: int, min_seconds: float
) -> list[list[MergeInput]]:
    """Shards of about equal cost. Sorting by size keeps the runs of one build together."""
    ordered = sorted(inputs, key=lambda each: each.size)
    costs = [
        _SECONDS_PER_FILE + quick.get(each.format, each.format.seconds_per_mb) * each.size / 1e6
        for each in ordered
    ]
    total, spent = sum(costs), 0.0
    count = max(1, min(most, int(total / min_seconds), len(ordered)))
    shards: list[list[MergeInput]] = [[] for _ in range(count)]
    for each, cost in zip(ordered, costs, strict=True):
        shards[int((spent + cost / 2) / total * count)].append(each)
        spent += cost
    return [shard for shard in shards if shard] or [[]]


def _quick_rates(inputs: Sequence[MergeInput]) -> dict[Format, float]:
    """Seconds per MB, for each raw format whose files can be added more quickly than usual."""
    runs = defaultdict(list)
    for each in inputs:
        if each.format.is_raw:
            runs[each.format].append((each.path, each.size))
    rates = {format: format.raw.quick_seconds_per_mb(files) for format, files in runs.items()}
    return {format: rate for format, rate in rates.items() if rate}
