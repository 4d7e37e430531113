"""The section table, and each section's flags. See `SecType` in SampleProf.h."""

from __future__ import annotations

import struct
from typing import NamedTuple

from profcore.errors import MalformedFile, TruncatedFile, UnsupportedVersion
from profcore.sample.sniff import MAGICS
from profcore.wire.compression import inflate
from profcore.wire.cursor import Cursor
from profcore.wire.files import InputFile
from profcore.wire.limits import check_limit

SUMMARY, NAMES, SYMBOLS, OFFSETS, METADATA, CONTEXTS, FUNCTIONS = 1, 2, 3, 4, 5, 6, 32
COMPOSITE_FUNCTIONS = 33
MAX_SECTIONS = 256
ENTRY = struct.Struct("<4Q")


class Kind(NamedTuple):
    title: str  # As llvm-profdata prints it.
    flags: dict[str, int]  # Bits, in the order that it prints them.


COMMON_FLAGS = {"compressed": 0, "flat": 1}
KINDS = {
    SUMMARY: Kind(
        "ProfileSummarySection",
        {"partial": 32, "context": 33, "preInlined": 36, "fs-discriminator": 34, "vtables": 37},
    ),
    NAMES: Kind("NameTableSection", {"md5": 32, "fixlenmd5": 33, "uniq": 34}),
    SYMBOLS: Kind("ProfileSymbolListSection", {}),
    OFFSETS: Kind("FuncOffsetTableSection", {"ordered": 32}),
    METADATA: Kind("FunctionMetadata", {"probe": 32, "attr": 33}),
    CONTEXTS: Kind("CSNameTableSection", {}),
    FUNCTIONS: Kind("LBRProfileSection", {}),
}
UNKNOWN_KIND = Kind("UnknownSection", {})


def flag_bits(kind: int) -> dict[str, int]:
    return COMMON_FLAGS | KINDS.get(kind, UNKNOWN_KIND).flags


class Section(NamedTuple):
    kind: int
    flags: int
    offset: int
    size: int

    @property
    def title(self) -> str:
        return KINDS.get(self.kind, UNKNOWN_KIND).title

    def has(self, flag: str) -> bool:
        return bool(self.flags >> flag_bits(self.kind)[flag] & 1)

    def read(self, file: InputFile) -> bytes:
        data = file.read(self.offset, self.size, self.title)
        if not data or not self.has("compressed"):
            return data
        cursor = Cursor(data)
        size = cursor.uleb(f"the size of {self.title}")
        packed = cursor.take(cursor.uleb(f"the compressed size of {self.title}"), self.title)
        return inflate(packed, size, self.title)


def read_sections(file: InputFile) -> list[Section]:
    cursor = Cursor(file.head(32 + MAX_SECTIONS * ENTRY.size), len(MAGICS["extbinary"]))
    cursor.uleb("the version")
    count = cursor.u64("the number of sections")
    check_limit(count, MAX_SECTIONS, "the number of sections")
    sections = [Section(*cursor.unpack(ENTRY, "the section table")) for _ in range(count)]
    for section in sections:
        _check(section, file)
    kinds = [section.kind for section in sections]
    for kind, (title, _) in KINDS.items():
        if kinds.count(kind) > (2 if kind in (OFFSETS, FUNCTIONS) else 1):
            raise MalformedFile(f"{title} is listed {kinds.count(kind)} times")
        if kind in (SUMMARY, NAMES, FUNCTIONS) and kind not in kinds:
            raise MalformedFile(f"{title} is missing")
    return sections


def _check(section: Section, file: InputFile) -> None:
    if section.offset + section.size > file.size:
        raise TruncatedFile(
            f"truncated: {section.title} ends at byte {section.offset + section.size:,}, "
            f"and the file has {file.size:,}"
        )
    if section.kind == COMPOSITE_FUNCTIONS:  # Skipping it would drop samples.
        raise UnsupportedVersion("it holds composite profiles (section 33), which we do not read")
    unknown = section.flags & ~sum(1 << bit for bit in flag_bits(section.kind).values())
    if unknown and section.kind in KINDS:
        raise UnsupportedVersion(
            f"{section.title} has flag bit {unknown.bit_length() - 1}, which we do not know"
        )
