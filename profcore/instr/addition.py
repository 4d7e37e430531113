"""Adding tables up, with a result that depends on neither their order nor their grouping.

The sums are those of `InstrProfRecord::merge` and `scale` in InstrProf.cpp.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from profcore.instr.conflicts import combine
from profcore.instr.model import MAX_COUNT
from profcore.instr.table import Table
from profcore.instr.values import Values
from profcore.wire.arrays import (
    Array,
    Ragged,
    add_at,
    group_rows,
    offsets_of,
    peak,
    scale,
    spread,
)


def weighted(table: Table, weight: int) -> Table:
    if weight == 1 and max(peak(table.counts.flat), peak(table.uniform_counts.flat)) <= MAX_COUNT:
        return table
    counts = scale(table.counts.flat, weight, MAX_COUNT)
    if (pseudo := table.is_pseudo()).any():
        counts = np.where(pseudo.repeat(table.counts.sizes), table.counts.flat, counts)
    uniform_counts = scale(table.uniform_counts.flat, weight, MAX_COUNT)
    return replace(
        table,
        counts=Ragged(counts, table.counts.sizes),
        uniform_counts=Ragged(uniform_counts, table.uniform_counts.sizes),
        values=table.values.scaled(weight),
    )


def add_tables(tables: Sequence[Table]) -> Table:
    """Add the rows that agree in name, hash and shape. The result is sorted by GUID and hash."""
    table = Table.concatenate(tables)
    pseudo = table.is_pseudo()
    shape = (pseudo, *(column.sizes for column in _numbers(table)), *table.site_counts.T)
    groups, members = group_rows(table.guids, table.hashes, *shape)
    if len(members) == len(table):
        table = table.take(members)
        return replace(table, values=table.values.summed(table.values.sites))

    def places(sizes: Array) -> Array:
        """Where each item of a column goes."""
        return spread(offsets_of(sizes[members])[groups], sizes)

    def added(column: Ragged) -> Ragged:
        sizes = column.sizes[members]
        return Ragged(add_at(places(column.sizes), column.flat, sizes.sum(), MAX_COUNT), sizes)

    def folded(column: Ragged, operation: np.ufunc) -> Ragged:
        result = column.take(members)
        if len(column.flat):
            operation.at(result.flat, places(column.sizes), column.flat)
        return result

    counts = added(table.counts)
    if pseudo.any():  # Marks are not added: hot beats warm.
        marks = counts.positions(np.flatnonzero(pseudo[members]))
        counts.flat[marks] = folded(table.counts, np.maximum).flat[marks]
    return Table(
        table.names.take(members),
        table.guids[members],
        table.hashes[members],
        counts,
        folded(table.bitmaps, np.bitwise_or),
        folded(table.uniformity, np.bitwise_and),
        added(table.uniform_counts),
        table.site_counts[members],
        table.values.summed(places(np.diff(table.first_sites))[table.values.sites]),
    )


def add_same_rows(left: Table, right: Table) -> Table | None:
    """The cheap sum of tables with the same rows in the same order, as runs of one build have."""

    def rows(table: Table) -> Iterator[Array]:
        yield from (table.guids, table.hashes, table.site_counts)
        yield from (column.sizes for column in _numbers(table))

    if not all(map(np.array_equal, rows(left), rows(right))):
        return None
    largest = peak(left.counts.flat) + peak(right.counts.flat)
    if largest > MAX_COUNT or len(left.uniform_counts.flat):
        return None
    ours, theirs = left.values, right.values
    apart = Values.concatenate([ours, theirs.shifted(left.first_sites[-1])])
    return replace(
        left,
        counts=Ragged(left.counts.flat + right.counts.flat, left.counts.sizes),
        bitmaps=Ragged(left.bitmaps.flat | right.bitmaps.flat, left.bitmaps.sizes),
        uniformity=Ragged(left.uniformity.flat & right.uniformity.flat, left.uniformity.sizes),
        values=apart.summed(np.concatenate([ours.sites, theirs.sites])),
    )


def _numbers(table: Table) -> tuple[Ragged, ...]:
    return table.counts, table.bitmaps, table.uniformity, table.uniform_counts


def resolve_conflicts(table: Table) -> tuple[Table, dict[str, list[str]]]:
    """Leave one row for each name and hash in a result of `add_tables`, as a file needs.

    Also returns the names of the functions whose rows disagreed, by what they disagreed about.
    """
    repeats = (table.guids[1:] == table.guids[:-1]) & (table.hashes[1:] == table.hashes[:-1])
    conflicting = table.uniform_counts.sizes > 0
    conflicting[1:] |= repeats
    conflicting[:-1] |= repeats
    mismatched: dict[str, list[str]] = {}
    if conflicting.any():
        records = []
        for _, rows in groupby(table.take(np.flatnonzero(conflicting)), key=lambda row: row[:2]):
            record, mismatches = combine(list(rows))
            records.append(record)
            for mismatch in mismatches:
                mismatched.setdefault(mismatch, []).append(record.name)
        table = add_tables([table.take(np.flatnonzero(~conflicting)), Table.of(records)])
    return replace(table, values=table.values.by_count()), mismatched
