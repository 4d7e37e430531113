"""What each indexed version holds."""

from enum import IntEnum


class Since(IntEnum):
    """The first version to have each thing."""

    COUNTER_COUNT = 2  # Before it, a name has one record, whose counters fill its data.
    VALUES = 3
    SUMMARY = 4
    HEAP = 8
    BINARY_IDS = 9
    TRACES = 10
    BITMAPS = 11  # One u64 for each byte.
    VTABLES = 12
    NEW_BITMAP_MEANING = 12
    NARROW_HASHES = 13  # clang clears the top 4 bits of front-end hashes.
    PACKED_BITMAPS = 14
    UNIFORMITY = 14


SUMMARY_FIELDS = 6
WRITTEN = range(7, 15)
