"""Version 2's table of stacks. Unlike LLVM's other hash tables, it stores no sizes of keys."""

from __future__ import annotations

import struct
from collections import defaultdict
from collections.abc import Iterator, Mapping

from profcore.errors import MalformedFile
from profcore.wire.cursor import Cursor
from profcore.wire.hashtable import HashTable, bucket_count, check_bucket_size

_ITEM = struct.Struct("<3Q")  # The hash, the size of the frame ids that follow, and the key.


def read(data: bytes, payload: int, directory: int) -> Iterator[tuple[int, tuple[int, ...]]]:
    """Each stack's id, and its frames' ids."""
    left = len(HashTable(data, payload, directory))
    cursor = Cursor(data, payload, directory)
    while left:
        count = cursor.u16("a bucket of stacks")
        if not 0 < count <= left:
            raise MalformedFile(f"the bucket before byte {cursor.offset:,} has a wrong item count")
        left -= count
        for _ in range(count):
            _, size, key = cursor.unpack(_ITEM, "a stack")
            if size % 8:
                raise MalformedFile("an entry among the heap stacks has the wrong size")
            yield key, cursor.u64s(size // 8, "a stack")


def write(stacks: Mapping[int, bytes], offset: int) -> tuple[bytes, int]:
    """From each stack's packed frame ids. Returns the bytes, and the directory's file offset."""
    offsets = [0] * bucket_count(len(stacks))
    buckets = defaultdict(list)
    for key, ids in sorted(stacks.items()):
        buckets[key % len(offsets)].append(_ITEM.pack(key, len(ids), key) + ids)
    out = bytearray()
    for index, items in sorted(buckets.items()):
        check_bucket_size(len(items))
        offsets[index] = offset + len(out)
        out += len(items).to_bytes(2, "little") + b"".join(items)
    out += bytes(-(offset + len(out)) % 8)
    directory = struct.pack(f"<{2 + len(offsets)}Q", len(offsets), len(stacks), *offsets)
    return bytes(out + directory), offset + len(out)
