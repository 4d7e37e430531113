"""A binary's coverage records, found by source file without decoding the others."""

from __future__ import annotations

import struct
from collections.abc import Collection, Iterable, Iterator, Set
from functools import cached_property

from profcore.binary.coverage.names import FunctionNames
from profcore.binary.coverage.program import Program
from profcore.binary.coverage.units import RECORD_HEADER, RECORD_HEADER_SIZE, Unit, read_units
from profcore.errors import MalformedFile, TruncatedFile, with_error_path
from profcore.wire.cursor import Cursor

# Searching the section for one unit's key is several times quicker than stepping over all records.
MAX_SEARCHES = 4
_KEY_OFFSET = 20

# Consecutive records of one unit, by the header of the first: their bytes, and each of them.
KnownBlocks = dict[bytes, tuple[bytes, tuple[bytes, ...]]]


class CoverageMapping:
    """Empty if the binary has none. Nothing is read until it is asked for.

    A record is the bytes of one function in the covfun section: its header, then its mapping.
    """

    def __init__(self, binary: Program) -> None:
        self._binary = binary
        self._header = struct.Struct(
            ("<" if binary.byte_order == "little" else ">") + RECORD_HEADER
        )
        self._by_unit_and_file: dict[int, dict[str, list[bytes]]] = {}
        self.names = FunctionNames(binary)

    def source_files(self) -> Collection[str]:
        return self._units_by_file.keys()

    def compiled_files(self) -> list[str]:
        """The main file of each translation unit, in link order. A path can stand twice."""
        units = [unit for unit in self.units.values() if unit.sources]
        numbered = [(n, unit.sources[0]) for unit in units for n in (unit.number, *unit.repeats)]
        return [file for _, file in sorted(numbered)]

    @cached_property
    def units(self) -> dict[int, Unit]:
        with with_error_path(self._binary.path):
            return read_units(self._binary.section("__llvm_covmap") or b"", self._binary.byte_order)

    def header_of(self, record: bytes) -> tuple[int, int, int, int]:
        """Its GUID, the size of its mapping, its hash and its unit's key."""
        return self._header.unpack_from(record)

    def file_of(self, unit: int, index: int) -> str:
        if unit not in self.units:
            raise MalformedFile("a coverage record has no list of files")
        if index >= len(files := self.units[unit].files):
            raise MalformedFile("a coverage record names a file that its unit does not list")
        return files[index]

    def records_in(self, files: Iterable[str]) -> list[bytes]:
        """Every record with a region in one of the files, be it only that of a macro."""
        wanted = [(unit.key, file) for file in files for unit in self._units_by_file.get(file, ())]
        with with_error_path(self._binary.path):
            if missing := {key for key, _ in wanted} - self._by_unit_and_file.keys():
                search = len(self._by_unit_and_file) + len(missing) <= MAX_SEARCHES
                section = self._section() if search else b""
                for key in missing:
                    records = self._search(section, key) if search else self._by_unit.get(key, ())
                    self._by_unit_and_file[key] = self._by_file(key, records)
        found = (r for key, file in wanted for r in self._by_unit_and_file[key].get(file, ()))
        return list(dict.fromkeys(found))

    def records_named(self, guids: Set[int]) -> list[bytes]:
        """A record opens with its GUID, on a multiple of 8 bytes."""
        from profcore.wire.arrays import find_all, words_of

        section = self._section() if guids else b""
        words = words_of(section, self._binary.byte_order)
        with with_error_path(self._binary.path):
            return [self._record_at(section, 8 * at) for at in find_all(words, guids).tolist()]

    def blocks(self, known: KnownBlocks | None = None) -> Iterator[tuple[bytes, ...]]:
        """All records, a unit at a time.

        Programs that link one object file hold the same bytes for it. Pass them all one `known`,
        and such a block is split only once: each gets the same tuple.
        """
        section = self._section()
        offset, last = 0, len(section) - RECORD_HEADER_SIZE
        while offset <= last:
            header = section[offset : offset + RECORD_HEADER_SIZE]
            if not any(header[:8]):  # Padding, or a record that the linker blanked.
                offset += 8
                continue
            if not (block := known and known.get(header)) or not section.startswith(
                block[0], offset
            ):
                block = self._block_at(section, offset)
                if known is not None:
                    known[header] = block
            yield block[1]
            offset += len(block[0]) + 7 & ~7

    def _block_at(self, section: bytes, offset: int) -> tuple[bytes, tuple[bytes, ...]]:
        unpack, last = self._header.unpack_from, len(section) - RECORD_HEADER_SIZE
        guid, size, _, unit = unpack(section, offset)
        records, at, key = [], offset, unit
        while guid and key == unit:
            if at + size > last:
                raise _truncated(at)
            end = at + RECORD_HEADER_SIZE + size
            records.append(section[at:end])
            if (at := end + 7 & ~7) > last:
                break
            guid, size, _, key = unpack(section, at)
        return section[offset:end], tuple(records)

    def emitted(self, sample: int | None = None) -> list[tuple[int, int]]:
        """The GUID and hash of each function that has counters, or of an even sample of them."""
        if not self._binary.has_coverage:
            return [(guid, h) for guid, hashes in self.names.counted.items() for h in hashes]
        with with_error_path(self._binary.path):
            records = self._sample(sample) if sample else (r for b in self.blocks() for r in b)
            headers = ((self.header_of(record), record) for record in records)
            return [(h[0], h[2]) for h, record in headers if h[2] or not _is_dummy(record)]

    def _sample(self, size: int) -> Iterator[bytes]:
        """Records near evenly spaced offsets, which their unit's key gives away."""
        section, header = self._section(), self._header
        step = max(len(section) // size & ~7, 8)
        for start in range(0, len(section), step):
            for offset in range(start, min(start + min(step, 4096), len(section) - header.size), 8):
                if header.unpack_from(section, offset)[3] in self.units:
                    yield self._record_at(section, offset)
                    break

    def _search(self, section: bytes, unit: int) -> Iterator[bytes]:
        """Records start on multiples of 8 bytes, and so their keys are 8 bytes apart too."""
        import numpy as np

        from profcore.wire.arrays import words_of

        keys, end = words_of(memoryview(section)[_KEY_OFFSET:], self._binary.byte_order), 0
        for offset in (8 * np.flatnonzero(keys == np.uint64(unit))).tolist():
            if offset >= end:
                yield (record := self._record_at(section, offset))
                end = offset + len(record)

    def _record_at(self, section: bytes, offset: int) -> bytes:
        end = offset + RECORD_HEADER_SIZE
        if end <= len(section):
            end += self._header.unpack_from(section, offset)[1]
        if end > len(section):
            raise _truncated(offset)
        return section[offset:end]

    def _by_file(self, unit: int, records: Iterable[bytes]) -> dict[str, list[bytes]]:
        by_file: dict[str, list[bytes]] = {}
        for record in records:
            for file in {self.file_of(unit, index) for index in set(file_indexes(record))}:
                by_file.setdefault(file, []).append(record)
        return by_file

    def _section(self) -> bytes:
        """Not kept: a workspace may hold hundreds of programs."""
        return self._binary.section("__llvm_covfun") or b""

    @cached_property
    def _by_unit(self) -> dict[int, list[bytes]]:
        records: dict[int, list[bytes]] = {}
        for block in self.blocks():
            unit = self.header_of(block[0])[3]
            self.file_of(unit, 0)
            records.setdefault(unit, []).extend(block)
        return records

    @cached_property
    def _units_by_file(self) -> dict[str, list[Unit]]:
        units: dict[str, list[Unit]] = {}
        for unit in self.units.values():
            for file in dict.fromkeys(unit.sources):
                units.setdefault(file, []).append(unit)
        return units


def file_indexes(record: bytes) -> Iterable[int]:
    """Each body's index into its unit's list of files, with which a mapping opens."""
    if len(record) > RECORD_HEADER_SIZE:
        opening = record[RECORD_HEADER_SIZE : RECORD_HEADER_SIZE + 1 + record[RECORD_HEADER_SIZE]]
        if opening.isascii():
            return opening[1:]
    cursor = Cursor(record, RECORD_HEADER_SIZE)
    return [cursor.uleb("a file index") for _ in range(cursor.uleb("a number of files"))]


def _is_dummy(record: bytes) -> bool:
    """Whether it opens with the constant zero. Mirrors `isCoverageMappingDummy`, for the hash 0."""
    cursor = Cursor(record, RECORD_HEADER_SIZE)
    for _ in range(cursor.uleb("a number of files")):
        cursor.uleb("a file index")
    if cursor.uleb("a number of expressions"):
        return False
    return not cursor.uleb("a number of regions") or not cursor.uleb("a region's counter") & 3


def _truncated(offset: int) -> TruncatedFile:
    return TruncatedFile(f"truncated: the coverage record at byte {offset:,} has no end")
