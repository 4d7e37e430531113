"""Line tables: the files that a unit names, and the place of each of its instructions."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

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
from profcore.binary.dwarf.line_machine import Machine
from profcore.binary.dwarf.ranges import RangeMap
from profcore.binary.dwarf.sections import Sections
from profcore.binary.paths import join
from profcore.errors import MalformedFile, UnsupportedVersion
from profcore.wire.cursor import Cursor
from profcore.wire.limits import check_limit
from profcore.wire.names import decode_name

if TYPE_CHECKING:
    from profcore.binary.dwarf.line_program import LineProgram

SECTION = ".debug_line"
_USUAL_HEADER_SIZE = 2048
_USUAL_PATH_SIZE = 512
_NO_FOLDER = "<dwz>"  # In a supplementary file, paths start from the folder of each importing unit.

MAX_PROGRAM_SIZE = 1 << 25  # Of one unit. Decoding takes some 50 times as much memory.

Row = tuple[str | None, int, int, int]  # A file, a line, a column and a discriminator.


class _Rows(NamedTuple):
    sequences: RangeMap[tuple[int, int]]  # By address, the span of a sequence's rows.
    addresses: Sequence[int]
    files: Sequence[int]
    lines: Sequence[int]
    columns: Sequence[int]
    discriminators: Sequence[int]


class LineTable:
    """Its files and its rows are each decoded when they are first asked for."""

    def __init__(
        self, sections: Sections, offset: int, code: range, folder: Callable[[], str] = str
    ) -> None:
        """`folder` gives the compilation folder, which a table holds itself from DWARF 5."""
        self._sections = sections
        self._code = code
        self._folder = folder
        order, what = sections.image.byte_order, "a line table's header"
        cursor = Cursor(sections.peek(SECTION, offset, _USUAL_HEADER_SIZE), order=order)
        length, offset_size = read_length(cursor, what)
        self.end = offset + cursor.offset + length
        version = cursor.u16(what)
        if not 2 <= version <= 5:
            raise UnsupportedVersion(f"a line table has DWARF version {version}; we read 2 to 5")
        cursor.skip(2 if version >= 5 else 0, what)
        size = cursor.uint(offset_size, what)
        self._encoding = Encoding(version, offset_size, sections.image.pointer_size, order)
        self._start = offset + cursor.offset + size
        if self._start > self.end:
            raise MalformedFile(f"{what} at byte {offset:,} is longer than the table")
        sections.charge(SECTION, size)
        if size > cursor.left:
            cursor = Cursor(sections.part(SECTION, offset + cursor.offset, size), order=order)
        header = cursor.split(size, what)
        self._machine = Machine.read(header, version)
        self._file_list = header.take(header.left, what)

    @cached_property
    def files(self) -> dict[int, str]:
        if self._encoding.version < 5:
            return dict(enumerate(self._old_files(), 1))
        return {index: path for index, (path, _) in enumerate(self._files())}

    def checksums(self) -> Iterator[tuple[str, bytes]]:
        if self._encoding.version >= 5:
            yield from ((path, checksum) for path, checksum in self._files() if any(checksum))

    def row_at(self, address: int) -> Row | None:
        if (span := self._sequences.get(address)) is None:
            return None
        return self._row(bisect_right(self._rows.addresses, address, *span) - 1)

    def rows_at(self, addresses: Sequence[int]) -> list[Row | None]:
        """As `row_at` for each, but without working out the other rows or keeping any."""
        program = self._run()
        spans = list(map(RangeMap(program.sequences).get, addresses))
        numbers = [
            bisect_right(program.addresses, address, span[0], span[1]) - 1
            for address, span in zip(addresses, spans, strict=True)
            if span
        ]
        files, *others = program.places(numbers)
        rows: Iterator[Any] = zip(map(self.files.get, files), *others, strict=True)
        return [span and next(rows) for span in spans]

    def rows_in(self, start: int, end: int) -> list[Row]:
        """Those that describe an instruction of this part of a function."""
        if (span := self._sequences.get(start)) is None:
            return []
        addresses = self._rows.addresses
        first, stop = bisect_right(addresses, start, *span) - 1, bisect_left(addresses, end, *span)
        self._sections.charge(SECTION, max(stop - first, 0))
        return [
            self._row(at)
            for at in range(first, stop)
            if at + 1 == stop or addresses[at] != addresses[at + 1]
        ]

    def row_starts(self, start: int, end: int) -> Sequence[int]:
        if (span := self._sequences.get(start)) is None:
            return ()
        addresses = self._rows.addresses
        return addresses[bisect_right(addresses, start, *span) : bisect_left(addresses, end, *span)]

    def _row(self, at: int) -> Row:
        rows = self._rows
        file = self.files.get(rows.files[at])
        return file, rows.lines[at], rows.columns[at], rows.discriminators[at]

    @cached_property
    def _rows(self) -> _Rows:
        program = self._run()
        return _Rows(RangeMap(program.sequences), program.addresses, *program.places())

    @cached_property
    def _sequences(self) -> RangeMap[tuple[int, int]]:
        return self._rows.sequences

    def _run(self) -> LineProgram:
        from profcore.binary.dwarf.line_program import LineProgram  # It imports numpy.

        size = self._program_size
        program = self._sections.part(SECTION, self._start, size) if size else b""
        return LineProgram(program, self._machine, self._code)

    @cached_property
    def _program_size(self) -> int:
        size = self.end - self._start
        check_limit(size, MAX_PROGRAM_SIZE, "the size of a line table")
        self._sections.charge(SECTION, size)
        return size

    def _files(self) -> Iterator[tuple[str, bytes]]:
        cursor = Cursor(self._file_list)
        folders = [path for path, _ in self._entries(cursor)]
        if folders[:1] == [_NO_FOLDER]:
            folders[0] = ""
        folders[1:] = [self._join(folders[0], other) for other in folders[1:]]
        for name, values in self._entries(cursor):
            path = self._join(folders[values.get(LNCT_DIRECTORY_INDEX, 0)], name)
            yield path, values.get(LNCT_MD5, b"")

    def _entries(self, cursor: Cursor) -> Iterator[tuple[str, Values]]:
        what = "a line table's files"
        fields = tuple((cursor.uleb(what), cursor.uleb(what), 0) for _ in range(cursor.u8(what)))
        count = cursor.uleb(what)
        if count == 0:
            return
        layout = _entry_layout(fields, self._encoding)
        meaning = layout.meanings[LNCT_PATH]
        for _ in range(count):
            values, cursor.offset = layout.read(cursor.data, cursor.offset)
            if meaning == LINE_STRING_OFFSET:
                path = self._sections.line_strings[values[LNCT_PATH]]
            elif meaning == STRING_OFFSET:
                path = self._sections.strings[values[LNCT_PATH]]
            else:
                path = decode_name(values[LNCT_PATH])
            yield path, values

    def _old_files(self) -> Iterator[str]:
        cursor, what = Cursor(self._file_list), "a line table's files"
        folders = [self._folder()]
        while name := cursor.cstring(what):
            folders.append(self._join(folders[0], decode_name(name)))
        while name := cursor.cstring(what):
            index, _, _ = cursor.uleb(what), cursor.uleb(what), cursor.uleb(what)
            yield self._join(folders[index], decode_name(name))

    def _join(self, folder: str, name: str) -> str:
        """A damaged table can repeat a long folder in a few bytes, so long paths count as work."""
        if (size := len(folder) + len(name)) > _USUAL_PATH_SIZE:
            self._sections.charge(SECTION, size - _USUAL_PATH_SIZE)
        return join(folder, name)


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
