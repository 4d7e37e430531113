"""Compile units, and the values of their entries."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Container, Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from profcore.binary.dwarf import constants as dw
from profcore.binary.dwarf import forms
from profcore.binary.dwarf.abbreviations import Abbreviation, Abbreviations
from profcore.binary.dwarf.forms import BLOCK, INDIRECT, ULEB, Encoding, Skips, read_length, uleb
from profcore.binary.dwarf.lines import LineTable
from profcore.binary.dwarf.ranges import Range, RangeMap, read_ranges, read_rnglist
from profcore.binary.dwarf.sections import Sections
from profcore.errors import MalformedFile, UnsupportedVersion
from profcore.wire.cursor import Cursor
from profcore.wire.names import decode_name

INFO = ".debug_info"
# A unit's header and first entry fit in this, unless that entry holds its own strings.
_HEAD_SIZE = 256
_UNIT_TYPES = (dw.UT_COMPILE, dw.UT_PARTIAL, dw.UT_SKELETON, dw.UT_SPLIT_COMPILE)


class Entry:
    """A debugging information entry's attributes, as stored."""

    __slots__ = ("meanings", "offset", "values")

    def __init__(self, data: bytes, offset: int, abbreviations: Abbreviations) -> None:
        code, at = (data[offset], offset + 1) if data[offset] < 0x80 else uleb(data, offset)
        layout = abbreviations[code].layout_at(data, at)
        self.offset = offset
        self.values = layout.read(data, at)[0]
        self.meanings = layout.meanings


class Walk(NamedTuple):
    """For each entry: its offset, that of the nearest such entry around it, and its shape."""

    offsets: list[int]
    parents: list[int]
    shapes: list[Abbreviation]


# A plain tuple, which Python unpacks fastest: the shape if it is wanted, whether it has children,
# and its `Skips`.
_Plan = tuple[Abbreviation | None, bool, int, int, "Skips | None"]


class UnitTable:
    """The units of one file, or of one object file's share of a package.

    `supplement` has the units that `dwz -m` moved out of the file.
    """

    def __init__(
        self,
        sections: Sections,
        code: range,
        shares: Mapping[str, range] | None = None,
        supplement: UnitTable | None = None,
    ) -> None:
        self.sections = sections
        self.supplement = supplement
        self.code = code
        self._shares = shares or {INFO: range(sections.size(INFO))}
        self._abbreviations: dict[tuple[int, Encoding], Abbreviations] = {}
        self._line_tables: dict[int, LineTable] = {}
        self.units: list[Unit] = []
        offset = self._shares[INFO].start
        with sections.decoding, sections.held_open():
            while offset < self._shares[INFO].stop:
                offset = self._read_header(offset)
        self._offsets = [unit.offset for unit in self.units]

    def start_of(self, section: str) -> int:
        return self._shares[section].start if section in self._shares else 0

    def find(self, reference: int) -> tuple[Unit, int]:
        """The unit that an offset in the section points into, and the offset within it."""
        offset = self.start_of(INFO) + reference
        if not (index := bisect_right(self._offsets, offset)):
            raise MalformedFile(f"no unit holds the entry at byte {offset:,} of {INFO}")
        return self.units[index - 1], offset - self._offsets[index - 1]

    def line_table(self, offset: int, folder: Callable[[], str]) -> LineTable:
        if offset not in self._line_tables:
            self._line_tables[offset] = LineTable(self.sections, offset, self.code, folder)
        return self._line_tables[offset]

    def _read_header(self, offset: int) -> int:
        """Return where the next one is."""
        order, what = self.sections.image.byte_order, "a unit's header"
        cursor = Cursor(self.sections.peek(INFO, offset, _HEAD_SIZE), order=order)
        length, offset_size = read_length(cursor, what)
        size = cursor.offset + length
        version = cursor.u16(what)
        if not 2 <= version <= 5:
            raise UnsupportedVersion(f"a unit has DWARF version {version}; we read 2 to 5")
        if version == 5:
            kind, address_size = cursor.take(2, what)
            table = cursor.uint(offset_size, what)
        else:
            kind, table, address_size = (
                dw.UT_COMPILE,
                cursor.uint(offset_size, what),
                cursor.u8(what),
            )
        dwo_id = cursor.u64(what) if kind in (dw.UT_SKELETON, dw.UT_SPLIT_COMPILE) else None
        fits = cursor.offset <= size <= self.sections.size(INFO) - offset
        if not fits or address_size not in (4, 8):
            raise MalformedFile(f"the header of the unit at byte {offset:,} of {INFO} is damaged")
        if kind in _UNIT_TYPES and cursor.offset < size:
            encoding = Encoding(version, offset_size, address_size, order)
            key = (self.start_of(".debug_abbrev") + table, encoding)
            if key not in self._abbreviations:
                self._abbreviations[key] = Abbreviations(self.sections, *key)
            header = Header(offset, size, cursor.offset, encoding, dwo_id)
            self.units.append(Unit(self, header, self._abbreviations[key], cursor.data[:size]))
        return offset + size


class Header(NamedTuple):
    offset: int
    size: int
    first_entry: int
    encoding: Encoding
    dwo_id: int | None


class Unit:
    """Making one reads its first entry. Offsets of entries count from the unit's start."""

    def __init__(
        self, table: UnitTable, header: Header, abbreviations: Abbreviations, head: bytes
    ) -> None:
        self.table = table
        self.sections = table.sections
        self.offset, self.size, self._first_entry, self.encoding, dwo_id = header
        self.abbreviations = abbreviations
        # A split unit's addresses and lines are in the binary, with this unit.
        self.skeleton = self
        root = abbreviations[uleb(head, self._first_entry)[0]]
        self.is_partial = root.tag == dw.TAG_PARTIAL_UNIT  # Made by dwz, for others to import.
        holds_strings = forms.TEXT in root.layout.meanings.values() or root.indirect_fields
        self.root = Entry(self.data if holds_strings else head, self._first_entry, abbreviations)
        self.dwo_id: int | None = self.root.values.get(dw.AT_GNU_DWO_ID, dwo_id)

    @cached_property
    def data(self) -> bytes:
        return self.sections.part(INFO, self.offset, self.size)

    @cached_property
    def name(self) -> str:
        return self.string(self.root, dw.AT_NAME) or ""

    @cached_property
    def folder(self) -> str:
        return self.string(self.root, dw.AT_COMP_DIR) or ""

    @cached_property
    def lines(self) -> LineTable | None:
        offset = self.skeleton.root.values.get(dw.AT_STMT_LIST)
        if offset is None:
            return None
        return self.skeleton.table.line_table(offset, lambda: self.skeleton.folder)

    @cached_property
    def code(self) -> list[Range]:
        return self.ranges(self.root)

    def walk(self, tags: Container[int]) -> Walk:
        """Find the entries with one of `tags`. This loop is most of the cost of reading a unit."""
        data, order = self.data, self.encoding.order
        at, end = self._first_entry, len(data)
        found = offsets, parents, shapes = Walk([], [], [])
        parent = 0
        outer: list[int] = []
        plans: dict[int, _Plan] = {}
        while at < end:
            code = data[at]
            if not code:
                at += 1
                parent = outer.pop() if outer else 0
                continue
            start = at
            if code > 0x7F:
                code, at = uleb(data, at)
                at -= 1
            try:
                wanted, has_children, size, storage, others = plans[code]
            except KeyError:
                wanted, has_children, size, storage, others = plans[code] = self._plan(code, tags)
            if wanted:
                offsets.append(start)
                parents.append(parent)
                shapes.append(wanted)
            if has_children:
                outer.append(parent)
                if wanted:
                    parent = start
            at += size
            while others:  # A field of varying size comes next, then a run of fixed ones.
                if storage == ULEB:
                    while data[at] > 0x7F:
                        at += 1
                elif storage == BLOCK and data[at] < 0x80:
                    at += data[at]
                elif storage == INDIRECT:
                    at = self._end_of(start)
                    break
                else:
                    at = forms.read_varying(storage, data, at, order)[1] - 1
                size, storage, others = others
                at += size
        return found

    def _plan(self, code: int, tags: Container[int]) -> _Plan:
        shape = self.abbreviations[code]
        return shape if shape.tag in tags else None, shape.has_children, *shape.layout.skips

    def _end_of(self, offset: int) -> int:
        code, at = uleb(self.data, offset)
        return self.abbreviations[code].layout_at(self.data, at).read(self.data, at)[1]

    def entry(self, offset: int) -> Entry:
        return Entry(self.data, offset, self.abbreviations)

    def file(self, index: int | None) -> str | None:
        return None if index is None or self.lines is None else self.lines.files.get(index)

    def string(self, entry: Entry, attribute: int) -> str | None:
        return self.string_of(entry.meanings.get(attribute), entry.values.get(attribute))

    def string_of(self, meaning: int | None, value: Any) -> str | None:
        if meaning == forms.STRING_INDEX:
            return self.sections.strings[self._string_offsets(value)]
        if meaning == forms.STRING_OFFSET:
            return self.sections.strings[value]
        if meaning == forms.LINE_STRING_OFFSET:
            return self.sections.line_strings[value]
        if meaning == forms.SUPPLEMENT_STRING:
            return self._supplement.sections.strings[value]
        return decode_name(value) if meaning == forms.TEXT else None

    def reference(self, entry: Entry, attribute: int) -> tuple[Unit, int] | None:
        meaning = entry.meanings.get(attribute)
        if meaning == forms.UNIT_REFERENCE:
            return self, entry.values[attribute]
        if meaning == forms.SECTION_REFERENCE:
            return self.table.find(entry.values[attribute])
        if meaning == forms.SUPPLEMENT_REFERENCE:
            return self._supplement.find(entry.values[attribute])
        return None

    @property
    def _supplement(self) -> UnitTable:
        if self.table.supplement is None:
            raise MalformedFile("the debug information uses a supplementary file, and names none")
        return self.table.supplement

    @cached_property
    def indexed_address(self) -> Callable[[int], int]:
        base = self.skeleton.root.values.get(dw.AT_ADDR_BASE, 0)
        return self.skeleton._array(".debug_addr", base, "address")

    def ranges(self, entry: Entry) -> list[Range]:
        """Without empty ranges, or those of code that the linker discarded."""
        values, code = entry.values, self.table.code
        if dw.AT_RANGES in values:
            return [
                span for span in self._range_list(entry) if span[0] < span[1] and span[0] in code
            ]
        if dw.AT_LOW_PC not in values or dw.AT_HIGH_PC not in values:
            return []
        start, end = values[dw.AT_LOW_PC], values[dw.AT_HIGH_PC]
        if entry.meanings[dw.AT_LOW_PC] == forms.ADDRESS_INDEX:
            start = self.indexed_address(start)
        is_length = entry.meanings[dw.AT_HIGH_PC] == forms.NUMBER
        end = start + end if is_length else self._address(entry, dw.AT_HIGH_PC)
        return [(start, end)] if start < end and start in code else []

    def code_map(self, offsets: Iterable[int]) -> RangeMap[int]:
        """Which of these entries holds each address. Most need not be read in full for that."""
        data, abbreviations, code = self.data, self.abbreviations, self.table.code
        found = []
        for offset in offsets:
            skip = abbreviations[data[offset]].extent_at if data[offset] < 0x80 else None
            if skip is None:
                found += [(start, end, offset) for start, end in self.ranges(self.entry(offset))]
                continue
            index, at = uleb(data, offset + 1 + skip)
            start, (length,) = self.indexed_address(index), self._length(data, at)
            if length and start in code:
                found.append((start, start + length, offset))
        return RangeMap(found)

    @cached_property
    def _length(self) -> Callable[[bytes, int], tuple[int, ...]]:
        return self.encoding.struct("I").unpack_from

    def _address(self, entry: Entry, attribute: int) -> int:
        value: int = entry.values.get(attribute, 0)
        indexed = entry.meanings.get(attribute) == forms.ADDRESS_INDEX
        return self.indexed_address(value) if indexed else value

    def _range_list(self, entry: Entry) -> list[Range]:
        at, encoding, code = entry.values[dw.AT_RANGES], self.encoding, self.table.code
        if encoding.version < 5:
            sections, name = self.skeleton.sections, ".debug_ranges"
            if self.skeleton is not self:
                at += self.skeleton.root.values.get(dw.AT_GNU_RANGES_BASE, 0)
            found, end = read_ranges(sections.whole(name), at, self._base_address, encoding, code)
        else:
            sections, name = self.sections, ".debug_rnglists"
            if entry.meanings[dw.AT_RANGES] == forms.LIST_INDEX:
                at = self._list_base + self._list_offsets(at)
            else:
                at += self.table.start_of(name)
            found, end = read_rnglist(
                sections.whole(name), at, self._base_address, encoding, code, self.indexed_address
            )
        sections.charge(name, end - at)
        return found

    def _array(self, section: str, base: int, storage: str) -> Callable[[int], int]:
        """Looks up one of the addresses or offsets that start at `base`."""
        data, item = self.sections.whole(section), self.encoding.struct(self.encoding.code(storage))
        unpack, size = item.unpack_from, item.size
        return lambda index: unpack(data, base + index * size)[0]

    @cached_property
    def _base_address(self) -> int:
        return self.skeleton._address(self.skeleton.root, dw.AT_LOW_PC)

    # Split units do not record these bases: their tables follow the sections' headers.
    @cached_property
    def _string_offsets(self) -> Callable[[int], int]:
        header = 2 * self.encoding.offset_size if self.encoding.version >= 5 else 0
        implied = self.table.start_of(".debug_str_offsets") + header
        base = self.root.values.get(dw.AT_STR_OFFSETS_BASE, implied)
        return self._array(".debug_str_offsets", base, "offset")

    @cached_property
    def _list_base(self) -> int:
        implied = self.table.start_of(".debug_rnglists") + 2 * self.encoding.offset_size + 4
        return int(self.root.values.get(dw.AT_RNGLISTS_BASE, implied))

    @cached_property
    def _list_offsets(self) -> Callable[[int], int]:
        return self._array(".debug_rnglists", self._list_base, "offset")
