"""Raw count files: who wrote those that name no present build, and their sums."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from profcore.binary import Binary
from profcore.errors import ProfileError
from profcore.problems import Problem
from profcore.wire.cursor import Cursor
from profcore.wire.files import InputFile
from profcore.wire.forking import usable_cores
from profcore.wire.names import md5_64, read_name_chunks
from profcore.workspace.kinds import matching_binaries
from profcore.workspace.memo import Memo
from profcore.workspace.tree import COPY_SLACK_NS

if TYPE_CHECKING:
    from profcore.instr.raw import RawPart, RunSum

# A fork takes as much memory again, so it must save a wait that would be felt: a quarter second.
MIN_BYTES_PER_PROCESS = 256 << 20


def writers(part: RawPart, binaries: Sequence[Binary]) -> tuple[Binary, ...]:
    """The binaries with exactly this run's records, among those that no build id rules out."""
    return tuple(
        binary
        for binary in binaries
        if not (part.binary_ids and binary.format == "elf")
        and (records := binary.section("__llvm_prf_data"))
        and part.written_by(records)
    )


def follows(run: InputFile, binaries: Sequence[Binary]) -> bool:
    """Without a build id, only time tells a run of this build from one of a like build."""
    return any(run.mtime_ns + COPY_SLACK_NS >= binary.file.mtime_ns for binary in binaries)


def heirs(part: RawPart, binaries: Sequence[Binary]) -> tuple[Binary, ...]:
    """The binaries most like the one that wrote this run, which is gone.

    Test programs share most of their functions, so it is not enough to match some.
    """
    from profcore.instr.raw import add_runs

    if part.needs_binary:
        return ()
    profile = add_runs([part])
    guids = set(profile.guids())
    likeness = {}
    for binary in binaries:
        names = _guids(binary)
        likeness[binary] = len(guids & names), -len(names - guids)
    best = max(likeness.values(), default=(0, 0))
    closest = [binary for binary in binaries if likeness[binary] == best and best[0]]
    return matching_binaries("instr", profile, closest)


def _guids(binary: Binary) -> set[int]:
    with suppress(ProfileError):  # One damaged binary must not leave the others without runs.
        chunks = read_name_chunks(Cursor(binary.section("__llvm_prf_names") or b""))
        return {md5_64(name) for chunk in chunks for name in chunk}
    return set()


def add_up(parts: Sequence[RawPart], binary: Binary, memo: Memo) -> list[RunSum | Problem]:
    """One sum for each layout. Where runs were only added, the last sum is extended."""
    layouts: dict[object, list[RawPart]] = defaultdict(list)
    for part in parts:
        layouts[part.layout].append(part)
    results: list[RunSum | Problem] = []
    for layout, group in layouts.items():
        key = ("sum", layout)
        added, total, problems = memo.recall(key) or (set(), None, [])
        if not added <= set(group):
            added, total, problems = set(), None, []
        if fresh := [part for part in group if part not in added]:
            total, failures = _extend(total, fresh, binary)
            problems = problems + failures
        memo.keep(key, (set(group), total, problems))
        results += problems if total is None else [total, *problems]
    return results


def _extend(
    total: RunSum | None, parts: list[RawPart], binary: Binary
) -> tuple[RunSum | None, list[Problem]]:
    from profcore.instr.raw import add_runs

    size = sum(part.sections["values"].stop - part.sections["records"].start for part in parts)
    try:
        runs = [_whole(part, binary) for part in parts]
        return add_runs(runs, total, min(usable_cores(), size // MIN_BYTES_PER_PROCESS)), []
    except ProfileError as error:
        if len(parts) == 1:
            return total, [error.problem]
    total, first = _extend(total, parts[: len(parts) // 2], binary)
    total, second = _extend(total, parts[len(parts) // 2 :], binary)
    return total, first + second


def _whole(part: RawPart, binary: Binary) -> RawPart:
    if not part.needs_binary:
        return part
    from profcore.symbolize.correlate import correlate

    return correlate(part, binary)
