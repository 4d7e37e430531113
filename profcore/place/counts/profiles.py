"""One set's counts with its binaries, and the reasons why a function's may be withheld."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from profcore.instr.model import CONTEXT_HASH_BIT, Flags, Record
from profcore.instr.profile import InstrProfile
from profcore.place.base import Pairing
from profcore.place.counts import codes
from profcore.problems import Code, Problem
from profcore.wire.cutoffs import Cutoff

if TYPE_CHECKING:
    from profcore.binary import Binary
    from profcore.instr.table import Table
    from profcore.wire.arrays import Array

# For more names than this, it is quicker to read all of an indexed profile.
MAX_LOOK_UPS = 4000


class SkipReason(NamedTuple):
    code: Code
    cause: str  # Follows the function's name.
    remedy: str = ""

    def problem(self, path: Path, subject: str, line: int) -> Problem:
        message = f"{subject} {self.cause}, so its counts are not shown"
        return self.code.problem(path, message, line=line, remedy=self.remedy)


CHANGED = SkipReason(codes.FUNCTION_OUT_OF_DATE, "has changed since the profile was made")
NEW = SkipReason(codes.FUNCTION_OUT_OF_DATE, "is not in the profile, which another build wrote")
NOT_MAPPED = SkipReason(codes.FUNCTION_NOT_MAPPED, "ran in a binary that was not found")
NAMESAKE = SkipReason(
    codes.AMBIGUOUS_RECORD,
    "shares its record with a static function in another file of the same name",
    "Rename one of the two functions, or one of the two files.",
)
MAY_BE_OVERRIDDEN = SkipReason(
    codes.WEAK_OVERRIDDEN, "shares its record with another definition, and one of the two is weak"
)


def shared_record(profile: Path, binary: Path) -> SkipReason:
    cause = f"shares its record in {profile.name} with another function, of {binary.name}"
    return SkipReason(codes.AMBIGUOUS_RECORD, cause)


class CountsProfile:
    """A pairing. `binaries` has each slice of a universal file, and `paired` leads back to it."""

    def __init__(self, pairing: Pairing[InstrProfile]) -> None:
        self.profile = pairing.profile
        self.path = pairing.path
        self._older_build = pairing.older_build
        self.binaries = [part for binary in pairing.binaries for part in binary.slices]
        self.paired = {part: binary for binary in pairing.binaries for part in binary.slices}
        flags = self.profile.flags
        self.is_front_end = not flags & Flags.IR
        self.has_counts = not flags & (Flags.SINGLE_BYTE | Flags.ENTRY_ONLY)
        self.counts_entries = self.is_front_end or bool(flags & Flags.ENTRY_FIRST)
        self._has_contexts = bool(flags & Flags.CONTEXT_SENSITIVE)
        self._cutoffs: dict[bool, tuple[Cutoff, ...]] = {}

    def maps_lines(self, binary: Binary) -> bool:
        return self.is_front_end and binary.has_coverage

    def predates(self, binary: Binary) -> bool:
        """If so, a function that the profile lacks may be new, rather than never called."""
        ids = self.profile.binary_ids
        if ids and (build_id := profile_id(binary)):
            return build_id not in ids
        return self._older_build

    def cutoffs(self, context_sensitive: bool) -> tuple[Cutoff, ...]:
        if context_sensitive not in self._cutoffs:
            self._cutoffs[context_sensitive] = self.profile.summary(context_sensitive).cutoffs
        return self._cutoffs[context_sensitive]

    def table_with(self, guids: Array) -> Table:
        """The records of these names, and perhaps others. An open file needs few of them."""
        from profcore.instr.table import Table

        is_read = not self.profile.indexed_version or "table" in vars(self)
        if is_read or len(guids) > MAX_LOOK_UPS:
            return self.table
        return Table.of(r for guid in set(guids.tolist()) for r in self.profile.records_of(guid))

    @cached_property
    def table(self) -> Table:
        """One row for each name and hash."""
        from profcore.instr.addition import add_tables, resolve_conflicts
        from profcore.wire.arrays import group_rows

        table = self.profile.table()
        is_settled = len(group_rows(table.guids, table.hashes)[1]) == len(table)
        return table if is_settled else resolve_conflicts(add_tables([table]))[0]

    def is_context_sensitive(self, record: Record) -> bool:
        return self._has_contexts and bool(record.hash & CONTEXT_HASH_BIT)


# For one file: in each set, the binaries that hold it, and the paths that they recorded for it.
Holders = dict[CountsProfile, dict["Binary", list[str]]]


def path_parts(recorded: str) -> list[str]:
    return recorded.replace("\\", "/").split("/")


def profile_id(binary: Binary) -> bytes | None:
    """The id that the binary is sure to write into its profiles. Only ELF runtimes always do."""
    return binary.build_id if binary.format == "elf" else None
