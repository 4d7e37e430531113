"""One unit's functions: where they are declared, where their code is and what they inline."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from profcore.binary.dwarf import constants as dw
from profcore.binary.dwarf.lines import Row
from profcore.binary.dwarf.model import Declaration, Frame, Place
from profcore.binary.dwarf.ranges import RangeMap, without
from profcore.binary.dwarf.units import Entry, Unit
from profcore.errors import MalformedFile
from profcore.wire.limits import check_limit

# An inlined copy refers to its definition, and that to a declaration. LTO can add a step.
MAX_REFERENCE_CHAIN = 16
MAX_INLINE_DEPTH = 2048

_TAGS = frozenset((dw.TAG_SUBPROGRAM, dw.TAG_INLINED_SUBROUTINE))
_IDENTIFYING = frozenset((dw.AT_LINKAGE_NAME, dw.AT_NAME, dw.AT_DECL_FILE, dw.AT_DECL_LINE))
_NOWHERE = Row(None, 0, 0, 0)


class Identity(NamedTuple):
    linkage_name: str | None = None
    name: str | None = None
    file: str | None = None
    line: int | None = None
    artificial: bool = False


_UNKNOWN = Identity()


class _Scope(NamedTuple):
    """A function's own code, or an inlined copy of it."""

    identity: Identity
    call: Row  # Where it was inlined.
    callees: RangeMap[Entry] | None


class Functions:
    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self._defined: list[int] = []
        self._inlined: defaultdict[int, list[int]] = defaultdict(list)
        self._scopes: dict[Entry, _Scope] = {}
        self._places: dict[tuple[object, ...], list[Place]] = {}
        self._identities: dict[tuple[Unit, int], Identity] = {}
        for offset, parent, abbreviation in unit.walk(_TAGS):
            if abbreviation.tag == dw.TAG_INLINED_SUBROUTINE:
                self._inlined[parent].append(offset)
            elif dw.AT_DECLARATION not in abbreviation.layout.meanings:
                self._defined.append(offset)

    def frames(self, address: int) -> list[Frame]:
        scopes = []
        entry = self._code.get(address)
        while entry is not None:
            scope = self._scopes.get(entry) or self._read_scope(entry)
            scopes.append(scope)
            entry = scope.callees.get(address) if scope.callees else None
        check_limit(len(scopes), MAX_INLINE_DEPTH, "the depth of inlining")
        row = self.unit.lines.row_at(address) if self.unit.lines else None
        if not scopes:
            return [Frame(None, None, *row, None, None, False)] if row else []
        frames = []
        place = row or _NOWHERE
        while scopes:
            (linkage_name, name, file, line, _), call, _ = scopes.pop()
            frames.append(Frame(linkage_name, name, *place, file, line, bool(scopes)))
            place = call
        return frames

    def entry_at(self, address: int) -> Entry | None:
        """Of the function whose own code holds the address."""
        return self._code.get(address)

    @cached_property
    def declarations(self) -> dict[str, list[Declaration]]:
        """By file. A function comes twice if it is both inlined and kept."""
        unit, units = self.unit, (self.unit.name,)
        found = defaultdict(list)
        for offset in self._defined:
            entry = unit.entry(offset)
            linkage_name, name, file, line, artificial = self._identify(unit, entry)
            if file and line and (linkage_name or name):
                inlined, ranges = dw.AT_INLINE in entry.values, tuple(unit.ranges(entry))
                found[file].append(
                    Declaration(linkage_name, name, file, line, artificial, inlined, units, ranges)
                )
        return dict(found)

    def places_of(self, declaration: Declaration) -> list[Place]:
        key = declaration[:4]
        if key not in self._places:
            rows = dict.fromkeys(
                row for copy in self._copies.get(key, ()) for row in self._rows(copy)
            )
            places = (Place(file, line, column) for file, line, column, _ in rows if file and line)
            self._places[key] = list(dict.fromkeys(places))
        return self._places[key]

    def _rows(self, offset: int) -> Iterator[Row]:
        """Those of one copy's own instructions, and of the calls that were inlined into it."""
        unit = self.unit
        callees = [unit.entry(callee) for callee in self._inlined.get(offset, ())]
        yield from map(self._call, callees)
        holes = [span for callee in callees for span in unit.ranges(callee)]
        for span in without(unit.ranges(unit.entry(offset)), holes):
            yield from unit.lines.rows_in(*span) if unit.lines else ()

    @cached_property
    def _copies(self) -> dict[tuple[object, ...], list[int]]:
        copies: defaultdict[tuple[object, ...], list[int]] = defaultdict(list)
        for offset in chain(self._defined, *self._inlined.values()):
            copies[self._identify(self.unit, self.unit.entry(offset))[:4]].append(offset)
        return dict(copies)

    @cached_property
    def _code(self) -> RangeMap[Entry]:
        return self._map(self._defined)

    def _map(self, offsets: list[int]) -> RangeMap[Entry]:
        ranges, entries = self.unit.ranges, map(self.unit.entry, offsets)
        return RangeMap([(start, end, entry) for entry in entries for start, end in ranges(entry)])

    def _read_scope(self, entry: Entry) -> _Scope:
        callees = self._inlined.get(entry.offset)
        scope = self._scopes[entry] = _Scope(
            self._identify(self.unit, entry),
            self._call(entry) if dw.AT_CALL_FILE in entry.values else _NOWHERE,
            self._map(callees) if callees else None,
        )
        return scope

    def _call(self, entry: Entry) -> Row:
        get = entry.values.get
        return Row(
            self.unit.file(get(dw.AT_CALL_FILE)),
            get(dw.AT_CALL_LINE, 0),
            get(dw.AT_CALL_COLUMN, 0),
            get(dw.AT_GNU_DISCRIMINATOR, 0),
        )

    def _identify(self, unit: Unit, entry: Entry, depth: int = 0) -> Identity:
        """What an entry leaves out is in the one that it refers to, perhaps in another unit."""
        if depth > MAX_REFERENCE_CHAIN:
            raise MalformedFile("the debug information's references to a function form a cycle")
        origin = _UNKNOWN
        target = unit.reference(entry, dw.AT_ABSTRACT_ORIGIN)
        if target := target or unit.reference(entry, dw.AT_SPECIFICATION):
            if target not in self._identities:
                other, offset = target
                self._identities[target] = self._identify(other, other.entry(offset), depth + 1)
            origin = self._identities[target]
        values = entry.values
        if _IDENTIFYING.isdisjoint(values):
            return origin
        return Identity(
            unit.string(entry, dw.AT_LINKAGE_NAME) or origin.linkage_name,
            unit.string(entry, dw.AT_NAME) or origin.name,
            unit.file(values.get(dw.AT_DECL_FILE)) or origin.file,
            values.get(dw.AT_DECL_LINE, origin.line),
            bool(values.get(dw.AT_ARTIFICIAL, origin.artificial)),
        )
