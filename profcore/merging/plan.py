"""Decide which files a merge takes, from their first bytes."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from profcore.errors import (
    EmptyFile,
    IncompatibleProfiles,
    MalformedFile,
    ProfileError,
    UnknownFormat,
)
from profcore.kinds import KINDS
from profcore.kinds.formats import KindName, ProfileInfo, format_of, identify, sniff
from profcore.merging import codes
from profcore.merging.duplicates import repeats, without_earlier_merges
from profcore.merging.inputs import MergeInput, WeightedInput, files_of
from profcore.problems import Problem, listed
from profcore.wire.files import InputFile
from profcore.wire.folders import PROFILE_NAME

_DRAFT_SUFFIX = ".draft"  # What a killed merge leaves.
_OUTPUT_SUFFIXES = (".out", ".log")


class Plan(NamedTuple):
    inputs: list[MergeInput]
    failures: list[ProfileError]
    problems: list[Problem]


def plan_merge(given: Iterable[WeightedInput], kind: KindName | None, output: Path | None) -> Plan:
    plan = Plan([], [], [])
    not_profiles: list[str] = []
    infos: dict[ProfileInfo, ProfileInfo] = {}
    for path, weight, in_folder in files_of(given):
        name = os.path.basename(path)
        if in_folder and _is_part_of_recording(path):
            continue
        if in_folder and name.endswith(_DRAFT_SUFFIX):
            not_profiles.append(path)
            continue
        expected = not in_folder or bool(PROFILE_NAME.fullmatch(name))
        try:
            file = InputFile.at(path)
            info = _identify(file, kind, expected)
            plan.inputs.append(
                MergeInput(path, weight, in_folder, infos.setdefault(info, info), file.size)
            )
        except (EmptyFile, UnknownFormat) as error:
            if not expected:
                not_profiles.append(path)
            elif isinstance(error, EmptyFile):  # A killed process: llvm-profdata goes on, too.
                plan.problems.append(error.problem)
            else:
                plan.failures.append(error.with_traceback(None))
        except ProfileError as error:
            plan.failures.append(error.with_traceback(None))
    if not_profiles:
        message = f"left out what is not a profile: {listed(not_profiles)}"
        plan.problems.append(codes.NOT_PROFILES.problem(None, message))
    if any(each.in_folder for each in plan.inputs):
        _leave_out_recordings(plan)
        plan.inputs[:], left_out = without_earlier_merges(plan.inputs, output)
        plan.problems.extend((*left_out, *repeats(plan.inputs)))
    _check_kinds_mix(plan.inputs)
    return plan


def _is_part_of_recording(path: str) -> bool:
    """`perf record --threads` makes a folder, whose `data.N` are read with its `data`."""
    header, _, number = path.rpartition(".")
    if number.isdigit() and os.path.basename(header) == "data":
        with suppress(ProfileError):
            return identify(InputFile.at(header)).format == "perf"
    return False


def _leave_out_recordings(plan: Plan) -> None:
    """A perf.data in a folder of other profiles is most likely their source, or unrelated."""
    has_others = any(each.info.format != "perf" for each in plan.inputs)
    recordings = [each for each in plan.inputs if each.in_folder and each.info.format == "perf"]
    if left_out := [each for each in recordings if has_others or ".data.old" in each.path]:
        plan.inputs[:] = [each for each in plan.inputs if each not in left_out]
        message = f"left out recordings of perf: {listed([each.path for each in left_out])}"
        remedy = "To merge a recording, name it."
        plan.problems.append(codes.NOT_PROFILES.problem(None, message, remedy=remedy))


def _identify(file: InputFile, kind: KindName | None, expected: bool) -> ProfileInfo:
    if not file.size and file.path.suffix == ".proftext":  # Text with no records.
        return ProfileInfo(("instr",), "text", None)
    info = identify(file, expected=expected or _is_bare_text_profile(file))
    held = KINDS[info.kinds[0]]
    if kind and KINDS[kind].container != held.container:  # --instr covers heap data too.
        raise IncompatibleProfiles(
            f"holds {held.noun}, not {KINDS[kind].noun}",
            file.path,
            remedy="Leave out --instr and --sample: the file's bytes tell its kind.",
        )
    return info


def _is_bare_text_profile(file: InputFile) -> bool:
    """Whether it is text that lacks LLVM's headings, but is still no program's output."""
    if file.path.suffix in _OUTPUT_SUFFIXES or sniff(file, expected=False):
        return False
    try:
        format_of(identify(file)).read(file)
    except MalformedFile:
        return False
    return True


def _check_kinds_mix(inputs: Sequence[MergeInput]) -> None:
    examples = {each.info.kinds[0]: each.path for each in reversed(inputs)}
    present = [kind for name, kind in KINDS.items() if name in examples]
    for one, other in pairwise(present):
        if one.container != other.container:
            raise IncompatibleProfiles(
                f"holds {other.noun}, but {examples[one.name]} holds {one.noun}, "
                "and no file can hold both",
                Path(examples[other.name]),
            )
