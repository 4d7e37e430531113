"""The functions and inlined calls of several units, with an array for each attribute."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Sequence

import numpy as np

from profcore.binary.dwarf import constants as dw
from profcore.binary.dwarf import forms
from profcore.binary.dwarf.abbreviations import Abbreviation
from profcore.binary.dwarf.forms import Layout
from profcore.binary.dwarf.units import Entry, Unit
from profcore.wire.arrays import Array, group_rows, integers_at, offsets_of, stable_order, ulebs_at

ABSENT = -1  # In place of a meaning.
_MAX_VALUE = (1 << 63) - 1  # What a column holds. No attribute that we use is ever negative.
_TAGS = frozenset((dw.TAG_SUBPROGRAM, dw.TAG_INLINED_SUBROUTINE))


class Columns:
    """A row for each entry, in order. Positions count through the units' bytes, joined."""

    def __init__(self, units: Sequence[Unit], attributes: Iterable[int]) -> None:
        self.units = units
        self._data = b"".join(unit.data for unit in units)
        self.unit_starts = offsets_of(np.array([len(unit.data) for unit in units]))
        offsets: list[int] = []
        parents: list[int] = []
        shapes: list[Abbreviation] = []
        sizes = []
        for unit in units:
            with unit.sections.decoding:
                walked = unit.walk(_TAGS)
            offsets += walked.offsets
            parents += walked.parents
            shapes += walked.shapes
            sizes.append(len(walked.offsets))
        self.unit_of = np.arange(len(units)).repeat(sizes)
        self.offsets = np.array(offsets, np.int64)
        self.positions = self.offsets + self.unit_starts[self.unit_of]
        self.parents = self.rows_at(self.unit_of, np.array(parents, np.int64))
        self.is_inlined = np.zeros(len(offsets), bool)
        self.values = {attribute: np.zeros(len(offsets), np.int64) for attribute in attributes}
        self.meanings = {key: np.full(len(offsets), ABSENT, np.int8) for key in self.values}

        # Units have their own tables, but equal abbreviations are one object.
        numbers, examples = group_rows(np.fromiter(map(id, shapes), np.int64))
        groups = np.split(stable_order(numbers), offsets_of(np.bincount(numbers))[1:-1])
        starts = ulebs_at(np.frombuffer(self._data, np.uint8), self.positions)[1]
        for example, rows in zip(examples.tolist(), groups, strict=False):
            shape = shapes[example]
            self.is_inlined[rows] = shape.tag == dw.TAG_INLINED_SUBROUTINE
            # With indirect forms, each entry has a layout of its own.
            for some in rows.reshape(-1, 1) if shape.indirect_fields else [rows]:
                self._read(shape.layout_at(self._data, starts.item(some[0])), some, starts[some])

    def rows_at(self, units: Array, offsets: Array) -> Array:
        """The rows at these offsets in these units, or -1 where there is none."""
        positions = self.unit_starts[units] + offsets
        rows = np.minimum(self.positions.searchsorted(positions), len(self.positions) - 1)
        return np.where(
            (self.positions[rows] == positions) & (self.unit_of[rows] == units), rows, -1
        )

    def entry(self, row: int) -> tuple[Unit, Entry]:
        """For what is too rare to be worth reading as a column."""
        unit = self.units[self.unit_of.item(row)]
        return unit, unit.entry(self.offsets.item(row))

    def has(self, attribute: int, rows: Array | slice = slice(None)) -> Array:
        present: Array = self.meanings[attribute][rows] != ABSENT
        return present

    def is_block(self, attribute: int, rows: Array, byte: int) -> Array:
        """Whether the attribute is a block of just this byte, after a one-byte size."""
        found = self.meanings[attribute][rows] == forms.BYTES
        at = self.values[attribute][rows[found]]
        found[found] = integers_at(self._data, at, 2, "little") == 1 | byte << 8
        return np.asarray(found)

    def strings(self, attribute: int, rows: Array) -> list[str | None]:
        columns = self.unit_of, self.meanings[attribute], self.values[attribute]
        data, units = self._data, self.units
        return [
            units[unit].string_of(
                meaning, data[value : data.index(0, value)] if meaning == forms.TEXT else value
            )
            for unit, meaning, value in zip(*(each[rows].tolist() for each in columns), strict=True)
        ]

    def _read(self, layout: Layout, rows: Array, at: Array) -> None:
        """As `Layout.read`, for many entries. The value of text or a block is its position."""
        data, order = self._data, layout.encoding.order
        for attribute in self.values.keys() & layout.meanings.keys():
            self.meanings[attribute][rows] = layout.meanings[attribute]
            self.values[attribute][rows] = layout.constants.get(attribute, 0) & _MAX_VALUE
        for run, keys, codes, storage, last_key in layout.steps:
            offset = 0
            for key, code in zip(keys, codes, strict=True):
                size = struct.calcsize(f"<{code}")
                if key in self.values and size <= 8:
                    self.values[key][rows] = integers_at(data, at + offset, size, order)
                offset += size
            if storage == forms.NOTHING:
                return
            values = at = at + run.size
            if storage == forms.BLOCK:
                at = np.add(*ulebs_at(np.frombuffer(data, np.uint8), at))
            elif storage == forms.ULEB:
                values, at = ulebs_at(np.frombuffer(data, np.uint8), at)
            else:
                read = [forms.read_varying(storage, data, start, order) for start in at.tolist()]
                if isinstance(read[0][0], int):
                    values = np.array([int(value) & _MAX_VALUE for value, _ in read])
                at = np.array([end for _, end in read])
            if last_key in self.values:
                self.values[last_key][rows] = values
