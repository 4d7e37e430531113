"""The names under which a binary's functions appear in its profiles."""

from __future__ import annotations

import struct
import sys
from array import array
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, pairwise

from profcore.binary.coverage.program import Program
from profcore.binary.demangle import without_file
from profcore.errors import with_error_path
from profcore.wire.cursor import Cursor
from profcore.wire.limits import MAX_DECOMPRESSED_BYTES, check_limit
from profcore.wire.names import decode_name, encode_name, guid_of, md5_digests, read_name_chunks

# Builds for binary correlation use the second, and keep their records in __llvm_covdata.
NAME_SECTIONS = ("__llvm_prf_names", "__llvm_covnames")
MAX_CHUNK_BYTES = 64 << 20
MAX_NAMES = 5_000_000


class FunctionNames:
    def __init__(self, binary: Program) -> None:
        self._binary = binary
        self._known: dict[int, bytes] = {}
        self._hashed_chunks: set[int] = set()
        self._count = 0

    def name_of(self, guid: int, unit: int = 0) -> str | None:
        """Each unit adds a chunk of names, so the search starts at the unit's own number."""
        if guid not in self._known and len(self._hashed_chunks) < len(self._chunks):
            for number in chain(range(unit, len(self._chunks)), range(unit)[: len(self._chunks)]):
                self._hash_chunk(number)
                if guid in self._known:
                    break
        return decode_name(self._known[guid]) if guid in self._known else None

    def forget(self) -> None:
        """Free the names that have been looked up. They are read again if they are needed."""
        if "counted" not in vars(self):
            self._known, self._hashed_chunks, self._count = {}, set(), 0

    @property
    def chunk_count(self) -> int:
        return len(self._chunks)

    def by_unit(self, units: Iterable[int] | None = None) -> Iterator[list[bytes]]:
        """The names that each of these units lists, or else each unit in link order."""
        chunks = self._chunks if units is None else [self._chunks[n] for n in units]
        with with_error_path(self._binary.path):
            for chunk in chunks:
                yield from read_name_chunks(Cursor(chunk))

    @cached_property
    def counted(self) -> dict[int, list[int]]:
        """By GUID, the hash of each function that has counters. Namesakes repeat a hash.

        A counter record opens with those two words in every version, whatever its size.
        """
        self._hash_all_chunks()
        found: dict[int, list[int]] = {}
        for section in (self._binary.records_section, "__llvm_covdata"):
            for word, following in pairwise(self._words(self._binary.section(section) or b"")):
                if word in self._known:
                    found.setdefault(word, []).append(following)
        if not found and self._binary.dwarf:  # The debug information stands in for the records.
            for variable in self._binary.dwarf.profile_variables():
                self._known[guid_of(variable.function)] = encode_name(variable.function)
                found.setdefault(guid_of(variable.function), []).append(variable.hash)
        return found

    @cached_property
    def local(self) -> dict[str, list[str]]:
        """By symbol, the names of counted functions that open with their unit's path."""
        found: dict[str, list[str]] = {}
        for name in (decode_name(self._known[guid]) for guid in self.counted):
            if (symbol := without_file(name)) != name:
                found.setdefault(symbol, []).append(name)
        return found

    def records_among(self, data: bytes, record_size: int) -> bytes:
        """The counter records in a section that holds other data too. Each opens with a GUID."""
        self._hash_all_chunks()
        starts = (8 * n for n, word in enumerate(self._words(data)) if word in self._known)
        return b"".join(data[start : start + record_size] for start in starts)

    def _words(self, data: bytes) -> array[int]:
        words = array("Q", data[: len(data) // 8 * 8])
        if self._binary.byte_order != sys.byteorder:
            words.byteswap()
        return words

    def _hash_all_chunks(self) -> None:
        for number in range(len(self._chunks)):
            self._hash_chunk(number)

    def _hash_chunk(self, number: int) -> None:
        if number not in self._hashed_chunks:
            with with_error_path(self._binary.path):
                for names in read_name_chunks(Cursor(self._chunks[number])):
                    self._count += len(names)
                    check_limit(self._count, MAX_NAMES, "the number of function names")
                    guids = (guid for (guid,) in struct.iter_unpack("<Q8x", md5_digests(names)))
                    self._known.update(zip(guids, names, strict=True))
            self._hashed_chunks.add(number)

    @cached_property
    def _chunks(self) -> list[bytes]:
        """Still compressed."""
        chunks, total = [], 0
        for section in NAME_SECTIONS:
            cursor = Cursor(self._binary.section(section) or b"")
            with with_error_path(self._binary.path):
                while cursor.left:
                    start = cursor.offset
                    if size := cursor.uleb("the size of a name chunk"):  # Or else it is padding.
                        packed_size = cursor.uleb("the compressed size of a name chunk")
                        cursor.skip(packed_size or size, "a name chunk")
                        check_limit(size, MAX_CHUNK_BYTES, "the size of a name chunk")
                        chunks.append(cursor.data[start : cursor.offset])
                        total += size
                        check_limit(total, MAX_DECOMPRESSED_BYTES, "the size of all names")
        return chunks
