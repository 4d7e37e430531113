"""Pool files, which `%m` in LLVM_PROFILE_FILE makes, can hold more than one binary's runs.

A pool's name comes from the section sizes and the first function: see
`lprofGetLoadModuleSignature` in InstrProfilingMerge.c. The runtime adds a run to the file if the
records agree, and stamps it with the latest build id. So the file shows neither an earlier build's
runs, nor another binary's.
"""

from __future__ import annotations

import os
import re
import struct
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from profcore.binary import Binary
from profcore.errors import ProfileError
from profcore.instr.raw import RawPart
from profcore.kinds.codes import POOL_PREDATES_BUILD, SHARED_POOL
from profcore.kinds.instr import Counts
from profcore.problems import Problem, listed
from profcore.wire.files import InputFile

_POOL_NAME = re.compile(r"\d{8,20}_\d")
_BUILD_ID = re.compile(r"[0-9a-f]{16,}")
_PROCESS_ID = re.compile(r"\d{3}")
_SIGNED_SECTIONS = ("__llvm_prf_data", "__llvm_prf_cnts", "__llvm_prf_names")
_AT_FDCWD, _STATX_BTIME, _STATX_SIZE, _BTIME_OFFSET = -100, 0x800, 256, 80


def others_in_pool(part: RawPart, writer: Binary, idle: Iterable[Binary]) -> list[Binary]:
    """Those of the `idle` binaries, which have no runs of their own, that may have added to it."""
    name, pools = _POOL_NAME.subn("", part.file.path.name)
    # With %p as well, only the libraries of one process can meet in a file.
    if not pools or (_PROCESS_ID.search(name) and not writer.is_library):
        return []
    return [other for other in idle if _has_same_records(part, writer, other)]


def _has_same_records(part: RawPart, writer: Binary, other: Binary) -> bool:
    """Another build of the same sources does not count: its runs belong on the same lines."""
    if any(writer.section_size(name) != other.section_size(name) for name in _SIGNED_SECTIONS):
        return False
    with suppress(ProfileError):  # One damaged binary must not leave the others without runs.
        same_records = part.written_by(other.counter_records(part.format.record.size))
        return same_records and _sources(writer) != _sources(other)
    return False


def _sources(binary: Binary) -> set[str]:
    from profcore.source.inference import normalized

    return set(map(normalized, Counts().source_list(binary).paths))


def shared_pool(file: InputFile, binaries: Sequence[Binary]) -> Problem:
    names = listed([binary.path.name for binary in binaries], 5)
    message = (
        f"may mix the runs of {names}, which have the same functions and so the same %m: "
        "its counts are withheld"
    )
    return SHARED_POOL.problem(file.path, message)


def written_with(runs: Iterable[InputFile], files: Iterable[InputFile]) -> set[InputFile]:
    """Those of `files` that may come from the same processes as `runs`.

    Under `%m` a program and each of its libraries write a file. Their names differ only in what
    `%m` and `%b` stand for.
    """

    def pattern(file: InputFile) -> tuple[Path, str]:
        return file.path.parent, _BUILD_ID.sub("%b", _POOL_NAME.sub("%m", file.path.name))

    patterns = {pattern(run) for run in runs if _POOL_NAME.search(run.path.name)}
    return {file for file in files if patterns and pattern(file) in patterns}


def library_pool_with_old_runs(file: InputFile, library: Binary) -> Problem:
    message = (
        f"pools the counts of {library.path.name} from every program that loaded it, "
        "so it may hold the runs of an outdated build too"
    )
    return POOL_PREDATES_BUILD.problem(file.path, message)


def pools_from_before(binary: Binary, files: Iterable[InputFile]) -> Iterator[Problem]:
    """Only a file's age shows that an earlier build may have written to it."""
    linked_ns = binary.file.mtime_ns
    for file in files:
        is_pool = _POOL_NAME.search(file.path.name) and file.mtime_ns > linked_ns
        if is_pool and 0 < _created_ns(file.path) < linked_ns:
            message = (
                f"is older than this build of {binary.path.name}, "
                "so under %m it may hold the runs of earlier builds too"
            )
            yield POOL_PREDATES_BUILD.problem(file.path, message)


def _created_ns(path: Path) -> int:
    """0 where the system does not say."""
    if sys.platform != "linux":
        try:
            return int(getattr(path.stat(), "st_birthtime", 0) * 1e9)
        except OSError:
            return 0
    import ctypes  # Python has no statx before 3.15.

    status = ctypes.create_string_buffer(_STATX_SIZE)
    if statx := getattr(ctypes.CDLL(None), "statx", None):
        statx(_AT_FDCWD, os.fsencode(path), 0, _STATX_BTIME, status)
    seconds, nanoseconds = struct.unpack_from("qI", status, _BTIME_OFFSET)
    return int(seconds * 1_000_000_000 + nanoseconds)
