"""Call frame information (.eh_frame and .debug_frame): how to find a frame's caller.

Section 6.4 of DWARF 5 defines it. In LLVM, DWARFDebugFrame::parse reads the entries, and
UnwindTable::parseRows runs their instructions.
"""

from __future__ import annotations

import operator
import struct
from bisect import bisect_right
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from profcore.errors import MalformedFile
from profcore.wire.cursor import ByteOrder, Cursor
from profcore.wire.limits import MAX_U64, check_limit

MAX_REGISTER = 255  # Only vector registers lie above, and no caller is found through them.
MAX_REMEMBERED_STATES = 256
MAX_EXPRESSION_STEPS = 1000

# DW_EH_PE_*: the low half of a pointer's encoding gives its size and whether it has a sign.
_POINTER_FORMATS = {2: (2, False), 3: (4, False), 4: (8, False)}
_POINTER_FORMATS |= {10: (2, True), 11: (4, True), 12: (8, True)}
_PC_RELATIVE = 0x10
_USUAL_ENCODING = _PC_RELATIVE | 11


class Rule(NamedTuple):
    """Where the caller's value of a register is. One with no rule keeps its value.

    An `offset` counts from the CFA: the stack pointer's value before the call. `offset` and
    `expression` give the address of the value, and their `value_` forms the value itself.
    """

    kind: Literal[
        "undefined", "offset", "value_offset", "register", "expression", "value_expression"
    ]
    number: int = 0
    expression: bytes = b""


class Row(NamedTuple):
    """The rules at one address. The CFA is a register plus an offset, or else an expression."""

    cfa_register: int
    cfa_offset: int
    cfa_expression: bytes | None
    rules: dict[int, Rule]
    return_register: int
    is_signal_frame: bool  # Its caller was interrupted, so the return address follows no call.


class _Cie(NamedTuple):
    """What several functions' entries have in common."""

    code_factor: int
    data_factor: int
    return_register: int
    pointer_encoding: int
    has_augmentation: bool
    is_signal_frame: bool
    instructions: range


class _Fde(NamedTuple):
    """One function's entry."""

    start: int
    end: int
    cie: _Cie
    body: range


class FrameTable:
    """One section. Its entries are indexed at once, and their instructions run on demand."""

    def __init__(
        self, data: bytes, address: int | None, order: ByteOrder, pointer_size: int
    ) -> None:
        """`address` is where an .eh_frame is loaded, and None for a .debug_frame."""
        self._data = data
        self._address = address
        self._order: ByteOrder = order
        self._pointer_size = pointer_size
        self._cies: dict[int, _Cie] = {}
        # The linker leaves the entries of discarded functions at address 0.
        self._fdes = sorted((fde for fde in self._read_fdes() if fde.start), key=lambda f: f.start)
        self._starts = [fde.start for fde in self._fdes]
        self._rows: dict[int, tuple[list[int], list[Row]]] = {}

    def rows_of_function(self, address: int) -> tuple[list[int], list[Row]]:
        """The rows of the function that holds `address`, and before them where each starts."""
        index = bisect_right(self._starts, address) - 1
        if index < 0 or address >= self._fdes[index].end:
            return [], []
        if index not in self._rows:
            self._rows[index] = self._run(self._fdes[index])
        return self._rows[index]

    def _cursor(self, span: range) -> Cursor:
        return Cursor(self._data, span.start, span.stop, self._order)

    def _entry(self, cursor: Cursor) -> tuple[Cursor, int | None] | None:
        """The next entry's content, and where its CIE is. None there means that it is one."""
        size, width = cursor.u32("a call frame entry"), 4
        if size == 0xFFFF_FFFF:
            size, width = cursor.u64("a call frame entry"), 8 if self._address is None else 4
        if not size:
            return None
        entry = cursor.split(size, "a call frame entry")
        at, pointer = entry.offset, entry.uint(width, "a call frame entry")
        if self._address is None:
            return entry, None if pointer == (1 << 8 * width) - 1 else pointer
        return entry, at - pointer if pointer else None

    def _read_fdes(self) -> Iterator[_Fde]:
        cursor = self._cursor(range(len(self._data)))
        while cursor.left >= 4:
            yield from self._read_usual_fdes(cursor)
            if cursor.left < 4:
                break
            entry, cie_at = self._entry(cursor) or (cursor, None)
            if cie_at is not None:
                cie = self._cies.get(cie_at) or self._read_cie(cie_at)
                start = self._pointer(entry, cie.pointer_encoding)
                size = self._pointer(entry, cie.pointer_encoding & 0xF)
                yield _Fde(start, start + size, cie, range(entry.offset, entry.end))

    def _read_usual_fdes(self, cursor: Cursor) -> Iterator[_Fde]:
        """Nearly all entries of an .eh_frame have one layout, which unpacks ten times as fast."""
        if self._address is None:
            return
        unpack = struct.Struct("<IIii" if self._order == "little" else ">IIii").unpack_from
        while (at := cursor.offset) + 16 <= cursor.end:
            length, cie_distance, distance, size = unpack(self._data, at)
            cie, end = self._cies.get(at + 4 - cie_distance), at + 4 + length
            if not (
                cie and cie.pointer_encoding == _USUAL_ENCODING and at + 16 <= end <= cursor.end
            ):
                return
            start = self._address + at + 8 + distance
            yield _Fde(start, start + size, cie, range(at + 16, end))
            cursor.offset = end

    def _read_cie(self, offset: int) -> _Cie:
        what = "a common information entry"
        found = self._entry(self._cursor(range(offset, len(self._data))))
        if found is None or found[1] is not None:
            raise MalformedFile(f"the call frame information has no CIE at byte {offset:,}")
        entry = found[0]
        version, augmentation = entry.u8(what), entry.cstring(what)
        if version >= 4:
            entry.skip(2, what)  # The sizes of an address and of a segment selector.
        code_factor, data_factor = entry.uleb(what), entry.sleb(what)
        return_register = entry.u8(what) if version == 1 else entry.uleb(what)
        encoding = 0
        if has_augmentation := augmentation.startswith(b"z"):
            data = entry.split(entry.uleb(what), what)
            for letter in augmentation.decode("latin-1"):
                if letter == "R":
                    encoding = data.u8(what)
                elif letter == "L":
                    data.u8(what)
                elif letter == "P":
                    self._pointer(data, data.u8(what) & 0xF)
        cie = self._cies[offset] = _Cie(
            code_factor,
            data_factor,
            return_register,
            encoding,
            has_augmentation,
            b"S" in augmentation,
            range(entry.offset, entry.end),
        )
        return cie

    def _pointer(self, cursor: Cursor, encoding: int) -> int:
        what, form, at = "a call frame entry's address", encoding & 0xF, cursor.offset
        if encoding & 0xF0 not in (0, _PC_RELATIVE) or form not in (0, 1, 9, *_POINTER_FORMATS):
            raise MalformedFile(f"{what} has the unknown encoding {encoding:#x}")
        if form in (1, 9):
            value = cursor.uleb(what) if form == 1 else cursor.sleb(what)
        else:
            size, signed = _POINTER_FORMATS.get(form, (self._pointer_size, False))
            value = int.from_bytes(cursor.take(size, what), self._order, signed=signed)
        if encoding & _PC_RELATIVE:
            value += (self._address or 0) + at
        return value & MAX_U64

    def _run(self, fde: _Fde) -> tuple[list[int], list[Row]]:
        cie, body, what = fde.cie, self._cursor(fde.body), "a call frame instruction"
        if cie.has_augmentation:
            body.skip(body.uleb(what), what)
        row = Row(0, 0, None, {}, cie.return_register, cie.is_signal_frame)
        address, addresses, rows = fde.start, [], []
        remembered: list[Row] = []
        for cursor in self._cursor(cie.instructions), body:
            initial = row.rules
            while cursor.left:
                code = cursor.u8(what)
                if code >> 6 == 1 or 1 <= code <= 4:  # DW_CFA_set_loc and DW_CFA_advance_loc*
                    addresses.append(address)
                    rows.append(row)
                    if code == 1:
                        address = self._pointer(cursor, cie.pointer_encoding)
                    else:
                        delta = code & 0x3F if code > 4 else cursor.uint(1 << code - 2, what)
                        address += delta * cie.code_factor
                elif code == 0x0A:  # DW_CFA_remember_state
                    remembered.append(row)
                    check_limit(len(remembered), MAX_REMEMBERED_STATES, "the depth of saved states")
                elif code == 0x0B and remembered:  # DW_CFA_restore_state
                    row = remembered.pop()
                else:
                    row = _changed(row, code, cursor, cie.data_factor, initial)
        return [*addresses, address], [*rows, row]


def _changed(row: Row, code: int, cursor: Cursor, factor: int, initial: dict[int, Rule]) -> Row:
    """The row after an instruction that sets one rule."""
    what = "a call frame instruction"
    match code:
        case 0x00 | 0x2C | 0x2D:  # DW_CFA_nop. AArch64's two say that the return address is signed.
            return row
        case 0x2E:  # DW_CFA_GNU_args_size
            cursor.uleb(what)
            return row
        case 0x0C | 0x12:  # DW_CFA_def_cfa, and its _sf form
            register = cursor.uleb(what)
            offset = cursor.uleb(what) if code == 0x0C else cursor.sleb(what) * factor
            return row._replace(cfa_register=register, cfa_offset=offset, cfa_expression=None)
        case 0x0D:  # DW_CFA_def_cfa_register
            return row._replace(cfa_register=cursor.uleb(what), cfa_expression=None)
        case 0x0E | 0x13:  # DW_CFA_def_cfa_offset, and its _sf form
            offset = cursor.uleb(what) if code == 0x0E else cursor.sleb(what) * factor
            return row._replace(cfa_offset=offset)
        case 0x0F:  # DW_CFA_def_cfa_expression
            return row._replace(cfa_expression=cursor.take(cursor.uleb(what), what))
    rule: Rule | None
    register = code & 0x3F if code >= 0x80 else cursor.uleb(what)
    match code & 0xC0 or code:
        case 0x80 | 0x05:  # DW_CFA_offset, DW_CFA_offset_extended
            rule = Rule("offset", cursor.uleb(what) * factor)
        case 0x11:  # DW_CFA_offset_extended_sf
            rule = Rule("offset", cursor.sleb(what) * factor)
        case 0x2F:  # DW_CFA_GNU_negative_offset_extended
            rule = Rule("offset", -cursor.uleb(what) * factor)
        case 0x14:  # DW_CFA_val_offset
            rule = Rule("value_offset", cursor.uleb(what) * factor)
        case 0x15:  # DW_CFA_val_offset_sf
            rule = Rule("value_offset", cursor.sleb(what) * factor)
        case 0xC0 | 0x06:  # DW_CFA_restore, DW_CFA_restore_extended
            rule = initial.get(register)
        case 0x07:  # DW_CFA_undefined
            rule = Rule("undefined")
        case 0x08:  # DW_CFA_same_value
            rule = None
        case 0x09:  # DW_CFA_register
            rule = Rule("register", cursor.uleb(what))
        case 0x10:  # DW_CFA_expression
            rule = Rule("expression", 0, cursor.take(cursor.uleb(what), what))
        case 0x16:  # DW_CFA_val_expression
            rule = Rule("value_expression", 0, cursor.take(cursor.uleb(what), what))
        case _:
            raise MalformedFile(f"the call frame instruction {code:#x} is unknown or misplaced")
    rules = {other: kept for other, kept in row.rules.items() if other != register}
    if rule and register <= MAX_REGISTER:
        rules[register] = rule
    return row._replace(rules=rules)


def _signed(value: int) -> int:
    return value - (value >> 63 << 64)


_BINARY_OPERATIONS: dict[int, Callable[[int, int], int]] = {
    0x1A: operator.and_,
    0x1C: operator.sub,
    0x1E: operator.mul,
    0x21: operator.or_,
    0x22: operator.add,
    0x24: lambda value, count: value << min(count, 64),
    0x25: operator.rshift,
    0x26: lambda value, count: _signed(value) >> count,
    0x27: operator.xor,
    0x29: operator.eq,
    0x2A: lambda left, right: _signed(left) >= _signed(right),
    0x2B: lambda left, right: _signed(left) > _signed(right),
    0x2C: lambda left, right: _signed(left) <= _signed(right),
    0x2D: lambda left, right: _signed(left) < _signed(right),
    0x2E: operator.ne,
}


def evaluate(
    expression: bytes,
    order: ByteOrder,
    stack: list[int],
    register: Callable[[int], int],
    memory: Callable[[int], int],
) -> int:
    """A DWARF expression, as PLT stubs, signal frames and realigned stacks have them.

    Raises LookupError if it needs a value that is not known, or an operation that is not here.
    """
    cursor, what = Cursor(expression, order=order), "a call frame expression"
    for _ in range(MAX_EXPRESSION_STEPS):
        if not cursor.left:
            return stack[-1]
        match code := cursor.u8(what):
            case 0x06:  # DW_OP_deref
                value = memory(stack.pop())
            case _ if 0x08 <= code <= 0x0F:  # DW_OP_const1u to DW_OP_const8s
                data = cursor.take(1 << (code - 8 >> 1), what)
                value = int.from_bytes(data, order, signed=bool(code & 1))
            case 0x10 | 0x11:  # DW_OP_constu, DW_OP_consts
                value = cursor.uleb(what) if code == 0x10 else cursor.sleb(what)
            case 0x12 | 0x14:  # DW_OP_dup, DW_OP_over
                value = stack[-1 if code == 0x12 else -2]
            case 0x13:  # DW_OP_drop
                stack.pop()
                continue
            case 0x16:  # DW_OP_swap
                value = stack.pop(-2)
            case 0x23:  # DW_OP_plus_uconst
                value = stack.pop() + cursor.uleb(what)
            case 0x28 | 0x2F:  # DW_OP_bra, DW_OP_skip
                distance = int.from_bytes(cursor.take(2, what), order, signed=True)
                if code == 0x2F or stack.pop():
                    cursor.seek(cursor.offset + distance, what)
                continue
            case _ if 0x30 <= code <= 0x4F:  # DW_OP_lit0 to DW_OP_lit31
                value = code - 0x30
            case _ if 0x70 <= code <= 0x8F:  # DW_OP_breg0 to DW_OP_breg31
                value = register(code - 0x70) + cursor.sleb(what)
            case 0x92:  # DW_OP_bregx
                value = register(cursor.uleb(what)) + cursor.sleb(what)
            case _:
                value = _BINARY_OPERATIONS[code](stack.pop(-2), stack.pop())
        stack.append(value & MAX_U64)
    raise LookupError
