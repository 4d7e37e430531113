"""Finding the profiles in a raw file: one for the program, and one for each shared library."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from profcore.errors import BinaryNeeded, MalformedFile, TruncatedFile, with_error_path
from profcore.instr.binary_ids import read_binary_ids
from profcore.instr.model import Flags
from profcore.instr.raw.formats import DEBUG_INFO_FLAG, HEADER_WORDS, MAGICS, RawFormat
from profcore.wire.cursor import Cursor
from profcore.wire.files import InputFile

MAX_HEADER_SIZE = 8 * (2 + len(HEADER_WORDS))
_READ_AHEAD = 1 << 13
_VALUES_READ_AHEAD = 1 << 19
_NOT_ZERO = re.compile(rb"[^\0]")


class Correlation(NamedTuple):
    """The records and names that a binary holds for its runs. Its pointers are addresses."""

    records: bytes
    names: bytes
    counters_address: int
    bitmap_address: int


@dataclass(eq=False, repr=False)
class RawPart:
    """Where one module's profile lies in a file."""

    file: InputFile
    head: bytes  # The header and the binary ids.
    format: RawFormat
    header: Mapping[str, int]
    sections: Mapping[str, range]
    binary_ids: tuple[bytes, ...]
    value_blocks: int
    correlation: Correlation | None = None

    @property
    def version(self) -> int:
        return self.format.version

    @cached_property
    def flags(self) -> Flags:
        return Flags.of(self.format.flags)

    @property
    def needs_binary(self) -> bool:
        """Whether the records of some counters were left in the binary."""
        left_out = not self.header["records"] or self.format.flags & DEBUG_INFO_FLAG
        return bool(left_out and self.header["counters"] and self.correlation is None)

    @property
    def fills_file(self) -> bool:
        """Whether the header gives the place of all that the file holds."""
        values = self.sections["values"]
        return len(self.head) == self.sections["records"].start and values.start == self.file.size

    @property
    def unused_deltas(self) -> set[str]:
        """The header words that no record's pointer counts from. They move with the program."""
        unused = {name for name in ("counters", "bitmap", "uniform") if not self.sections[name]}
        return {f"{name}_delta" for name in (unused if self.version == 1 else {*unused, "names"})}

    @cached_property
    def outline(self) -> Hashable:
        """What the header says of the build. Equal for runs of one build, and maybe for others."""
        sizes = tuple(len(span) for name, span in self.sections.items() if name != "values")
        return self.format, self.binary_ids, sizes

    @cached_property
    def layout(self) -> Hashable:
        """Equal for the runs of one build."""
        if self.binary_ids:
            return self.outline
        from profcore.instr.raw.records import fingerprint

        return self.outline, fingerprint(self)

    def read(self, section: str) -> bytes:
        span = self.sections[section]
        return self.file.read(span.start, len(span), section) if span else b""

    def written_by(self, data_section: bytes) -> bool:
        """Whether these are the records of the binary with this `__llvm_prf_data` section."""
        from profcore.instr.raw.records import same_functions

        return same_functions(self.format, self.read("records"), data_section)

    def binary_needed(self) -> BinaryNeeded:
        ids = "".join(f" (build id {build_id.hex()})" for build_id in self.binary_ids[:1])
        return BinaryNeeded(
            f"holds only counters: the binary that wrote it{ids} is needed to tell whose they are",
            self.file.path,
            remedy="Put that binary beside the profile, or name it with --binary-file or "
            "--debug-info, or in the `binaries` setting.",
        )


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
    raw, header, announced, end = _read_header(window.take(start, MAX_HEADER_SIZE), start)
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


@lru_cache(maxsize=16)  # The runs of a program with fixed addresses all start alike.
def _read_header(
    head: bytes, start: int
) -> tuple[RawFormat, Mapping[str, int], Mapping[str, range], int]:
    if start and len(head) >= 8 and head[:8] not in MAGICS:
        raise MalformedFile(f"unexpected data at byte {start:,}")
    raw = RawFormat.of(head)
    cursor = Cursor(head, 16, order=raw.order)
    words = raw.header_words
    header = dict.fromkeys(HEADER_WORDS, 0)
    header.update(zip(words, cursor.u64s(len(words), "the header"), strict=True))
    return raw, header, *_lay_out(raw, header, start + cursor.offset)


def _lay_out(
    raw: RawFormat, header: Mapping[str, int], offset: int
) -> tuple[dict[str, range], int]:
    """The sections whose sizes the header gives, and where the last one's padding ends."""
    counter_size = 1 if raw.flags & Flags.SINGLE_BYTE.value else 8
    names_padding = -header["names_size"] % 8 if raw.version > 1 else 0
    sections = {}
    for name, size, padding in (
        ("binary_ids", header["binary_ids_size"], 0),
        ("records", header["records"] * raw.record.size, header["padding_before_counters"]),
        ("counters", header["counters"] * counter_size, header["padding_after_counters"]),
        ("bitmap", header["bitmap_size"], header["padding_after_bitmap"]),
        ("uniform", header["uniform_counters"] * 8, header["padding_after_uniform"]),
        ("names", header["names_size"], names_padding),
        ("vtables", header["vtables"] * raw.vtable.size, 0),
        ("vtable_names", header["vtable_names_size"], -header["vtable_names_size"] % 8),
    ):
        sections[name] = range(offset, offset + size)
        offset += size + padding
    return sections, offset
