"""Decide which files a merge takes, so that no run is counted twice without a word."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from profcore.errors import EmptyFile, IncompatibleProfiles, ProfileError, UnknownFormat
from profcore.problems import Problem
from profcore.profiles import codes
from profcore.profiles.candidates import PROFILE_NAME
from profcore.profiles.inputs import WeightedInput, files_of
from profcore.profiles.sniff import KIND_NAMES, Kind, ProfileInfo, identify
from profcore.wire.files import InputFile

_DRAFT_SUFFIX = ".draft"  # What a killed merge leaves.
_NAMES_SHOWN = 3


class Source(NamedTuple):
    """Kept small: a fleet has tens of thousands."""

    path: str
    weight: int
    in_folder: bool
    info: ProfileInfo
    size: int


@dataclass
class Plan:
    sources: list[Source] = field(default_factory=list)
    failures: list[ProfileError] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def plan_merge(inputs: Iterable[WeightedInput], kind: Kind | None, output: Path | None) -> Plan:
    plan = Plan()
    strangers: list[str] = []
    infos: dict[ProfileInfo, ProfileInfo] = {}
    for path, weight, in_folder in files_of(inputs):
        name = os.path.basename(path)
        if in_folder and name.endswith(_DRAFT_SUFFIX):
            strangers.append(path)
            continue
        try:
            file = InputFile.at(path)
            info = _identify(file, kind)
            plan.sources.append(
                Source(path, weight, in_folder, infos.setdefault(info, info), file.size)
            )
        except (EmptyFile, UnknownFormat) as error:
            if in_folder and not PROFILE_NAME.fullmatch(name):
                strangers.append(path)
            elif isinstance(error, EmptyFile):  # A killed process: llvm-profdata goes on, too.
                plan.problems.append(error.problem)
            else:
                plan.failures.append(error.with_traceback(None))
        except ProfileError as error:
            plan.failures.append(error.with_traceback(None))
    if strangers:
        message = f"left out what is not a profile: {listed(strangers)}"
        plan.problems.append(codes.NOT_PROFILES.problem(None, message))
    if any(source.in_folder for source in plan.sources):
        _leave_out_earlier_merges(plan, output)
        plan.problems += _repeats(plan.sources)
    _check_kinds(plan.sources)
    return plan


def listed(paths: Sequence[str]) -> str:
    more = len(paths) - _NAMES_SHOWN
    return ", ".join(paths[:_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")


def _identify(file: InputFile, kind: Kind | None) -> ProfileInfo:
    if not file.size and file.path.suffix == ".proftext":  # Text with no records.
        return ProfileInfo(("instr",), "text", None)
    info = identify(file)
    # llvm-profdata's --instr covers heap data too.
    if kind and (kind == "sample") != ("sample" in info.kinds):
        raise IncompatibleProfiles(
            f"holds {KIND_NAMES[info.kinds[0]]}, not {KIND_NAMES[kind]}",
            file.path,
            remedy="Leave out --instr and --sample: the file's bytes tell its kind.",
        )
    return info


def _leave_out_earlier_merges(plan: Plan, output: Path | None) -> None:
    """What a folder holds beside raw runs was most likely made from them, as was the output."""
    raw_kinds = {source.info.kinds[0] for source in plan.sources if source.info.format == "raw"}
    made = [source for source in plan.sources if source.info.format != "raw"]
    named = {os.path.realpath(source.path) for source in made if not source.in_folder}
    left_out = set()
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
        elif _predates_the_rest(source, plan.sources):
            # It may be a running total, and the only copy of runs that were since deleted.
            message = "the old output is added in: it is in an input folder, and no input is older"
        else:
            left_out.add(source)
            message = "left out: it is the old output, and may already hold the other inputs"
        plan.problems.append(codes.EARLIER_MERGE.problem(Path(source.path), message))
    plan.sources = [source for source in plan.sources if source not in left_out]


def _predates_the_rest(old: Source, sources: Sequence[Source]) -> bool:
    written = InputFile.at(old.path).mtime_ns
    return all(InputFile.at(each.path).mtime_ns > written for each in sources if each != old)


def _is_same_file(path: str, other: Path) -> bool:
    try:
        return os.path.samefile(path, other)
    except OSError:
        return False


def _repeats(sources: Sequence[Source]) -> Iterator[Problem]:
    """Naming a file twice is deliberate. Reaching it again through a folder or a link is not."""
    in_folder: dict[tuple[int, int], bool] = {}
    repeated = []
    for source in sources:
        try:
            status = os.stat(source.path)
        except OSError:  # Reading it will say why.
            continue
        identity = status.st_dev, status.st_ino
        if status.st_ino and identity in in_folder and (source.in_folder or in_folder[identity]):
            repeated.append(source.path)
        in_folder[identity] = source.in_folder
    if repeated:
        message = f"reached more than once, and added each time: {listed(repeated)}"
        yield codes.COUNTED_TWICE.problem(None, message)


def _check_kinds(sources: Sequence[Source]) -> None:
    sampled = next((source for source in sources if "sample" in source.info.kinds), None)
    other = next((source for source in sources if "sample" not in source.info.kinds), None)
    if sampled and other:
        raise IncompatibleProfiles(
            f"holds samples, but {other.path} holds {KIND_NAMES[other.info.kinds[0]]}, "
            "and no file can hold both",
            Path(sampled.path),
        )
