"""The frames at many addresses at once. They are those that `Functions.frames` gives one by one."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property, partial
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from profcore.binary.dwarf import constants as dw
from profcore.binary.dwarf import forms
from profcore.binary.dwarf.columns import ABSENT, Columns
from profcore.binary.dwarf.functions import MAX_INLINE_DEPTH, NOWHERE
from profcore.binary.dwarf.identities import IDENTIFYING, UNKNOWN, Identities, Identity, check_chain
from profcore.binary.dwarf.lines import Row
from profcore.binary.dwarf.model import Frame
from profcore.binary.dwarf.units import Unit
from profcore.wire.arrays import Array, integers_at
from profcore.wire.limits import MAX_U64, check_limit

BYTES_AT_ONCE = 1 << 20  # Of units, so that the arrays stay in the processor's cache.
_CALL = (dw.AT_CALL_FILE, dw.AT_CALL_LINE, dw.AT_CALL_COLUMN, dw.AT_GNU_DISCRIMINATOR)
_ORIGINS = (dw.AT_ABSTRACT_ORIGIN, dw.AT_SPECIFICATION)
_EXTENT = (dw.AT_LOW_PC, dw.AT_HIGH_PC, dw.AT_RANGES)

_frame = partial(tuple.__new__, Frame)


class Found(NamedTuple):
    frames: dict[int, list[Frame]]
    with_frame_base: list[int]  # The addresses whose function has the register as its frame base.


def frames_at(addresses: dict[Unit, list[int]], register: int | None) -> Found:
    """The addresses are listed under their compile units."""
    found = Found({}, [])
    units: dict[Unit, list[int]] = {}
    size = 0
    for number, (unit, inside) in enumerate(addresses.items(), 1):
        units[unit] = inside
        size += unit.size
        if size >= BYTES_AT_ONCE or number == len(addresses):
            batch = _Batch(units)
            found.frames.update(zip(chain(*units.values()), batch.frames(), strict=True))
            if register is not None:
                found.with_frame_base.extend(batch.with_frame_base(register))
            units, size = {}, 0
    return found


class _Batch:
    def __init__(self, addresses: dict[Unit, list[int]]) -> None:
        self._addresses = addresses
        self._units = units = list(addresses)
        attributes = (
            *IDENTIFYING,
            *_CALL,
            *_ORIGINS,
            *_EXTENT,
            dw.AT_DECLARATION,
            dw.AT_FRAME_BASE,
        )
        self._entries = Columns(units, attributes)
        self._files = [unit.lines.files if unit.lines else {} for unit in units]
        self._one_by_one = {unit: Identities(unit) for unit in units}
        self._flat = np.fromiter(chain(*addresses.values()), np.uint64)
        self._by_depth = list(self._scopes())

    def frames(self) -> list[list[Frame]]:
        places: list[Row | None] = []
        for unit, addresses in self._addresses.items():
            places += unit.lines.rows_at(addresses) if unit.lines else [None] * len(addresses)
        frames: list[list[Frame]] = [[] for _ in places]
        # From the innermost frames out. The place in a caller is that of the inlined call.
        for depth, (numbers, rows) in reversed(list(enumerate(self._by_depth))):
            inlined = (depth > 0,)
            found = zip(numbers.tolist(), self._identities(rows), self._calls(rows), strict=True)
            for number, identity, call in found:
                place, places[number] = places[number] or NOWHERE, call
                frames[number].append(_frame(identity[:2] + place + identity[2:4] + inlined))
        return [
            each or ([Frame(None, None, *place, None, None, False)] if place else [])
            for each, place in zip(frames, places, strict=True)
        ]

    def with_frame_base(self, register: int) -> Iterator[int]:
        for numbers, rows in self._by_depth[:1]:
            chosen = self._entries.is_block(dw.AT_FRAME_BASE, rows, dw.OP_REG0 + register)
            yield from self._flat[numbers[chosen]].tolist()

    def _scopes(self) -> Iterator[tuple[Array, Array]]:
        """At each depth of inlining: which addresses reach it, and the entry that holds each."""
        entries = self._entries
        ordered, ranks = np.unique(self._flat, return_inverse=True)
        numbers = np.arange(len(ranks))
        # An address looks among the functions of its unit, then among the calls of its scope.
        scopes = np.arange(len(self._units)).repeat(list(map(len, self._addresses.values())))
        rows = np.flatnonzero(~entries.is_inlined & ~entries.has(dw.AT_DECLARATION))
        owners, depth = entries.unit_of, 0
        while len(rows):
            rows, starts, ends = self._ranges(rows)
            order = np.lexsort((starts, owners[rows]))
            rows, bases = rows[order], owners[rows[order]] * (len(ordered) + 1)
            # A key is a scope and an address's rank, so one search serves all scopes. As in
            # `RangeMap`, the range that starts first wins.
            firsts = np.append(bases + ordered.searchsorted(starts[order]), np.iinfo(np.int64).max)
            reached = np.maximum.accumulate(bases + ordered.searchsorted(ends[order]))
            keys = scopes * (len(ordered) + 1) + ranks[numbers]
            found = reached.searchsorted(keys, "right")
            inside = firsts[found] <= keys
            numbers, scopes = numbers[inside], rows[found[inside]]
            yield numbers, scopes
            depth += bool(len(numbers))
            check_limit(depth, MAX_INLINE_DEPTH, "the depth of inlining")
            is_scope = np.zeros(len(owners) + 1, bool)  # The last is for entries with no parent.
            is_scope[scopes] = True
            owners = entries.parents
            rows = np.flatnonzero(entries.is_inlined & is_scope[owners])

    def _ranges(self, rows: Array) -> tuple[Array, Array, Array]:
        """The row, start and end of each range of these entries, as `Unit.ranges` gives them."""
        entries = self._entries
        has_range = entries.has(dw.AT_LOW_PC, rows) & entries.has(dw.AT_HIGH_PC, rows)
        is_list = entries.has(dw.AT_RANGES, rows)
        is_usual = has_range & ~is_list & (entries.meanings[dw.AT_HIGH_PC][rows] == forms.NUMBER)
        usual, code = rows[is_usual], self._units[0].table.code
        starts = self._low_pcs[usual]
        ends = starts + entries.values[dw.AT_HIGH_PC][usual].view(np.uint64)
        kept = (starts >= code.start) & (starts < code.stop)
        others = []
        for row in rows[(has_range | is_list) & ~is_usual].tolist():
            unit, entry = entries.entry(row)
            others += [(row, start, min(end, MAX_U64)) for start, end in unit.ranges(entry)]
        more = np.array(others, np.uint64).reshape(-1, 3).T
        rows = np.append(usual[kept], more[0].astype(np.int64))
        order = np.argsort(rows, kind="stable")
        return (
            rows[order],
            np.append(starts[kept], more[1])[order],
            np.append(ends[kept], more[2])[order],
        )

    @cached_property
    def _low_pcs(self) -> Array:
        entries = self._entries
        addresses = entries.values[dw.AT_LOW_PC].view(np.uint64)
        rows = np.flatnonzero(entries.meanings[dw.AT_LOW_PC] == forms.ADDRESS_INDEX)
        bounds = entries.unit_of[rows].searchsorted(np.arange(len(self._units) + 1)).tolist()
        for unit, (first, end) in zip(self._units, pairwise(bounds), strict=True):
            skeleton, own = unit.skeleton, rows[first:end]
            _, _, size, order = skeleton.encoding
            at = skeleton.root.values.get(dw.AT_ADDR_BASE, 0) + size * addresses[own]
            addresses[own] = integers_at(skeleton.sections.whole(".debug_addr"), at, size, order)
        return addresses

    def _calls(self, rows: Array) -> list[Row]:
        entries = self._entries
        files = self._paths(dw.AT_CALL_FILE, rows)
        has_file = entries.has(dw.AT_CALL_FILE, rows)
        numbers = ((entries.values[key][rows] * has_file).tolist() for key in _CALL[1:])
        return list(zip(files, *numbers, strict=True))

    def _paths(self, attribute: int, rows: Array) -> list[str | None]:
        entries, files = self._entries, self._files
        indexes = np.where(entries.has(attribute, rows), entries.values[attribute][rows], -1)
        pairs = zip(entries.unit_of[rows].tolist(), indexes.tolist(), strict=True)
        return [files[unit].get(index) for unit, index in pairs]

    def _identities(self, rows: Array, depth: int = 0) -> list[Identity]:
        """As `Identities.of`, which still handles the references into other units."""
        check_chain(depth)
        entries = self._entries
        distinct, numbers = np.unique(rows, return_inverse=True)
        origins, is_foreign = self._origins(distinct)
        found = [UNKNOWN] * len(distinct)
        if len(inheriting := np.flatnonzero(origins >= 0)):
            inherited = self._identities(origins[inheriting], depth + 1)
            for number, identity in zip(inheriting.tolist(), inherited, strict=True):
                found[number] = identity
        naming = np.flatnonzero(np.any([entries.has(key, distinct) for key in IDENTIFYING], axis=0))
        own = distinct[naming]
        for number, linkage_name, name, file, line, has_line in zip(
            naming.tolist(),
            entries.strings(dw.AT_LINKAGE_NAME, own),
            entries.strings(dw.AT_NAME, own),
            self._paths(dw.AT_DECL_FILE, own),
            entries.values[dw.AT_DECL_LINE][own].tolist(),
            entries.has(dw.AT_DECL_LINE, own).tolist(),
            strict=True,
        ):
            origin = found[number]
            line = line if has_line else origin[3]
            found[number] = (
                linkage_name or origin[0],
                name or origin[1],
                file or origin[2],
                line,
                False,
            )
        for number in np.flatnonzero(is_foreign).tolist():
            unit, entry = entries.entry(distinct.item(number))
            found[number] = self._one_by_one[unit].of(unit, entry, depth)
        return list(map(found.__getitem__, numbers.tolist()))

    def _origins(self, rows: Array) -> tuple[Array, Array]:
        """The row that each refers to, or -1, and whether it refers to an entry that has no row."""
        entries = self._entries
        is_abstract = entries.has(dw.AT_ABSTRACT_ORIGIN, rows)
        meanings, offsets = (
            np.where(is_abstract, *(column[key][rows] for key in _ORIGINS))
            for column in (entries.meanings, entries.values)
        )
        origins = entries.rows_at(entries.unit_of[rows], offsets)
        origins[meanings != forms.UNIT_REFERENCE] = -1
        return origins, (meanings != ABSENT) & (origins < 0)
