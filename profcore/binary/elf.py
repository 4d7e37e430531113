"""ELF: 32-bit and 64-bit, in either byte order.

pyelftools decodes the headers, section table, notes and dynamic tags, once for each build: the
result goes to the cache, so later commands do not import it. Symbols are unpacked here, since it
takes 60 times as long over them.
"""

from __future__ import annotations

import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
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
from profcore.store import Key, Store
from profcore.wire.compression import inflate, unzstd
from profcore.wire.cursor import Cursor
from profcore.wire.files import InputFile
from profcore.wire.names import encode_name

MAGIC = b"\x7fELF"

ET_EXEC, ET_DYN = 2, 3
PF_X, DF_1_PIE = 1, 0x8000000
SHF_EXECINSTR, SHF_COMPRESSED = 0x4, 0x800
SHN_XINDEX = 0xFFFF
STT_FUNC = 2
MAX_NOTES = 16  # Linkers put the build id among the first few.
MAX_DYNAMIC_TAGS = 1 << 14

ARCHITECTURES = {"EM_386": "i386", "EM_ARM": "arm", "EM_X86_64": "x86_64", "EM_AARCH64": "aarch64"}
ELFCOMPRESS_ZLIB, ELFCOMPRESS_ZSTD = 1, 2
DECOMPRESSORS = {ELFCOMPRESS_ZLIB: inflate, ELFCOMPRESS_ZSTD: unzstd}
_GNU_COMPRESSION = struct.Struct(">4xQ")


class Layout(NamedTuple):
    """What is unpacked after the headers have been read, as `struct` formats."""

    symbol: str
    symbol_order: tuple[int, ...]  # Where name, info, section, value and size are.
    compression: str  # Elf_Chdr's algorithm and size.


# By the size of a pointer.
LAYOUTS = {
    4: Layout("IIIBxH", (0, 3, 4, 1, 2), "II4x"),
    8: Layout("IBxHQQ", (0, 1, 2, 3, 4), "I4xQ8x"),
}


def is_program(head: bytes) -> bool:
    """Object files and core dumps are ELF too."""
    kind = int.from_bytes(head[16:18], "big" if head[5:6] == b"\x02" else "little")
    return head.startswith(MAGIC) and kind in (ET_EXEC, ET_DYN)


def open_elf(file: InputFile, store: Store) -> Elf:
    return store.get(Key("ELF headers", (file,), on_disk=True), lambda: Elf(file))


class Elf(Image):
    """Holds only plain data, and nothing of pyelftools."""

    format = "elf"

    def __init__(self, file: InputFile) -> None:
        super().__init__(file)
        head = file.head(64)
        if len(head) < 6 or head[:4] != MAGIC or not {head[4], head[5]} <= {1, 2}:
            raise MalformedFile("not an ELF file of a known word size and byte order")
        self.pointer_size = 4 * head[4]
        self.byte_order = "little" if head[5] == 1 else "big"
        self._layout = LAYOUTS[self.pointer_size]
        structs = _structs(self.byte_order, self.pointer_size)
        header = _parse(structs.Elf_Ehdr, Cursor(head), "the ELF header")
        structs = _structs(self.byte_order, self.pointer_size, header.e_type, header.e_machine)

        self.architecture = ARCHITECTURES.get(header.e_machine, f"machine {header.e_machine}")
        self.position_independent = self.is_library = header.e_type == "ET_DYN"
        self.role = "program" if is_program(head) else "object"
        notes = self._read_segments(structs, header)
        if header.e_shoff:
            notes = self._read_sections(structs, header)
        self._read_dynamic_tags(structs)
        for offset, size in notes[:MAX_NOTES]:
            self.build_id = self.build_id or _build_id(structs, file.read(offset, size, "a note"))

    def read(self, name: str) -> bytes:
        data = super().read(name)
        if not data or not self.sections[name].compressed:
            return data
        cursor, what = Cursor(data), f"section {name}"
        with with_error_path(self.file.path):
            if data.startswith(b"ZLIB"):  # A `.zdebug` section.
                algorithm, (size,) = ELFCOMPRESS_ZLIB, cursor.unpack(_GNU_COMPRESSION, what)
            else:
                algorithm, size = cursor.unpack(self._struct(self._layout.compression), what)
            if algorithm not in DECOMPRESSORS:
                raise MalformedFile(f"{what} uses the unknown compression {algorithm}")
            return DECOMPRESSORS[algorithm](data[cursor.offset :], size, what)

    def symbols(self) -> Iterator[Symbol]:
        table = self._symbol_table()
        names = StringTable(self.symbol_strings())
        entry = self._struct(self._layout.symbol)
        name, info, section, value, size = self._layout.symbol_order
        for row in whole_entries(entry, table):
            if row[info] & 0xF == STT_FUNC and row[section]:
                yield Symbol(names[row[name]], row[value], row[size])

    def symbol_strings(self) -> bytes:
        return self.read(".strtab" if self.has(".symtab") else ".dynstr")

    def address_of(self, name: str) -> int | None:
        """Searching the tables' bytes is far quicker than unpacking every symbol."""
        table, entry = self._symbol_table(), self._struct(self._layout.symbol)
        for string in re.finditer(re.escape(encode_name(name) + b"\0"), self.symbol_strings()):
            # A symbol opens with the offset of its name.
            wanted, at = string.start().to_bytes(4, self.byte_order), -1
            while 0 <= (at := table.find(wanted, at + 1)) <= len(table) - entry.size:
                if at % entry.size == 0:
                    return int(entry.unpack_from(table, at)[self._layout.symbol_order[3]])
        return None

    def linkage(self) -> Linkage:
        names = StringTable(self.read(".dynstr"))
        own = names[self._soname_at] if self._soname_at is not None else None
        return Linkage(own, tuple(names[at] for at in self._needed_at))

    def _symbol_table(self) -> bytes:
        return self.read(".symtab" if self.has(".symtab") else ".dynsym")

    def _read_segments(self, structs: Any, header: Any) -> list[tuple[int, int]]:
        """Return the offset and size of each note."""
        rows = self._table(structs.Elf_Phdr, header.e_phoff, header.e_phnum, "the segment table")
        for row in rows:
            if row.p_type == "PT_LOAD" and row.p_flags & PF_X:
                self.code_segments.append(Segment(row.p_vaddr, row.p_memsz, row.p_offset))
            elif row.p_type == "PT_INTERP":
                self.is_library = False
        return [(row.p_offset, row.p_memsz) for row in rows if row.p_type == "PT_NOTE"]

    def _read_sections(self, structs: Any, header: Any) -> list[tuple[int, int]]:
        """Return the offset and size of each note."""
        count, names_index, what = header.e_shnum, header.e_shstrndx, "the section table"
        if count == 0 or names_index == SHN_XINDEX:  # Too large for the header: see section 0.
            (first,) = self._table(structs.Elf_Shdr, header.e_shoff, 1, what)
            count = count or first.sh_size
            names_index = first.sh_link if names_index == SHN_XINDEX else names_index
        rows = self._table(structs.Elf_Shdr, header.e_shoff, count, what)
        if names_index >= count:
            raise MalformedFile(f"the section names are in section {names_index} of {count}")
        row = rows[names_index]
        names = StringTable(self.file.read(row.sh_offset, row.sh_size, "the section names"))
        for row in rows[1:]:
            offset = None if row.sh_type == "SHT_NOBITS" else row.sh_offset
            section = Section(row.sh_addr, row.sh_size, offset, row.sh_flags & SHF_COMPRESSED > 0)
            name = names[row.sh_name]
            if name.startswith(".zdebug_"):  # GNU's way to compress, from before ELF had a flag.
                name, section = name.replace(".z", ".", 1), section._replace(compressed=True)
            # Split DWARF repeats a name for each shared type, and puts the compile unit's last.
            self.sections[name] = section
            if row.sh_flags & SHF_EXECINSTR:
                self.code_sections.append(section)
        self.check_extents()
        if ".text" in self.sections and self.sections[".text"].offset is None:
            self.role = "debug"
        return [(row.sh_offset, row.sh_size) for row in rows if row.sh_type == "SHT_NOTE"]

    def _read_dynamic_tags(self, structs: Any) -> None:
        cursor, values = Cursor(self.read(".dynamic")), defaultdict(list)
        for _ in range(min(cursor.left // structs.Elf_Dyn.sizeof(), MAX_DYNAMIC_TAGS)):
            entry = _parse(structs.Elf_Dyn, cursor, "a dynamic tag")
            values[entry.d_tag].append(entry.d_val)
        self._soname_at: int | None = next(iter(values["DT_SONAME"]), None)
        self._needed_at: list[int] = values["DT_NEEDED"]
        # Only this flag tells a static PIE, which has no interpreter, from a library.
        if any(flags & DF_1_PIE for flags in values["DT_FLAGS_1"]):
            self.is_library = False

    def _table(self, entry: Any, offset: int, count: int, what: str) -> list[Any]:
        cursor = Cursor(self.file.read(offset, count * entry.sizeof(), what))
        return [_parse(entry, cursor, what) for _ in range(count)]

    def _struct(self, layout: str) -> struct.Struct:
        return struct.Struct(("<" if self.byte_order == "little" else ">") + layout)


@lru_cache
def _structs(byte_order: str, pointer_size: int, *type_and_machine: str | int) -> Any:
    """pyelftools' structures, which take as long to make as a file's headers take to parse."""
    # ELFFile would import the library's DWARF reader too, which takes four times as long.
    from elftools.elf.structs import ELFStructs

    structs: Any = ELFStructs(byte_order == "little", 8 * pointer_size)
    structs.create_basic_structs()
    if type_and_machine:
        structs.create_advanced_structs(*type_and_machine)
    return structs


def _build_id(structs: Any, notes: bytes) -> bytes | None:
    cursor = Cursor(notes)
    while cursor.left >= structs.Elf_Nhdr.sizeof():
        note = _parse(structs.Elf_Nhdr, cursor, "a note")
        name = cursor.take(note.n_namesz, "a note's name")
        cursor.align(4)
        content = cursor.take(note.n_descsz, "a note")
        cursor.align(4)
        if note.n_type == "NT_GNU_BUILD_ID" and name == b"GNU\0":
            return content
    return None


def _parse(structure: Any, cursor: Cursor, what: str) -> Any:
    """One of pyelftools' structures. The cursor checks the bounds, so the errors are ours."""
    return structure.parse(cursor.take(structure.sizeof(), what))
