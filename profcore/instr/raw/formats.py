"""The header and the data record of each raw version, as InstrProfData.inc declares them."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from profcore.errors import MalformedFile, UnsupportedVersion
from profcore.wire.cursor import ByteOrder, Cursor

MAGICS: dict[bytes, tuple[int, ByteOrder]] = {
    b"\x81rforpl\xff": (8, "little"),
    b"\x81Rforpl\xff": (4, "little"),
    b"\xfflprofr\x81": (8, "big"),
    b"\xfflprofR\x81": (4, "big"),
}
VERSIONS = (1, 4, 5, 7, 8, 9, 10, 11)
DEBUG_INFO_FLAG = 1 << 59
FIRST_WITH_RELATIVE_POINTERS = 8

# The words after the magic number and the version, each with the version that added it.
HEADER_WORDS = {
    "binary_ids_size": 7,
    "records": 1,
    "padding_before_counters": 5,
    "counters": 1,
    "padding_after_counters": 5,
    "bitmap_size": 9,
    "padding_after_bitmap": 9,
    "uniform_counters": 11,
    "padding_after_uniform": 11,
    "uniform_delta": 11,
    "names_size": 1,
    "counters_delta": 1,
    "bitmap_delta": 9,
    "names_delta": 1,
    "vtables": 10,
    "vtable_names_size": 10,
    "last_value_kind": 4,
}

# A field is its name, its size in bytes and the version that added it.
POINTER = 0
Fields = tuple[tuple[str, int, int], ...]
FIRST_RECORD: Fields = (
    ("name_size", 4, 1),
    ("counters_size", 4, 1),
    ("hash", 8, 1),
    ("name", POINTER, 1),
    ("counters", POINTER, 1),
)
RECORD: Fields = (
    ("guid", 8, 4),
    ("hash", 8, 4),
    ("counters", POINTER, 4),
    ("uniform", POINTER, 11),
    ("bitmap", POINTER, 9),
    ("function", POINTER, 4),
    ("values", POINTER, 4),
    ("counters_size", 4, 4),
    ("sites0", 2, 4),
    ("sites1", 2, 4),
    ("sites2", 2, 10),
    ("bitmap_size", 4, 9),
)
VTABLE: Fields = (("guid", 8, 1), ("start", POINTER, 1), ("size", 4, 1))


class Structure(NamedTuple):
    """A C structure: the offset and size of each field, and its size in an array."""

    fields: dict[str, tuple[int, int]]
    size: int

    def pack(self, order: ByteOrder, **values: int) -> bytes:
        packed = bytearray(self.size)
        for name, value in values.items():
            if name not in self.fields or value >> 8 * self.fields[name][1]:
                raise MalformedFile(f"a record cannot have {value:,} as its {name}")
            offset, size = self.fields[name]
            packed[offset : offset + size] = value.to_bytes(size, order)
        return bytes(packed)


class RawFormat(NamedTuple):
    version: int
    flags: int  # The high bits of the version word, in place.
    pointer_size: int
    order: ByteOrder

    @classmethod
    def of(cls, head: bytes) -> RawFormat:
        magic = Cursor(head).take(8, "the magic number")
        if magic not in MAGICS:
            raise MalformedFile("expected the magic number of a raw profile")
        pointer_size, order = MAGICS[magic]
        word = Cursor(head, 8, order=order).u64("the version")
        version = word & 0xFFFF_FFFF
        if version not in VERSIONS:
            known = ", ".join(map(str, VERSIONS))
            raise UnsupportedVersion(
                f"raw profile version {version} is not supported: we know {known}"
            )
        return cls(version, word - version, pointer_size, order)

    @property
    def header_words(self) -> list[str]:
        return [name for name, since in HEADER_WORDS.items() if self.version >= since]

    @property
    def record(self) -> Structure:
        return _structure(
            FIRST_RECORD if self.version == 1 else RECORD, self.version, self.pointer_size
        )

    @property
    def vtable(self) -> Structure:
        return _structure(VTABLE, self.version, self.pointer_size)


@cache
def _structure(fields: Fields, version: int, pointer_size: int) -> Structure:
    placed, offset = {}, 0
    for name, size, since in fields:
        if version >= since:
            size = size or pointer_size
            offset += -offset % size
            placed[name] = offset, size
            offset += size
    return Structure(placed, offset + -offset % 8)
