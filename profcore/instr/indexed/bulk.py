"""Reading every record of an indexed profile at once, a step in all buckets at a time."""

from __future__ import annotations

import numpy as np

from profcore.errors import MalformedFile
from profcore.instr.cursors import Cursors
from profcore.instr.indexed.formats import Since
from profcore.instr.table import Table
from profcore.instr.value_blocks import read_blocks
from profcore.instr.values import KINDS, Values
from profcore.wire.arrays import Array, Ragged, peak
from profcore.wire.hashtable import HashTable
from profcore.wire.names import decode_name

# More names in a bucket, or records for a name, are quicker to read one by one.
MAX_STEPS = 256


def read_table(names: HashTable, version: int) -> Table | None:
    """None if the file does not suit this way of reading."""
    if not len(names):
        return Table.of(())
    items = _read_items(names)
    if items is None:
        return None
    keys, guids, data = items
    tables = []
    for _ in range(MAX_STEPS):
        tables.append(_read_records(keys, guids, data, version))
        if not (more := data.left > 0).any():
            return Table.concatenate(tables)
        keys, guids, data = keys.take(np.flatnonzero(more)), guids[more], data.where(more)
    return None


def _read_items(table: HashTable) -> tuple[Ragged, Array, Cursors] | None:
    """The name, the GUID and the data of each item."""
    file = table.data
    directory = np.frombuffer(file, "<i8", table.buckets, table.end - 8 * table.buckets)
    numbers = np.flatnonzero(directory)
    numbers = numbers[np.argsort(directory[numbers])]
    starts = directory[numbers]
    if not len(starts) or starts[0] != table.payload or starts[-1] > table.directory:
        raise MalformedFile("a bucket lies outside the hash table")
    buckets = Cursors(file, starts, np.append(starts[1:], table.directory))
    left = buckets.uint(2, "the size of a bucket")
    if left.sum() != len(table):
        raise MalformedFile(f"the buckets hold {left.sum():,} names, not {len(table):,}")
    if peak(left) > MAX_STEPS:
        return None
    steps = []
    while (more := left > 0).any():
        buckets, numbers, left = buckets.where(more), numbers[more], left[more] - 1
        guids, key_sizes, sizes = (buckets.uint(8, "a hash table item") for _ in range(3))
        if (guids & (table.buckets - 1) != numbers).any():
            raise MalformedFile("a name is in the wrong bucket of the hash table")
        key_starts = buckets.skip(key_sizes, "a name")
        steps.append((guids, key_starts, buckets.skip(sizes, "a name's records"), buckets.offsets))
    guids, key_starts, starts, ends = map(np.concatenate, zip(*steps, strict=True))
    keys = Ragged.gather(np.frombuffer(file, np.uint8), key_starts, starts - key_starts)
    return keys, guids, Cursors(file, starts, ends)


def _read_records(names: Ragged, guids: Array, data: Cursors, version: int) -> Table:
    """The next record of each name."""
    hashes = data.uint(8, "a function's hash")
    sizes = data.uint(8, "a counter count") if version >= Since.COUNTER_COUNT else data.left // 8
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
