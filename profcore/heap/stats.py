"""The statistics of one allocation context (LLVM's MemInfoBlock), and how they add up."""

from __future__ import annotations

import struct
from collections.abc import Iterable
from itertools import zip_longest
from typing import NamedTuple


class Stats(NamedTuple):
    """Fields are in LLVM's order. Times are in milliseconds, and densities are times 100."""

    alloc_count: int = 0
    total_access_count: int = 0
    min_access_count: int = 0
    max_access_count: int = 0
    total_size: int = 0
    min_size: int = 0
    max_size: int = 0
    alloc_timestamp: int = 0
    dealloc_timestamp: int = 0
    total_lifetime: int = 0
    min_lifetime: int = 0
    max_lifetime: int = 0
    alloc_cpu_id: int = 0
    dealloc_cpu_id: int = 0
    num_migrated_cpu: int = 0
    num_lifetime_overlaps: int = 0
    num_same_alloc_cpu: int = 0
    num_same_dealloc_cpu: int = 0
    data_type_id: int = 0
    total_access_density: int = 0
    min_access_density: int = 0
    max_access_density: int = 0
    total_lifetime_access_density: int = 0
    min_lifetime_access_density: int = 0
    max_lifetime_access_density: int = 0
    access_histogram_size: int = 0
    access_histogram: int = 0  # A pointer in the process that wrote the file.
    histogram: tuple[int, ...] = ()  # Accesses to each 8 bytes. Only raw files hold it.

    @property
    def values(self) -> tuple[int, ...]:
        """By field."""
        return self[:-1]


# A field is known by its place in Stats. In a file's schema, its id is one more.
FIELD_NAMES = tuple(name.title().replace("_", "") for name in Stats._fields[:-1])
_WIDTHS = "IQQQQIIIIQIIIIIIIIQQIIQIIIQ"
FIELD_LIMITS = tuple((1 << 8 * struct.calcsize(f"<{width}")) - 1 for width in _WIDTHS)


def _fields(*names: str) -> frozenset[int]:
    return frozenset(map(FIELD_NAMES.index, names))


ALL_FIELDS = frozenset(range(len(FIELD_NAMES)))
ACCESSES = _fields("TotalAccessCount")
ACCESS_DENSITY = _fields("TotalAccessDensity")
DENSITY = _fields("TotalLifetimeAccessDensity")
VERDICT_FIELDS = DENSITY | _fields("AllocCount", "TotalSize", "TotalLifetime")
HISTOGRAM_FIELDS = _fields("AccessHistogramSize", "AccessHistogram")
SUMMED = tuple(
    field
    for field, name in enumerate(FIELD_NAMES)
    if name == "AllocCount" or name.startswith(("Total", "Num"))
)


def field_list(fields: Iterable[int]) -> str:
    return ", ".join(FIELD_NAMES[field] for field in sorted(fields))


def layout_of(fields: Iterable[int]) -> struct.Struct:
    return struct.Struct("<" + "".join(_WIDTHS[field] for field in fields))


def codes_of(fields: Iterable[int]) -> list[str]:
    """The type of each field, as numpy spells it."""
    return [f"<{_WIDTHS[field]}" for field in fields]


def stats_of(values: Iterable[tuple[int, int]]) -> Stats:
    """From (field, value) pairs."""
    row: list[object] = [*Stats()]
    for field, value in values:
        row[field] = value
    return Stats._make(row)


def add(a: Stats, b: Stats) -> Stats:
    """The same in any order and grouping: "newer" goes by timestamp, not by position."""
    freed, allocated, alloc_cpu, dealloc_cpu = max(_last_block(a), _last_block(b))
    histogram = a.histogram or b.histogram
    if a.histogram and b.histogram:
        histogram = tuple(map(sum, zip_longest(a.histogram, b.histogram, fillvalue=0)))
    return Stats(
        a.alloc_count + b.alloc_count,
        a.total_access_count + b.total_access_count,
        min(a.min_access_count, b.min_access_count),
        max(a.max_access_count, b.max_access_count),
        a.total_size + b.total_size,
        min(a.min_size, b.min_size),
        max(a.max_size, b.max_size),
        allocated,
        freed,
        a.total_lifetime + b.total_lifetime,
        min(a.min_lifetime, b.min_lifetime),
        max(a.max_lifetime, b.max_lifetime),
        alloc_cpu,
        dealloc_cpu,
        a.num_migrated_cpu + b.num_migrated_cpu,
        a.num_lifetime_overlaps + b.num_lifetime_overlaps,
        a.num_same_alloc_cpu + b.num_same_alloc_cpu,
        a.num_same_dealloc_cpu + b.num_same_dealloc_cpu,
        max(a.data_type_id, b.data_type_id),
        a.total_access_density + b.total_access_density,
        min(a.min_access_density, b.min_access_density),
        max(a.max_access_density, b.max_access_density),
        a.total_lifetime_access_density + b.total_lifetime_access_density,
        min(a.min_lifetime_access_density, b.min_lifetime_access_density),
        max(a.max_lifetime_access_density, b.max_lifetime_access_density),
        max(a.access_histogram_size, b.access_histogram_size),
        0,
        histogram,
    )


def _last_block(stats: Stats) -> tuple[int, int, int, int]:
    return stats.dealloc_timestamp, stats.alloc_timestamp, stats.alloc_cpu_id, stats.dealloc_cpu_id


def add_later_dump(older: Stats, newer: Stats) -> Stats:
    """Two dumps of one process, whose order is known, combine as in `MemInfoBlock::Merge`."""
    return add(older, newer)._replace(
        alloc_timestamp=newer.alloc_timestamp,
        dealloc_timestamp=newer.dealloc_timestamp,
        alloc_cpu_id=newer.alloc_cpu_id,
        dealloc_cpu_id=newer.dealloc_cpu_id,
        num_migrated_cpu=older.num_migrated_cpu,
        num_lifetime_overlaps=older.num_lifetime_overlaps
        + (newer.alloc_timestamp < older.dealloc_timestamp),
        num_same_alloc_cpu=older.num_same_alloc_cpu + (older.alloc_cpu_id == newer.alloc_cpu_id),
        num_same_dealloc_cpu=older.num_same_dealloc_cpu
        + (older.dealloc_cpu_id == newer.dealloc_cpu_id),
        data_type_id=older.data_type_id,
    )


def weighted(stats: Stats, times: int, over: int = 1) -> Stats:
    """As if the run had been made `times / over` times. Averages stay as they are."""
    if times == over:
        return stats
    row = list(stats.values)
    for field in SUMMED:
        row[field] = row[field] * times // over
    return Stats._make([*row, tuple(count * times // over for count in stats.histogram)])


def with_estimated_density(stats: Stats) -> Stats:
    """LLVM 14 and 15 record no density. This one is exact where a context's blocks are alike."""
    blocks = stats.alloc_count
    density = stats.total_access_count * 100 // max(stats.total_size, 1)
    lifetime = max(stats.total_lifetime // max(blocks, 1), 1)
    return stats._replace(total_lifetime_access_density=density * 1000 // lifetime * blocks)
