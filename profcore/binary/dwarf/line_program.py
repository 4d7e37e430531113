"""A line program's rows, worked out for all of its opcodes at once.

Each register is a running sum, or the operand of the last opcode that set it.
"""

from __future__ import annotations

from array import array
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from profcore.binary.dwarf.line_machine import Machine
from profcore.errors import TruncatedFile

Array = NDArray[Any]

EXTENDED, COPY, ADVANCE_PC, ADVANCE_LINE, SET_FILE, SET_COLUMN = range(6)
CONST_ADD_PC, FIXED_ADVANCE_PC = 8, 9
END_SEQUENCE, SET_ADDRESS, SET_DISCRIMINATOR = 1, 2, 4

_LONGEST_NUMBER = 10
_DOUBLINGS = 4  # So Python visits every 16th opcode.


class Rows(NamedTuple):
    sequences: list[tuple[int, int, tuple[int, int]]]  # Addresses, and the span of their rows.
    addresses: array[int]
    files: array[int]
    lines: array[int]
    columns: array[int]
    discriminators: array[int]


class _Opcodes(NamedTuple):
    """By opcode."""

    standard: Array  # The opcode itself, or COPY for a special one, which also adds a row.
    operands: Array
    steps: Array  # How far it moves the address, and the line.


def run_program(program: bytes, machine: Machine, code: range) -> Rows:
    """Sequences that start outside `code` belong to functions that the linker discarded."""
    data = np.frombuffer(program + bytes(3 * _LONGEST_NUMBER), np.uint8)
    table, widths = _opcodes(machine), _number_widths(data)
    starts = _opcode_starts(data[: len(program)], data, widths, table)
    kinds = table.standard.take(data.take(starts))

    def operands_of(kind: int) -> tuple[Array, Array]:
        """Which opcodes are of this kind, and where their operands are."""
        found = np.flatnonzero(kinds == kind)
        return found, starts.take(found) + 1

    extended, at = operands_of(EXTENDED)
    sizes, kinds_at = _numbers(data, at), at + widths[at]
    extended_kinds = np.where(sizes > 0, data[kinds_at], 0)
    ends = extended[extended_kinds == END_SEQUENCE]
    kinds[ends] = COPY
    is_row = kinds == COPY
    rows = np.flatnonzero(is_row)
    next_row = np.cumsum(is_row, dtype=np.int32)  # For each opcode, the first row after it.

    def register(setters: Array, values: Array, initial: Array | int) -> Array:
        """By row. The end of each sequence sets it to `initial`, as the start does."""
        order = np.argsort(np.concatenate(([-1], ends, setters)), kind="stable")
        values = np.concatenate((np.broadcast_to(initial, len(ends) + 1), values))[order]
        first_rows = np.concatenate(([0], next_row[ends], next_row[setters]))[order]
        return np.repeat(values, np.diff(first_rows, append=len(rows)))

    def running_sum(steps: Array, setters: Array, values: Array, initial: int) -> Array:
        sums = np.cumsum(steps)
        at_starts = np.concatenate(([0], sums[ends]))
        result: Array = register(setters, values - sums[setters], initial - at_starts) + sums[rows]
        return result

    address_steps, line_steps = table.steps.take(data.take(starts), axis=1)
    found, at = operands_of(ADVANCE_PC)
    address_steps[found] = machine.instruction_size * _numbers(data, at)
    found, at = operands_of(FIXED_ADVANCE_PC)
    address_steps[found] = _words(data, at, 2, machine)
    chosen = extended_kinds == SET_ADDRESS
    values = _words(data, kinds_at[chosen] + 1, sizes[chosen] - 1, machine)
    addresses = array("Q", running_sum(address_steps, extended[chosen], values, 0).tobytes())

    found, at = operands_of(ADVANCE_LINE)
    line_steps[found] = _signed(_numbers(data, at), widths[at])
    lines = running_sum(line_steps, ends[:0], ends[:0], 1)
    found, at = operands_of(SET_FILE)
    files = register(found, _numbers(data, at), 1)
    found, at = operands_of(SET_COLUMN)
    columns = register(found, _numbers(data, at), 0)
    chosen = extended_kinds == SET_DISCRIMINATOR
    discriminators = np.zeros(len(rows) + 1, np.int64)  # Each holds for one row.
    discriminators[next_row[extended[chosen]]] = _numbers(data, kinds_at[chosen] + 1)

    spans = ((first, stop - 1) for first, stop in pairwise([0, *next_row[ends].tolist()]))
    return Rows(
        [(addresses[a], addresses[b], (a, b)) for a, b in spans if a < b and addresses[a] in code],
        addresses,
        *(
            array("I", values.astype(np.uint32).tobytes())
            for values in (files, lines, columns, discriminators)
        ),
    )


def _opcode_starts(program: Array, data: Array, widths: Array, table: _Opcodes) -> Array:
    """Takes each byte for an opcode, notes where the next would be, and follows that chain."""
    size, overrun = len(program), len(program) + 1
    operands = table.operands.take(program)
    following = np.arange(1, overrun + 2)
    following[:size] += (operands > 0) * widths[1:overrun]
    at = np.flatnonzero(operands > 1)
    following[at] += widths[following[at]]
    at = np.flatnonzero(program == EXTENDED)
    following[at] += _numbers(data, at + 1).clip(0, size)
    if table.standard[FIXED_ADVANCE_PC] == FIXED_ADVANCE_PC:
        following[np.flatnonzero(program == FIXED_ADVANCE_PC)] += 2
    np.minimum(following, overrun, out=following)
    following[size] = size

    leaps = following
    for _ in range(_DOUBLINGS):
        leaps = leaps.take(leaps)
    marks, mark, leap = [], 0, leaps.data
    while mark < size:
        marks.append(mark)
        mark = leap[mark]
    if mark == overrun:
        raise TruncatedFile("truncated: a line table ends inside an opcode")
    strides = [np.array(marks, np.intp)]
    while len(strides) < 1 << _DOUBLINGS:
        strides.append(following.take(strides[-1]))
    starts: Array = np.array(strides).T.ravel()
    return starts[: np.searchsorted(starts, size)]


@lru_cache(maxsize=16)
def _opcodes(machine: Machine) -> _Opcodes:
    every = np.arange(256)
    first_special = len(machine.operand_counts) + 1
    is_special = every >= first_special
    operands = np.zeros(256, np.uint8)
    operands[:first_special] = [1, *machine.operand_counts]
    operands[FIXED_ADVANCE_PC] = 0  # Its operand is no LEB128 number.
    address_steps, line_steps = np.divmod(every - first_special, machine.line_range)
    address_steps = np.where(is_special, machine.instruction_size * address_steps, 0)
    if not is_special[CONST_ADD_PC]:
        address_steps[CONST_ADD_PC] = address_steps[255]
    line_steps = np.where(is_special, machine.line_base + line_steps, 0)
    standard = np.where(is_special, COPY, every).astype(np.uint8)
    return _Opcodes(standard, operands, np.stack((address_steps, line_steps)))


def _number_widths(data: Array) -> Array:
    """For each byte, the size of a LEB128 number that starts there."""
    widths = np.ones(len(data), np.uint8)
    goes_on = longer = data > 0x7F
    for index in range(1, _LONGEST_NUMBER):
        widths[: len(longer)] += longer
        longer = longer[:-1] & goes_on[index:]
    return widths


def _numbers(data: Array, at: Array) -> Array:
    """The unsigned LEB128 numbers that start at these places, modulo 2**64."""
    byte = data.take(at)
    values = (byte & 0x7F).astype(np.int64)
    longer = np.flatnonzero(byte > 0x7F)
    for index in range(1, _LONGEST_NUMBER):
        if not len(longer):
            break
        byte = data[at[longer] + index]
        values[longer] |= (byte & 0x7F).astype(np.int64) << 7 * index
        longer = longer[byte > 0x7F]
    return values


def _signed(values: Array, sizes: Array) -> Array:
    unused = np.maximum(64 - 7 * sizes.astype(np.int64), 0)
    signed: Array = values << unused >> unused
    return signed


def _words(data: Array, at: Array, sizes: Array | int, machine: Machine) -> Array:
    """The integers of up to 8 bytes that start at these places."""
    places, widths = np.arange(8), np.minimum(sizes, 8).reshape(-1, 1)
    shifts = places if machine.order == "little" else np.maximum(widths - 1 - places, 0)
    parts = data[at.reshape(-1, 1) + places].astype(np.int64) << 8 * shifts
    words: Array = np.where(places < widths, parts, 0).sum(axis=1)
    return words
