"""Indexed profiles: what a merge writes and a compiler reads."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from profcore.instr.indexed.reader import IndexedProfile
from profcore.instr.model import InstrProfile, RecordList
from profcore.problems import Problem
from profcore.wire.files import InputFile

__all__ = ["IndexedProfile", "read", "write"]


def read(file: InputFile) -> IndexedProfile:
    return IndexedProfile(file)


def write(
    profile: InstrProfile | None, version: int, heap: Callable[[int], bytes] | None = None
) -> tuple[Iterable[bytes], list[Problem]]:
    """`heap` makes the MemProf section, given its file offset. The problems say what was lost."""
    from profcore.instr.indexed.writer import write_indexed

    return write_indexed(RecordList() if profile is None else profile, version, heap)
