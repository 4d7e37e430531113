"""Mach-O, thin or universal. Every target that clang still profiles is little-endian."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import NamedTuple

from profcore.binary.image import Image, Role, Section, Segment, StringTable, Symbol
from profcore.errors import MalformedFile
from profcore.wire.cursor import Cursor
from profcore.wire.files import InputFile
from profcore.wire.names import decode_name

LC_SYMTAB, LC_UUID = 0x2, 0x1B
MH_EXECUTE, MH_DYLIB, MH_BUNDLE, MH_DSYM = 2, 6, 8, 10
MH_PIE = 0x200000
VM_PROT_EXECUTE = 4
ZERO_FILLED = (0x1, 0xC, 0x12)
S_ATTR_PURE_INSTRUCTIONS = 0x80000000
N_STAB_AND_TYPE, N_SECT = 0xEE, 0xE
MAX_SLICES = 40  # A Java class has the same magic, and its version, 45 or more, in this place.

ROLES: dict[int, Role] = {
    MH_EXECUTE: "program",
    MH_DYLIB: "program",
    MH_BUNDLE: "program",
    MH_DSYM: "debug",
}
ARCHITECTURES = {7: "i386", 12: "arm", 0x1000007: "x86_64", 0x100000C: "aarch64"}
CUT_NAMES = {"__debug_str_offs": ".debug_str_offsets"}
HEADER = struct.Struct("<4xI4xIIII")
UNIVERSAL_ENTRIES = {
    b"\xca\xfe\xba\xbe": struct.Struct(">8xII4x"),
    b"\xca\xfe\xba\xbf": struct.Struct(">8xQQ8x"),
}


class Layout(NamedTuple):
    pointer_size: int
    header_size: int
    segment_command: int
    segment: struct.Struct  # Address, size, offset, stored size, protection, section count.
    section: struct.Struct  # Name, address, size, offset, flags.
    symbol: struct.Struct  # Name, type, section, value.


LAYOUTS = {
    b"\xce\xfa\xed\xfe": Layout(
        4, 28, 0x1, *map(struct.Struct, ("<16x4I4xII4x", "<16s16xIII12xI8x", "<IBB2xI"))
    ),
    b"\xcf\xfa\xed\xfe": Layout(
        8, 32, 0x19, *map(struct.Struct, ("<16x4Q4xII4x", "<16s16xQQI12xI12x", "<IBB2xQ"))
    ),
}


def read_slices(file: InputFile, head: bytes) -> list[Image]:
    """Nothing unless the file is a linked Mach-O file, or a universal file of some."""
    if entry := UNIVERSAL_ENTRIES.get(head[:4]):
        count = int.from_bytes(head[4:8], "big")
        if count > MAX_SLICES:
            return []
        table = file.read(8, count * entry.size, "the table of slices")
        starts = [start for start, _ in entry.iter_unpack(table)]
        heads = {start: file.read(start, HEADER.size, "a slice") for start in starts}
    else:
        heads = {0: head}
    return [
        MachO(file, start, header)
        for start, header in heads.items()
        if header[:4] in LAYOUTS and int.from_bytes(header[12:16], "little") in ROLES
    ]


class MachO(Image):
    format = "mach-o"

    def __init__(self, file: InputFile, start: int, head: bytes) -> None:
        super().__init__(file)
        self._start = start
        self._layout = LAYOUTS[head[:4]]
        self._section_count = 0
        self._code_numbers: set[int] = set()
        self._symbol_table = (0, 0, 0, 0)
        cpu, kind, count, size, flags = Cursor(head).unpack(HEADER, "the Mach-O header")
        self.role = ROLES[kind]
        self.architecture = ARCHITECTURES.get(cpu, f"machine {cpu}")
        self.pointer_size = self._layout.pointer_size
        self.is_library = kind in (MH_DYLIB, MH_BUNDLE)
        self.position_independent = kind != MH_EXECUTE or flags & MH_PIE > 0
        commands = Cursor(file.read(start + self._layout.header_size, size, "the load commands"))
        for _ in range(count):
            code, length = commands.u32("a load command"), commands.u32("a load command")
            if length < 8:
                raise MalformedFile(f"a load command has a size of {length}")
            command = commands.split(length - 8, "a load command")
            if code == self._layout.segment_command:
                self._read_segment(command)
            elif code == LC_UUID:
                self.build_id = command.take(16, "the UUID")
            elif code == LC_SYMTAB:
                self._symbol_table = command.unpack(struct.Struct("<4I"), "the symbol table")
        self.check_extents()

    def symbols(self) -> Iterator[Symbol]:
        offset, count, _, _ = self._symbol_table
        entry, names = self._layout.symbol, StringTable(self.symbol_strings())
        table = self.file.read(self._start + offset, count * entry.size, "the symbol table")
        for name, kind, section, address in entry.iter_unpack(table):
            if kind & N_STAB_AND_TYPE == N_SECT and section in self._code_numbers:
                yield Symbol(names[name].removeprefix("_"), address, None)

    def symbol_strings(self) -> bytes:
        _, _, offset, size = self._symbol_table
        return self.file.read(self._start + offset, size, "the symbols' names")

    def _read_segment(self, command: Cursor) -> None:
        address, size, offset, stored, protection, count = command.unpack(
            self._layout.segment, "a segment"
        )
        if protection & VM_PROT_EXECUTE:
            self.code_segments.append(Segment(address, size, offset))
        for _ in range(count):
            name, address, size, offset, flags = command.unpack(self._layout.section, "a section")
            absent = not stored or not offset or flags & 0xFF in ZERO_FILLED
            section = Section(address, size, None if absent else self._start + offset)
            self.sections[_elf_name(decode_name(name.rstrip(b"\0")))] = section
            self._section_count += 1
            if flags & S_ATTR_PURE_INSTRUCTIONS:
                self.code_sections.append(section)
                self._code_numbers.add(self._section_count)


def _elf_name(name: str) -> str:
    if name.startswith("__llvm"):
        return name
    return CUT_NAMES.get(name, "." + name.removeprefix("__"))
