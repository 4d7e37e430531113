"""The tables that say which attributes each entry has."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from profcore.binary.dwarf import constants as dw
from profcore.binary.dwarf.forms import (
    BYTES,
    FORM_ADDRX,
    FORM_DATA4,
    FORM_IMPLICIT_CONST,
    FORM_INDIRECT,
    FORM_UDATA,
    FORMS,
    TEXT,
    Encoding,
    Layout,
    uleb,
)
from profcore.binary.dwarf.sections import Sections
from profcore.errors import MalformedFile
from profcore.wire.cursor import Cursor
from profcore.wire.limits import check_limit

MAX_ATTRIBUTES = 128

_LEB = rb"[\x80-\xff]{0,9}[\x00-\x7f]"
_ATTRIBUTE = rb"(?!\0)%s(?:\x21%s|(?!\x21)%s)" % (_LEB, _LEB, _LEB)
_ABBREVIATION = re.compile(
    rb"(?!\0)%s(%s[\0\1](?:%s){0,%d})\0\0" % (_LEB, _LEB, _ATTRIBUTE, MAX_ATTRIBUTES)
)
# A value of any other attribute is a number, or is resolved by its meaning.
_MAY_HOLD_BYTES = {
    dw.AT_LOCATION,
    dw.AT_FRAME_BASE,
    dw.AT_CONST_VALUE,
    dw.AT_NAME,
    dw.AT_LINKAGE_NAME,
    dw.AT_COMP_DIR,
    dw.AT_PRODUCER,
    dw.AT_DWO_NAME,
}
_NUMERIC = {code for name, code in vars(dw).items() if name.startswith("AT_")} - _MAY_HOLD_BYTES
_EXTENT = (dw.AT_LOW_PC, FORM_ADDRX), (dw.AT_HIGH_PC, FORM_DATA4)


Field = tuple[int, int, int]  # An attribute, its form, and its value if the form stores none.


class Abbreviation(NamedTuple):
    tag: int
    has_children: bool
    layout: Layout
    # Where its address index is, if a 4-byte length follows that, as in all of clang's DWARF 5.
    extent_at: int | None
    indirect_fields: tuple[Field, ...]  # All its fields if any has DW_FORM_indirect, or else none.

    def layout_at(self, data: bytes, at: int) -> Layout:
        """The layout of the entry whose values start here, with the forms that it gives itself."""
        if not self.indirect_fields:
            return self.layout
        fields, encoding = [], self.layout.encoding
        for attribute, form, constant in self.indirect_fields:
            while form == FORM_INDIRECT:
                form, at = uleb(data, at)
                fields.append((0, FORM_UDATA, 0))  # The form's own number, under no attribute.
                check_limit(len(fields), 3 * MAX_ATTRIBUTES, "the number of an entry's forms")
            fields.append((attribute, form, constant))
            at = _layout((fields[-1],), encoding).read(data, at)[1]
        return _layout(tuple(fields), encoding)


class Abbreviations(dict[int, Abbreviation]):
    """One table, by code, read only as far as it is asked."""

    def __init__(self, sections: Sections, offset: int, encoding: Encoding) -> None:
        self._sections = sections
        self._offset = offset
        self._encoding = encoding

    def __missing__(self, code: int) -> Abbreviation:
        while self._read_one():
            if code in self:
                return self[code]
        raise MalformedFile(f"the debug information uses the undefined abbreviation {code}")

    def all(self) -> Iterator[Abbreviation]:
        yield from list(self.values())
        yield from iter(self._read_one, None)

    def _read_one(self) -> Abbreviation | None:
        data = self._sections.whole(".debug_abbrev")
        if data[self._offset] == 0:
            return None
        match = _ABBREVIATION.match(data, self._offset)
        if not match:
            raise MalformedFile(f"the abbreviation at byte {self._offset:,} is damaged")
        self._sections.charge(".debug_abbrev", match.end() - self._offset)
        code, _ = uleb(data, self._offset)
        found = self[code] = _compile(match[1], self._encoding)
        self._offset = match.end()
        return found


@lru_cache(maxsize=4096)  # Units have a table each, and the tables are much alike.
def _compile(text: bytes, encoding: Encoding) -> Abbreviation:
    cursor = Cursor(text)
    tag, has_children = cursor.uleb("a tag"), cursor.u8("an abbreviation") == 1
    fields = tuple(_fields(cursor))
    layout = _layout(fields, encoding)
    if any(form == FORM_INDIRECT for _, form, _ in fields):
        return Abbreviation(tag, has_children, layout, None, fields)
    return Abbreviation(tag, has_children, layout, _extent_at(fields, encoding), ())


@lru_cache(maxsize=4096)
def _layout(fields: tuple[Field, ...], encoding: Encoding) -> Layout:
    for attribute, form, _ in fields:
        if attribute in _NUMERIC and form in FORMS and FORMS[form][0] in (BYTES, TEXT):
            raise MalformedFile(f"attribute {attribute:#x} cannot have the form {form:#x}")
    return Layout(fields, encoding)


def _extent_at(fields: tuple[Field, ...], encoding: Encoding) -> int | None:
    pairs = [(attribute, form) for attribute, form, _ in fields]
    for index, pair in enumerate(pairwise(pairs)):
        if pair == _EXTENT and len(before := Layout(fields[:index], encoding).steps) == 1:
            return before[0][0].size
    return None


def _fields(cursor: Cursor) -> Iterator[Field]:
    while cursor.left:
        attribute, form = cursor.uleb("an attribute"), cursor.uleb("a form")
        attribute = dw.STANDARD_ATTRIBUTES.get(attribute, attribute)
        constant = cursor.sleb("a constant") if form == FORM_IMPLICIT_CONST else 1
        yield attribute, form, constant
