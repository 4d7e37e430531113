"""What a function's records say of it as a whole."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from profcore.binary.coverage.counters import WRAPPED
from profcore.binary.demangle import display_name
from profcore.instr.model import NO_SITES, Record, ValueKind
from profcore.place.counts.records import CountsProfile
from profcore.report.model import OperationSize, Target
from profcore.wire.cutoffs import Heat, heat_of

ProfileRecords = Sequence[tuple[CountsProfile, Record]]

UNKNOWN_TARGET = "(code without counters)"
_HOTTEST_FIRST: tuple[Heat, ...] = ("hot", "warm", "cold")
_LARGEST_EXACT_SIZE, _LARGEST_BOUNDED_SIZE = 8, 512


def heat_and_max_count(records: ProfileRecords) -> tuple[Heat | None, int | None]:
    """Each set judges the function by its own summary, and the hottest verdict stands."""
    largest: dict[tuple[CountsProfile, bool], int] = {}
    for runs, record in records:
        key = runs, runs.is_context_sensitive(record)
        largest[key] = largest.get(key, 0) + max(record.counts, default=0)
    total = sum(largest.values())
    if not largest or total >= WRAPPED:
        return None, None
    verdicts = [
        heat_of(count, runs.cutoffs(contexts)) for (runs, contexts), count in largest.items()
    ]
    for heat in _HOTTEST_FIRST:
        if heat in verdicts and (heat == "hot" or None not in verdicts):
            return heat, total
    return None, total


def call_targets(records: ProfileRecords) -> tuple[Target, ...]:
    """Over all of the function's indirect calls, since a profile does not say where each is."""
    if all(record.sites == NO_SITES for _, record in records):
        return ()
    totals: Counter[str] = Counter()
    for runs, record in records:
        for site in record.call_sites:
            for guid, count in site:
                name = runs.profile.name_of(guid) if guid else None
                totals[display_name(name) if name else UNKNOWN_TARGET] += count
    ranked = sorted(totals.items(), key=lambda item: (-item[1], item[0]))
    return tuple(Target(name, count) for name, count in ranked if 0 < count < WRAPPED)


def operation_sizes(records: ProfileRecords) -> tuple[OperationSize, ...]:
    totals: Counter[int] = Counter()
    for _, record in records:
        for site in record.sites[ValueKind.OPERATION_SIZE]:
            for low, count in site:
                totals[low] += count
    ranked = sorted(totals.items(), key=lambda item: (-item[1], item[0]))
    return tuple(OperationSize(low, _high(low), n) for low, n in ranked if 0 < n < WRAPPED)


def _high(low: int) -> int | None:
    """Small sizes and powers of two are kept exactly, and those between them as one range."""
    if low > _LARGEST_BOUNDED_SIZE:
        return None
    is_range = low > _LARGEST_EXACT_SIZE and (low - 1).bit_count() == 1
    return 2 * (low - 1) - 1 if is_range else low
