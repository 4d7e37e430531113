"""A binary's function records, found by source file without decoding the others."""

from __future__ import annotations

import struct
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from profcore.binary.coverage.names import FunctionNames
from profcore.binary.coverage.program import Program
from profcore.binary.coverage.regions import FunctionMap, read_files, read_function
from profcore.binary.coverage.units import Unit, read_units
from profcore.errors import MalformedFile, TruncatedFile, with_error_path

# Searching the section for one unit's key is several times quicker than stepping over all records.
MAX_SEARCHES = 4
_KEY_OFFSET = 20


class MappedFunction(NamedTuple):
    guid: int
    hash: int
    unit: Unit
    mapping: bytes

    def files(self) -> list[str]:
        """The file that it stands in, and those of the macros that it uses."""
        return read_files(self.mapping, self.unit.files)

    def decode(self) -> FunctionMap:
        return read_function(self.mapping, self.unit.files)


class CoverageMapping:
    """Empty if the binary has none. Nothing is read until it is asked for."""

    def __init__(self, binary: Program) -> None:
        self._binary = binary
        self._header = struct.Struct("<QIQQ" if binary.byte_order == "little" else ">QIQQ")
        self._by_unit: dict[int, dict[str, list[MappedFunction]]] = {}
        self.names = FunctionNames(binary)

    def source_files(self) -> Collection[str]:
        return self._units_by_file.keys()

    def compiled_files(self) -> list[str]:
        """The main file of each translation unit, in link order. A path can stand twice."""
        units = [unit for unit in self._units.values() if unit.sources]
        numbered = [(n, unit.sources[0]) for unit in units for n in (unit.number, *unit.repeats)]
        return [file for _, file in sorted(numbered)]

    def functions_in(self, files: Iterable[str]) -> list[MappedFunction]:
        """Every record with a region in one of the files, be it only that of a macro."""
        wanted = [(unit, file) for file in files for unit in self._units_by_file.get(file, ())]
        search = len(self._by_unit) + len(wanted) <= MAX_SEARCHES
        found: dict[int, MappedFunction] = {}
        with with_error_path(self._binary.path):
            for unit, file in wanted:
                found.update((id(f), f) for f in self._functions_of(unit, search).get(file, ()))
        return list(found.values())

    def namesakes(self, guid: int) -> list[MappedFunction]:
        """The records of one name."""
        with with_error_path(self._binary.path):
            return [self._function_at(offset) for offset in self._offsets_by_guid.get(guid, ())]

    def __iter__(self) -> Iterator[MappedFunction]:
        with with_error_path(self._binary.path):
            for offset, _, _ in self._walk():
                yield self._function_at(offset)

    def emitted(self, sample: int | None = None) -> list[tuple[int, int]]:
        """The GUID and hash of each function that has counters, or of an even sample of them."""
        if not self._binary.has_coverage:
            return [(guid, h) for guid, hashes in self.names.counted.items() for h in hashes]
        with with_error_path(self._binary.path):
            offsets = self._sample(sample) if sample else (found[0] for found in self._walk())
            functions = map(self._function_at, offsets)
            return [(f.guid, f.hash) for f in functions if f.hash or f.decode().has_counters]

    def _sample(self, size: int) -> Iterator[int]:
        """Records near evenly spaced offsets, which their unit's key gives away."""
        records, header = self._records, self._header
        step = max(len(records) // size & ~7, 8)
        for start in range(0, len(records), step):
            for offset in range(start, min(start + min(step, 4096), len(records) - header.size), 8):
                if header.unpack_from(records, offset)[3] in self._units:
                    yield offset
                    break

    def _functions_of(self, unit: Unit, search: bool) -> dict[str, list[MappedFunction]]:
        if unit.key not in self._by_unit:
            by_file: dict[str, list[MappedFunction]] = {}
            offsets = self._search(unit) if search else self._offsets_by_unit.get(unit.key, ())
            for function in map(self._function_at, offsets):
                for file in set(function.files()):
                    by_file.setdefault(file, []).append(function)
            self._by_unit[unit.key] = by_file
        return self._by_unit[unit.key]

    def _function_at(self, offset: int) -> MappedFunction:
        guid, size, function_hash, key = self._header.unpack_from(self._records, offset)
        start = offset + self._header.size
        if start + size > len(self._records):
            raise _truncated(offset)
        if key not in self._units:
            raise MalformedFile(f"the coverage record at byte {offset:,} has no list of files")
        mapping = self._records[start : start + size]
        return MappedFunction(guid, function_hash, self._units[key], mapping)

    def _search(self, unit: Unit) -> Iterator[int]:
        records = self._records
        key = unit.key.to_bytes(8, self._binary.byte_order)
        at = records.find(key, _KEY_OFFSET)
        while at >= 0:
            offset, resume = at - _KEY_OFFSET, at + 1
            if offset % 8 == 0:
                yield offset
                resume = at + self._header.size + self._header.unpack_from(records, offset)[1]
            at = records.find(key, resume)

    def _walk(self) -> Iterator[tuple[int, int, int]]:
        """The offset, GUID and unit key of each record."""
        records, unpack, header_size = self._records, self._header.unpack_from, self._header.size
        offset, last = 0, len(records) - header_size
        while offset <= last:
            guid, size, _, key = unpack(records, offset)
            if not guid:  # Padding, or a record that the linker blanked.
                offset += 8
                continue
            if offset + size > last:
                raise _truncated(offset)
            yield offset, guid, key
            offset += (header_size + size + 7) & ~7

    @cached_property
    def _offsets_by_unit(self) -> dict[int, list[int]]:
        offsets: dict[int, list[int]] = {key: [] for key in self._units}
        for offset, _, key in self._walk():
            if key not in offsets:
                raise MalformedFile(f"the coverage record at byte {offset:,} has no list of files")
            offsets[key].append(offset)
        return offsets

    @cached_property
    def _offsets_by_guid(self) -> dict[int, list[int]]:
        offsets: dict[int, list[int]] = {}
        for offset, guid, _ in self._walk():
            offsets.setdefault(guid, []).append(offset)
        return offsets

    @cached_property
    def _records(self) -> bytes:
        return self._binary.section("__llvm_covfun") or b""

    @cached_property
    def _units(self) -> dict[int, Unit]:
        with with_error_path(self._binary.path):
            return read_units(self._binary.section("__llvm_covmap") or b"", self._binary.byte_order)

    @cached_property
    def _units_by_file(self) -> dict[str, list[Unit]]:
        units: dict[str, list[Unit]] = {}
        for unit in self._units.values():
            for file in dict.fromkeys(unit.sources):
                units.setdefault(file, []).append(unit)
        return units


def _truncated(offset: int) -> TruncatedFile:
    return TruncatedFile(f"truncated: the coverage record at byte {offset:,} has no end")
