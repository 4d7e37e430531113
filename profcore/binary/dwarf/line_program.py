"""The state machine that turns a line program into rows. It is the reader's hottest loop."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from profcore.errors import MalformedFile
from profcore.wire.cursor import ByteOrder, Cursor

ROW_FIELDS = 5  # Address, file, line, column, discriminator.

EXTENDED, COPY, ADVANCE_PC, ADVANCE_LINE, SET_FILE, SET_COLUMN, NEGATE_STMT = range(7)
CONST_ADD_PC, FIXED_ADVANCE_PC = 8, 9
END_SEQUENCE, SET_ADDRESS, SET_DISCRIMINATOR = 1, 2, 4

Sequences = list[tuple[int, int, tuple[int, int]]]


class Machine(NamedTuple):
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
        return cls(instruction_size, (line_base ^ 0x80) - 0x80, line_range, counts, cursor.order)


def run_program(program: bytes, machine: Machine, code: range) -> tuple[list[int], Sequences]:
    """The rows' fields end to end, and each sequence's addresses with its span of rows.

    Sequences that start outside `code` belong to functions that the linker discarded.
    """
    address_steps, line_steps = _special_opcodes(machine)
    first_special = len(machine.operand_counts) + 1
    fields: list[int] = []
    sequences: Sequences = []
    kept = address = column = discriminator = 0
    file = line = 1
    stream = iter(program)
    take = stream.__next__
    for opcode in stream:
        if opcode >= first_special:
            address += address_steps[opcode]
            line += line_steps[opcode]
            fields += (address, file, line, column, discriminator)
            discriminator = 0
        elif opcode == SET_COLUMN:
            if (column := take()) > 0x7F:
                column = _uleb(column, stream)
        elif opcode == NEGATE_STMT:
            pass
        elif opcode == ADVANCE_LINE:
            if (low := take()) < 0x80:
                line += (low ^ 0x40) - 0x40
            elif (high := take()) < 0x80:
                line += ((high ^ 0x40) - 0x40 << 7) + low - 0x80
            else:
                line += (_sleb(high, stream) << 7) + low - 0x80
        elif opcode == EXTENDED:
            if (size := take()) > 0x7F:
                size = _uleb(size, stream)
            extended = take() if size else None
            if extended == SET_DISCRIMINATOR:
                if (discriminator := take()) > 0x7F:
                    discriminator = _uleb(discriminator, stream)
            elif extended == END_SEQUENCE:
                if len(fields) > kept and fields[kept] in code:
                    span = (kept // ROW_FIELDS, len(fields) // ROW_FIELDS)
                    sequences.append((fields[kept], address, span))
                    kept = len(fields)
                del fields[kept:]
                address = column = discriminator = 0
                file = line = 1
            elif size:
                operand = bytes(islice(stream, min(size - 1, len(program))))
                if extended == SET_ADDRESS:
                    address = int.from_bytes(operand[:8], machine.order)
        elif opcode == SET_FILE:
            if (file := take()) > 0x7F:
                file = _uleb(file, stream)
        elif opcode == CONST_ADD_PC:
            address += address_steps[255]
        elif opcode == COPY:
            fields += (address, file, line, column, discriminator)
            discriminator = 0
        elif opcode == ADVANCE_PC:
            address += machine.instruction_size * _uleb(take(), stream)
        elif opcode == FIXED_ADVANCE_PC:
            address += int.from_bytes((take(), take()), machine.order)
        else:
            for _ in range(machine.operand_counts[opcode - 1]):
                _uleb(take(), stream)
    del fields[kept:]
    return fields, sequences


@lru_cache(maxsize=16)
def _special_opcodes(machine: Machine) -> tuple[list[int], list[int]]:
    """How far each opcode moves the address and the line."""
    base = len(machine.operand_counts) + 1
    steps = [divmod(opcode - base, machine.line_range) for opcode in range(256)]
    return (
        [machine.instruction_size * address for address, _ in steps],
        [machine.line_base + line for _, line in steps],
    )


def _uleb(byte: int, stream: Iterator[int]) -> int:
    return _leb(byte, stream)[0]


def _sleb(byte: int, stream: Iterator[int]) -> int:
    value, sign = _leb(byte, stream)
    return (value ^ sign) - sign


def _leb(byte: int, stream: Iterator[int]) -> tuple[int, int]:
    """The bits of a number that starts with `byte`, and the weight of the highest."""
    value, shift = byte & 0x7F, 0
    while byte > 0x7F:
        if (shift := shift + 7) > 63:
            raise MalformedFile("a number in a line table does not fit in 64 bits")
        byte = next(stream)
        value |= (byte & 0x7F) << shift
    return value, 0x40 << shift
