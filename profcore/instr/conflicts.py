"""Records that share a name and a hash, but have different numbers of counters, bytes or sites.

`InstrProfRecord::merge` keeps whichever came first. Here the one with the larger sum wins, so that
the order of the inputs does not matter.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import reduce
from itertools import zip_longest
from operator import and_, or_
from typing import TypeVar

from profcore.instr.model import MAX_COUNT, Record, Site, ValueKind

T = TypeVar("T")
MAX_VALUE_COUNT = 2**64 - 1


def one_for_each_hash(records: Sequence[Record]) -> Sequence[Record]:
    """Combine the records of one name."""
    if len(records) < 2:
        return records
    return [combine(group)[0] for group in _groups(records, lambda record: record.hash)]


def combine(records: Sequence[Record]) -> tuple[Record, list[str]]:
    """Add up what can be added. Also returns what the records disagree about."""
    shapes = _groups(records, lambda record: (len(record.counts), record.is_pseudo))
    kept = min(shapes, key=lambda group: _precedence(_counts(group)))
    mismatches = ["counters"] if len(shapes) > 1 else []

    shapes = _groups(kept, lambda record: len(record.bitmap))
    bitmaps = min(shapes, key=lambda group: (_precedence(_counts(group)), len(group[0].bitmap)))
    mismatches += ["bitmap bytes"] if len(shapes) > 1 else []

    sites = []
    for kind in ValueKind:
        sums = [_sites(group) for group in _groups([record.sites[kind] for record in kept], len)]
        sites.append(min(sums, key=_site_precedence))
        mismatches += ["value sites"] if len(sums) > 1 and "value sites" not in mismatches else []

    return kept[0]._replace(
        counts=_counts(kept),
        bitmap=_bitwise(or_, [record.bitmap for record in bitmaps], 0),
        sites=tuple(sites),
        uniformity=_bitwise(and_, [record.uniformity for record in kept], 0xFF),
    ), mismatches


def _groups(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def _counts(records: Sequence[Record]) -> tuple[int, ...]:
    columns = zip(*(record.counts for record in records), strict=True)
    if records[0].is_pseudo:
        return tuple(map(max, columns))
    return tuple(min(sum(column), MAX_COUNT) for column in columns)


def _precedence(counts: tuple[int, ...]) -> tuple[object, ...]:
    """A sort key: the lowest wins. Real counts beat a record that is only marked hot or warm."""
    return counts[0] > MAX_COUNT, -sum(counts), len(counts), counts


def _site_precedence(sites: tuple[Site, ...]) -> tuple[object, ...]:
    return -sum(count for site in sites for _, count in site), len(sites)


def _sites(records: Sequence[tuple[Site, ...]]) -> tuple[Site, ...]:
    return tuple(_site(copies) for copies in zip(*records, strict=True))


def _site(copies: Sequence[Site]) -> Site:
    """Unknown targets are paired by rank, as in `Values.summed`."""
    totals: Counter[tuple[int, int]] = Counter()
    for site in copies:
        for rank, (value, count) in enumerate(sorted(site, key=lambda pair: (pair[0], -pair[1]))):
            totals[value, 0 if value else rank] += count
    pairs = ((value, min(count, MAX_VALUE_COUNT)) for (value, _), count in totals.items())
    return tuple(sorted(pairs, key=lambda pair: (-pair[1], pair[0])))


def _bitwise(operation: Callable[[int, int], int], rows: Sequence[bytes], neutral: int) -> bytes:
    return bytes(reduce(operation, column) for column in zip_longest(*rows, fillvalue=neutral))
