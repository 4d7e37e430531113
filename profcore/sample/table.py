"""A sample profile as columns, so that converting a large one builds no object for each line."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice, pairwise
from typing import Any, NamedTuple

import numpy as np

from profcore.sample.model import COPIED_TO_BASE, Context, Function, Functions, Location
from profcore.wire.arrays import Array, offsets_of, stable_order


class Records(NamedTuple):
    """Functions and inlinees. A caller comes before what is inlined into it."""

    depths: Array  # Of inlining: 0 for a top-level record, whose next three columns are 0.
    callers: Array
    places: Array
    names: Array
    totals: Array
    heads: Array
    checksums: Array
    attributes: Array


class Lines(NamedTuple):
    """Sorted by record, then by place."""

    records: Array
    places: Array
    counts: Array


class Targets(NamedTuple):
    lines: Array
    names: Array
    counts: Array


class NameNumbers(dict[str, int]):
    """Numbers each name as it first comes."""

    def __missing__(self, name: str) -> int:
        number = self[name] = len(self)
        return number


@dataclass(eq=False, repr=False)
class SampleTable:
    """Columns refer to names, records and lines by their rows."""

    names: list[str]
    contexts: list[Context]  # Of the top-level records, in the order of their rows.
    records: Records
    lines: Lines
    targets: Targets
    vtables: dict[int, dict[Location, dict[str, int]]] = field(default_factory=dict)  # By record.

    @classmethod
    def of(cls, functions: Functions) -> SampleTable:
        numbers, records = NameNumbers(), list(functions.values())
        calls = [(0, 0, 0, 0)] * len(records)
        places: list[int] = []
        counts: list[int] = []
        targets: list[tuple[int, int, int]] = []
        for row, record in enumerate(records):
            ordered = sorted(record.lines)
            if record.targets:
                for line, place in enumerate(ordered, len(places)):
                    if place in record.targets:
                        for name, count in record.targets[place].items():
                            targets.append((line, numbers[name], count))
            places += ordered
            counts += map(record.lines.__getitem__, ordered)
            if record.inlinees:
                records += record.inlinees.values()
                depth = calls[row][0] + 1
                calls += [(depth, row, place, numbers[name]) for place, name in record.inlinees]
        figures = [(r.total, r.head, r.checksum, r.attributes) for r in records]
        owners = np.arange(len(records)).repeat([len(record.lines) for record in records])
        lines, names, target_counts = _columns(targets, 3, np.uint64)
        return cls(
            list(numbers),
            list(functions),
            Records(*_columns(calls, 4, np.int64), *_columns(figures, 4, np.uint64)),
            Lines(owners, np.array(places, np.int64), np.array(counts, np.uint64)),
            Targets(lines.astype(np.int64), names.astype(np.int64), target_counts),
            {row: record.vtables for row, record in enumerate(records) if record.vtables},
        )

    @cached_property
    def by_depth(self) -> list[Array]:
        """The rows of the top-level records, then those of their inlinees, and so on."""
        depths = self.records.depths
        order, bounds = stable_order(depths), offsets_of(np.bincount(depths, minlength=1))
        return [order[start:end] for start, end in pairwise(bounds.tolist())]

    def functions(self) -> Functions:
        columns, names = self.records, self.names
        places = self.lines.places.tolist()
        pairs = zip(places, self.lines.counts.tolist(), strict=True)
        sizes = np.bincount(self.lines.records, minlength=len(columns.depths))
        records = [
            Function(total, head, dict(islice(pairs, size)), {}, {}, {}, checksum, attributes)
            for total, head, checksum, attributes, size in _rows(*columns[4:], sizes)
        ]
        for line, name, count, row in _rows(*self.targets, self.lines.records[self.targets.lines]):
            records[row].targets.setdefault(places[line], {})[names[name]] = count
        for record, (depth, caller, place, name) in zip(records, _rows(*columns[:4]), strict=True):
            if depth:
                records[caller].inlinees[place, names[name]] = record
        for row, vtables in self.vtables.items():
            records[row].vtables = vtables
        tops = map(records.__getitem__, self.by_depth[0].tolist())
        return dict(zip(self.contexts, tops, strict=True))

    def frequencies(self) -> dict[int, int]:
        """How many lines have each count, outside the inlinees that repeat a top-level record."""
        repeated = np.zeros(len(self.records.depths), bool)
        for rows in self.by_depth[1:]:
            is_copy = self.records.attributes[rows] & COPIED_TO_BASE != 0
            repeated[rows] = is_copy | repeated[self.records.callers[rows]]
        counts = self.lines.counts[~repeated[self.lines.records]]
        return dict(_rows(*np.unique(counts, return_counts=True)))


def _columns(rows: Sequence[tuple[int, ...]], width: int, dtype: type[np.generic]) -> Array:
    return np.fromiter(chain.from_iterable(rows), dtype, width * len(rows)).reshape(-1, width).T


def _rows(*columns: Array) -> Iterator[Any]:
    return zip(*(column.tolist() for column in columns), strict=True)
