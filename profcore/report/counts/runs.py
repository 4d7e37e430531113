"""One active set of runs, and what holds for all of its records."""

from __future__ import annotations

import posixpath
from collections import Counter
from typing import TYPE_CHECKING

from profcore.instr.model import CONTEXT_HASH_BIT, Flags, InstrProfile, Record
from profcore.report.placer import Pairing
from profcore.wire.cutoffs import Cutoff

if TYPE_CHECKING:
    from profcore.binary import Binary


class Runs:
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
        self._file_names: dict[Binary, Counter[str]] = {}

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

    def is_context_sensitive(self, record: Record) -> bool:
        return self._has_contexts and bool(record.hash & CONTEXT_HASH_BIT)

    def has_namesake(self, binary: Binary, recorded: str) -> bool:
        """Whether the binary holds a file of the same name from another folder."""
        if binary not in self._file_names:
            dwarf = None if self.maps_lines(binary) else binary.dwarf
            files = dwarf.source_files() if dwarf else binary.coverage.source_files()
            distinct = {posixpath.normpath(file.replace("\\", "/")) for file in files}
            self._file_names[binary] = Counter(map(posixpath.basename, distinct))
        return self._file_names[binary][path_parts(recorded)[-1]] > 1


def path_parts(recorded: str) -> list[str]:
    return recorded.replace("\\", "/").split("/")


def profile_id(binary: Binary) -> bytes | None:
    """The id that the binary is sure to write into its profiles. Only ELF runtimes always do."""
    return binary.build_id if binary.format == "elf" else None
