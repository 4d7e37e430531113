"""The index of a build: which slots make each line's count, each condition's and each function's.

It depends on the binaries alone. With it, a profile takes a few array operations: see `figures`.
The same code indexes one file for the editor, and every file for the lists and exports.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Generic, NamedTuple

import numpy as np

from profcore.binary.coverage.regions import LINE
from profcore.binary.coverage.tables import (
    NONE,
    Array,
    Branches,
    Mappings,
    Table,
    concatenate,
    take,
)
from profcore.place.counts.catalog import Catalog
from profcore.place.counts.lines import Copies, line_points
from profcore.wire.arrays import Ragged, group_rows, offsets_of, run_starts, spread
from profcore.wire.steps import Job

REGIONS_PER_STEP = (
    40_000  # Files are indexed in batches of about this size, with a pause after each.
)


class Lines(NamedTuple):
    """A line's count is the largest of some slots: the next `points` of `Index.point_slots`."""

    line: Array
    points: Array


class Conditions(NamedTuple):
    """Each where it is written, added up over all copies. A side that none counts is NONE."""

    line: Array
    true: Array
    false: Array


class Definitions(NamedTuple):
    """A function as written. Its copies are the next `copies` of `Index.copies`."""

    calls: Array
    copies: Array
    is_template: Array  # Whether its copies have several names.


class Users(NamedTuple):
    """The functions that have code in a file, be it only a macro's. Sorted within each file."""

    function: Array


@dataclass(eq=False)
class ByFile(Generic[Table]):
    table: Table
    bounds: Array

    def rows(self, file: int) -> slice:
        return slice(self.bounds.item(file), self.bounds.item(file + 1))


@dataclass(eq=False)
class Index:
    catalog: Catalog
    files: dict[Path, int]
    # Sums of slots. Each has a slot itself: they follow the catalog's, in order.
    sums: Ragged
    lines: ByFile[Lines]
    point_slots: Array
    conditions: ByFile[Conditions]
    definitions: ByFile[Definitions]
    copies: Array
    users: ByFile[Users]


class FileBodies:
    """The bodies of the functions that are shown, by file."""

    def __init__(
        self, catalog: Catalog, mappings: Mappings, paths: Sequence[Path], hidden: Array
    ) -> None:
        self.catalog, self.mappings = catalog, mappings
        self.files = {path: number for number, path in enumerate(paths)}
        bodies = mappings.bodies
        numbers = np.array([self.files.get(f, NONE) for f in catalog.files], np.int64)  # type: ignore[arg-type]
        files = numbers[bodies.file]
        rows = np.flatnonzero((files != NONE) & (bodies.regions > 0) & ~hidden[bodies.function])
        self.rows = rows[np.argsort(files[rows], kind="stable")]
        self.bounds = offsets_of(np.bincount(files[rows], minlength=len(paths)))

    def of_file(self, file: int) -> Array:
        return self.rows[self.bounds[file] : self.bounds[file + 1]]


def needless_dummies(catalog: Catalog) -> Array:
    """A unit maps a function that it saw and did not emit. A real record replaces that dummy."""
    groups = catalog.same_name
    is_emitted = np.zeros(len(groups), bool)
    is_emitted[groups[catalog.functions.has_counters]] = True
    hidden: Array = is_emitted[groups] & ~catalog.functions.has_counters
    return hidden


def build_index(shown: FileBodies) -> Job[Index]:
    """It yields between batches of files."""
    catalog, mappings = shown.catalog, shown.mappings
    sums = _Sums(catalog.slots)
    lines, conditions = _Builder[Lines](), _Builder[Conditions]()
    definitions, users = _Builder[Definitions](), _Builder[Users]()
    point_slots, copies = [], []

    sizes = offsets_of(mappings.bodies.regions[shown.rows])[shown.bounds[:-1]]
    firsts = run_starts(sizes // REGIONS_PER_STEP).tolist() or [0]
    for first, end in pairwise([*firsts, len(shown.files)]):
        count = end - first
        rows = shown.rows[shown.bounds[first] : shown.bounds[end]]
        files = np.repeat(np.arange(count), np.diff(shown.bounds[first : end + 1]))

        points, terms, _ = line_points(Copies.of(mappings, rows, files), files)
        point_slots.append(sums.slots_of(terms, points.row))
        heads = run_starts(points.file << LINE | points.position >> LINE)
        table = Lines(points.position[heads] >> LINE, np.diff(heads, append=len(points.row)))
        lines.add(table, points.file[heads], count)

        branches, owners = branches_of(mappings, rows)
        groups, examples = same_conditions(branches, files[owners])
        sides = (sums.of_groups(groups, side, len(examples)) for side in branches[3:])
        written = Conditions(branches.start[examples] >> LINE, *sides)
        conditions.add(written, files[owners[examples]], count)

        functions = mappings.bodies.function[rows]
        is_main = catalog.functions.main_body[functions] == rows
        defined, members, homes = _definitions(catalog, functions[is_main], files[is_main], sums)
        definitions.add(defined, homes, count)
        copies.append(members)

        distinct = run_starts(files << 32 | functions)
        users.add(Users(functions[distinct]), files[distinct], count)
        yield
    return Index(
        catalog,
        shown.files,
        sums.result(),
        lines.result(),
        np.concatenate(point_slots),
        conditions.result(),
        definitions.result(),
        np.concatenate(copies),
        users.result(),
    )


def branches_of(mappings: Mappings, bodies: Array) -> tuple[Branches, Array]:
    """Those that have a counter, and for each the place of its body among `bodies`."""
    wanted = bodies.astype(mappings.branches.body.dtype)
    firsts = mappings.branches.body.searchsorted(wanted)
    sizes = mappings.branches.body.searchsorted(wanted, "right") - firsts
    branches = take(mappings.branches, spread(firsts, sizes))
    counted = (branches.true != NONE) | (branches.false != NONE)
    return take(branches, counted), np.repeat(np.arange(len(bodies)), sizes)[counted]


def repeats_of(branches: Branches) -> Array:
    """All conditions in a macro's argument are mapped to the parameter. This numbers them apart."""
    order = np.lexsort((branches.end, branches.start, branches.body))
    is_new = np.zeros(len(order), bool)
    for column in branches[:3]:
        is_new[run_starts(column[order])] = True
    places = np.arange(len(order))
    repeats = np.empty(len(order), np.int64)
    repeats[order] = places - np.maximum.accumulate(places * is_new)
    return repeats


def same_conditions(branches: Branches, texts: Array) -> tuple[Array, Array]:
    """Number the conditions as written, in order of text and place. Also gives one row of each."""
    lines = texts << LINE | branches.start >> LINE
    return group_rows(lines, branches.start, branches.end, repeats_of(branches))


def _definitions(
    catalog: Catalog, functions: Array, files: Array, sums: _Sums
) -> tuple[Definitions, Array, Array]:
    """Functions that start at one place are one definition. Also gives its copies and file."""
    starts = catalog.start[functions]
    groups, examples = group_rows(files << LINE | starts >> LINE, starts)
    # rustc maps a generic function that its own crate does not use under a made-up name.
    has_counters = catalog.functions.has_counters[functions]
    is_real = has_counters | (np.bincount(groups, has_counters)[groups] == 0)
    order = np.flatnonzero(is_real)[np.argsort(groups[is_real], kind="stable")]
    copies = Ragged(functions[order], np.bincount(groups[order]))
    is_template = np.zeros(len(examples), bool)
    for group in np.flatnonzero(copies.sizes > 1).tolist():
        is_template[group] = len({catalog.names[copy] for copy in copies[group].tolist()}) > 1
    calls = sums.of_groups(groups[order], catalog.entry_slot[copies.flat], len(examples))
    return Definitions(calls, copies.sizes, is_template), copies.flat, files[examples]


class _Sums:
    """Hands out a slot for each sum. A sum of one slot is that slot."""

    def __init__(self, first_slot: int) -> None:
        self._next_slot = first_slot
        self._parts = [Ragged.empty(0, np.int32)]

    def slots_of(self, terms: Ragged, rows: Array) -> Array:
        """A slot for the sum of each of these rows. An empty one gets NONE."""
        slots = np.append(terms.flat, np.int32(NONE))[terms.offsets[:-1]]
        slots[terms.sizes == 0] = NONE
        is_wanted = np.zeros(len(slots), bool)
        is_wanted[rows] = True
        several = np.flatnonzero(is_wanted & (terms.sizes > 1))
        slots[several] = self._next_slot + np.arange(len(several))
        self._next_slot += len(several)
        self._parts.append(Ragged(terms.flat[terms.positions(several)], terms.sizes[several]))
        found: Array = slots[rows]
        return found

    def of_groups(self, groups: Array, slots: Array, count: int) -> Array:
        groups, slots = groups[slots != NONE], slots[slots != NONE]
        sizes = np.bincount(groups, minlength=count)
        return self.slots_of(
            Ragged(slots[np.argsort(groups, kind="stable")], sizes), np.arange(count)
        )

    def result(self) -> Ragged:
        return Ragged.concatenate(self._parts)


class _Builder(Generic[Table]):
    """Gathers a table batch by batch, in the narrowest columns that hold it."""

    def __init__(self) -> None:
        self._tables: list[Table] = []
        self._sizes: list[Array] = []

    def add(self, table: Table, files: Array, file_count: int) -> None:
        narrow = (c.astype(np.int32) if c.itemsize > 4 else c for c in table)
        self._tables.append(type(table)(*narrow))
        self._sizes.append(np.bincount(files, minlength=file_count))

    def result(self) -> ByFile[Table]:
        return ByFile(concatenate(self._tables), offsets_of(np.concatenate(self._sizes)))
