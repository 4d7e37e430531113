"""Records as columns, so that merging and writing build no object for each of them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from profcore.instr.model import MAX_COUNT, NO_SITES, Record, Site
from profcore.instr.values import KINDS, Values
from profcore.wire.arrays import Array, Ragged, offsets_of, spread
from profcore.wire.names import decode_name, encode_name, md5_64


@dataclass(eq=False, repr=False)
class Table:
    """One row for each record. Every row has at least one count."""

    names: Ragged
    guids: Array
    hashes: Array
    counts: Ragged
    bitmaps: Ragged
    uniformity: Ragged
    uniform_counts: Ragged  # What a raw GPU profile has in place of `uniformity`.
    site_counts: Array  # A column for each ValueKind.
    values: Values

    @classmethod
    def of(cls, records: Iterable[Record]) -> Table:
        rows = list(records)
        names = [encode_name(record.name) for record in rows]
        kinds = [kind for record in rows for kind in record.sites]
        sites = (site for kind in kinds for site in kind)
        triples = [(number, *pair) for number, site in enumerate(sites) for pair in site]
        numbers, values, counts = np.array(triples, np.uint64).reshape(-1, 3).T
        return cls(
            Ragged.of_bytes(names),
            np.fromiter(map(md5_64, names), np.uint64),
            np.array([record.hash for record in rows], np.uint64),
            Ragged.of([record.counts for record in rows], np.uint64),
            Ragged.of_bytes([record.bitmap for record in rows]),
            Ragged.of_bytes([record.uniformity for record in rows]),
            Ragged.empty(len(rows), np.uint64),
            np.fromiter(map(len, kinds), np.int64).reshape(-1, KINDS),
            Values(numbers.astype(np.int64), values, counts),
        )

    @classmethod
    def concatenate(cls, tables: Sequence[Table]) -> Table:
        if len(tables) < 2:
            return tables[0] if tables else cls.of(())
        shifts = np.cumsum([0, *(table.site_counts.sum() for table in tables[:-1])])
        return cls(
            Ragged.concatenate([table.names for table in tables]),
            np.concatenate([table.guids for table in tables]),
            np.concatenate([table.hashes for table in tables]),
            Ragged.concatenate([table.counts for table in tables]),
            Ragged.concatenate([table.bitmaps for table in tables]),
            Ragged.concatenate([table.uniformity for table in tables]),
            Ragged.concatenate([table.uniform_counts for table in tables]),
            np.concatenate([table.site_counts for table in tables]),
            Values.concatenate([t.values.shifted(n) for t, n in zip(tables, shifts, strict=True)]),
        )

    def __len__(self) -> int:
        return len(self.guids)

    def __iter__(self) -> Iterator[Record]:
        return map(self.record, range(len(self)))

    @cached_property
    def first_sites(self) -> Array:
        """The number of each row's first site, and then the number of sites."""
        return offsets_of(self.site_counts.ravel())[::KINDS]

    def sites_of(self, rows: Array) -> Array:
        return spread(self.first_sites[rows], np.diff(self.first_sites)[rows])

    def is_pseudo(self) -> Array:
        return self.counts.firsts() > MAX_COUNT

    def take(self, rows: Array) -> Table:
        """The given rows, none of them twice."""
        kept_sites = self.sites_of(rows)
        new_sites = np.full(self.first_sites[-1], -1)
        new_sites[kept_sites] = np.arange(len(kept_sites))
        values = Values(new_sites[self.values.sites], self.values.values, self.values.counts)
        return Table(
            self.names.take(rows),
            self.guids[rows],
            self.hashes[rows],
            self.counts.take(rows),
            self.bitmaps.take(rows),
            self.uniformity.take(rows),
            self.uniform_counts.take(rows),
            self.site_counts[rows],
            values.take(values.sites >= 0).by_site(),
        )

    def rows_of(self, guid: int) -> list[int]:
        order, guids = self._by_guid
        wanted = np.uint64(guid)
        first, end = guids.searchsorted(wanted), guids.searchsorted(wanted, "right")
        rows: list[int] = order[first:end].tolist()
        return rows

    @cached_property
    def _by_guid(self) -> tuple[Array, Array]:
        order = np.argsort(self.guids)
        return order, self.guids[order]

    def name(self, row: int) -> str:
        return decode_name(self.names[row].tobytes())

    def record(self, row: int) -> Record:
        return Record(
            self.name(row),
            self.hashes.item(row),
            tuple(self.counts[row].tolist()),
            self.bitmaps[row].tobytes() if len(self.bitmaps.flat) else b"",
            self._sites(row),
            self._uniformity(row),
        )

    def _sites(self, row: int) -> tuple[tuple[Site, ...], ...]:
        first, last = self.first_sites[row : row + 2].tolist()
        if first == last:
            return NO_SITES
        values, counts = self.values.values, self.values.counts
        bounds = np.searchsorted(self.values.sites, np.arange(first, last + 1)).tolist()
        sites = [
            tuple(zip(values[start:end].tolist(), counts[start:end].tolist(), strict=True))
            for start, end in pairwise(bounds)
        ]
        kinds = pairwise(offsets_of(self.site_counts[row]).tolist())
        return tuple(tuple(sites[start:end]) for start, end in kinds)

    def _uniformity(self, row: int) -> bytes:
        if not self.uniform_counts.sizes[row]:
            return self.uniformity[row].tobytes() if len(self.uniformity.flat) else b""
        counts = self.counts[row]
        divergent = self.uniform_counts[row] < counts - counts // 10
        return (~np.packbits(divergent, bitorder="little")).tobytes()
