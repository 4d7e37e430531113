"""The heap section's hash tables, in which a 64-bit id is both the key and its hash."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Mapping

from profcore.errors import MalformedFile
from profcore.wire.cursor import Cursor
from profcore.wire.hashtable import HashTable, bucket_count, check_bucket_size

_ITEM = struct.Struct("<4Q")  # The hash, the sizes of the key and of the data, and the key.
_STACK_ITEM = struct.Struct("<3Q")  # Version 2's table of stacks stores no size of the key.


def read(
    data: bytes, payload: int, directory: int, *, of_stacks: bool = False
) -> Iterator[tuple[int, Cursor]]:
    """Each item's id and data."""
    left = len(HashTable(data, payload, directory))
    cursor = Cursor(data, payload, directory)
    while left:
        count = cursor.u16("a bucket of heap data")
        if not 0 < count <= left:
            raise MalformedFile(f"the bucket before byte {cursor.offset:,} has a wrong item count")
        left -= count
        for _ in range(count):
            *head, size, key = cursor.unpack(_STACK_ITEM if of_stacks else _ITEM, "a heap entry")
            if not of_stacks and head[1] != 8:
                raise MalformedFile(f"a key in the heap data has {head[1]:,} bytes, not 8")
            yield key, cursor.split(size, "a heap entry")


def write(items: Mapping[int, bytes], offset: int, *, of_stacks: bool = False) -> tuple[bytes, int]:
    """Lay the items out from a file offset. Returns the bytes, and the directory's offset."""
    offsets = [0] * (size := bucket_count(len(items)))
    buckets: dict[int, list[bytes]] = {}
    for key in sorted(items):
        data = items[key]
        if of_stacks:
            head = _STACK_ITEM.pack(key, len(data), key)
        else:
            head = _ITEM.pack(key, 8, len(data), key)
        buckets.setdefault(key % size, []).append(head + data)
    check_bucket_size(max(map(len, buckets.values()), default=0))
    out = bytearray()
    for index in sorted(buckets):
        offsets[index] = offset + len(out)
        out += len(buckets[index]).to_bytes(2, "little") + b"".join(buckets[index])
    out += bytes(-(offset + len(out)) % 8)
    directory = struct.pack(f"<{2 + size}Q", size, len(items), *offsets)
    return bytes(out) + directory, offset + len(out)
