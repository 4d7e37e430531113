"""Encoding the summaries, names and records that plain binary and extbinary share.

A record is a list of ULEB128 numbers, with its inlinees' lists nested in it. We work out where
each number goes, and fill in one column of the table at a time.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain, pairwise

import numpy as np

from profcore.sample.model import Summary, discriminator_of, offset_of
from profcore.sample.names import Order
from profcore.sample.table import SampleTable
from profcore.wire.arrays import Array, offsets_of, places_in_runs
from profcore.wire.leb128 import encode_uleb
from profcore.wire.names import encode_name

_RECORDS_AT_ONCE = 256  # So that the arrays stay in the processor's cache.
_ULEB_LIMITS = np.uint64(1) << np.arange(7, 64, 7, dtype=np.uint64)


def encode_numbers(numbers: Iterable[int]) -> bytes:
    return b"".join(map(encode_uleb, numbers))


def encode_summary(summary: Summary) -> bytes:
    return encode_numbers((*summary[:-1], len(summary.cutoffs), *chain(*summary.cutoffs)))


def encode_strings(strings: Iterable[str]) -> bytes:
    return encode_name("".join(f"{string}\0" for string in strings))


class RecordEncoder:
    """Each list has an item for each top-level record, in the table's order."""

    def __init__(self, table: SampleTable, order: Order, indexes: Sequence[int]) -> None:
        """`indexes` are those of the records' names or contexts, in the file's own table."""
        self._table = table
        self._order = order
        self._indexes = np.array(indexes, np.int64)
        self._tops = table.by_depth[0]
        records = table.records
        self._index_of = np.array([order.index[name] for name in table.names], np.int64)
        self._inlinee_counts = np.bincount(
            records.callers[records.depths > 0], minlength=len(records.depths)
        )
        self._inlinees = [
            rows[np.lexsort((self._callees(rows), records.places[rows], records.callers[rows]))]
            for rows in table.by_depth[1:]
        ]

    def file_order(self) -> list[int]:
        """Largest total first, as `sortFuncProfiles` in SampleProf.cpp has it."""
        order = np.lexsort((self._indexes, ~self._table.records.totals[self._tops]))
        return list(order.tolist())

    def with_inlinees(self) -> list[bool]:
        return list((self._inlinee_counts[self._tops] > 0).tolist())

    def bodies(self, *, vtables: bool = False) -> list[bytes]:
        """Mirrors `SampleProfileWriterBinary::writeSample` and `writeBody`."""
        records, lines, targets = self._table.records, self._table.lines, self._table.targets
        line_counts = np.bincount(lines.records, minlength=len(records.depths))
        target_counts = np.bincount(targets.lines, minlength=len(lines.records))
        before_line, first_lines = offsets_of(4 + 2 * target_counts), offsets_of(line_counts)
        line_sizes = np.diff(before_line[first_lines])
        tails = {row: self._vtables(row) for row in self._table.vtables} if vtables else {}
        tail_sizes = np.full(len(line_sizes), int(vtables))
        tail_sizes[list(tails)] = list(map(len, tails.values()))

        numbers, starts, ends, bounds = self._lay_out(2, line_sizes + 3, tail_sizes)
        _fill(numbers, bounds[:-1], records.heads[self._tops], self._indexes)
        _fill(numbers, starts, records.totals, line_counts)
        _fill(numbers, starts + 2 + line_sizes, self._inlinee_counts)
        at = (starts + 2 - before_line[first_lines[:-1]]).repeat(line_counts) + before_line[:-1]
        _fill(numbers, at, *_locations(lines.places), lines.counts, target_counts)
        names = self._index_of[targets.names]
        rows = np.lexsort((names, ~targets.counts, targets.lines))
        at = at[targets.lines[rows]] + 4 + 2 * places_in_runs(targets.lines[rows])
        _fill(numbers, at, names[rows], targets.counts[rows])
        for row, tail in tails.items():
            numbers[ends[row] - len(tail) : ends[row]] = np.array(tail, np.uint64)
        return _encode(numbers, bounds)

    def metadata(self, *, checksums: bool, attributes: bool, nested: bool) -> list[bytes]:
        """Mirrors `SampleProfileWriterExtBinaryBase::writeFuncMetadata`."""
        records = self._table.records
        columns = [records.checksums] * checksums + [records.attributes] * attributes
        if not nested:
            bounds = np.arange(len(self._tops) + 1) * (len(columns) + 1)
            numbers = np.zeros(bounds[-1], np.uint64)
            _fill(numbers, bounds[:-1], self._indexes, *(column[self._tops] for column in columns))
            return _encode(numbers, bounds)
        sizes = np.full(len(records.depths), len(columns) + 1)
        numbers, starts, _, bounds = self._lay_out(1, sizes, 0)
        _fill(numbers, bounds[:-1], self._indexes)
        _fill(numbers, starts, *columns, self._inlinee_counts)
        return _encode(numbers, bounds)

    def _lay_out(
        self, top_size: int, body_sizes: Array, tail_sizes: Array | int
    ) -> tuple[Array, Array, Array, Array]:
        """Make room for each record's prefix, its body, its inlinees and its tail, in that order.

        A top-level record's prefix has `top_size` numbers. An inlinee's is its location and name,
        and is filled in here. Returns the numbers, where each body starts, where each tail ends,
        and the bounds of the top-level records.
        """
        records = self._table.records
        prefixes = np.where(records.depths > 0, 3, top_size)
        sizes = prefixes + body_sizes + tail_sizes
        for rows in reversed(self._inlinees):
            np.add.at(sizes, records.callers[rows], sizes[rows])
        bounds = offsets_of(sizes[self._tops])
        numbers, starts = np.zeros(bounds[-1], np.uint64), np.zeros_like(sizes)
        starts[self._tops] = bounds[:-1] + top_size
        for rows in self._inlinees:
            callers, before = records.callers[rows], offsets_of(sizes[rows])[:-1]
            before -= before[callers.searchsorted(callers)]  # Count only the caller's own inlinees.
            at = starts[callers] + body_sizes[callers] + before
            _fill(numbers, at, *_locations(records.places[rows]), self._callees(rows))
            starts[rows] = at + 3
        return numbers, starts, starts - prefixes + sizes, bounds

    def _callees(self, rows: Array) -> Array:
        indexes: Array = self._index_of[self._table.records.names[rows]]
        return indexes

    def _vtables(self, row: int) -> list[int]:
        sites = self._table.vtables[row]
        numbers = [len(sites)]
        for place, counts in sorted(sites.items()):
            numbers += offset_of(place), discriminator_of(place), len(counts)
            for name, count in self._order.vtables(counts):
                numbers += self._order.index[name], count
        return numbers


def _locations(places: Array) -> tuple[Array, Array]:
    return places >> 32, places & 0xFFFF_FFFF


def _fill(numbers: Array, starts: Array, *columns: Array) -> None:
    """Put one item of each column at each of `starts`."""
    for offset, column in enumerate(columns):
        numbers[offset:][starts] = column


def _encode(numbers: Array, bounds: Array) -> list[bytes]:
    """The numbers between each pair of bounds, as ULEB128."""
    encoded = []
    for first in range(0, len(bounds) - 1, _RECORDS_AT_ONCE):
        batch = bounds[first : first + _RECORDS_AT_ONCE + 1]
        data, offsets = _ulebs(numbers[batch[0] : batch[-1]])
        encoded += [data[start:end] for start, end in pairwise(offsets[batch - batch[0]].tolist())]
    return encoded


def _ulebs(numbers: Array) -> tuple[bytes, Array]:
    """The bytes, and where each number starts in them."""
    sizes, longer = np.ones(len(numbers), np.int64), np.flatnonzero(numbers > 0x7F)
    sizes[longer] += _ULEB_LIMITS.searchsorted(numbers[longer], "right")
    offsets = offsets_of(sizes)
    data, at = np.empty(offsets[-1], np.uint8), offsets[:-1]
    while len(numbers):
        data[at] = numbers.astype(np.uint8)
        longer = np.flatnonzero(numbers > 0x7F)
        data[at[longer]] |= 0x80
        numbers, at = numbers[longer] >> 7, at[longer] + 1
    return data.tobytes(), offsets
