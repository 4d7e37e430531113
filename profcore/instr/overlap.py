"""How alike two instrumentation profiles are: the figures of `llvm-profdata overlap`.

Each count is taken as a share of its profile's sum. The overlap adds up the smaller of each pair.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from profcore.instr.model import CONTEXT_HASH_BIT, Flags, Record, ValueKind
from profcore.instr.profile import InstrProfile

EDGES = None  # In place of a ValueKind: the function's own counters.
Counted = ValueKind | None
_ALL_COUNTED: tuple[Counted, ...] = (EDGES, *ValueKind)


class Shares(NamedTuple):
    """Of the edge counters, or of one kind of value profile. Shares run from 0 to 1."""

    overlap: float
    base_sum: int
    test_sum: int
    mismatched: float = 0  # These two are shares of `test_sum`.
    only_in_test: float = 0


@dataclass(frozen=True)
class FunctionOverlap:
    name: str
    hash: int
    counters: int
    shares: dict[Counted, Shares]


@dataclass(frozen=True)
class CountsOverlap:
    shares: dict[Counted, Shares]
    overlapping: int  # These three are numbers of the test profile's functions.
    mismatched: int  # Their hashes differ, or their numbers of counters or value sites.
    only_in_test: int
    functions: tuple[FunctionOverlap, ...]  # Those that were asked for.

    @property
    def overlap(self) -> float:
        return self.shares[EDGES].overlap


def overlap(
    base: InstrProfile,
    test: InstrProfile,
    *,
    context_sensitive: bool = False,
    function: str = "",
    value_cutoff: int | None = None,
) -> CountsOverlap:
    """A function is listed if its name holds `function`, or a counter reaches `value_cutoff`."""
    base_records, test_records = (_records(each, context_sensitive) for each in (base, test))
    by_key = {(record.name, record.hash): record for record in base_records}
    names = {record.name for record in base_records}
    pairs, mismatched, only_in_test, idle = [], [], [], 0
    for record in test_records:
        partner = by_key.get((record.name, record.hash))
        if record.name not in names:
            only_in_test.append(record)
        elif not any(record.counts):  # LLVM calls it overlapping, whatever its hash.
            idle += 1
        elif partner and _shape(partner) == _shape(record):
            pairs.append((partner, record))
        else:
            mismatched.append(record)

    shares = {}
    for counted in _ALL_COUNTED:
        found = _shares(counted, pairs, base_records, test_records)
        whole = found.test_sum or 1
        shares[counted] = found._replace(
            mismatched=_sum(counted, mismatched) / whole,
            only_in_test=_sum(counted, only_in_test) / whole,
        )
    listed = (
        _of_function(old, new)
        for old, new in pairs
        if (function and function in new.name)
        or (value_cutoff is not None and max(new.counts) >= value_cutoff)
    )
    return CountsOverlap(shares, len(pairs) + idle, len(mismatched), len(only_in_test), (*listed,))


def _records(profile: InstrProfile, context_sensitive: bool) -> list[Record]:
    """An IR profile can have two records of a function, of which one is context-sensitive."""
    return [
        record
        for record in profile
        if not profile.flags & Flags.IR or bool(record.hash & CONTEXT_HASH_BIT) == context_sensitive
    ]


def _shape(record: Record) -> list[int]:
    return [len(record.counts), *map(len, record.sites)]


def _of_function(base: Record, test: Record) -> FunctionOverlap:
    shares = {each: _shares(each, [(base, test)], [base], [test]) for each in _ALL_COUNTED}
    return FunctionOverlap(test.name, test.hash, len(test.counts), shares)


def _shares(
    counted: Counted, pairs: list[tuple[Record, Record]], base: list[Record], test: list[Record]
) -> Shares:
    base_sum, test_sum = _sum(counted, base), _sum(counted, test)
    if not (base_sum and test_sum):
        return Shares(0, base_sum, test_sum)
    counts = (both for pair in pairs for both in _paired_counts(counted, *pair))
    return Shares(sum(min(a / base_sum, b / test_sum) for a, b in counts), base_sum, test_sum)


def _paired_counts(counted: Counted, base: Record, test: Record) -> Iterator[tuple[int, int]]:
    if counted is None:
        yield from zip(base.counts, test.counts, strict=True)
        return
    for base_site, test_site in zip(base.sites[counted], test.sites[counted], strict=True):
        by_value = dict(base_site)
        yield from ((by_value.get(value, 0), count) for value, count in test_site)


def _sum(counted: Counted, records: Iterable[Record]) -> int:
    if counted is None:
        return sum(sum(record.counts) for record in records)
    return sum(count for record in records for site in record.sites[counted] for _, count in site)
