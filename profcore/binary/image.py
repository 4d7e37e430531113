"""What ELF, Mach-O, PE and WebAssembly files have in common, in ELF's terms."""

from __future__ import annotations

import struct
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from profcore.errors import LimitExceeded, MalformedFile, TruncatedFile
from profcore.wire.cursor import ByteOrder
from profcore.wire.files import InputFile
from profcore.wire.names import decode_name

Format = Literal["elf", "mach-o", "pe", "wasm"]
Role = Literal["program", "debug", "object"]


class Section(NamedTuple):
    address: int
    size: int  # As stored, so before any decompression.
    offset: int | None  # None where the file holds no bytes for it, as in a debug file.
    compressed: bool = False


class Segment(NamedTuple):
    """Code that the loader maps, at its link-time address."""

    address: int
    size: int
    offset: int


class Symbol(NamedTuple):
    """A function that the file defines. Only ELF gives sizes."""

    name: str
    address: int
    size: int | None


class Linkage(NamedTuple):
    """A library's own name, and the libraries that a file asks for. Read only from ELF."""

    name: str | None = None
    needed: tuple[str, ...] = ()


class Image(ABC):
    """The headers of one file, or of one slice of a universal file."""

    format: Format
    role: Role
    architecture: str
    byte_order: ByteOrder = "little"
    pointer_size: int
    position_independent: bool
    is_library: bool
    build_id: bytes | None = None

    def __init__(self, file: InputFile) -> None:
        self.file = file
        self.sections: dict[str, Section] = {}
        self.code_segments: list[Segment] = []
        self.code_sections: list[Section] = []

    @abstractmethod
    def symbols(self) -> Iterator[Symbol]: ...

    @abstractmethod
    def symbol_strings(self) -> bytes:
        """The table in which the symbols' names end with a zero byte."""

    def address_of(self, name: str) -> int | None:
        """The address of a symbol of any type. Read only from ELF."""
        return None

    def linkage(self) -> Linkage:
        return Linkage()

    def has(self, name: str) -> bool:
        section = self.sections.get(name)
        return section is not None and section.offset is not None and section.size > 0

    def read(self, name: str) -> bytes:
        """A whole section, or nothing if it is absent."""
        section = self.sections.get(name)
        if section is None or section.offset is None:
            return b""
        return self.file.read(section.offset, section.size, f"section {name}")

    def code_span(self) -> range:
        """From the lowest address that holds an instruction to the highest."""
        sections = self.code_sections
        start = min((section.address for section in sections), default=0)
        return range(start, max((s.address + s.size for s in sections), default=0))

    def check_extents(self) -> None:
        """A file that is still being linked or copied must not pass for a whole one."""
        for name, section in self.sections.items():
            if section.offset and section.offset + section.size > self.file.size:
                raise TruncatedFile(f"truncated: section {name} ends past the end of the file")


def whole_entries(entry: struct.Struct, table: bytes) -> Iterator[tuple[Any, ...]]:
    return entry.iter_unpack(table[: len(table) - len(table) % entry.size])


class StringTable(dict[int, str]):
    """Strings by offset. They may share bytes, which must not turn megabytes into terabytes."""

    MAX_EXPANSION = 16

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._budget = self.MAX_EXPANSION * len(data) + (1 << 20)

    def __missing__(self, offset: int) -> str:
        end = self._data.find(0, offset) if offset < len(self._data) else -1
        if end < 0:
            raise MalformedFile(f"no string is at byte {offset:,} of {len(self._data):,}")
        self._budget -= end - offset
        if self._budget < 0:
            raise LimitExceeded("the strings of a table overlap far more than a linker's would")
        text = self[offset] = decode_name(self._data[offset:end])
        return text
