"""The parameters of a line table's state machine. See section 6.2.4 of DWARF 5."""

from __future__ import annotations

from typing import NamedTuple

from profcore.errors import MalformedFile
from profcore.wire.cursor import ByteOrder, Cursor


class Machine(NamedTuple):
    """What a table's header says of its opcodes."""

    instruction_size: int
    line_base: int
    line_range: int
    operand_counts: bytes  # Of the standard opcodes, from 1.
    order: ByteOrder

    @classmethod
    def read(cls, cursor: Cursor, version: int) -> Machine:
        what = "a line table's header"
        instruction_size = cursor.u8(what)
        cursor.skip(2 if version >= 4 else 1, what)
        line_base, line_range, opcode_base = cursor.take(3, what)
        if not line_range or not opcode_base:
            raise MalformedFile("a line table has a line range or an opcode base of 0")
        counts = cursor.take(opcode_base - 1, what)
        if any(count > 2 for count in counts):
            raise MalformedFile("a line table has an opcode with more operands than any known")
        return cls(instruction_size, (line_base ^ 0x80) - 0x80, line_range, counts, cursor.order)
