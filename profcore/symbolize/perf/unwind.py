"""Stacks from the registers and the copy of the stack that `--call-graph dwarf` records."""

from __future__ import annotations

import sys
from array import array
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from profcore.binary import Binary
from profcore.binary.cfi import FrameTable, Row, Rule, evaluate
from profcore.errors import MalformedFile, errors_as_problems
from profcore.perf.mappings import AddressSpace
from profcore.problems import Problem
from profcore.symbolize.perf.binaries import RecordedBinaries, link_address

MAX_FRAMES = 8192  # The largest copy is 64 KiB, and a frame takes at least 8 bytes.
_MAX_CACHED_STEPS = 1 << 16


class Architecture(NamedTuple):
    """Registers go by DWARF's numbers."""

    perf_registers: Sequence[int | None]  # By their bits in perf's mask (asm/perf_regs.h).
    pc: int
    sp: int
    fp: int
    return_register: int
    address_mask: int  # AArch64 keeps a signature in the top bits of a return address.

    @property
    def frame_record(self) -> Row:
        """The rules of code that has set up a frame pointer."""
        rules = {self.fp: Rule("offset", -16), self.return_register: Rule("offset", -8)}
        return Row(self.fp, 16, None, rules, self.return_register, False)


X86_64 = Architecture((0, 3, 2, 1, 4, 5, 6, 7, 16, *[None] * 7, *range(8, 16)), 16, 7, 6, 16, -1)
AARCH64 = Architecture((*range(33), *[None] * 13, 46), 32, 31, 29, 30, 2**48 - 1)
ARCHITECTURES = {"x86_64": X86_64, "aarch64": AARCH64}


class _Step(NamedTuple):
    """A row of call frame information, split so that the usual rules take one quick loop."""

    row: Row
    saved: tuple[tuple[int, int], ...]  # A register, and how many words from the CFA it is saved.
    others: tuple[tuple[int, Rule], ...]
    is_outermost: bool

    @classmethod
    def of(cls, row: Row) -> _Step:
        saved = {
            register: rule.number // 8
            for register, rule in row.rules.items()
            if rule.kind == "offset" and rule.number % 8 == 0
        }
        others = tuple(item for item in row.rules.items() if item[0] not in saved)
        return cls(row, tuple(saved.items()), others, _is_outermost(row))


class Unwinder:
    """Does for each sample what `unwind__get_entries` in perf has libunwind do."""

    def __init__(self, binaries: RecordedBinaries) -> None:
        header = binaries.recording.header
        # A recording that was killed does not name its machine.
        machine = header.architecture or next((b.architecture for b in binaries.own), "")
        self._architecture = ARCHITECTURES.get(machine)
        self._binaries = binaries
        self._order = header.order
        self._table = cache(self._read_table)
        self._steps: dict[tuple[AddressSpace, int], _Step | None] = {}
        self.problems: list[Problem] = []  # Of damaged call frame information.
        self.obstacle = ""  # What to do, if stacks end early for another reason than their size.

    def unwind(
        self, space: AddressSpace, register_mask: int, registers: Sequence[int], stack: bytes
    ) -> tuple[list[int], bool]:
        """The interrupted instruction and each call above it, and whether the stack is cut."""
        values = self._by_number(register_mask, registers)
        machine = self._architecture
        if machine is None or machine.pc not in values or machine.sp not in values:
            self.obstacle = "Record with `-g`: only x86-64 and AArch64 stacks can be unwound."
            return [], True
        words = array("Q", stack[: len(stack) & ~7])
        if self._order != sys.byteorder:
            words.byteswap()
        sp, steps = machine.sp, self._steps
        base, address = values[sp], values[machine.pc]
        addresses = [address]
        while len(addresses) < MAX_FRAMES:
            if not (step := steps.get((space, address)) or self._step_at(space, address)):
                break
            row, saved, others, is_outermost = step
            if is_outermost:
                return addresses, False
            callee_sp = values[sp]
            try:
                if others or row.cfa_expression is not None:
                    cfa, changes = self._apply_unusual(step, values, words, base)
                else:
                    cfa, changes = values[row.cfa_register] + row.cfa_offset, None
                if cfa < callee_sp:
                    break
                index = (cfa - base) // 8
                for register, distance in saved:
                    # In an epilogue, a rule may still name a slot that was already popped.
                    if index + distance >= 0:
                        values[register] = words[index + distance]
                values[sp] = cfa
                if changes:
                    values.update(changes)
                caller = values[row.return_register] & machine.address_mask
            except (LookupError, MalformedFile):  # Mostly a slot past the end of the copy.
                break
            if not caller:
                return addresses, False
            # A return address may belong to the next line, or even the next function.
            caller -= not row.is_signal_frame
            if cfa == callee_sp and caller == address:
                break
            addresses.append(address := caller)
        return addresses, True

    def link_register(
        self, space: AddressSpace, register_mask: int, registers: Sequence[int], address: int
    ) -> int | None:
        """The return address, if the code at `address` has not yet put it in a frame record.

        Mirrors `get_leaf_frame_caller_aarch64` in perf.
        """
        if self._architecture is not AARCH64 or not (step := self._step_at(space, address)):
            return None
        if AARCH64.return_register in step.row.rules:
            return None
        value = self._by_number(register_mask, registers).get(AARCH64.return_register)
        return value and value & AARCH64.address_mask

    def omits_frame_pointer(self, binary: Binary, address: int) -> bool:
        """Whether a walk of frame pointers skips the caller of the function at this address."""
        machine = ARCHITECTURES.get(binary.architecture)
        rows = self._rows_of_function(binary, address)[1] if machine else []
        return bool(machine and rows) and not any(
            _is_outermost(row) or _has_frame_record(row, machine) for row in rows
        )

    def _by_number(self, mask: int, registers: Sequence[int]) -> dict[int, int]:
        numbers = _register_numbers(self._architecture, mask) if self._architecture else ()
        return dict(zip(numbers, registers, strict=False))

    def _step_at(self, space: AddressSpace, address: int) -> _Step | None:
        if (space, address) not in self._steps:
            if len(self._steps) > _MAX_CACHED_STEPS:
                self._steps.clear()
            row = self._row_at(space, address)
            self._steps[space, address] = _Step.of(row) if row else None
        return self._steps[space, address]

    def _row_at(self, space: AddressSpace, address: int) -> Row | None:
        """The vDSO, generated code and hand-written assembly are taken to keep a frame pointer."""
        assert self._architecture
        if (mapping := space.find(address)) is None:
            return None
        if (binary := self._binaries.match(mapping.module).binary) is None:
            if not mapping.module.is_file:
                return self._architecture.frame_record
            self.obstacle = f"Unwinding needs {mapping.module.path} as it was when recorded."
            return None
        if (linked := link_address(binary, address - mapping.bias)) is None:
            return None
        starts, rows = self._rows_of_function(binary, linked)
        before = [row for start, row in zip(starts, rows, strict=True) if start <= linked]
        return before[-1] if before else self._architecture.frame_record

    def _rows_of_function(self, binary: Binary, address: int) -> tuple[list[int], list[Row]]:
        problems: list[Problem] = []
        with errors_as_problems(problems, binary.path):
            for section in (".eh_frame", ".debug_frame"):
                table = self._table(binary, section)
                if table and (found := table.rows_of_function(address))[0]:
                    return found
        self.problems = self.problems or problems
        return [], []

    def _read_table(self, binary: Binary, section: str) -> FrameTable | None:
        with errors_as_problems(self.problems, binary.path):
            if section == ".eh_frame":
                data, address = binary.section(section), binary.section_address(section)
            else:
                data, address = binary.debug_section(section), None
            return FrameTable(data or b"", address, binary.byte_order, binary.pointer_size)
        return None

    def _apply_unusual(
        self, step: _Step, values: dict[int, int], words: Sequence[int], base: int
    ) -> tuple[int, dict[int, int]]:
        """The CFA, and the caller's values of the registers that are not simply saved."""

        def memory(address: int) -> int:
            if address < base or (address - base) % 8:
                raise KeyError(address)
            return words[(address - base) // 8]

        def run(expression: bytes, *stack: int) -> int:
            return evaluate(expression, self._order, list(stack), values.__getitem__, memory)

        row, changes = step.row, {}
        if row.cfa_expression is None:
            cfa = values[row.cfa_register] + row.cfa_offset
        else:
            cfa = run(row.cfa_expression)
        for register, (kind, number, expression) in step.others:
            try:
                if kind == "register":
                    changes[register] = values[number]
                elif kind != "undefined":
                    value = run(expression, cfa) if expression else cfa + number
                    changes[register] = value if kind.startswith("value") else memory(value)
            except KeyError:  # Only a register that leads to the caller is worth giving up for.
                if register == row.return_register:
                    raise
        return cfa, changes


def _is_outermost(row: Row) -> bool:
    return row.rules.get(row.return_register) == Rule("undefined")


def _has_frame_record(row: Row, machine: Architecture | None) -> bool:
    if machine is X86_64:
        return row.cfa_register == X86_64.fp or row.cfa_expression is not None
    # On AArch64, GCC counts the CFA from the stack pointer even where it keeps a frame pointer.
    link, frame = row.rules.get(AARCH64.return_register), row.rules.get(AARCH64.fp)
    return bool(link and frame and link.number - frame.number == 8)


@cache
def _register_numbers(machine: Architecture, mask: int) -> list[int]:
    """DWARF's number for each register of a sample, or -1 where it has none."""
    numbers = dict(enumerate(machine.perf_registers))
    found = (numbers.get(bit) for bit in range(64) if mask >> bit & 1)
    return [-1 if number is None else number for number in found]
