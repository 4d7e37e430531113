"""The header of one module's raw profile, and where it says that each section lies.

Mirrors `RawInstrProfReader::readHeader` in InstrProfReader.cpp.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from profcore.errors import BinaryNeeded, MalformedFile
from profcore.instr.model import Flags
from profcore.instr.raw.formats import DEBUG_INFO_FLAG, HEADER_WORDS, MAGICS, RawFormat
from profcore.wire.cursor import Cursor
from profcore.wire.files import InputFile

MAX_HEADER_SIZE = 8 * (2 + len(HEADER_WORDS))


class Correlation(NamedTuple):
    """The records and names that a binary holds for its runs. Its pointers are addresses."""

    records: bytes
    names: bytes
    counters_address: int
    bitmap_address: int


@dataclass(eq=False, repr=False)
class PartHeader:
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
        """The section addresses in the header that no record needs. They differ between runs."""
        unused = {name for name in ("counters", "bitmap", "uniform") if not self.sections[name]}
        return {f"{name}_delta" for name in (unused if self.version == 1 else {*unused, "names"})}

    @cached_property
    def outline(self) -> Hashable:
        """The format, build ids and section sizes. Runs can share a layout only if these agree."""
        sizes = tuple(len(span) for name, span in self.sections.items() if name != "values")
        return self.format, self.binary_ids, sizes

    def read(self, section: str) -> bytes:
        span = self.sections[section]
        return self.file.read(span.start, len(span), section) if span else b""

    def binary_needed(self) -> BinaryNeeded:
        ids = "".join(f" (build id {build_id.hex()})" for build_id in self.binary_ids[:1])
        return BinaryNeeded(
            f"holds only counters: the binary that wrote it{ids} is needed to tell whose they are",
            self.file.path,
            remedy="Put that binary beside the profile, or name it in the `binaries` setting.",
        )


@lru_cache(maxsize=16)  # The runs of a program with fixed addresses all start alike.
def read_header(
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
