"""Indexed profiles: what a merge writes and a compiler reads."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from profcore.instr.profile import InstrProfile, RecordList
from profcore.problems import Problem
from profcore.wire.atomic import Chunk
from profcore.wire.files import InputFile

if TYPE_CHECKING:
    from profcore.instr.indexed.reader import IndexedProfile


def read(file: InputFile) -> IndexedProfile:
    from profcore.instr.indexed.reader import IndexedProfile

    return IndexedProfile(file)


def write(
    profile: InstrProfile | None, version: int, heap: Callable[[int], bytes] | None = None
) -> tuple[Iterable[Chunk], list[Problem]]:
    """`heap` makes the MemProf section, given its file offset. The problems say what was lost."""
    from profcore.instr.indexed.writer import write_indexed

    return write_indexed(RecordList() if profile is None else profile, version, heap)
