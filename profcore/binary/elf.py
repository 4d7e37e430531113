"""ELF: 32-bit and 64-bit, in either byte order."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

from profcore.binary.image import (
    Image,
    Linkage,
    Section,
    Segment,
    StringTable,
    Symbol,
    whole_entries,
)
from profcore.errors import MalformedFile, with_error_path
from profcore.wire.compression import inflate, unzstd
from profcore.wire.cursor import Cursor
from profcore.wire.files import InputFile

MAGIC = b"\x7fELF"

ET_EXEC, ET_DYN = 2, 3
PT_LOAD, PT_INTERP, PT_NOTE, PF_X = 1, 3, 4, 1
DT_NEEDED, DT_SONAME, DT_FLAGS_1, DF_1_PIE = 1, 14, 0x6FFFFFFB, 0x8000000
SHT_NOTE, SHT_NOBITS = 7, 8
SHF_EXECINSTR, SHF_COMPRESSED = 0x4, 0x800
SHN_XINDEX = 0xFFFF
STT_FUNC = 2
NT_GNU_BUILD_ID = 3
MAX_NOTES = 16  # Linkers put the build id among the first few.

ARCHITECTURES = {3: "i386", 40: "arm", 62: "x86_64", 183: "aarch64"}
DECOMPRESSORS = {1: inflate, 2: unzstd}


class Layout(NamedTuple):
    pointer_size: int
    header: str  # Type, machine, table offsets, entry sizes and counts, the names' section.
    section: str  # Name, type, flags, address, offset, size, link.
    segment: str
    segment_order: tuple[int, ...]  # Where type, flags, offset, address and size are.
    symbol: str
    symbol_order: tuple[int, ...]  # Where name, info, section, value and size are.
    compression: str  # Algorithm and size.


LAYOUTS = {
    1: Layout(
        4, "16xHH8xII6xHHHHH", "7I12x", "III8xII4x", (0, 4, 1, 2, 3), "IIIBxH", (0, 3, 4, 1, 2),
        "II4x",
    ),
    2: Layout(
        8, "16xHH12xQQ6xHHHHH", "IIQQQQI20x", "IIQQ16xQ8x", (0, 1, 2, 3, 4), "IBxHQQ",
        (0, 1, 2, 3, 4), "I4xQ8x",
    ),
}  # fmt: skip


def is_program(head: bytes) -> bool:
    """Object files and core dumps are ELF too."""
    kind = int.from_bytes(head[16:18], "big" if head[5:6] == b"\x02" else "little")
    return head.startswith(MAGIC) and kind in (ET_EXEC, ET_DYN)


class Elf(Image):
    format = "elf"

    def __init__(self, file: InputFile, head: bytes) -> None:
        super().__init__(file)
        if len(head) < 6 or head[:4] != MAGIC or head[4] not in LAYOUTS or head[5] not in (1, 2):
            raise MalformedFile("not an ELF file of a known word size and byte order")
        self._layout = LAYOUTS[head[4]]
        self.pointer_size = self._layout.pointer_size
        self.byte_order = "little" if head[5] == 1 else "big"
        kind, machine, segments_at, sections_at, _, segment_count, _, section_count, names_index = (
            Cursor(head).unpack(self._struct(self._layout.header), "the ELF header")
        )
        self.architecture = ARCHITECTURES.get(machine, f"machine {machine}")
        self.position_independent = kind == ET_DYN
        self.role = "program" if kind in (ET_EXEC, ET_DYN) else "object"
        self.is_library = kind == ET_DYN
        notes = self._read_segments(segments_at, segment_count)
        if sections_at:
            notes = self._read_sections(sections_at, section_count, names_index)
        self.is_library = self.is_library and not self._is_marked_pie()
        for offset, size in notes[:MAX_NOTES]:
            self.build_id = self.build_id or self._build_id_in(file.read(offset, size, "a note"))

    def read(self, name: str) -> bytes:
        data = super().read(name)
        if not data or not self.sections[name].compressed:
            return data
        cursor, what = Cursor(data), f"section {name}"
        with with_error_path(self.file.path):
            algorithm, size = cursor.unpack(self._struct(self._layout.compression), what)
            if algorithm not in DECOMPRESSORS:
                raise MalformedFile(f"{what} uses the unknown compression {algorithm}")
            return DECOMPRESSORS[algorithm](data[cursor.offset :], size, what)

    def symbols(self) -> Iterator[Symbol]:
        table = self.read(".symtab" if self.has(".symtab") else ".dynsym")
        names = StringTable(self.symbol_strings())
        entry = self._struct(self._layout.symbol)
        name, info, section, value, size = self._layout.symbol_order
        for row in whole_entries(entry, table):
            if row[info] & 0xF == STT_FUNC and row[section]:
                yield Symbol(names[row[name]], row[value], row[size])

    def symbol_strings(self) -> bytes:
        return self.read(".strtab" if self.has(".symtab") else ".dynstr")

    def linkage(self) -> Linkage:
        names = StringTable(self.read(".dynstr"))
        own, needed = ([names[at] for at in self._dynamic(tag)] for tag in (DT_SONAME, DT_NEEDED))
        return Linkage(own[0] if own else None, tuple(needed))

    def _read_segments(self, offset: int, count: int) -> list[tuple[int, int]]:
        """Return where the notes are."""
        notes = []
        for row in self._table(self._layout.segment, offset, count, "the segment table"):
            kind, flags, start, address, size = (row[i] for i in self._layout.segment_order)
            if kind == PT_LOAD and flags & PF_X:
                self.code_segments.append(Segment(address, size, start))
            elif kind == PT_INTERP:
                self.is_library = False
            elif kind == PT_NOTE:
                notes.append((start, size))
        return notes

    def _read_sections(self, offset: int, count: int, names_index: int) -> list[tuple[int, int]]:
        """Return where the notes are."""
        layout, what = self._layout.section, "the section table"
        if count == 0 or names_index == SHN_XINDEX:  # Too large for the header: see section 0.
            *_, real_count, real_index = self._table(layout, offset, 1, what)[0]
            count = count or real_count
            names_index = real_index if names_index == SHN_XINDEX else names_index
        rows = self._table(layout, offset, count, what)
        if names_index >= count:
            raise MalformedFile(f"the section names are in section {names_index} of {count}")
        *_, start, size, _ = rows[names_index]
        names = StringTable(self.file.read(start, size, "the section names"))
        for name_at, kind, flags, address, start, size, _ in rows[1:]:
            name, stored_at = names[name_at], None if kind == SHT_NOBITS else start
            # Split DWARF repeats a name for each shared type, and puts the compile unit's last.
            self.sections[name] = Section(address, size, stored_at, flags & SHF_COMPRESSED > 0)
            if flags & SHF_EXECINSTR:
                self.code_sections.append(self.sections[name])
        self.check_extents()
        if ".text" in self.sections and self.sections[".text"].offset is None:
            self.role = "debug"
        return [(row[4], row[5]) for row in rows if row[1] == SHT_NOTE]

    def _is_marked_pie(self) -> bool:
        """All that tells a static PIE, which has no interpreter, from a library."""
        return any(value & DF_1_PIE for value in self._dynamic(DT_FLAGS_1))

    def _dynamic(self, wanted: int) -> list[int]:
        entry = self._struct("QQ" if self.pointer_size == 8 else "II")
        return [
            value for tag, value in whole_entries(entry, self.read(".dynamic")) if tag == wanted
        ]

    def _build_id_in(self, notes: bytes) -> bytes | None:
        cursor = Cursor(notes, order=self.byte_order)
        while cursor.left >= 12:
            name_size, size, kind = cursor.unpack(self._struct("III"), "a note")
            name = cursor.take(name_size, "a note's name")
            cursor.align(4)
            content = cursor.take(size, "a note")
            cursor.align(4)
            if kind == NT_GNU_BUILD_ID and name == b"GNU\0":
                return content
        return None

    def _table(self, layout: str, offset: int, count: int, what: str) -> list[tuple[Any, ...]]:
        entry = self._struct(layout)
        return list(entry.iter_unpack(self.file.read(offset, count * entry.size, what)))

    def _struct(self, layout: str) -> struct.Struct:
        return struct.Struct(("<" if self.byte_order == "little" else ">") + layout)
