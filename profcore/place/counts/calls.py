"""What a function's records say of it as a whole."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from profcore.binary.coverage.regions import WRAPPED
from profcore.binary.demangle import display_name
from profcore.instr.model import Record, Site, ValueKind
from profcore.place.counts.profiles import CountsProfile
from profcore.report.model import FunctionCounts, LineCounts, OperationSize, Target
from profcore.wire.cutoffs import Heat, heat_of

ProfileRecords = Sequence[tuple[CountsProfile, Record]]

UNKNOWN_TARGET = "(code without counters)"
_FULL_SITE = 16  # Targets. The runtime keeps 24 by default, and kept 16 in older releases.
_HOTTEST_FIRST: tuple[Heat, ...] = ("hot", "warm", "cold")
_LARGEST_EXACT_SIZE, _LARGEST_BOUNDED_SIZE = 8, 512


def heat_and_max_count(records: ProfileRecords) -> tuple[Heat | None, int | None]:
    """Each set judges the function by its own summary, and the hottest verdict stands."""
    largest: dict[tuple[CountsProfile, bool], int] = {}
    for profile, record in records:
        key = profile, profile.is_context_sensitive(record)
        largest[key] = largest.get(key, 0) + max(record.counts, default=0)
    total = sum(largest.values())
    if not largest or total >= WRAPPED:
        return None, None
    verdicts = [
        heat_of(count, profile.cutoffs(contexts)) for (profile, contexts), count in largest.items()
    ]
    for heat in _HOTTEST_FIRST:
        if heat in verdicts and (heat == "hot" or None not in verdicts):
            return heat, total
    return None, total


class CallTargets(NamedTuple):
    """The fields of this name in `LineCounts` and `FunctionCounts`."""

    targets: tuple[Target, ...]
    unlisted_calls: int | None
    targets_partial: bool | None

    def add_to(self, counts: LineCounts | FunctionCounts) -> None:
        counts.targets, counts.unlisted_calls, counts.targets_partial = self


def call_targets(records: ProfileRecords) -> CallTargets:
    """Over all of the function's indirect calls, since a profile does not say where each is."""
    totals: Counter[str] = Counter()
    unlisted = []
    for profile, record in records:
        for site in record.call_sites:
            unlisted.append(_unlisted_calls(profile, record, site))
            for guid, count in site:
                name = profile.profile.name_of(guid) if guid else None
                totals[display_name(name) if name else UNKNOWN_TARGET] += count
    ranked = sorted(totals.items(), key=lambda item: (-item[1], item[0]))
    targets = tuple(Target(name, count) for name, count in ranked if 0 < count < WRAPPED)
    if None in unlisted:
        return CallTargets(targets, None, True)
    return CallTargets(targets, sum(filter(None, unlisted)) or None, None)


def _unlisted_calls(profile: CountsProfile, record: Record, site: Site) -> int | None:
    """How many calls at a site its targets lack, or None if some may be lacking.

    Once a site is full, the runtime drops calls to further targets, and takes one off the rarest
    target for each. See `instrumentTargetValueImpl` in compiler-rt's InstrProfilingValue.c.
    """
    listed = sum(count for _, count in site)
    if len(site) < _FULL_SITE:
        return 0
    if len(record.counts) == 1 and profile.has_counts:  # With no branches, each call gets there.
        return record.counts[0] - listed if listed <= record.counts[0] < WRAPPED else None
    return 0 if listed in record.counts else None


def operation_sizes(records: ProfileRecords) -> tuple[OperationSize, ...]:
    totals: Counter[int] = Counter()
    for _, record in records:
        for site in record.sites[ValueKind.OPERATION_SIZE]:
            for low, count in site:
                totals[low] += count
    ranked = sorted(totals.items(), key=lambda item: (-item[1], item[0]))
    return tuple(OperationSize(low, _high(low), n) for low, n in ranked if 0 < n < WRAPPED)


def _high(low: int) -> int | None:
    """The end of the size bucket that starts at `low`. Inverts `InstrProfGetRangeRepValue`."""
    if low > _LARGEST_BOUNDED_SIZE:
        return None
    is_range = low > _LARGEST_EXACT_SIZE and (low - 1).bit_count() == 1
    return 2 * (low - 1) - 1 if is_range else low
