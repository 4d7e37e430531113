"""Finding the profiles in a raw file: one for the program, and one for each shared library.

Each is called a part. Mirrors `RawInstrProfReader::readNextHeader` in InstrProfReader.cpp.
"""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator
from functools import cached_property

from profcore.errors import MalformedFile, TruncatedFile, with_error_path
from profcore.instr.binary_ids import read_binary_ids
from profcore.instr.raw.formats import MAGICS, RawFormat
from profcore.instr.raw.header import MAX_HEADER_SIZE, PartHeader, read_header
from profcore.wire.cursor import Cursor
from profcore.wire.files import InputFile

_READ_AHEAD = 1 << 13
_VALUES_READ_AHEAD = 1 << 19
_NOT_ZERO = re.compile(rb"[^\0]")


class RawPart(PartHeader):
    """One module's profile. What needs its data records also needs numpy, which loads on demand."""

    @cached_property
    def layout(self) -> Hashable:
        """Equal for the runs of one build."""
        if self.binary_ids:
            return self.outline
        from profcore.instr.raw.records import fingerprint

        return self.outline, fingerprint(self)

    def written_by(self, data_section: bytes) -> bool:
        """Whether these are the records of the binary with this `__llvm_prf_data` section."""
        from profcore.instr.raw.records import same_functions

        return same_functions(self.format, self.read("records"), data_section)


def scan(file: InputFile) -> list[RawPart]:
    """The parts of a file, with every check that can be made without their counters."""
    parts = list(find_parts(file))
    with with_error_path(file.path):
        for part in parts:
            hash(part.layout)  # Any read that it needs fails here, rather than at its first use.
            if part.value_blocks:
                from profcore.instr.raw.records import check_value_blocks, count_records_with_sites

                check_value_blocks(part, count_records_with_sites(part))
    return parts


def find_parts(file: InputFile) -> Iterator[RawPart]:
    window = _Window(file)
    with with_error_path(file.path):
        offset = 0
        while True:
            part = _read_part(window, offset)
            yield part
            offset = window.skip_zeros(part.sections["values"].stop)
            if offset == file.size:
                return
            if offset % 8:
                raise MalformedFile(f"unexpected data at byte {offset:,}")


class _Window:
    """A stretch of the file, which spares a read for every small step."""

    def __init__(self, file: InputFile) -> None:
        self.file = file
        self.data = b""
        self.start = 0

    def move(self, offset: int, size: int) -> int:
        """Hold `size` bytes from `offset`, or all that are left. Returns their place in `data`."""
        left = self.file.size - offset
        if not 0 <= offset - self.start <= len(self.data) - min(size, left):
            self.data = self.file.read(offset, min(max(size, _READ_AHEAD), left))
            self.start = offset
        return offset - self.start

    def take(self, offset: int, size: int) -> bytes:
        at = self.move(offset, size)
        return self.data[at : at + size]

    def skip_zeros(self, offset: int) -> int:
        while offset < self.file.size:
            at = self.move(offset, 1)
            if found := _NOT_ZERO.search(self.data, at):
                return self.start + found.start()
            offset = self.start + len(self.data)
        return self.file.size

    def skip_value_blocks(self, offset: int, raw: RawFormat) -> tuple[int, int]:
        """Where the blocks end, and how many there are."""
        blocks = 0
        while offset + 8 <= self.file.size:
            word = self.take(offset, 8)
            if word in MAGICS or not any(word):  # The next part, or padding.
                break
            from profcore.instr.value_blocks import find_blocks

            offsets = find_blocks(self.take(offset, _VALUES_READ_AHEAD), raw.order)
            if len(offsets) == 1:
                break
            blocks += len(offsets) - 1
            offset += int(offsets[-1])
        if offset > self.file.size:
            raise TruncatedFile("truncated: the file ends within its value data")
        return offset, blocks


def _read_part(window: _Window, start: int) -> RawPart:
    raw, header, announced, end = read_header(window.take(start, MAX_HEADER_SIZE), start)
    if end > window.file.size:
        raise TruncatedFile(
            f"truncated: the header announces {end:,} bytes, and the file has {window.file.size:,}"
        )
    span = announced["binary_ids"]
    head = window.take(start, span.stop - start)
    ids = read_binary_ids(Cursor(head[span.start - start :], order=raw.order))
    values_end, blocks = window.skip_value_blocks(end, raw) if raw.version > 1 else (end, 0)
    sections = {**announced, "values": range(end, values_end)}
    return RawPart(window.file, head, raw, header, sections, ids, blocks)
