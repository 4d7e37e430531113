"""A line program's rows, worked out for all of its opcodes at once.

Each register is a running sum, or the operand of the last opcode that set it. The results are
those of `DWARFDebugLine::LineTable::parse`.
"""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from profcore.binary.dwarf.line_machine import Machine
from profcore.errors import TruncatedFile
from profcore.wire.arrays import Array, ulebs_at

EXTENDED, COPY, ADVANCE_PC, ADVANCE_LINE, SET_FILE, SET_COLUMN = range(6)
CONST_ADD_PC, FIXED_ADVANCE_PC = 8, 9
END_SEQUENCE, SET_ADDRESS, SET_DISCRIMINATOR = 1, 2, 4

_LONGEST_NUMBER = 10
_DOUBLINGS = 4  # So Python visits every 16th opcode.


class _Opcodes(NamedTuple):
    """By opcode."""

    standard: Array  # The opcode itself, or COPY for a special one, which also adds a row.
    operands: Array
    sizes: Array  # By the opcode and the next byte, if they tell its whole size. Otherwise 0.
    address_steps: Array
    line_steps: Array


class LineProgram:
    """Its rows' addresses are worked out at once, and their places only when asked for."""

    def __init__(self, program: bytes, machine: Machine, code: range) -> None:
        """Sequences that start outside `code` belong to functions that the linker discarded."""
        self._data = data = np.frombuffer(program + bytes(3 * _LONGEST_NUMBER), np.uint8)
        self._table = table = _opcodes(machine)
        self._starts = starts = _opcode_starts(data[: len(program)], data, table)
        self._opcodes = data.take(starts)
        self._kinds = kinds = table.standard.take(self._opcodes)

        extended, at = self._operands_of(EXTENDED)
        sizes, kinds_at = ulebs_at(data, at)
        extended_kinds = np.where(sizes > 0, data[kinds_at], 0)
        self._ends = ends = extended[extended_kinds == END_SEQUENCE]
        kinds[ends] = COPY
        self._rows = rows = np.flatnonzero(kinds == COPY)  # The opcode that adds each.
        chosen = extended_kinds == SET_DISCRIMINATOR
        self._discriminators = extended[chosen], kinds_at[chosen] + 1

        steps = table.address_steps.take(self._opcodes)
        found, at = self._operands_of(ADVANCE_PC)
        steps[found] = machine.instruction_size * ulebs_at(data, at)[0]
        found, at = self._operands_of(FIXED_ADVANCE_PC)
        if len(found):
            steps[found] = _words(data, at, 2, machine)
        sums = np.cumsum(steps)
        # The address is set at the start, at the end of each sequence, and by its own opcode.
        chosen = extended_kinds == SET_ADDRESS
        values = _words(data, kinds_at[chosen] + 1, sizes[chosen] - 1, machine)
        setters = np.concatenate((ends, extended[chosen]))
        order = np.argsort(setters)
        bases = np.append(0, (np.append(np.zeros_like(ends), values) - sums[setters])[order])
        reach = np.diff(rows.searchsorted(setters[order], "right"), prepend=0, append=len(rows))
        self.addresses = addresses = array("Q", (bases.repeat(reach) + sums[rows]).tobytes())

        bounds = pairwise([0, *rows.searchsorted(ends, "right").tolist()])
        spans = ((first, stop - 1) for first, stop in bounds)
        # The addresses of each sequence, and the span of its rows.
        self.sequences = [
            (addresses[a], addresses[b], (a, b)) for a, b in spans if a < b and addresses[a] in code
        ]

    def places(self, rows: Sequence[int] | None = None) -> list[array[int]]:
        """The file, line, column and discriminator of these rows, or of all."""
        numbers = np.arange(len(self._rows)) if rows is None else np.array(rows, np.int64)
        opcodes = self._rows[numbers]
        sequences = self._ends.searchsorted(opcodes)
        last_ends = np.append(-1, self._ends)[sequences]

        def register(setters: Array, at: Array, since: Array, initial: int) -> Array:
            """The operand of the last of `setters` before each row, if it comes after `since`."""
            if not len(setters):
                return np.full(len(opcodes), initial)
            last = setters.searchsorted(opcodes) - 1
            is_set = (last >= 0) & (setters[last] > since)
            return np.where(is_set, ulebs_at(self._data, at[last])[0], initial)

        steps = self._table.line_steps.take(self._opcodes)
        found, at = self._operands_of(ADVANCE_LINE)
        values, ends = ulebs_at(self._data, at)
        steps[found] = _signed(values, ends - at)
        sums = np.cumsum(steps)
        columns = (
            register(*self._operands_of(SET_FILE), last_ends, 1),
            1 + sums[opcodes] - np.append(0, sums[self._ends])[sequences],
            register(*self._operands_of(SET_COLUMN), last_ends, 0),
            register(*self._discriminators, np.where(numbers, self._rows[numbers - 1], -1), 0),
        )
        return [array("I", column.astype(np.uint32).tobytes()) for column in columns]

    def _operands_of(self, kind: int) -> tuple[Array, Array]:
        """Which opcodes are of this kind, and where their operands are."""
        found = np.flatnonzero(self._kinds == kind)
        return found, self._starts.take(found) + 1


def _opcode_starts(program: Array, data: Array, table: _Opcodes) -> Array:
    """Takes each byte for an opcode, notes where the next would be, and follows that chain."""
    size, overrun = len(program), len(program) + 1
    sizes = table.sizes.take(np.ndarray(size, "<u2", data, strides=(1,)))
    following = np.arange(overrun + 1)
    following[:size] += sizes
    at = np.flatnonzero(sizes == 0)
    opcodes, (numbers, ends) = program[at], ulebs_at(data, at + 1)
    ends += np.where(opcodes == EXTENDED, numbers.clip(0, size), 0)
    if len(twice := np.flatnonzero(table.operands[opcodes] > 1)):
        ends[twice] = ulebs_at(data, ends[twice])[1]
    following[at] = ends
    np.minimum(following, overrun, out=following)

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
    next_byte = every.reshape(-1, 1)
    sizes = np.where(operands == 0, 1, 2 * ((operands == 1) & (next_byte < 0x80))).astype(np.uint8)
    sizes[:0x80, EXTENDED] = 2 + every[:0x80]
    if not is_special[FIXED_ADVANCE_PC]:
        sizes[:, FIXED_ADVANCE_PC] = 3
    return _Opcodes(standard, operands, sizes.ravel(), address_steps, line_steps)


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
