"""What each version of the heap section holds."""

import struct
from typing import Literal, NamedTuple

FRAME = struct.Struct("<QII?")


class Layout(NamedTuple):
    offsets: tuple[str, ...]  # The file offsets that the section opens with.
    # How a record gives a stack: frame ids, a key of the stack table, or a place in the array.
    stacks: Literal["listed", "table", "array"]
    has_version: bool = True
    full_schema: bool = False  # Whether its readers expect every field.
    has_summary: bool = False
    has_callees: bool = False


_FRAME_TABLE = ("record_table", "frames", "frame_table")
_ARRAYS = ("stacks", "records", "record_table")

LAYOUTS = {
    0: Layout(_FRAME_TABLE, "listed", has_version=False, full_schema=True),
    1: Layout(_FRAME_TABLE, "listed", full_schema=True),
    2: Layout((*_FRAME_TABLE, "stacks", "stack_table"), "table"),
    3: Layout(_ARRAYS, "array"),
    4: Layout((*_ARRAYS, "data_accesses"), "array", has_summary=True, has_callees=True),
}
