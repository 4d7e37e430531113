"""PE executables and DLLs."""

from __future__ import annotations

import struct
from collections.abc import Iterator

from profcore.binary.image import Image, Section, Segment, StringTable, Symbol, whole_entries
from profcore.errors import MalformedFile
from profcore.wire.cursor import Cursor
from profcore.wire.files import InputFile
from profcore.wire.names import decode_name

SIGNATURE = b"PE\0\0"
MEM_EXECUTE = 0x20000000
DYNAMIC_BASE, DLL = 0x40, 0x2000
DEBUG_DIRECTORY, CODEVIEW = 6, 2
FUNCTION = 0x20

ARCHITECTURES = {0x14C: "i386", 0x1C4: "arm", 0x8664: "x86_64", 0xAA64: "aarch64"}
ELF_NAMES = {
    ".lcovd": "__llvm_covdata",
    ".lcovfun": "__llvm_covfun",
    ".lcovmap": "__llvm_covmap",
    ".lcovn": "__llvm_covnames",
    ".lprfb": "__llvm_prf_bits",
    ".lprfc": "__llvm_prf_cnts",
    ".lprfd": "__llvm_prf_data",
    ".lprfn": "__llvm_prf_names",
}
HEADER = struct.Struct("<4xHH4xIIHH")
# By magic: the pointer size, and the image base, DLL flags and number of directories.
OPTIONAL_HEADERS = {
    0x10B: (4, struct.Struct("<26xI38xH20xI")),
    0x20B: (8, struct.Struct("<22xQ38xH36xI")),
}
SECTION = struct.Struct("<8sIIII12xI")
DEBUG_ENTRY = struct.Struct("<12xII4xI")
SYMBOL = struct.Struct("<8sIhHxB")


def header_offset(file: InputFile, head: bytes) -> int | None:
    """None unless the file is PE. A DOS program, or a text, can start with MZ too."""
    offset = int.from_bytes(head[0x3C:0x40], "little")
    if head.startswith(b"MZ") and offset + 4 <= file.size and file.read(offset, 4) == SIGNATURE:
        return offset
    return None


class Pe(Image):
    format = "pe"
    role = "program"

    def __init__(self, file: InputFile, offset: int) -> None:
        super().__init__(file)
        machine, count, self._symbols_at, self._symbol_count, optional_size, kind = HEADER.unpack(
            file.read(offset, HEADER.size, "the PE header")
        )
        self.architecture = ARCHITECTURES.get(machine, f"machine {machine}")
        self.is_library = kind & DLL > 0
        size = optional_size + count * SECTION.size
        headers = Cursor(file.read(offset + HEADER.size, size, "the section table"))
        optional = headers.split(optional_size, "the optional header")
        magic = optional.u16("the optional header")
        if magic not in OPTIONAL_HEADERS:
            raise MalformedFile(f"the optional header has the unknown magic {magic:#x}")
        self.pointer_size, layout = OPTIONAL_HEADERS[magic]
        base, flags, directories = optional.unpack(layout, "the optional header")
        self.position_independent = flags & DYNAMIC_BASE > 0
        self._addresses: list[int] = []
        self._read_sections(headers.take(headers.left, "the section table"), base)
        if directories > DEBUG_DIRECTORY:
            optional.skip(8 * DEBUG_DIRECTORY, "the directories")
            self.build_id = self._guid(base + optional.u32("an address"), optional.u32("a size"))

    def symbols(self) -> Iterator[Symbol]:
        table = self.file.read(self._symbols_at, self._symbol_count * SYMBOL.size, "the symbols")
        names = StringTable(self.symbol_strings())
        auxiliary = 0
        for short, value, section, kind, following in SYMBOL.iter_unpack(table):
            if auxiliary:
                auxiliary -= 1
                continue
            auxiliary = following
            if kind == FUNCTION and 0 < section <= len(self._addresses):
                at = int.from_bytes(short[4:], "little")
                name = decode_name(short.rstrip(b"\0")) if short[0] else names[at]
                name = name.removeprefix("_") if self.architecture == "i386" else name
                yield Symbol(name, self._addresses[section - 1] + value, None)

    def symbol_strings(self) -> bytes:
        if not self._symbols_at:
            return b""
        offset = self._symbols_at + self._symbol_count * SYMBOL.size
        size = int.from_bytes(self.file.read(offset, 4, "the string table"), "little")
        return self.file.read(offset, size, "the string table")

    def _read_sections(self, table: bytes, base: int) -> None:
        long_names = StringTable(self.symbol_strings() if b"/" in table[:: SECTION.size] else b"")
        for short, size, relative, stored, offset, flags in SECTION.iter_unpack(table):
            short = short.rstrip(b"\0")
            if short.startswith(b"/") and short[1:].isdigit():
                name = long_names[int(short[1:])]
            else:
                name = decode_name(short)
            # What is stored is padded, and the size in memory may take in zeros that are not.
            section = Section(base + relative, min(size, stored) or size, offset or None)
            self.sections[ELF_NAMES.get(name, name)] = section
            self._addresses.append(section.address)
            if flags & MEM_EXECUTE:
                self.code_sections.append(section)
                self.code_segments.append(Segment(section.address, size, offset))
        self.check_extents()

    def _guid(self, address: int, size: int) -> bytes | None:
        """The CodeView GUID, which is what the profile runtime writes as the binary's id."""
        for section in self.sections.values():
            if section.offset and 0 <= address - section.address < section.size:
                offset = section.offset + address - section.address
                table = self.file.read(offset, size, "debug entries")
                for kind, length, start in whole_entries(DEBUG_ENTRY, table):
                    if kind == CODEVIEW and length >= 20:
                        record = self.file.read(start, 20, "the CodeView record")
                        return record[4:] if record.startswith(b"RSDS") else None
                break
        return None
