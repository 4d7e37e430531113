"""The header of an indexed profile, which can hold both counts and heap data."""

from __future__ import annotations

import struct
from typing import NamedTuple

from profcore.errors import MalformedFile, UnsupportedVersion, with_error_path
from profcore.wire.cursor import Cursor
from profcore.wire.files import InputFile

MAGIC = b"\xfflprofi\x81"
VERSIONS = range(1, 15)
HEAP_FLAG = 1 << 62
VERSION_MASK = 0xFFFF_FFFF

# The offsets that follow the four fixed words, each with the version that added it.
SECTIONS = {"table": 1, "heap": 8, "binary_ids": 9, "traces": 10, "vtable_names": 12}


class IndexedHeader(NamedTuple):
    """Sections are given by file offset, which is 0 for one that is absent."""

    version: int
    flags: int = 0  # The high bits of the version word, in place.
    table: int = 0
    heap: int = 0
    binary_ids: int = 0
    traces: int = 0
    vtable_names: int = 0

    @property
    def size(self) -> int:
        return 8 * (4 + len(_sections(self.version)))

    @property
    def has_heap(self) -> bool:
        return bool(self.flags & HEAP_FLAG and self.heap)

    def to_bytes(self) -> bytes:
        offsets = [getattr(self, section) for section in _sections(self.version)]
        words = (self.flags | self.version, 0, 0, *offsets)
        return MAGIC + struct.pack(f"<{len(words)}Q", *words)


def read_header(file: InputFile) -> IndexedHeader:
    with with_error_path(file.path):
        return parse_header(file.head(IndexedHeader(VERSIONS[-1]).size))


def parse_header(head: bytes) -> IndexedHeader:
    cursor = Cursor(head)
    if cursor.take(len(MAGIC), "the magic number") != MAGIC:
        raise MalformedFile("not an indexed profile")
    word = cursor.u64("the version")
    version = check_version(word & VERSION_MASK)
    sections = _sections(version)
    _, hash_type, *offsets = cursor.u64s(2 + len(sections), "the header")
    if hash_type:
        raise MalformedFile(f"names are hashed by method {hash_type}, not by MD5")
    return IndexedHeader(version, word - version, **dict(zip(sections, offsets, strict=True)))


def check_version(version: int) -> int:
    if version not in VERSIONS:
        raise UnsupportedVersion(
            f"indexed profile version {version} is not supported: "
            f"we know {VERSIONS[0]} to {VERSIONS[-1]}"
        )
    return version


def _sections(version: int) -> list[str]:
    return [section for section, since in SECTIONS.items() if version >= since]
