"""LLVM's on-disk chained hash table.

Buckets come first, unaligned: a u16 item count, then for each item its hash, the sizes of its key
and data, the key and the data. An 8-aligned directory follows, with each bucket's file offset.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator

from profcore.errors import CannotWrite, MalformedFile, TruncatedFile
from profcore.wire.cursor import Cursor

ITEM_HEADER = struct.Struct("<QQQ")
MAX_BUCKET_ITEMS = 0xFFFF

# An item's hash, and the offsets of its key, its data and its end.
Span = tuple[int, int, int, int]


class HashTable:
    """`data` is the whole file. Buckets start at `payload`, and the directory at `directory`."""

    def __init__(self, data: bytes, payload: int, directory: int) -> None:
        cursor = Cursor(data)
        cursor.seek(directory, "the hash table")
        self.buckets, self._items = cursor.u64s(2, "the size of the hash table")
        self._offsets = cursor.skip(8 * self.buckets, "the buckets of the hash table")
        if self.buckets.bit_count() != 1:
            raise MalformedFile(f"the hash table has {self.buckets:,} buckets, not a power of two")
        if self._items * ITEM_HEADER.size > directory - payload:
            raise MalformedFile(f"the hash table has no room for its {self._items:,} items")
        self.data = data
        self.end = cursor.offset
        self.payload = payload
        self.directory = directory

    def __len__(self) -> int:
        return self._items

    def __iter__(self) -> Iterator[tuple[int, bytes, Cursor]]:
        """Each item's hash, key and data, in file order."""
        data = self.data
        for item_hash, key, start, end in self.spans():
            yield item_hash, data[key:start], Cursor(data, start, end)

    def find(self, wanted: int) -> list[tuple[bytes, Cursor]]:
        """The key and data of each item with this hash."""
        data = self.data
        (offset,) = struct.unpack_from("<Q", data, self._offsets + 8 * (wanted % self.buckets))
        return [
            (data[key:start], Cursor(data, start, end))
            for item_hash, key, start, end in (self._bucket(offset) if offset else ())
            if item_hash == wanted
        ]

    def spans(self) -> Iterator[Span]:
        """Where each item lies, in file order."""
        offset, left = self.payload, self._items
        while left > 0:
            bucket = self._bucket(offset)
            if not 0 < len(bucket) <= left:
                raise MalformedFile(f"the bucket at byte {offset:,} has a wrong item count")
            yield from bucket
            left -= len(bucket)
            offset = bucket[-1][-1]

    def _bucket(self, offset: int) -> list[Span]:
        data, limit, at = self.data, self.directory, offset + 2
        spans = []
        for _ in range(int.from_bytes(data[offset:at], "little")):
            key = at + ITEM_HEADER.size
            if key > limit:
                at = key
                break
            item_hash, key_size, data_size = ITEM_HEADER.unpack_from(data, at)
            at = key + key_size + data_size
            spans.append((item_hash, key, key + key_size, at))
        if at > limit:
            raise TruncatedFile(f"truncated: the bucket at byte {offset:,} overruns its table")
        return spans


def bucket_count(items: int) -> int:
    """The power of two that keeps the table under three quarters full."""
    return 1 << (items * 4 // 3).bit_length()


def check_bucket_size(items: int) -> None:
    if items > MAX_BUCKET_ITEMS:
        raise CannotWrite(f"{items:,} keys fall in one bucket, which holds {MAX_BUCKET_ITEMS:,}")
