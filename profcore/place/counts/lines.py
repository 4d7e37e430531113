"""Which slots add up to the count at each point of a line, over all copies of the code there.

Copies are the instantiations of a template, and the builds of a function in several units or
programs. Where they all have the same regions, this is llvm-cov's result. Where they differ, as
under `if constexpr` or `#ifdef`, llvm-cov lets one copy's region hide another's. Here each copy is
read by itself, and the counts are then added point by point.

The uses of a macro are pooled as llvm-cov pools them. clang maps the code of each argument to the
macro's text, several times over, so no one use can be read by itself.
"""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from profcore.binary.coverage.regions import CODE, COLUMN, GAP, LINE, SKIPPED
from profcore.binary.coverage.tables import NONE, Array, Mappings, Regions, concatenate, take
from profcore.place.counts.segments import Layout, Nesting
from profcore.wire.arrays import Ragged, group_rows, offsets_of, spread
from profcore.wire.limits import check_limit

MAX_TERMS = 1 << 27


class Copies(NamedTuple):
    """Some bodies, numbered from 0, with their regions."""

    regions: Regions
    family: Array  # The same number for all copies of one function or macro.
    is_function: Array
    has_counters: Array
    shape: Array

    @classmethod
    def of(cls, mappings: Mappings, rows: Array, files: Array) -> Copies:
        """`rows` are bodies that have regions, and `files` has the file of each."""
        bodies = take(mappings.bodies, rows)
        regions = take(mappings.regions, spread(bodies.first_region, bodies.regions))
        regions = regions._replace(body=np.repeat(np.arange(len(rows)), bodies.regions))
        is_function = bodies.parent == NONE
        firsts = offsets_of(bodies.regions)[:-1]
        start, end = regions.start[firsts], regions.end[firsts]
        # `#ifdef` can give one function two heads, so functions that end together are copies too.
        endings, members = group_rows(np.where(is_function, end, -start), files)
        earliest = start[members]
        np.minimum.at(earliest, endings, start)
        families = group_rows(earliest[endings], files, is_function)[0]
        has_counters = mappings.functions.has_counters[bodies.function]
        return cls(regions, families, is_function, has_counters, bodies.shape)

    def only(self, wanted: Array) -> Copies:
        regions = take(self.regions, wanted[self.regions.body])
        regions = regions._replace(body=(np.cumsum(wanted) - 1)[regions.body])
        return Copies(regions, *(column[wanted] for column in self[1:]))


class Terms(NamedTuple):
    """A copy's count at a position is the sum of its slots there."""

    copy: Array
    position: Array
    slot: Array


class Points(NamedTuple):
    """Sorted by file and position. The count at a point is the sum of the slots in its row."""

    file: Array
    position: Array
    row: Array


def line_points(copies: Copies, files: Array) -> tuple[Points, Ragged, Layout]:
    """`files` numbers each copy's file from 0. The first rows of slots are the layout's spans."""
    pooled = Layout(copies.regions, files[copies.regions.body], int(files.max(initial=NONE)) + 1)
    positions, rows = pooled.points(as_files=True)
    slots = Ragged(copies.regions.slot[pooled.members.flat], pooled.members.sizes)

    any_shape = np.zeros(len(files), np.uint64)
    any_shape[copies.family] = copies.shape
    differs = np.zeros(len(files) + 1, bool)  # By family, and False for NONE.
    is_other = copies.shape != any_shape[copies.family]
    differs[copies.family[is_other & copies.is_function]] = True
    # A function that was not emitted is mapped as one region, which ignores even its comments.
    differs &= np.bincount(copies.family, copies.has_counters, len(differs)) > 0
    if differs.any():
        uneven = differs[copies.family] & copies.has_counters
        owners = _Owners(pooled, copies)
        terms = terms_by_copy(copies.only(uneven))
        places = pooled.on_axis(files[uneven][terms.copy], terms.position)
        order = np.argsort(places, kind="stable")
        order = order[owners.at(places[order]) == copies.family[uneven][terms.copy[order]]]
        places, sizes = np.unique(places[order], return_counts=True)

        kept = ~differs[owners.at(positions)]
        positions = np.concatenate((positions[kept], places))
        rows = np.concatenate((rows[kept], len(slots.sizes) + np.arange(len(places))))
        slots = Ragged.concatenate([slots, Ragged(terms.slot[order], sizes)])
        order = np.argsort(positions, kind="stable")
        positions, rows = positions[order], rows[order]
    return Points(*pooled.in_text(positions), rows), slots, pooled


class _Owners:
    """Whose code a position is in. A lambda's lines are its own, and not its function's."""

    def __init__(self, pooled: Layout, copies: Copies) -> None:
        is_code = (pooled.kind != SKIPPED) & (pooled.start < pooled.end)
        self._nesting = Nesting(pooled.start, pooled.end, np.flatnonzero(is_code))
        families = copies.family[copies.regions.body[pooled.members.flat]]
        firsts = pooled.members.offsets[:-1]
        low, high = np.minimum.reduceat(families, firsts), np.maximum.reduceat(families, firsts)
        self._families = np.append(np.where(low == high, low, NONE), np.int64(NONE))

    def at(self, positions: Array) -> Array:
        """The family, or NONE where several share the innermost span."""
        families: Array = self._families[self._nesting.innermost(positions)]
        return families


def terms_by_copy(copies: Copies) -> Terms:
    """Each function's counts at its own points, and wherever code starts in any of its family."""
    layout = Layout(copies.regions, copies.regions.body, len(copies.family))
    places, spans = layout.points()
    owners, positions = layout.in_text(places)

    is_shared = positions & COLUMN != 0
    families, starts = copies.family[owners[is_shared]], positions[is_shared]
    distinct = group_rows(starts, families)[1]
    members = np.argsort(copies.family, kind="stable")
    sizes = np.bincount(copies.family)
    counts = sizes[families[distinct]]
    check_limit(int(counts.sum()), MAX_TERMS, "the number of regions in all copies of a function")
    asked = members[spread(offsets_of(sizes)[families[distinct]], counts)]
    shared = np.sort(layout.on_axis(asked, np.repeat(starts[distinct], counts)))
    around = layout.nesting.innermost(shared)
    is_counted = layout.is_counted(around)

    places = np.concatenate((places[~is_shared], shared[is_counted]))
    spans = np.concatenate((spans[~is_shared], around[is_counted]))
    is_compiled = _discarded_arms(layout, copies).innermost(places) == NONE
    regions = layout.members.take(spans[is_compiled])
    places = np.repeat(places[is_compiled], regions.sizes)
    return Terms(*layout.in_text(places), copies.regions.slot[regions.flat])


class _Spans(NamedTuple):
    copy: Array
    start: Array
    end: Array


def _discarded_arms(layout: Layout, copies: Copies) -> Nesting:
    """The arms of `if constexpr` that each copy left out, which clang 17 and older do not mark.

    Those releases map a discarded first arm as its first token alone, and a discarded `else` not at
    all, so both would take the count around them. Another copy, which kept the arm, gives its span.
    """
    rows = np.flatnonzero((layout.kind != SKIPPED) & (layout.start < layout.end))
    start, end, kind = layout.start[rows], layout.end[rows], layout.kind[rows]
    # An arm is code that a gap leads to.
    at = 1 + np.flatnonzero((kind[1:] == CODE) & (kind[:-1] == GAP) & (end[:-1] == start[1:]))
    owners, starts = layout.in_text(start[at])
    arms = _Spans(owners, starts, starts + (end - start)[at])
    same_arm, examples = group_rows(arms.start, copies.family[owners])
    whole_end = arms.end[examples]
    np.maximum.at(whole_end, same_arm, arms.end)
    whole_end = whole_end[same_arm]
    is_stub = (arms.end < whole_end) & (arms.start >> LINE == arms.end >> LINE)
    stubs = np.flatnonzero(is_stub)
    discarded = [take(arms._replace(end=whole_end), stubs)]

    else_arms: defaultdict[int, set[tuple[int, int]]] = defaultdict(set)
    for stub in stubs[stubs + 1 < len(at)].tolist():
        gap = at[stub] + 1
        if (
            at[stub + 1] == gap + 1
            and start[gap] - start[gap - 1] <= whole_end[stub] - starts[stub]
        ):
            else_arms[same_arm.item(stub)].add((starts.item(stub + 1), arms.end.item(stub + 1)))
    if else_arms:
        present = set(zip(owners.tolist(), starts.tolist(), strict=True))
        kept_first = np.flatnonzero(np.isin(same_arm, list(else_arms)) & (arms.end == whole_end))
        missing = [
            (owners.item(arm), arms.end.item(arm), else_end)
            for arm in kept_first.tolist()
            for else_start, else_end in else_arms[same_arm.item(arm)]
            if (owners.item(arm), else_start) not in present
        ]
        discarded.append(_Spans(*np.array(missing, np.int64).reshape(-1, 3).T))

    spans = concatenate(discarded)
    start, end = layout.on_axis(spans.copy, spans.start), layout.on_axis(spans.copy, spans.end)
    order = np.lexsort((-end, start))
    return Nesting(start, end, order[(start[order] > NONE) & (start[order] < end[order])])
