"""One unit's functions: where they are declared, where their code is and what they inline."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain

from profcore.binary.dwarf import constants as dw
from profcore.binary.dwarf.identities import Identities, Identity
from profcore.binary.dwarf.lines import Row
from profcore.binary.dwarf.model import Copy, Declaration, Frame, Place
from profcore.binary.dwarf.ranges import RangeMap, without
from profcore.binary.dwarf.units import Entry, Unit
from profcore.binary.paths import join
from profcore.wire.limits import check_limit

MAX_INLINE_DEPTH = 2048

_INITIALIZER = "__cxx_global_var_init"
_TAGS = frozenset((dw.TAG_SUBPROGRAM, dw.TAG_INLINED_SUBROUTINE, dw.TAG_IMPORTED_UNIT))
NOWHERE: Row = None, 0, 0, 0

# A function's own code or an inlined copy of it, where it was inlined, and what it inlines.
_Scope = tuple[Identity, Row, RangeMap[int] | None]


class Functions:
    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self._defined: list[int] = []
        self._imports: list[int] = []
        self._inlined: defaultdict[int, list[int]] = defaultdict(list)
        self._scopes: dict[int, _Scope] = {}
        self._places: dict[tuple[object, ...], list[Place]] = {}
        self._identities = Identities(unit)
        for offset, parent, abbreviation in zip(*unit.walk(_TAGS), strict=True):
            if abbreviation.tag == dw.TAG_INLINED_SUBROUTINE:
                self._inlined[parent].append(offset)
            elif abbreviation.tag == dw.TAG_IMPORTED_UNIT:
                self._imports.append(offset)
            elif dw.AT_DECLARATION not in abbreviation.layout.meanings:
                self._defined.append(offset)

    def frames(self, address: int) -> list[Frame]:
        """Mirrors `DWARFUnit::getInlinedChainForAddress`."""
        scopes = []
        offset = self._code.get(address)
        while offset is not None:
            _, _, callees = scope = self._scopes.get(offset) or self._read_scope(offset)
            scopes.append(scope)
            offset = callees.get(address) if callees else None
        check_limit(len(scopes), MAX_INLINE_DEPTH, "the depth of inlining")
        row = self.unit.lines.row_at(address) if self.unit.lines else None
        if not scopes:
            return [Frame(None, None, *row, None, None, False)] if row else []
        frames = []
        place = row or NOWHERE
        while scopes:
            (linkage_name, name, file, line, _), call, _ = scopes.pop()
            frames.append(Frame._make((linkage_name, name, *place, file, line, bool(scopes))))
            place = call
        return frames

    def entry_at(self, address: int) -> Entry | None:
        """Of the function whose own code holds the address."""
        offset = self._code.get(address)
        return None if offset is None else self.unit.entry(offset)

    @cached_property
    def imports(self) -> list[Unit]:
        """The partial units into which `dwz` has moved entries that this unit shares."""
        entries = map(self.unit.entry, self._imports)
        targets = (self.unit.reference(entry, dw.AT_IMPORT) for entry in entries)
        return [unit for unit, _ in filter(None, targets) if unit.is_partial]

    def declarations(self, imported: Iterable[Functions]) -> dict[str, list[Declaration]]:
        """By file. A function comes twice if it is both inlined and kept."""
        units = (self.unit.name,)
        found = defaultdict(list)
        for unit, offset in ((f.unit, offset) for f in (self, *imported) for offset in f._defined):
            entry = unit.entry(offset)
            linkage_name, name, file, line, artificial = self._declared(unit, entry)
            if file and line is not None and (linkage_name or name):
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

    def copies_of(self, declaration: Declaration) -> list[Copy]:
        unit, copies = self.unit, []
        for offset in self._copies.get(declaration[:4], ()):
            callees, calls = [*map(unit.entry, self._inlined.get(offset, ()))], []
            for callee in callees:
                linkage_name, name, *_ = self._identities.of(unit, callee)
                calls.append((self._call(callee)[1], linkage_name or name or ""))
            copies.append(Copy([*self._own_code(offset, callees)], calls))
        return copies

    def lines_of_copies(self, declaration: Declaration) -> list[set[int]]:
        copies = self._copies.get(declaration[:4], ())
        return [{line for _, line, _, _ in self._rows(copy) if line} for copy in copies]

    def _own_code(self, offset: int, callees: list[Entry]) -> Iterator[tuple[int, int]]:
        holes = [span for callee in callees for span in self.unit.ranges(callee)]
        return without(self.unit.ranges(self.unit.entry(offset)), holes)

    def _rows(self, offset: int) -> Iterator[Row]:
        """Those of one copy's own instructions, and of the calls that were inlined into it."""
        unit = self.unit
        callees = [unit.entry(callee) for callee in self._inlined.get(offset, ())]
        yield from map(self._call, callees)
        for span in self._own_code(offset, callees):
            yield from unit.lines.rows_in(*span) if unit.lines else ()

    @cached_property
    def _copies(self) -> dict[tuple[object, ...], list[int]]:
        copies: defaultdict[tuple[object, ...], list[int]] = defaultdict(list)
        for offset in chain(self._defined, *self._inlined.values()):
            copies[self._declared(self.unit, self.unit.entry(offset))[:4]].append(offset)
        return dict(copies)

    @cached_property
    def _code(self) -> RangeMap[int]:
        return self.unit.code_map(self._defined)

    def _read_scope(self, offset: int) -> _Scope:
        unit, callees = self.unit, self._inlined.get(offset)
        entry = unit.entry(offset)
        scope = self._scopes[offset] = (
            self._identities.of(unit, entry),
            self._call(entry) if dw.AT_CALL_FILE in entry.values else NOWHERE,
            unit.code_map(callees) if callees else None,
        )
        return scope

    def _call(self, entry: Entry) -> Row:
        get = entry.values.get
        return (
            self.unit.file(get(dw.AT_CALL_FILE)),
            get(dw.AT_CALL_LINE, 0),
            get(dw.AT_CALL_COLUMN, 0),
            get(dw.AT_GNU_DISCRIMINATOR, 0),
        )

    def _declared(self, unit: Unit, entry: Entry) -> Identity:
        """Clang declares a global's initializer nowhere. We take line 0 of the unit's own file."""
        linkage_name, name, file, line, artificial = self._identities.of(unit, entry)
        if not line and name and name.startswith(_INITIALIZER):
            return linkage_name, name, join(self.unit.skeleton.folder, self.unit.name), 0, True
        return linkage_name, name, file, line or None, artificial
