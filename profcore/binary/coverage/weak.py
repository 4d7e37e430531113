"""Weak functions that another unit overrides.

The linker keeps the code of the strong definition, but the coverage record of whichever definition
it met first. If that was the weak one, the counts of one function would land on the other's lines.
"""

from __future__ import annotations

import struct
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from profcore.binary.coverage.mapping import CoverageMapping, file_indexes
from profcore.binary.coverage.program import Program
from profcore.wire.arrays import Array, find_all, words_of
from profcore.wire.names import decode_name, md5_64

_RECORDS = "__llvm_prf_data"
_GLOBAL_FUNCTION = 0x12  # An ELF symbol's `st_info`.


class Override(NamedTuple):
    """A function whose coverage record is that of a weak definition, which the linker dropped."""

    guid: int
    name: str
    weak_file: str
    strong_file: str | None
    has_same_hash: bool  # If so, the two definitions share their record in a profile.
    is_certain: bool  # If not, it may also be the strong definition that was met first.


def find_overrides(
    binary: Program, coverage: CoverageMapping, names: Collection[bytes] | None = None
) -> list[Override]:
    """Among the functions of these names, or else among all. It takes an ELF symbol table."""
    if names is None:
        listed = Counter(chain.from_iterable(coverage.names.by_unit()))
        names = [name for name, times in listed.items() if times > 1]
    if not (suspects := _suspects(binary, names)):
        return []
    units: dict[bytes, list[int]] = {}
    for unit, of_unit in enumerate(coverage.names.by_unit()):
        for name in suspects.intersection(of_unit):
            units.setdefault(name, []).append(unit)
    if not (repeated := {name: found for name, found in units.items() if len(found) > 1}):
        return []
    symbols = _Symbols(binary)
    strong = (name for name in sorted(repeated) if symbols.find(name)[0] == _GLOBAL_FUNCTION)
    overrides = (_override(binary, coverage, symbols, name, repeated[name]) for name in strong)
    return [override for override in overrides if override]


def _suspects(binary: Program, names: Collection[bytes]) -> set[bytes]:
    """Many units list each inline C++ function, so a mangled name must also have two records."""
    external = [name for name in names if b":" not in name and name != b"main"]
    mangled = {md5_64(name): name for name in external if name.startswith((b"_Z", b"_R"))}
    suspects = set(external).difference(mangled.values())
    if mangled:
        words = _record_words(binary)
        records = Counter(words[find_all(words, mangled)].tolist())
        suspects.update(mangled[guid] for guid, count in records.items() if count > 1)
    return suspects


def _record_words(binary: Program) -> Array:
    """A counter record opens with its GUID, its hash and the address of its counters."""
    return words_of(binary.section(_RECORDS) or b"", binary.byte_order)


def _override(
    binary: Program, coverage: CoverageMapping, symbols: _Symbols, name: bytes, units: list[int]
) -> Override | None:
    """`name` is a strong symbol, which these units define."""
    guid = md5_64(name)
    records = coverage.records_named({guid})
    if len(records) != 1 or not (hashes := coverage.names.counted.get(guid)):
        return None
    _, _, mapped_hash, key = coverage.header_of(records[0])
    weak_file = coverage.file_of(key, next(iter(file_indexes(records[0])), 0))
    # Each unit adds one chunk of names and one list of files, unless it has no mapping.
    compiled = coverage.compiled_files()
    is_aligned = len(compiled) == coverage.names.chunk_count
    others = [compiled[unit] for unit in units[1:]] if is_aligned else []
    # A C99 inline function has one strong definition too, but all its units share one text.
    # So the strong definition must be in a unit that does not include the weak one's file.
    sharers = {u.sources[0] for u in coverage.units.values() if weak_file in u.sources}
    others = [unit for unit in others if unit not in sharers]
    if not (others if is_aligned else weak_file in compiled):
        return None

    is_certain = True
    if weak_counters := symbols.find(b"__profc_" + name)[1]:
        if weak_counters not in _first_counters(binary, guid):
            return None
        has_same_hash = hashes.count(mapped_hash) > 1
    elif has_same_hash := mapped_hash in hashes:  # --gc-sections has left one counter record.
        position = _record_position(coverage, name)
        if position < 0:
            return None
        is_certain = position > 0
    strong_file = others[0] if len(others) == 1 else None
    return Override(guid, decode_name(name), weak_file, strong_file, has_same_hash, is_certain)


def _first_counters(binary: Program, guid: int) -> Iterator[int]:
    """Where its first record says that its counters are. From LLVM 14 that is relative."""
    words, mask = _record_words(binary), (1 << 8 * binary.pointer_size) - 1
    for at in np.flatnonzero(words[:-2] == guid)[:1].tolist():
        pointer = words.item(at + 2) >> (64 - 8 * binary.pointer_size) * (
            binary.byte_order == "big"
        )
        yield pointer & mask
        yield (binary.section_address(_RECORDS) or 0) + 8 * at + pointer & mask


def _record_position(coverage: CoverageMapping, name: bytes) -> int:
    """-1 if its one counter record is the first definition's, 1 if a later one's, 0 if unclear.

    Counter records are in the order in which units list their names.
    """
    listed = [md5_64(each) for each in chain.from_iterable(coverage.names.by_unit())]
    first = listed.index(guid := md5_64(name))
    second = listed.index(guid, first + 1)
    between, kept = set(listed[first + 1 : second]) - set(listed[:first]), [*coverage.names.counted]
    if not between.isdisjoint(kept[: kept.index(guid)]):
        return 1
    return 0 if between.isdisjoint(kept) else -1


class _Symbols:
    def __init__(self, binary: Program) -> None:
        self._order = binary.byte_order
        self._table, self._strings = (binary.section(s) or b"" for s in (".symtab", ".strtab"))
        self._is_wide = binary.pointer_size == 8
        layout = "4xB3xQ8x" if self._is_wide else "4xI4xB3x"
        self._entry = struct.Struct(("<" if self._order == "little" else ">") + layout)

    def find(self, name: bytes) -> tuple[int, int]:
        """Its `st_info` and its address, or zeros. A name can be the tail of a longer one."""
        for offset in _occurrences(self._strings, name + b"\0"):
            for at in _occurrences(self._table, offset.to_bytes(4, self._order)):
                if at % self._entry.size == 0 and at + self._entry.size <= len(self._table):
                    one, other = self._entry.unpack_from(self._table, at)
                    return (one, other) if self._is_wide else (other, one)
        return 0, 0


def _occurrences(data: bytes, part: bytes) -> Iterator[int]:
    at = -1
    while (at := data.find(part, at + 1)) >= 0:
        yield at
