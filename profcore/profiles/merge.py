"""Add profiles up. The result does not depend on their order, or on who adds which."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from profcore.errors import ProfileError
from profcore.instr.traces import MAX_TRACES
from profcore.instr.trim import InstrOptions
from profcore.profiles.binaries import BinaryFinder, Places
from profcore.profiles.codes import NothingToMerge
from profcore.profiles.doubling import sums_of_others
from profcore.profiles.inputs import Source, StrPath, WeightedInput
from profcore.profiles.options import FailureMode, MergeOptions
from profcore.profiles.partial import PartialMerge, Setup, merge_on_forks, merge_share
from profcore.profiles.plan import Plan, plan_merge
from profcore.profiles.read import Profile
from profcore.profiles.shares import processes_for_runs, shares_for_cores
from profcore.wire.bulk import collector_paused
from profcore.wire.forking import usable_cores

Progress = Callable[[int, int], None]


def merge(
    inputs: StrPath | Iterable[StrPath | WeightedInput],
    *,
    binaries: Sequence[StrPath] = (),
    search_roots: Sequence[StrPath] = (),
    failure_mode: FailureMode = "any",
    threads: int | None = None,
    scheduler: str | None = None,
    max_traces: int = MAX_TRACES,
    progress: Progress | None = None,
) -> Profile:
    """Add up files, and the profiles in folders. `WeightedInput(path, 3)` counts three times.

    Counts and heap data mix freely, in any format. Samples merge only with samples.
    The result's `problems` say what was left out, so do look at them.

    binaries, search_roots: where binaries are, as for `read`.
    failure_mode: "any" raises the error of a bad input. "all" makes it a problem, unless every
        input is bad, and "warn" even then. Profiles that do not mix always raise.
    threads: the most processes to use. The default is one for each core, if there is work for it.
    scheduler: the address of a Dask cluster to merge on.
    max_traces: the most temporal traces to keep.
    progress: is called with the number of files done, and their total.
    """
    options = MergeOptions(
        binaries=binaries,
        search_roots=search_roots,
        failure_mode=failure_mode,
        threads=threads,
        scheduler=scheduler,
        instr=InstrOptions(max_traces=max_traces),
    )
    entries = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    weighted = (e if isinstance(e, WeightedInput) else WeightedInput(e) for e in entries)
    return carry_out(plan_merge(weighted, None, None), options, progress)[0]


def carry_out(plan: Plan, options: MergeOptions, progress: Progress | None) -> tuple[Profile, int]:
    """The sum, and the number of files in it."""
    raw = (source.path for source in plan.sources if source.info.format == "raw")
    places = Places.around(raw, options.binaries, options.search_roots)
    _ = BinaryFinder(places).named  # A wrong name fails once, here, and not for each input.
    if options.failure_mode == "any":
        _fail_for(plan.failures, can_skip=bool(plan.sources))
    with collector_paused():
        total = _add_up(plan.sources, places, options, _counting(progress, len(plan.sources)))
        failures = sorted(plan.failures + total.failures, key=str)
        if options.failure_mode == "any" or (options.failure_mode == "all" and not total.merged):
            _fail_for(failures, can_skip=total.merged > 0)
            if not total.merged:
                raise _nothing_to_merge(plan)
        profile = total.finish(options.kind or "instr")
    skipped = (replace(e.problem, message=f"left out: {e.cause}") for e in failures)
    problems = (*plan.problems, *skipped, *sums_of_others(total.totals), *profile.problems)
    return replace(profile, problems=problems, places=places), total.merged


def _add_up(
    sources: Sequence[Source], places: Places, options: MergeOptions, advance: Callable[[int], None]
) -> PartialMerge:
    setup = Setup(places, options.instr.max_traces)
    if options.scheduler:
        from profcore.profiles.cluster import merge_on_cluster

        return merge_on_cluster(options.scheduler, sources, setup, advance)
    if (processes := processes_for_runs(sources, options.threads)) > 1:
        return merge_on_forks(sources, setup, processes, advance)
    shares = shares_for_cores(sources, options.threads)
    if len(shares) == 1:
        return merge_share(shares[0], setup._replace(cores=usable_cores(options.threads)), advance)
    from profcore.profiles.helpers import merge_on_cores

    return merge_on_cores(shares, setup, advance)


def _counting(progress: Progress | None, total: int) -> Callable[[int], None]:
    done = 0

    def advance(files: int) -> None:
        nonlocal done
        done += files
        if progress:
            progress(done, total)

    advance(0)
    return advance


def _fail_for(failures: Sequence[ProfileError], *, can_skip: bool) -> None:
    """Raise the first failure, with the others as its notes."""
    if not failures:
        return
    first, *others = failures
    if can_skip:
        first.remedy = f"{first.problem.remedy} With --failure-mode=all, the rest are merged."
    for other in others:
        first.add_note(str(other))
    raise first


def _nothing_to_merge(plan: Plan) -> NothingToMerge:
    if not plan.problems:
        return NothingToMerge("nothing to merge: the inputs hold no profile")
    first, *others = plan.problems
    error = NothingToMerge(f"nothing to merge: {first}", remedy=first.remedy)
    for other in others:
        error.add_note(str(other))
    return error
