"""Decide which files a merge takes, from their first bytes."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from profcore.errors import EmptyFile, IncompatibleProfiles, ProfileError, UnknownFormat
from profcore.problems import Problem, listed
from profcore.profiles import codes
from profcore.profiles.candidates import PROFILE_NAME
from profcore.profiles.doubling import repeats, without_earlier_merges
from profcore.profiles.inputs import Source, WeightedInput, files_of
from profcore.profiles.sniff import KIND_NAMES, Kind, ProfileInfo, identify
from profcore.wire.files import InputFile

_DRAFT_SUFFIX = ".draft"  # What a killed merge leaves.


class Plan(NamedTuple):
    sources: list[Source]
    failures: list[ProfileError]
    problems: list[Problem]


def plan_merge(inputs: Iterable[WeightedInput], kind: Kind | None, output: Path | None) -> Plan:
    plan = Plan([], [], [])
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
        plan.sources[:], left_out = without_earlier_merges(plan.sources, output)
        plan.problems.extend((*left_out, *repeats(plan.sources)))
    _check_kinds(plan.sources)
    return plan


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


def _check_kinds(sources: Sequence[Source]) -> None:
    sampled = next((source for source in sources if "sample" in source.info.kinds), None)
    other = next((source for source in sources if "sample" not in source.info.kinds), None)
    if sampled and other:
        raise IncompatibleProfiles(
            f"holds samples, but {other.path} holds {KIND_NAMES[other.info.kinds[0]]}, "
            "and no file can hold both",
            Path(sampled.path),
        )
