"""How values are stored, and layouts that read or skip a whole entry in a few steps.

The forms are those of `DWARFFormValue::extractValue`.

The loops here index bytes unchecked, for speed. `sections.Decoding` turns a read past the end
into our error.
"""

from __future__ import annotations

import struct
from collections.abc import Iterable
from typing import Any, NamedTuple

from profcore.errors import MalformedFile
from profcore.wire.cursor import ByteOrder, Cursor

Values = dict[int, Any]
# How to step over an entry: the size of a fixed run with the byte before it, how the field after
# the run is stored, and the same for the rest. The last run has no field after it, and no rest.
Skips = tuple[int, int, "Skips | None"]

# What a value means.
(
    NUMBER, BYTES, ADDRESS, ADDRESS_INDEX, TEXT, STRING_OFFSET, LINE_STRING_OFFSET, STRING_INDEX,
    UNIT_REFERENCE, SECTION_REFERENCE, LIST_INDEX, TYPE_SIGNATURE, SUPPLEMENT_STRING,
    SUPPLEMENT_REFERENCE, UNKNOWN,
) = range(15)  # fmt: skip

# How it is stored: a `struct` code, a size that the unit sets, or one of these.
ULEB, SLEB, BLOCK, BLOCK1, BLOCK2, BLOCK4, CSTRING, THREE_BYTES, NOTHING, INDIRECT = range(10)
_LENGTH_SIZES = {BLOCK1: 1, BLOCK2: 2, BLOCK4: 4}

FORM_DATA4, FORM_UDATA, FORM_INDIRECT, FORM_FLAG_PRESENT = 0x06, 0x0F, 0x16, 0x19
FORM_ADDRX, FORM_IMPLICIT_CONST = 0x1B, 0x21
FORMS: dict[int, tuple[int, str | int]] = {
    0x01: (ADDRESS, "address"),
    0x03: (BYTES, BLOCK2),
    0x04: (BYTES, BLOCK4),
    0x05: (NUMBER, "H"),
    FORM_DATA4: (NUMBER, "I"),
    0x07: (NUMBER, "Q"),
    0x08: (TEXT, CSTRING),
    0x09: (BYTES, BLOCK),
    0x0A: (BYTES, BLOCK1),
    0x0B: (NUMBER, "B"),
    0x0C: (NUMBER, "B"),
    0x0D: (NUMBER, SLEB),
    0x0E: (STRING_OFFSET, "offset"),
    FORM_UDATA: (NUMBER, ULEB),
    0x10: (SECTION_REFERENCE, "reference"),
    0x11: (UNIT_REFERENCE, "B"),
    0x12: (UNIT_REFERENCE, "H"),
    0x13: (UNIT_REFERENCE, "I"),
    0x14: (UNIT_REFERENCE, "Q"),
    0x15: (UNIT_REFERENCE, ULEB),
    FORM_INDIRECT: (UNKNOWN, INDIRECT),  # Each entry gives the form: see `Abbreviation.layout_at`.
    0x17: (NUMBER, "offset"),
    0x18: (BYTES, BLOCK),
    FORM_FLAG_PRESENT: (NUMBER, NOTHING),
    0x1A: (STRING_INDEX, ULEB),
    FORM_ADDRX: (ADDRESS_INDEX, ULEB),
    0x1C: (SUPPLEMENT_REFERENCE, "I"),
    0x1D: (SUPPLEMENT_STRING, "offset"),
    0x1E: (BYTES, "16s"),
    0x1F: (LINE_STRING_OFFSET, "offset"),
    0x20: (TYPE_SIGNATURE, "Q"),
    FORM_IMPLICIT_CONST: (NUMBER, NOTHING),
    0x22: (LIST_INDEX, ULEB),
    0x23: (LIST_INDEX, ULEB),
    0x24: (SUPPLEMENT_REFERENCE, "Q"),
    0x25: (STRING_INDEX, "B"),
    0x26: (STRING_INDEX, "H"),
    0x27: (STRING_INDEX, THREE_BYTES),
    0x28: (STRING_INDEX, "I"),
    0x29: (ADDRESS_INDEX, "B"),
    0x2A: (ADDRESS_INDEX, "H"),
    0x2B: (ADDRESS_INDEX, THREE_BYTES),
    0x2C: (ADDRESS_INDEX, "I"),
    0x1F01: (ADDRESS_INDEX, ULEB),
    0x1F02: (STRING_INDEX, ULEB),
    0x1F20: (SUPPLEMENT_REFERENCE, "offset"),
    0x1F21: (SUPPLEMENT_STRING, "offset"),
}


class Encoding(NamedTuple):
    """What a unit's header says about the sizes of its values."""

    version: int
    offset_size: int
    address_size: int
    order: ByteOrder

    def code(self, storage: str) -> str:
        if storage == "reference":
            storage = "address" if self.version == 2 else "offset"
        size = {"address": self.address_size, "offset": self.offset_size}.get(storage)
        return storage if size is None else "I" if size == 4 else "Q"

    def struct(self, codes: str) -> struct.Struct:
        return struct.Struct(("<" if self.order == "little" else ">") + codes)


def read_length(cursor: Cursor, what: str) -> tuple[int, int]:
    """The length that opens a unit or a table, and the size of the offsets in it."""
    length = cursor.u32(what)
    return (cursor.u64(what), 8) if length == 0xFFFFFFFF else (length, 4)


def uleb(data: bytes, at: int) -> tuple[int, int]:
    """The value, and where the next one starts."""
    first = data[at]
    if first < 0x80:
        return first, at + 1
    second = data[at + 1]
    if second < 0x80:
        return first & 0x7F | second << 7, at + 2
    cursor = Cursor(data, at)
    return cursor.uleb("a number in the debug information"), cursor.offset


def read_varying(storage: int, data: bytes, at: int, order: ByteOrder) -> tuple[int | bytes, int]:
    if storage == ULEB:
        return uleb(data, at)
    cursor, what = Cursor(data, at, order=order), "a value in the debug information"
    value: int | bytes
    if storage == INDIRECT:
        raise MalformedFile("the debug information has an indirect form where none can be")
    if storage == SLEB:
        value = cursor.sleb(what)
    elif storage == CSTRING:
        value = cursor.cstring(what)
    elif storage == THREE_BYTES:
        value = cursor.uint(3, what)
    else:
        size = cursor.uleb(what) if storage == BLOCK else cursor.uint(_LENGTH_SIZES[storage], what)
        value = cursor.take(size, what)
    return value, cursor.offset


class Layout:
    """A list of fields, compiled into runs of fixed size with one varying field after each."""

    __slots__ = ("_order", "constants", "encoding", "meanings", "skips", "steps")

    def __init__(self, fields: Iterable[tuple[int, int, int]], encoding: Encoding) -> None:
        """A field is a key, a form, and its value should the form store none."""
        self.meanings: dict[int, int] = {}
        self.encoding = encoding
        self._order = encoding.order
        self.constants: Values = {}
        # Each run with its keys and `struct` codes, then the storage and key of the next field.
        self.steps: list[tuple[struct.Struct, list[int], list[str], int, int]] = []
        codes: list[str] = []
        keys: list[int] = []
        for key, form, constant in fields:
            if form not in FORMS:
                raise MalformedFile(f"the debug information uses the unknown form {form:#x}")
            self.meanings[key], storage = FORMS[form]
            if isinstance(storage, str):
                codes.append(encoding.code(storage))
                keys.append(key)
            elif storage == NOTHING:
                self.constants[key] = constant
            else:
                self.steps.append((encoding.struct("".join(codes)), keys, codes, storage, key))
                codes, keys = [], []
        self.steps.append((encoding.struct("".join(codes)), keys, codes, NOTHING, 0))
        self.skips: Skips = (self.steps[-1][0].size + 1, NOTHING, None)
        for run, _, _, storage, _ in reversed(self.steps[:-1]):
            self.skips = (run.size + 1, storage, self.skips)

    def read(self, data: bytes, at: int) -> tuple[Values, int]:
        values = self.constants.copy()
        for run, keys, _, storage, key in self.steps:
            if keys:
                for index, value in enumerate(run.unpack_from(data, at)):
                    values[keys[index]] = value
                at += run.size
            if storage == NOTHING:
                break
            if storage == ULEB:
                values[key], at = uleb(data, at)
            elif storage == BLOCK and data[at] < 0x80:
                start, at = at + 1, at + 1 + data[at]
                values[key] = data[start:at]
            else:
                values[key], at = read_varying(storage, data, at, self._order)
        return values, at
