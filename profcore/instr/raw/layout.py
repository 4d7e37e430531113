"""Which function each counter of a raw profile belongs to.

All runs of one build have the same layout, so it is decoded and checked once.
`RawInstrProfReader::readNextRecord` in InstrProfReader.cpp does that for each run.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from profcore.errors import MalformedFile, with_error_path
from profcore.instr.hashes import classify_hashes
from profcore.instr.model import Flags, Origin
from profcore.instr.raw.parts import RawPart
from profcore.instr.raw.records import AddressMap, Columns, equal_but_for_addresses, read_columns
from profcore.instr.raw.weak import kept_definitions
from profcore.instr.table import Table
from profcore.instr.values import KINDS, Values, kinds_of_sites
from profcore.wire.arrays import Array, Ragged, Scattered, integers_at, positions_in, spread
from profcore.wire.cursor import Cursor
from profcore.wire.limits import check_limit
from profcore.wire.names import decode_name, guid_of, md5_64, md5_digests, read_name_chunks

# A damaged file could point every record at the same counters, and so expand without bound.
MAX_SHARING = 16
SHARING_ALLOWANCE = 1 << 20
MAX_SITES = 1 << 24  # In continuous mode a site takes no room in the file.
TIMESTAMP_SIZE = 8
NEVER = (0, 2**64 - 1)


class Sections(NamedTuple):
    """The bytes of one run."""

    part: RawPart
    records: bytes
    names: bytes
    vtable_names: bytes
    vtables: bytes = b""
    values: bytes = b""
    bitmap: bytes = b""
    uniform: bytes = b""
    counters: bytes = b""

    @classmethod
    def of(cls, part: RawPart) -> Sections:
        if part.needs_binary:
            raise part.binary_needed()
        spans = [part.sections[name] for name in cls._fields[1:]]
        return cls(part, *part.file.read_all(spans))


class _Named(NamedTuple):
    names: Ragged
    guids: Array


class _Places(NamedTuple):
    timestamps: Array
    counters: _Slots
    bitmaps: _Slots
    uniform: _Slots


class Layout:
    """Each part is decoded and checked at its first use, or by `check`."""

    def __init__(self, run: Sections) -> None:
        self.description = Sections(*run[:4])
        self.part = run.part
        self._width = 1 if Flags.SINGLE_BYTE in run.part.flags else 8

    def __getstate__(self) -> dict[str, object]:
        """Leave out what is decoded, but for names, which are quicker to send than to decode."""
        kept = ("description", "part", "_width", "_named")
        return {name: value for name, value in vars(self).items() if name in kept}

    def __len__(self) -> int:
        return len(self._columns.hashes)

    def check(self, *, names: bool = True) -> None:
        """The functions' names take most of the time, and adding up runs does not need them."""
        with with_error_path(self.part.file.path):
            if names:
                _ = self._named
            _ = self.vtable_names, self.site_kinds, self._places

    @cached_property
    def vtable_names(self) -> dict[int, str]:
        names = chain.from_iterable(read_name_chunks(Cursor(self.description.vtable_names)))
        return {md5_64(name): decode_name(name) for name in names}

    @cached_property
    def site_kinds(self) -> Array:
        site_counts = self._columns.site_counts
        check_limit(int(site_counts.sum()), MAX_SITES, "the number of value sites")
        return kinds_of_sites(site_counts)

    @cached_property
    def block_site_counts(self) -> Array:
        site_counts = self._columns.site_counts
        with_sites: Array = site_counts[site_counts @ np.ones(KINDS, np.int64) > 0]
        return with_sites

    @cached_property
    def origin(self) -> Origin:
        part = self.part
        hashes = classify_hashes(part.flags, self._columns.hashes, self._named.names)
        return Origin(
            part.flags, part.version, None, not len(self), hashes, bool(part.sections["bitmap"])
        )

    @cached_property
    def weak_duplicates(self) -> Array:
        """The rows of the weak functions that the linker chose among several definitions."""
        return np.flatnonzero(np.bincount(self._kept) > 1)

    @cached_property
    def main(self) -> Array:
        """The row of `main`, if there is one."""
        return np.flatnonzero(self._guids == np.uint64(guid_of("main")))

    @cached_property
    def functions(self) -> AddressMap:
        """The functions by address, for any run that was loaded where the first one was."""
        return AddressMap.of_functions(self.part.format, self.description.records)

    def fits(self, theirs: Sections) -> bool:
        """Whether another run has this layout."""
        ours, part = self.description, theirs.part
        if (part.outline, part.correlation) != (self.part.outline, self.part.correlation):
            return False
        if (theirs.names, theirs.vtable_names) != (ours.names, ours.vtable_names):
            return False
        if _pointer_bases(part) == _pointer_bases(self.part) and equal_but_for_addresses(
            part.format, ours.records, theirs.records
        ):
            return True
        return read_columns(part, theirs.records).equals(self._columns)

    def counters(self, section: bytes) -> Array:
        """One run's counters, in the order of the section. `table` assigns them to records."""
        counters = self._places.counters.read(section, self.part)
        return (counters == 0).astype(np.uint64) if self._width == 1 else counters

    def counts_by_record(self, counters: Array) -> Ragged:
        return self._places.counters.rows(counters)

    def name(self, row: int) -> str:
        return decode_name(self._named.names[row].tobytes())

    def uniform_counters(self, section: bytes) -> Array:
        return self._places.uniform.read(section, self.part)

    def trace(self, section: bytes) -> list[int]:
        """The functions that ran, in the order of their first calls."""
        times = integers_at(
            section, self._places.timestamps, TIMESTAMP_SIZE, self.part.format.order
        )
        ran = self._is_kept & ~np.isin(times, np.array(NEVER, np.uint64))
        guids = self._guids[ran]
        trace: list[int] = guids[np.lexsort((guids, times[ran]))].tolist()
        return trace

    def table(self, counters: Array, bitmap: Array, uniform: Array, values: Values) -> Table:
        """A row for each record, but for the weak definitions that the linker dropped."""
        table = Table(
            *self._named,
            self._columns.hashes,
            self.counts_by_record(counters),
            self._places.bitmaps.rows(bitmap),
            Ragged.empty(len(self), np.uint8),
            self._places.uniform.rows(uniform),
            self._columns.site_counts,
            values,
        )
        return table if self._is_kept.all() else table.take(np.flatnonzero(self._is_kept))

    @cached_property
    def _columns(self) -> Columns:
        return read_columns(self.part, self.description.records)

    @cached_property
    def _kept(self) -> Array:
        return kept_definitions(self._columns, len(self.part.sections["counters"]), self._width)

    @cached_property
    def _is_kept(self) -> Array:
        is_kept: Array = self._kept == np.arange(len(self))
        return is_kept

    @cached_property
    def _named(self) -> _Named:
        """By record."""
        return _name_records(self.description, self._columns)

    @property
    def _guids(self) -> Array:
        return (self._named if self.part.version == 1 else self._columns).guids

    @cached_property
    def _places(self) -> _Places:
        part, columns, width = self.part, self._columns, self._width
        if not self._is_kept.all():  # A dropped definition's sizes may reach past the section.
            columns = Columns(*(column[self._kept] for column in columns))
        starts, sizes = _checked(
            part, "counters", columns.counters_at, columns.counters_sizes, width
        )
        timestamps = starts
        if Flags.TEMPORAL in part.flags:
            starts, sizes = starts + TIMESTAMP_SIZE, sizes - TIMESTAMP_SIZE // width
        if (sizes <= 0).any():
            raise MalformedFile(f"{self.name(int(sizes.argmin()))} has no counters")
        uniform_sizes = (sizes * columns.has_uniform).astype(np.uint64)
        return _Places(
            timestamps,
            _Slots(starts, sizes, width),
            _Slots(*_checked(part, "bitmap", columns.bitmaps_at, columns.bitmap_sizes)),
            _Slots(*_checked(part, "uniform", columns.uniform_at, uniform_sizes, 8), 8),
        )


class _Slots:
    """The ranges that records own in a section. Runs are added as whole sections where possible."""

    def __init__(self, starts: Array, sizes: Array, width: int = 1) -> None:
        self._sizes = sizes
        self._width = width
        self._starts = starts // width
        self._unaligned = spread(starts, sizes, width) if (starts % width).any() else None

    def read(self, section: bytes, part: RawPart) -> Array:
        order = part.format.order
        if self._unaligned is not None:
            return integers_at(section, self._unaligned, self._width, order)
        dtype = np.dtype(f"u{self._width}")
        stored = dtype.newbyteorder("<" if order == "little" else ">")
        return np.frombuffer(section, stored).astype(dtype, copy=False)

    def rows(self, slots: Array) -> Ragged:
        """Split what `read` gave, or a sum of such arrays, into a row for each record."""
        in_place = Ragged(slots, self._sizes)
        if self._unaligned is not None or (
            in_place.offsets[-1] == len(slots)
            and np.array_equal(in_place.offsets[:-1], self._starts)
        ):
            return in_place
        return Ragged(slots[spread(self._starts, self._sizes)], self._sizes)


def _pointer_bases(part: RawPart) -> list[int]:
    """The header words without which the records' pointers and site counts cannot be read."""
    deltas = {name for name in part.header if name.endswith("_delta")} - part.unused_deltas
    return [part.header[name] for name in ("last_value_kind", *sorted(deltas))]


def _checked(
    part: RawPart, section: str, starts: Array, sizes: Array, width: int = 1
) -> tuple[Array, Array]:
    room = len(part.sections[section])
    outside = (starts > room) | (starts + sizes * width > room)
    if outside.any():
        raise MalformedFile(f"record {outside.argmax():,} points outside the {section} section")
    limit = room * MAX_SHARING + SHARING_ALLOWANCE
    check_limit(int(sizes.sum()) * width, limit, f"the size of all records' {section}")
    return starts.astype(np.int64), sizes.astype(np.int64)


def _name_records(description: Sections, columns: Columns) -> _Named:
    part, section = description.part, description.names
    if part.version == 1:
        starts, sizes = _checked(part, "names", columns.names_at, columns.name_sizes)
        return _hashed([[section[at : at + size] for at, size in zip(starts, sizes, strict=True)]])
    section += part.correlation.names if part.correlation else b""
    names, guids = _hashed(_with_few_repeats(read_name_chunks(Cursor(section)), len(columns.guids)))
    order = np.argsort(guids)
    places = positions_in(guids[order], columns.guids)
    nameless = (places == len(guids)) | (
        np.append(guids[order], np.uint64(0))[places] != columns.guids
    )
    if nameless.any():
        raise MalformedFile(f"record {nameless.argmax():,} has no name in the names section")
    return _Named(Scattered(*names.spans(order[places])), columns.guids)


def _with_few_repeats(chunks: Iterable[list[bytes]], records: int) -> Iterator[list[bytes]]:
    """Each unit names the inline functions that it uses, so most names may be repeats.

    Looking for them pays only once there have been more names than records.
    """
    count, seen = 0, set[bytes]()
    for names in chunks:
        if (count := count + len(names)) > records:
            names = [name for name in dict.fromkeys(names) if name not in seen]
            seen.update(names)
        yield names


def _hashed(chunks: Iterable[list[bytes]]) -> _Named:
    """A chunk at a time, since an object for every name takes far more time and memory."""
    text, digests, sizes = bytearray(), bytearray(), list[int]()
    for names in chunks:
        text += b"".join(names)
        digests += md5_digests(names)
        sizes += map(len, names)
    rows = Ragged(np.frombuffer(text, np.uint8), np.array(sizes, np.int64))
    return _Named(rows, np.frombuffer(digests, "<u8")[::2].astype(np.uint64))
