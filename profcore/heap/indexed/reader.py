"""Reading the heap section of an indexed profile. Mirrors `IndexedMemProfReader::deserialize`."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import TypeVar

from profcore.errors import LimitExceeded, MalformedFile, UnsupportedVersion, with_error_path
from profcore.heap.indexed import data_accesses, stack_array, tables
from profcore.heap.indexed.layout import FRAME, LAYOUTS, Layout
from profcore.heap.model import (
    MAX_STACK_DEPTH,
    Allocation,
    CallSite,
    Frame,
    HeapProfile,
    Record,
    Stack,
)
from profcore.heap.stats import FIELD_NAMES, layout_of, stats_of
from profcore.heap.summary import Summary
from profcore.wire.bulk import collector_paused
from profcore.wire.cursor import Cursor
from profcore.wire.files import InputFile
from profcore.wire.indexed import parse_header
from profcore.wire.limits import check_limit

# Stacks are shared, so a few bytes can stand for many frames. Real files stay under 2 per byte.
MAX_FRAMES_PER_BYTE = 32
MAX_FRAMES = 1 << 27

Value = TypeVar("Value")
StackReader = Callable[[Cursor], Stack]


def read(file: InputFile) -> HeapProfile:
    with with_error_path(file.path), collector_paused():
        data = file.read()
        header = parse_header(data)
        if not header.has_heap:
            raise MalformedFile("holds no heap data")
        cursor = Cursor(data)
        cursor.seek(header.heap, "the heap section")
        layout = _read_version(cursor)
        words = cursor.u64s(len(layout.offsets), "the header of the heap section")
        offsets = dict(zip(layout.offsets, words, strict=True))
        summary = _read_summary(cursor) if layout.has_summary else None
        schema = _read_schema(cursor)
        # What follows the schema has no offset of its own.
        offsets = {"frames": cursor.offset, "records": cursor.offset, **offsets}
        records = _read_records(data, offsets, layout, schema)
        accesses = None
        if offset := offsets.get("data_accesses"):
            cursor.seek(offset, "the data access profile")
            accesses = data_accesses.read(cursor)
        return HeapProfile(records, frozenset(schema), accesses, summary)


def _read_version(cursor: Cursor) -> Layout:
    start = cursor.offset
    word = cursor.u64("the version of the heap section")
    if word > start:  # Version 0 opens with the offset of a table.
        cursor.seek(start)
        return LAYOUTS[0]
    if word not in LAYOUTS or not LAYOUTS[word].has_version:
        raise UnsupportedVersion(
            f"indexed heap data of version {word}; proflens reads 0 to {max(LAYOUTS)}"
        )
    return LAYOUTS[word]


def _read_summary(cursor: Cursor) -> Summary | None:
    figures = cursor.u64s(cursor.u32("the size of the heap summary"), "the heap summary")
    known = len(Summary._fields)
    return Summary(*figures[:known]) if len(figures) >= known else None


def _read_schema(cursor: Cursor) -> list[int]:
    ids = cursor.u64s(cursor.u64("the size of the schema"), "the schema")
    if unknown := [number for number in ids if not 1 <= number <= len(FIELD_NAMES)]:
        raise UnsupportedVersion(f"heap data with the field {unknown[0]}, whose width is unknown")
    if len(set(ids)) != len(ids):
        raise MalformedFile("the schema of the heap data lists a field twice")
    return [number - 1 for number in ids]


def _read_records(
    data: bytes, offsets: Mapping[str, int], layout: Layout, schema: list[int]
) -> dict[int, Record]:
    read_stack = _bounded(_STACK_READERS[layout.stacks](data, offsets), len(data))
    fields = layout_of(schema)
    stats = cache(lambda values: stats_of(zip(schema, values, strict=True)))

    def read_record(cursor: Cursor) -> Record:
        record = Record([], [])
        for _ in range(cursor.u64("the number of allocations")):
            stack = read_stack(cursor)
            record.allocations.append(Allocation(stack, stats(cursor.unpack(fields, "a context"))))
        for _ in range(cursor.u64("the number of call sites")):
            stack = read_stack(cursor)
            count = cursor.u64("the number of callees") if layout.has_callees else 0
            record.call_sites.append(CallSite(stack, cursor.u64s(count, "the callees")))
        return record

    entries = tables.read(data, offsets["records"], offsets["record_table"])
    return _by_id(entries, read_record, "records")


def _by_id(
    entries: Iterable[tuple[int, Cursor]], decode: Callable[[Cursor], Value], what: str
) -> dict[int, Value]:
    values: dict[int, Value] = {}
    for number, cursor in entries:
        value = decode(cursor)
        if cursor.left:
            raise MalformedFile(f"an entry among the heap {what} has the wrong size")
        if values.setdefault(number, value) != value:
            raise MalformedFile(f"the id {number:#x} stands for two different {what}")
    return values


def _look_up(values: Mapping[int, Value], number: int, what: str) -> Value:
    if number not in values:
        raise MalformedFile(f"the heap data refers to the {what} {number:#x}, which is missing")
    return values[number]


def _frame_table(data: bytes, offsets: Mapping[str, int]) -> Callable[[Sequence[int]], Stack]:
    """Gives the stack for some frame ids."""
    entries = tables.read(data, offsets["frames"], offsets["frame_table"])
    frames = _by_id(entries, lambda cursor: Frame(*cursor.unpack(FRAME, "a frame")), "frames")

    def stack_of(ids: Sequence[int]) -> Stack:
        check_limit(len(ids), MAX_STACK_DEPTH, "the depth of a stack")
        return tuple([_look_up(frames, number, "frame") for number in ids])

    return stack_of


def _listed_stacks(data: bytes, offsets: Mapping[str, int]) -> StackReader:
    stack_of = _frame_table(data, offsets)
    return lambda cursor: stack_of(cursor.u64s(cursor.u64("the depth of a stack"), "a stack"))


def _table_stacks(data: bytes, offsets: Mapping[str, int]) -> StackReader:
    stack_of = _frame_table(data, offsets)
    entries = tables.read(data, offsets["stacks"], offsets["stack_table"], of_stacks=True)
    stacks = _by_id(entries, lambda ids: stack_of(ids.u64s(ids.left // 8, "a stack")), "stacks")
    return lambda cursor: _look_up(stacks, cursor.u64("a stack id"), "stack")


def _array_stacks(data: bytes, offsets: Mapping[str, int]) -> StackReader:
    cursor = Cursor(data, offsets["frames"])
    size = (offsets["stacks"] - cursor.offset) // FRAME.size * FRAME.size
    frames = list(map(Frame._make, FRAME.iter_unpack(cursor.take(size, "the array of frames"))))
    cursor.seek(offsets["stacks"], "the array of stacks")
    count = (offsets["records"] - cursor.offset) // 4
    start = cursor.skip(4 * count, "the array of stacks")
    elements = struct.unpack_from(f"<{count}i", data, start)
    stack_at = cache(lambda index: stack_array.decode(elements, index, frames))
    return lambda cursor: stack_at(cursor.u32("the place of a stack"))


_STACK_READERS = {"listed": _listed_stacks, "table": _table_stacks, "array": _array_stacks}


def _bounded(read_stack: StackReader, file_size: int) -> StackReader:
    left = limit = min(MAX_FRAMES_PER_BYTE * file_size, MAX_FRAMES)

    def read_within_limit(cursor: Cursor) -> Stack:
        nonlocal left
        if not (stack := read_stack(cursor)):
            raise MalformedFile("a stack has no frames")
        left -= len(stack)
        if left < 0:
            raise LimitExceeded(f"its stacks expand to more than the limit of {limit:,} frames")
        return stack

    return read_within_limit
