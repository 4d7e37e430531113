"""Raw heap profiles, as the MemProf runtime dumps them: statistics by stack of addresses.

The layout is that of `SerializeToRawProfile` in memprof_rawprofile.cpp.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple

from profcore.errors import MalformedFile, with_error_path
from profcore.heap.forks import Lineage, lineage_of
from profcore.heap.sniff import RAW_MAGIC, raw_version
from profcore.heap.stats import (
    FIELD_NAMES,
    HISTOGRAM_FIELDS,
    Stats,
    add_later_dump,
    codes_of,
    layout_of,
)
from profcore.wire.cursor import Cursor
from profcore.wire.files import InputFile
from profcore.wire.limits import check_limit

if TYPE_CHECKING:
    from profcore.wire.arrays import Array, Ragged

MAX_ADDRESSES = 1024  # In one stack. The runtime stops at 256.
MAX_SEGMENTS = 1 << 16


class _Layout(NamedTuple):
    has_build_ids: bool
    fields: int
    bucket: str | None = None  # The type of a histogram bucket. "H" is a 16-bit float.


_LAYOUTS = {
    1: _Layout(has_build_ids=False, fields=19),
    2: _Layout(has_build_ids=False, fields=25),
    3: _Layout(has_build_ids=True, fields=25),
    4: _Layout(has_build_ids=True, fields=27, bucket="Q"),
    5: _Layout(has_build_ids=True, fields=27, bucket="H"),
}
_HEADER = struct.Struct("<8s5Q")
_SEGMENT = struct.Struct("<3Q32s")
_SEGMENT_WITH_ID = struct.Struct("<4Q32s")
_STACK = struct.Struct("<2Q")
_stats = partial(tuple.__new__, Stats)


class Segment(NamedTuple):
    """The executable code of one module, where it was loaded."""

    start: int
    end: int
    offset: int  # The load bias. Before version 3, the offset in the file.
    build_id: bytes | None


class _Dump(NamedTuple):
    version: int
    segments: tuple[Segment, ...]
    blocks: Cursor
    stacks: Cursor


@dataclass(frozen=True)
class RawHeapProfile:
    """One run, checked in full. It keeps no contexts, so that many runs fit in memory."""

    file: InputFile
    version: int
    segments: tuple[Segment, ...]
    dumps: int
    lineage: Lineage | None

    @property
    def has_build_ids(self) -> bool:
        """Whether the format has room for them. A module may still lack one."""
        return _LAYOUTS[self.version].has_build_ids

    @property
    def build_ids(self) -> tuple[bytes, ...]:
        return tuple(dict.fromkeys(s.build_id for s in self.segments if s.build_id))

    @property
    def main_build_id(self) -> bytes | None:
        """The program's own: the runtime lists it before its libraries."""
        return self.segments[0].build_id if self.segments else None

    @property
    def fields(self) -> frozenset[int]:
        return frozenset(range(_LAYOUTS[self.version].fields)) | HISTOGRAM_FIELDS

    def contexts(self) -> list[tuple[tuple[int, ...], Stats]]:
        """Each stack's addresses, innermost first, with its statistics over all the dumps."""
        layout = _LAYOUTS[self.version]
        fields, absent = layout_of(range(layout.fields)), Stats()[layout.fields :]
        totals: dict[int, Stats] = {}
        stacks: dict[int, bytes] = {}
        with with_error_path(self.file.path):
            for dump in _dumps(self.file.read()):
                _read_stacks(dump.stacks, stacks)
                for stack_id, start, end in _blocks(dump.blocks, layout, stacks):
                    stats = _stats(fields.unpack_from(dump.blocks.data, start) + absent)
                    if end > start + fields.size:
                        buckets = dump.blocks.data[start + fields.size : end]
                        stats = stats._replace(histogram=_histogram(buckets, layout))
                    older = totals.get(stack_id)
                    totals[stack_id] = add_later_dump(older, stats) if older else stats
        return [
            (_addresses(len(stacks[stack_id]))(stacks[stack_id]), stats)
            for stack_id, stats in totals.items()
        ]

    def arrays(self) -> tuple[Ragged, Array] | None:
        """`contexts` as the stacks, and a column for each field.

        None if there are histograms, or if any context has to be added up from several entries.
        """
        import numpy as np

        from profcore.wire.arrays import Ragged

        if self.dumps > 1:
            return None
        layout = _LAYOUTS[self.version]
        entry = np.dtype(",".join(["<Q", *codes_of(range(layout.fields))]))
        stacks: dict[int, bytes] = {}
        with with_error_path(self.file.path):
            dump = next(_dumps(self.file.read()))
            _read_stacks(dump.stacks, stacks)
            count = dump.blocks.u64("the number of contexts")
            entries = np.frombuffer(dump.blocks.take(count * entry.itemsize, "a context"), entry)
        ids, *columns = (entries[name] for name in entry.names or ())
        stats = np.zeros((count, len(FIELD_NAMES)), np.uint64)
        for field, column in enumerate(columns):
            stats[:, field] = column
        # A histogram moves the entries after it, but the first one is seen where it should be.
        if stats[:, list(HISTOGRAM_FIELDS)].any() or len(set(ids.tolist())) < count:
            return None
        addresses = Ragged.of_bytes([stacks[stack_id] for stack_id in ids.tolist()])
        return Ragged(addresses.flat.view("<u8"), addresses.sizes // 8), stats


def read(file: InputFile) -> RawHeapProfile:
    with with_error_path(file.path):
        data, first, dumps = file.read(), None, 0
        stacks: dict[int, bytes] = {}
        for dump in _dumps(data):
            first, dumps = first or dump, dumps + 1
            if (dump.version, dump.segments) != (first.version, first.segments):
                raise MalformedFile(
                    "holds dumps with different modules, as from different processes, "
                    "whose stack ids cannot be told apart",
                    remedy="Keep each run in its own file, and merge them with proflens merge.",
                )
            _read_stacks(dump.stacks, stacks)
            for _ in _blocks(dump.blocks, _LAYOUTS[dump.version], stacks):
                pass
        assert first
        lineage = lineage_of([segment.start for segment in first.segments], data)
        return RawHeapProfile(file, first.version, first.segments, dumps, lineage)


def _dumps(data: bytes) -> Iterator[_Dump]:
    """Yield one or more."""
    cursor = Cursor(data)
    while True:
        start = cursor.offset
        magic, version, size, *offsets = cursor.unpack(_HEADER, "the header of a dump")
        if magic != RAW_MAGIC:
            raise MalformedFile(f"no heap profile starts at byte {start:,}")
        layout = _LAYOUTS[raw_version(version)]
        bounds = [_HEADER.size, *offsets, size]
        if bounds != sorted(bounds):
            raise MalformedFile(f"the sections of the dump at byte {start:,} are out of order")
        cursor.skip(size - _HEADER.size, "a dump")
        segments, blocks, stacks = (
            Cursor(data, start + bounds[n], start + bounds[n + 1]) for n in (1, 2, 3)
        )
        yield _Dump(version, tuple(_segments(segments, layout)), blocks, stacks)
        if not cursor.left:
            return


def _segments(cursor: Cursor, layout: _Layout) -> Iterator[Segment]:
    count = cursor.u64("the number of segments")
    check_limit(count, MAX_SEGMENTS, "the number of segments")
    for _ in range(count):
        if layout.has_build_ids:
            start, end, bias, size, build_id = cursor.unpack(_SEGMENT_WITH_ID, "a segment")
            if size > len(build_id):
                raise MalformedFile(f"a build id of {size:,} bytes does not fit its segment")
            yield Segment(start, end, bias, build_id[:size] or None)
        else:
            start, end, offset, _ = cursor.unpack(_SEGMENT, "a segment")
            yield Segment(start, end, offset, None)


def _read_stacks(cursor: Cursor, stacks: dict[int, bytes]) -> None:
    count = cursor.u64("the number of stacks")
    data, at, stop = cursor.data, cursor.offset, cursor.end
    for _ in range(count):
        start = at + _STACK.size
        stack_id, depth = _STACK.unpack_from(data, at) if start <= stop else (0, 0)
        if (end := start + 8 * depth) > stop or depth > MAX_ADDRESSES:
            Cursor(data, at, stop).skip(end - at, "a stack")
            check_limit(depth, MAX_ADDRESSES, "the depth of a stack")
        addresses, at = data[start:end], end
        if stacks.setdefault(stack_id, addresses) != addresses:
            raise MalformedFile(f"the id {stack_id} stands for two different stacks")


def _blocks(
    cursor: Cursor, layout: _Layout, stacks: dict[int, bytes]
) -> Iterator[tuple[int, int, int]]:
    """Yield a stack id, where its fields start, and where the histogram after them ends."""
    # The size of a histogram is the last field but one. Versions without have no buckets.
    entry = struct.Struct(f"<Q{layout_of(range(layout.fields)).size - 12}xI8x")
    bucket_size = struct.calcsize(layout.bucket or "")
    count = cursor.u64("the number of contexts")
    data, at, stop, size = cursor.data, cursor.offset, cursor.end, entry.size
    for _ in range(count):
        stack_id, buckets = entry.unpack_from(data, at) if at + size <= stop else (0, 0)
        if (end := at + size + bucket_size * buckets) > stop:
            rest = Cursor(data, at, stop)
            rest.skip(size, "a context")
            rest.skip(bucket_size * buckets, "a histogram")
        if stack_id not in stacks:
            raise MalformedFile(f"a context refers to the stack {stack_id}, which is missing")
        yield stack_id, at + 8, end
        at = end


@cache
def _addresses(size: int) -> Callable[[bytes], tuple[int, ...]]:
    return struct.Struct(f"<{size // 8}Q").unpack


def _histogram(buckets: bytes, layout: _Layout) -> tuple[int, ...]:
    if layout.bucket == "Q":
        return struct.unpack(f"<{len(buckets) // 8}Q", buckets)
    return tuple((x & 0xFFF) << (x >> 12) for x in struct.unpack(f"<{len(buckets) // 2}H", buckets))
