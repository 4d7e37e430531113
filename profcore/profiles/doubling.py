"""Keep a folder's runs from being counted twice without a word."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from profcore.errors import ProfileError
from profcore.problems import Problem, listed
from profcore.profiles.codes import COUNTED_TWICE, EARLIER_MERGE
from profcore.profiles.inputs import Source
from profcore.profiles.read import Profile
from profcore.wire.files import InputFile


def without_earlier_merges(
    sources: Sequence[Source], output: Path | None
) -> tuple[list[Source], list[Problem]]:
    """What a folder holds beside raw runs was most likely made from them, as was the output."""
    raw_kinds = {source.info.kinds[0] for source in sources if source.info.format == "raw"}
    made = [source for source in sources if source.info.format != "raw"]
    named = {os.path.realpath(source.path) for source in made if not source.in_folder}
    left_out, problems = set(), []
    for source in (source for source in made if source.in_folder):
        is_output = output is not None and _is_same_file(source.path, output)
        if not is_output and raw_kinds.isdisjoint(source.info.kinds):
            continue
        if os.path.realpath(source.path) in named:
            left_out.add(source)
            continue
        if not is_output:
            left_out.add(source)
            message = "left out: it lies beside raw runs, and may already hold them"
        elif _predates_the_rest(source, sources):
            # It may be a running total, and the only copy of runs that were since deleted.
            message = "the old output is added in: it is in an input folder, and no input is older"
        else:
            left_out.add(source)
            message = "left out: it is the old output, and may already hold the other inputs"
        problems.append(EARLIER_MERGE.problem(Path(source.path), message))
    return [source for source in sources if source not in left_out], problems


def repeats(sources: Sequence[Source]) -> Iterator[Problem]:
    """Naming a file twice is deliberate. Reaching it or a copy again through a folder is not."""
    in_folder: dict[int, bool] = {}
    namesakes: defaultdict[tuple[str, int, int], list[str]] = defaultdict(list)
    repeated = []
    for source in sources:
        try:
            status = os.stat(source.path)
        except OSError:  # Reading it will say why.
            continue
        identity = status.st_ino << 64 | status.st_dev
        if status.st_ino and identity in in_folder:
            if source.in_folder or in_folder[identity]:
                repeated.append(source.path)
        elif source.in_folder:
            # Two runs can write the same bytes, so only an equal time proves a copy.
            stamp = os.path.basename(source.path), status.st_size, status.st_mtime_ns
            namesakes[stamp].append(source.path)
        in_folder[identity] = source.in_folder
    if repeated:
        message = f"reached more than once, and added each time: {listed(repeated)}"
        yield COUNTED_TWICE.problem(None, message)
    if copies := [path for paths in namesakes.values() if paths[1:] for path in _copies(paths)]:
        message = f"added, though another input has its name, time and bytes: {listed(copies)}"
        yield COUNTED_TWICE.problem(None, message, remedy="If it is a copy, move it away.")


def total_of(profile: Profile) -> int:
    """One number that a merge adds up."""
    total = 0
    if profile.instr is not None:
        total += profile.instr.summary().total
    if profile.heap is not None:
        total += sum(context.stats.total_size for context in profile.heap.contexts.values())
    if profile.sample is not None:
        total += sum(function.total for function in profile.sample.functions.values())
    return total


def sums_of_others(totals: Mapping[Source, int]) -> Iterator[Problem]:
    """Without raw runs, only its total gives an earlier merge away. That is no proof, so it stays.

    Such a file adds up to all those that are older or, in a folder that was copied, to all others.
    """
    whole, older_total = sum(totals.values()), 0
    by_age = sorted(totals, key=lambda source: (_written(source), source.path))
    for older, source in enumerate(by_age):
        total = totals[source]
        # Two runs are often equal. One file and its conversion differ in format.
        is_sum = total == older_total and (older > 1 or source.info != by_age[0].info)
        if total and (is_sum or (total * 2 == whole and len(totals) > 2)):
            message = "its total is that of the other inputs, so they may now count twice"
            yield EARLIER_MERGE.problem(Path(source.path), message)
        older_total += total


def _predates_the_rest(old: Source, sources: Sequence[Source]) -> bool:
    then = _written(old)
    return all(_written(source) > then for source in sources if source != old)


def _written(source: Source) -> int:
    return InputFile.at(source.path).mtime_ns


def _is_same_file(path: str, other: Path) -> bool:
    try:
        return os.path.samefile(path, other)
    except OSError:
        return False


def _copies(paths: Sequence[str]) -> Iterator[str]:
    """Those that have the bytes of an earlier one."""
    seen = set()
    for path in paths:
        with suppress(ProfileError):  # Merging it will say why.
            digest = hash(InputFile.at(path).read())
            if digest in seen:
                yield path
            seen.add(digest)
