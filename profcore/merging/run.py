"""Run a merge: for the library into memory, and for the terminal and the editor into a file."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, NamedTuple

from profcore.binary.locate import BinaryFinder, Places
from profcore.errors import ProfileError
from profcore.instr.traces import MAX_TRACES
from profcore.instr.trim import InstrOptions
from profcore.kinds.options import FailureMode, MergeOptions
from profcore.kinds.read import Profile
from profcore.merging.codes import NothingToMerge
from profcore.merging.inputs import MergeInput, WeightedInput
from profcore.merging.plan import Plan, plan_merge
from profcore.merging.shards import PartialMerge, Setup, merge_on_cores
from profcore.merging.write import check_options, write_to
from profcore.problems import Problem
from profcore.processes import usable_cores
from profcore.wire.bulk import collector_paused
from profcore.wire.files import StrPath

Progress = Callable[[int, int], None]


class MergeResult(NamedTuple):
    inputs: int  # How many files were merged.
    problems: tuple[Problem, ...]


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
    event: str | None = None,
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
    event: the event to take from perf recordings. The default is the first of each.
    """
    options = MergeOptions(
        binaries=binaries,
        search_roots=search_roots,
        failure_mode=failure_mode,
        threads=threads,
        scheduler=scheduler,
        event=event,
        instr=InstrOptions(max_traces=max_traces),
    )
    entries = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    weighted = (e if isinstance(e, WeightedInput) else WeightedInput(e) for e in entries)
    return _run(plan_merge(weighted, None, None), options, progress)[0]


def merge_files(
    inputs: Iterable[WeightedInput],
    output: Path | BinaryIO,
    options: MergeOptions,
    progress: Progress | None = None,
) -> MergeResult:
    """An output path is replaced only at the very end, so it may be an input too."""
    with collector_paused():
        plan = plan_merge(inputs, options.kind, output if isinstance(output, Path) else None)
        check_options({kind for each in plan.inputs for kind in each.info.kinds}, options)
        profile, merged = _run(plan, options, progress)
        return MergeResult(merged, (*profile.problems, *write_to(output, profile, options)))


def _run(plan: Plan, options: MergeOptions, progress: Progress | None) -> tuple[Profile, int]:
    """The sum, and the number of files in it."""
    raw = (each.path for each in plan.inputs if each.format.is_raw)
    places = Places.around(raw, options.binaries, options.search_roots)
    _ = BinaryFinder(places).named  # A wrong name fails once, here, and not for each input.
    if options.failure_mode == "any":
        _fail_for(plan.failures, can_skip=bool(plan.inputs))
    with collector_paused():
        total = _add_up(plan.inputs, places, options, _counting(progress, len(plan.inputs)))
        failures = sorted(plan.failures + total.failures, key=str)
        if options.failure_mode == "any" or (options.failure_mode == "all" and not total.merged):
            _fail_for(failures, can_skip=total.merged > 0)
            if not total.merged:
                raise _nothing_to_merge(plan)
        profile = total.finish(options.kind)
    skipped = (replace(e.problem, message=f"left out: {e.cause}") for e in failures)
    problems = (*plan.problems, *skipped, *profile.problems)
    return replace(profile, problems=problems, places=places), total.merged


def _add_up(
    inputs: Sequence[MergeInput],
    places: Places,
    options: MergeOptions,
    advance: Callable[[int], None],
) -> PartialMerge:
    # `places` stands for the caller's own path objects, which may not pickle.
    setup = Setup(places, replace(options, binaries=(), search_roots=()))
    if options.scheduler:
        from profcore.merging.cluster import merge_on_cluster

        return merge_on_cluster(options.scheduler, inputs, setup, advance)
    return merge_on_cores(inputs, setup, usable_cores(options.threads), advance)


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
        first.remedy = (
            f"{first.problem.remedy} `proflens merge --failure-mode=all` merges the rest."
        )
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
