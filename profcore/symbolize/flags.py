"""What a binary shows of the compiler flags without which a heap profile misleads."""

from __future__ import annotations

from collections.abc import Iterable

from profcore.binary import Binary
from profcore.errors import with_error_path
from profcore.heap import codes
from profcore.problems import Problem

DEBUG_REMEDY = "Build with -g, and keep the binary's debug file or .dwo files where it names them."

_RUNTIME_FOLDER = "compiler-rt/lib/"
_SOURCE_SUFFIXES = tuple(".c .cc .cpp .cxx .c++ .C .cppm .cu .m .mm .rs".split())


def has_own_debug_information(binary: Binary) -> bool:
    """Some toolchains link a runtime that has DWARF into a program that has none."""
    if binary.dwarf is None:
        return False
    with with_error_path(binary.path):
        files = binary.dwarf.source_files()
    others = [file for file in files if _RUNTIME_FOLDER not in file]
    return len(others) == len(files) or any(file.endswith(_SOURCE_SUFFIXES) for file in others)


def debug_problems(binary: Binary) -> list[Problem]:
    if binary.dwarf and has_own_debug_information(binary):
        with with_error_path(binary.path):
            return list(binary.dwarf.problems())
    if not binary.uses_memprof:
        return []
    message = "was built without -g or was stripped, so its allocations are charged to its callers"
    return [codes.MISSING_FLAG.problem(binary.path, message, remedy=DEBUG_REMEDY)]


def omits_frame_pointers(binary: Binary, addresses: Iterable[int]) -> bool:
    """`addresses` are calls on the profile's stacks."""
    dwarf = binary.dwarf
    with with_error_path(binary.path):
        return bool(dwarf and any(dwarf.keeps_frame_pointer(a) is False for a in addresses))


def frame_pointer_problem(binary: Binary) -> Problem:
    message = (
        "was built without -fno-omit-frame-pointer, so stacks lose callers, "
        "and contexts that differ only in those get one verdict"
    )
    return codes.MISSING_FLAG.problem(binary.path, message)


def is_runtime_source(file: str | None) -> bool:
    return _RUNTIME_FOLDER in (file or "")
