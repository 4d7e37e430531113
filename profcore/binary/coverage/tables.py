"""Decoded coverage mappings, as tables whose columns are arrays.

A *body* is what LLVM calls a file id: a function's own text, or one expansion of a macro in it.
A *slot* is a place in one vector of values. Each function owns a range of slots: its constant zero,
then its counters, then its expressions.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from profcore.wire.arrays import Array as Array

Table = TypeVar("Table", bound=tuple[Array, ...])

NONE = -1  # In a column of rows or slots.


class Functions(NamedTuple):
    guid: Array
    hash: Array
    first_slot: Array
    counters: Array  # How many the mapping needs of the profile's record.
    main_body: Array
    has_counters: Array  # Compilers map a function that they did not emit with zeros alone.

    @property
    def is_emitted(self) -> Array:
        """A function with no branches can have the hash 0 too, so that alone does not tell."""
        emitted: Array = self.has_counters | (self.hash != 0)
        return emitted


class Bodies(NamedTuple):
    """Sorted by function."""

    function: Array
    file: Array
    first_region: Array
    regions: Array
    # For a macro: the body that uses it, and where. A function's own text has no parent.
    parent: Array
    use_start: Array
    use_end: Array
    shape: Array  # A checksum of its regions' places and kinds.


class Regions(NamedTuple):
    """Sorted by body."""

    body: Array
    start: Array
    end: Array
    kind: Array
    slot: Array


class Branches(NamedTuple):
    """Sorted by body. A side with no counter has the slot NONE."""

    body: Array
    start: Array
    end: Array
    true: Array
    false: Array


class McdcRegions(NamedTuple):
    """Decisions and their conditions, sorted by body."""

    body: Array
    start: Array
    end: Array
    is_decision: Array
    # A decision's bitmap index and number of conditions, or a condition's two counters, its
    # number, and the numbers of the conditions that follow if it is true and if it is false.
    operands: Array


class Expressions(NamedTuple):
    slot: Array
    left: Array
    right: Array
    # `depth << 1 | adds`. An expression's operands have a lower depth than it has.
    step: Array


class Mappings(NamedTuple):
    functions: Functions
    bodies: Bodies
    regions: Regions
    branches: Branches
    mcdc: McdcRegions
    expressions: Expressions
    slots: int


def take(table: Table, rows: Array | slice) -> Table:
    return type(table)(*(column[rows] for column in table))


def concatenate(tables: Sequence[Table]) -> Table:
    return type(tables[0])(*map(np.concatenate, zip(*tables, strict=True)))


def join_mappings(parts: list[Mappings]) -> Mappings:
    """One set of tables for all. `parts` is used up, to save memory."""
    functions = bodies = regions = slots = 0
    for part in parts:
        _shift(functions, part.bodies.function)
        _shift(bodies, part.functions.main_body, part.regions.body, part.branches.body)
        _shift(bodies, part.mcdc.body)
        _shift(regions, part.bodies.first_region)
        _shift(slots, part.functions.first_slot, part.regions.slot, *part.expressions[:3])
        _shift_present(bodies, part.bodies.parent)
        _shift_present(slots, part.branches.true, part.branches.false)
        functions += len(part.functions.guid)
        bodies += len(part.bodies.file)
        regions += len(part.regions.body)
        slots += part.slots
    tables: list[Any] = list(zip(*(part[:-1] for part in parts), strict=True))
    parts.clear()
    for number in range(len(tables)):
        tables[number] = concatenate(tables[number])
    return Mappings._make((*tables, slots))


def _shift(amount: int, *columns: Array) -> None:
    for column in columns:
        column += amount


def _shift_present(amount: int, *columns: Array) -> None:
    for column in columns:
        column += (column != NONE) * column.dtype.type(amount)
