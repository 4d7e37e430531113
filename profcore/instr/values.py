"""The value profiles of many records, as arrays."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from profcore.errors import MalformedFile
from profcore.instr.model import ValueKind
from profcore.wire.arrays import Array, add_at, group_rows, places_in_runs, scale
from profcore.wire.limits import MAX_U64

KINDS = len(ValueKind)


class Values:
    """(site, value, count) rows, by site. Sites are numbered by record, then by kind."""

    def __init__(self, sites: Array, values: Array, counts: Array) -> None:
        self.sites = sites
        self.values = values
        self.counts = counts

    @classmethod
    def none(cls) -> Values:
        return cls(np.zeros(0, np.int64), np.zeros(0, np.uint64), np.zeros(0, np.uint64))

    @classmethod
    def concatenate(cls, parts: Sequence[Values]) -> Values:
        return cls(
            np.concatenate([part.sites for part in parts]),
            np.concatenate([part.values for part in parts]),
            np.concatenate([part.counts for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.sites)

    def take(self, rows: Array) -> Values:
        return Values(self.sites[rows], self.values[rows], self.counts[rows])

    def shifted(self, sites: int) -> Values:
        return Values(self.sites + sites, self.values, self.counts)

    def scaled(self, weight: int) -> Values:
        return Values(self.sites, self.values, scale(self.counts, weight, MAX_U64))

    def by_site(self) -> Values:
        return self.take(np.argsort(self.sites, kind="stable"))

    def by_count(self) -> Values:
        """Each site by falling count, then by value."""
        return self.take(np.lexsort((self.values, ~self.counts, self.sites)))

    def cut(self, limit: int) -> Values:
        return self.take(places_in_runs(self.sites) < limit)

    def summed(self, new_sites: Array) -> Values:
        """Move each row to its new site, and add up those that then have the same value.

        Every unknown target is 0, yet two in one site are not the same function. They stay
        apart, and the nth largest of one site is added to the nth largest of another.
        """
        unknown = np.flatnonzero(self.values == 0)
        unknown = unknown[np.lexsort((~self.counts[unknown], self.sites[unknown]))]
        numbers, distinct = group_rows(self.values)
        numbers[unknown] = len(distinct) + places_in_runs(self.sites[unknown])
        groups, members = group_rows(new_sites * (len(distinct) + len(unknown)) + numbers)
        counts = add_at(groups, self.counts, len(members), MAX_U64)
        return Values(new_sites[members], self.values[members], counts)


def kinds_of_sites(site_counts: Array) -> Array:
    """`site_counts` has a row for each record and a column for each kind."""
    cells = np.flatnonzero(site_counts)
    return np.repeat(cells % KINDS, site_counts.ravel()[cells])


def check_operation_sizes(values: Values, site_kinds: Array) -> None:
    sizes = values.take(site_kinds[values.sites] == ValueKind.OPERATION_SIZE)
    groups, members = group_rows(sizes.sites, sizes.values)
    if len(members) < len(groups):
        repeated = sizes.values[members[np.bincount(groups).argmax()]]
        raise MalformedFile(f"invalid profile: a site repeats the operation size {repeated}")
