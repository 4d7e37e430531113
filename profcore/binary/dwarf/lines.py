"""Line tables: the files that a unit names, and the place of each of its instructions."""

from __future__ import annotations

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from profcore.binary.dwarf.constants import LNCT_DIRECTORY_INDEX, LNCT_MD5, LNCT_PATH
from profcore.binary.dwarf.forms import (
    BYTES,
    LINE_STRING_OFFSET,
    NUMBER,
    STRING_OFFSET,
    TEXT,
    Encoding,
    Layout,
    Values,
    read_length,
)
from profcore.binary.dwarf.line_program import ROW_FIELDS, Machine, run_program
from profcore.binary.dwarf.ranges import RangeMap
from profcore.binary.dwarf.sections import Sections
from profcore.binary.paths import join
from profcore.errors import MalformedFile, UnsupportedVersion
from profcore.wire.cursor import Cursor
from profcore.wire.limits import check_limit
from profcore.wire.names import decode_name

SECTION = ".debug_line"
MAX_PATH_LENGTH = 1 << 15
_LONGEST_PREAMBLE = 24


class Row(NamedTuple):
    file: str | None
    line: int
    column: int
    discriminator: int


class _Rows(NamedTuple):
    sequences: RangeMap[tuple[int, int]]  # To the first row and the one after the last.
    addresses: array[int]
    files: array[int]
    lines: array[int]
    columns: array[int]
    discriminators: array[int]


class LineTable:
    """Making one reads its header. The rows are decoded when they are first asked for."""

    def __init__(self, sections: Sections, offset: int, folder: str, code: range) -> None:
        self._sections = sections
        self._code = code
        self.files: dict[int, str] = {}
        self.checksums: dict[str, bytes] = {}
        order, what = sections.image.byte_order, "a line table's header"
        cursor = Cursor(sections.peek(SECTION, offset, _LONGEST_PREAMBLE), order=order)
        length, offset_size = read_length(cursor, what)
        self._end = offset + cursor.offset + length
        version = cursor.u16(what)
        if not 2 <= version <= 5:
            raise UnsupportedVersion(f"a line table has DWARF version {version}; we read 2 to 5")
        cursor.skip(2 if version >= 5 else 0, what)
        size = cursor.uint(offset_size, what)
        self._start = offset + cursor.offset + size
        sections.charge(SECTION, size)
        cursor = Cursor(sections.part(SECTION, offset + cursor.offset, size), order=order)
        self._machine = Machine.read(cursor, version)
        if version >= 5:
            encoding = Encoding(version, offset_size, sections.image.pointer_size, order)
            self._read_files(cursor, folder, encoding)
        else:
            self._read_old_files(cursor, folder)

    def row_at(self, address: int) -> Row | None:
        sequences, addresses, files, lines, columns, discriminators = self._rows
        if (span := sequences.get(address)) is None:
            return None
        at = bisect_right(addresses, address, *span) - 1
        return Row(self.files.get(files[at]), lines[at], columns[at], discriminators[at])

    def rows_in(self, start: int, end: int) -> list[Row]:
        """Those that describe an instruction of this part of a function."""
        sequences, addresses, files, lines, columns, discriminators = self._rows
        if (span := sequences.get(start)) is None:
            return []
        first, stop = bisect_right(addresses, start, *span) - 1, bisect_left(addresses, end, *span)
        self._sections.charge(SECTION, max(stop - first, 0))
        return [
            Row(self.files.get(files[at]), lines[at], columns[at], discriminators[at])
            for at in range(first, stop)
            if at + 1 == stop or addresses[at] != addresses[at + 1]
        ]

    def places_in(self, paths: frozenset[str]) -> set[tuple[int, int]]:
        """Each line and column of these files that has an instruction."""
        wanted = {index for index, path in self.files.items() if path in paths}
        rows = zip(self._rows.files, self._rows.lines, self._rows.columns, strict=True)
        return {(line, column) for file, line, column in rows if line and file in wanted}

    @cached_property
    def _rows(self) -> _Rows:
        size = self._end - self._start
        self._sections.charge(SECTION, max(size, 0))
        program = self._sections.part(SECTION, self._start, size) if size else b""
        fields, sequences = run_program(program, self._machine, self._code)
        addresses = array("Q", fields[::ROW_FIELDS])
        others = (array("I", fields[field::ROW_FIELDS]) for field in range(1, ROW_FIELDS))
        return _Rows(RangeMap(sequences), addresses, *others)

    def _read_files(self, cursor: Cursor, folder: str, encoding: Encoding) -> None:
        folders = [path for path, _ in self._entries(cursor, encoding)]
        # The first is the compilation folder itself.
        folders[1:] = (_checked(join(folder or folders[0], other)) for other in folders[1:])
        for index, (name, values) in enumerate(self._entries(cursor, encoding)):
            path = self.files[index] = join(folders[values.get(LNCT_DIRECTORY_INDEX, 0)], name)
            if any(checksum := values.get(LNCT_MD5, b"")):
                self.checksums[path] = checksum

    def _entries(self, cursor: Cursor, encoding: Encoding) -> Iterator[tuple[str, Values]]:
        what = "a line table's files"
        fields = tuple((cursor.uleb(what), cursor.uleb(what), 0) for _ in range(cursor.u8(what)))
        count = cursor.uleb(what)
        if count == 0:
            return
        layout = _entry_layout(fields, encoding)
        meaning = layout.meanings[LNCT_PATH]
        for _ in range(count):
            values, cursor.offset = layout.read(cursor.data, cursor.offset)
            if meaning == LINE_STRING_OFFSET:
                path = self._sections.line_strings[values[LNCT_PATH]]
            elif meaning == STRING_OFFSET:
                path = self._sections.strings[values[LNCT_PATH]]
            else:
                path = decode_name(values[LNCT_PATH])
            yield _checked(path), values

    def _read_old_files(self, cursor: Cursor, folder: str) -> None:
        what = "a line table's files"
        folders = [_checked(folder)]
        while name := cursor.cstring(what):
            folders.append(_checked(join(folder, decode_name(name))))
        while name := cursor.cstring(what):
            index, _, _ = cursor.uleb(what), cursor.uleb(what), cursor.uleb(what)
            self.files[len(self.files) + 1] = join(folders[index], decode_name(name))


def _checked(path: str) -> str:
    check_limit(len(path), MAX_PATH_LENGTH, "the length of a path")
    return path


@lru_cache(maxsize=64)
def _entry_layout(fields: tuple[tuple[int, int, int], ...], encoding: Encoding) -> Layout:
    layout = Layout(fields, encoding)
    if (
        layout.meanings.get(LNCT_PATH) not in (TEXT, STRING_OFFSET, LINE_STRING_OFFSET)
        or layout.meanings.get(LNCT_DIRECTORY_INDEX, NUMBER) != NUMBER
        or layout.meanings.get(LNCT_MD5, BYTES) != BYTES
    ):
        raise MalformedFile("a line table stores its files in forms that cannot hold them")
    return layout
