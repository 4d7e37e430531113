"""Reading every record of an indexed profile into a table.

Thousands of buckets are decoded side by side: the first item of each, then the second, and so on.
"""

from __future__ import annotations

import numpy as np

from profcore.errors import MalformedFile
from profcore.instr.cursors import Cursors
from profcore.instr.indexed.formats import Since
from profcore.instr.table import Table
from profcore.instr.value_blocks import read_blocks
from profcore.instr.values import KINDS, Values
from profcore.wire.arrays import Array, Ragged, Scattered, peak
from profcore.wire.hashtable import HashTable
from profcore.wire.names import decode_name

# More names in a bucket, or records for a name, are quicker to read one by one.
MAX_STEPS = 256
BUCKETS_AT_ONCE = 8192  # So that their bytes stay in the processor's cache from step to step.


def read_table(names: HashTable, version: int) -> Table | None:
    """None if the file does not suit this way of reading."""
    if not len(names):
        return Table.of(())
    numbers, starts = _find_buckets(names)
    ends = np.append(starts[1:], names.directory)
    # Names stay in the file: a merge needs only one input's copy of each.
    file_bytes = np.frombuffer(names.data, np.uint8)
    tables, items = [], 0
    for first in range(0, len(starts), BUCKETS_AT_ONCE):
        batch = slice(first, first + BUCKETS_AT_ONCE)
        buckets = Cursors(names.data, starts[batch], ends[batch])
        if (found := _read_items(names, file_bytes, numbers[batch], buckets)) is None:
            return None
        keys, guids, data = found
        items += len(guids)
        for _ in range(MAX_STEPS):
            tables.append(_read_records(keys, guids, data, version))
            if not (more := data.left > 0).any():
                break
            keys, guids, data = keys.take(np.flatnonzero(more)), guids[more], data.where(more)
        else:
            return None
    if items != len(names):
        raise MalformedFile(f"the buckets hold {items:,} names, not {len(names):,}")
    return Table.concatenate(tables)


def _find_buckets(table: HashTable) -> tuple[Array, Array]:
    """The number and the offset of each bucket that has items, in the order of the file."""
    directory = np.frombuffer(table.data, "<i8", table.buckets, table.end - 8 * table.buckets)
    numbers = np.flatnonzero(directory != 0)
    numbers = numbers[np.argsort(directory[numbers], kind="stable")]
    starts = directory[numbers]
    if not len(starts) or starts[0] != table.payload or starts[-1] > table.directory:
        raise MalformedFile("a bucket lies outside the hash table")
    return numbers, starts


def _read_items(
    table: HashTable, file_bytes: Array, numbers: Array, buckets: Cursors
) -> tuple[Ragged, Array, Cursors] | None:
    """The name, the GUID and the data of each item in these buckets."""
    file = table.data
    left = buckets.uint(2, "the size of a bucket")
    if not left.all():
        raise MalformedFile("a bucket of the hash table is empty")
    if peak(left) > MAX_STEPS:
        return None
    steps = []
    while (more := left > 0).any():
        buckets, numbers, left = buckets.where(more), numbers[more], left[more] - 1
        guids, key_sizes, sizes = buckets.uints(3, 8, "a hash table item")
        if (guids & (table.buckets - 1) != numbers).any():
            raise MalformedFile("a name is in the wrong bucket of the hash table")
        key_starts = buckets.skip(key_sizes, "a name")
        steps.append((guids, key_starts, buckets.skip(sizes, "a name's records"), buckets.offsets))
    guids, key_starts, starts, ends = map(np.concatenate, zip(*steps, strict=True))
    keys = Scattered(file_bytes, key_starts, starts - key_starts)
    return keys, guids, Cursors(file, starts, ends)


def _read_records(names: Ragged, guids: Array, data: Cursors, version: int) -> Table:
    """The next record of each name."""
    if version >= Since.COUNTER_COUNT:
        hashes, sizes = data.uints(2, 8, "a function's hash and counter count")
    else:
        hashes, sizes = data.uint(8, "a function's hash"), data.left // 8
    if not sizes.all():
        raise MalformedFile(f"{decode_name(names[int(sizes.argmin())].tobytes())} has no counters")
    counts = data.rows(sizes, 8, "a function's counters")
    bitmaps = uniformity = Ragged.empty(len(data), np.uint8)
    if version >= Since.PACKED_BITMAPS:
        bitmaps, uniformity = _padded(data, "a bitmap"), _padded(data, "uniformity bits")
    elif version >= Since.BITMAPS:
        words = data.rows(data.uint(8, "the size of a bitmap"), 8, "a bitmap")
        bitmaps = Ragged(words.flat.astype(np.uint8), words.sizes)
    if version >= Since.VALUES:
        site_counts, values = read_blocks(data)
    else:
        site_counts, values = np.zeros((len(data), KINDS), np.int64), Values.none()
    no_counts = Ragged.empty(len(data), np.uint64)
    return Table(names, guids, hashes, counts, bitmaps, uniformity, no_counts, site_counts, values)


def _padded(data: Cursors, what: str) -> Ragged:
    rows = data.rows(data.uint(8, what), 1, what)
    data.skip(-rows.sizes % 8, what)
    return rows
