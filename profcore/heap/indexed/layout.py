"""What each version of the heap section holds."""

import struct
from typing import Literal, NamedTuple

from profcore.heap.stats import ALL_FIELDS, HISTOGRAM_FIELDS

FRAME = struct.Struct("<QII?")


class Layout(NamedTuple):
    offsets: tuple[str, ...]  # The file offsets that the section opens with.
    # How a record gives a stack: frame ids, a key of the stack table, or a place in the array.
    stacks: Literal["listed", "table", "array"]
    has_version: bool = True
    schema: frozenset[int] | None = None  # The fields to write, where there is no choice.
    has_summary: bool = False
    has_callees: bool = False


_FRAME_TABLE = ("record_table", "frames", "frame_table")
_ARRAYS = ("stacks", "records", "record_table")

LAYOUTS = {
    # LLVM 16 to 18 read only version 0, and only with the very fields that they know.
    0: Layout(_FRAME_TABLE, "listed", has_version=False, schema=ALL_FIELDS - HISTOGRAM_FIELDS),
    1: Layout(_FRAME_TABLE, "listed", schema=ALL_FIELDS),
    2: Layout((*_FRAME_TABLE, "stacks", "stack_table"), "table"),
    3: Layout(_ARRAYS, "array"),
    4: Layout((*_ARRAYS, "data_accesses"), "array", has_summary=True, has_callees=True),
}
