"""WebAssembly modules, on their own or inside a component.

The coverage mapping and DWARF are custom sections. Counters, records and names are data segments,
which only the `name` section tells apart, as for llvm-cov's CoverageMappingReader.cpp.
"""

from __future__ import annotations

from collections.abc import Iterator

from profcore.binary.image import Image, Section, Symbol
from profcore.errors import MalformedFile, TruncatedFile
from profcore.wire.cursor import Cursor
from profcore.wire.files import InputFile
from profcore.wire.limits import check_limit
from profcore.wire.names import decode_name

MODULE, COMPONENT = b"\0asm\x01\0\0\0", b"\0asm\x0d\0\x01\0"
CUSTOM, CODE, DATA = 0, 10, 11  # Section ids.
CORE_MODULE = 1  # In a component.
DATA_SEGMENT_NAMES = 9  # In the `name` section.
PASSIVE, HAS_MEMORY_INDEX = 1, 2  # A data segment's modes.
END, GLOBAL_GET, I32_CONST, I64_CONST = 0x0B, 0x23, 0x41, 0x42
MAX_SECTIONS = 10_000
_LONGEST_HEADER = 256  # A section's id and size, and a name that may matter to us.


def read_modules(file: InputFile, head: bytes) -> list[Image]:
    """The module itself. Of a component, those with a coverage mapping: the rest are glue."""
    if head.startswith(MODULE):
        return [Wasm(file, 0, file.size)]
    spans = (span for kind, *span in _sections(file, 0, file.size) if kind == CORE_MODULE)
    modules = (Wasm(file, start, end) for start, end in spans)
    return [module for module in modules if module.has("__llvm_covmap")]


class Wasm(Image):
    format = "wasm"
    architecture = "wasm32"
    pointer_size = 4
    is_library = position_independent = False  # wasm-ld cannot link counters into a library.

    def __init__(self, file: InputFile, start: int, end: int) -> None:
        super().__init__(file)
        data = None
        for kind, first, last in _sections(file, start, end):
            if kind == CUSTOM:
                self._add_custom(first, last)
            elif kind == CODE:  # DWARF's addresses are offsets in it.
                self.code_sections.append(Section(0, last - first, first))
            elif kind == DATA:
                data = first, last
        self.role = "object" if "linking" in self.sections else "program"
        if self.has("build_id"):
            self.build_id = _vector(Cursor(self.read("build_id")), "the build id") or None
        if data and (names := self._profile_segment_names()):
            self._add_segments(names, *data)

    def symbols(self) -> Iterator[Symbol]:
        """None: the linker drops them, and leaves only demangled names for debuggers."""
        return iter(())

    def symbol_strings(self) -> bytes:
        return b""

    def _add_custom(self, start: int, end: int) -> None:
        header = Cursor(self.file.read(start, min(end - start, _LONGEST_HEADER), "a section"))
        if (length := header.uleb("the length of a section's name")) <= header.left:
            name = decode_name(header.take(length, "a section's name"))
            self.sections[name] = Section(0, end - start - header.offset, start + header.offset)

    def _profile_segment_names(self) -> dict[int, str]:
        names, cursor = {}, Cursor(self.read("name"))
        while cursor.left:
            kind = cursor.u8("the id of a list of names")
            table = Cursor(_vector(cursor, "a list of names"))
            for _ in range(table.uleb("a number of names") if kind == DATA_SEGMENT_NAMES else 0):
                index, name = table.uleb("a segment's index"), _vector(table, "a segment's name")
                if name.startswith(b"__llvm_"):
                    names[index] = decode_name(name)
        return names

    def _add_segments(self, names: dict[int, str], start: int, end: int) -> None:
        cursor = Cursor(self.file.read(start, end - start, "the data section"))
        for index in range(cursor.uleb("the number of data segments")):
            if (mode := cursor.uleb("a data segment's mode")) > HAS_MEMORY_INDEX:
                raise MalformedFile(f"data segment {index} has the unknown mode {mode}")
            if mode == HAS_MEMORY_INDEX:
                cursor.uleb("a memory's index")
            address = 0 if mode == PASSIVE else self._address(cursor)
            size = cursor.uleb("a data segment's size")
            if index in names:
                self.sections[names[index]] = Section(address, size, start + cursor.offset)
            cursor.skip(size, "a data segment")

    def _address(self, cursor: Cursor) -> int:
        """A constant expression, which may add a base that the loader chooses."""
        address = 0
        while (opcode := cursor.u8("a data segment's address")) != END:
            if opcode == GLOBAL_GET:
                cursor.uleb("a global's index")
            elif opcode in (I32_CONST, I64_CONST):
                address = cursor.uleb("a data segment's address")
            if opcode == I64_CONST:
                self.architecture, self.pointer_size = "wasm64", 8
        return address


def _sections(file: InputFile, start: int, end: int) -> Iterator[tuple[int, int, int]]:
    """The id of each, and where its contents start and end."""
    offset, count = start + len(MODULE), 0
    while offset < end:
        check_limit(count := count + 1, MAX_SECTIONS, "the number of sections")
        header = Cursor(file.read(offset, min(end - offset, _LONGEST_HEADER), "a section"))
        kind, size = header.u8("a section's id"), header.uleb("a section's size")
        first, offset = offset + header.offset, offset + header.offset + size
        if offset > end:
            raise TruncatedFile(f"truncated: the section at byte {first:,} has no end")
        yield kind, first, offset


def _vector(cursor: Cursor, what: str) -> bytes:
    return cursor.take(cursor.uleb(f"the length of {what}"), what)
