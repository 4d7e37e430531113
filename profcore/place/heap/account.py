"""The parts of a heap profile's account that depend on no source text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from profcore.binary.demangle import display_name
from profcore.heap import codes as heap_codes
from profcore.heap.model import HeapProfile
from profcore.heap.stats import VERDICT_FIELDS
from profcore.place.base import Account
from profcore.place.heap import codes
from profcore.place.heap.contexts import Context
from profcore.place.heap.frames import CallSite
from profcore.symbolize.heap import SymbolizedProfile


def account_before_placing(profile: HeapProfile) -> Account:
    """The total, and the bytes of the contexts that `Contexts` leaves out."""
    if isinstance(profile, SymbolizedProfile):
        total = sum(stats.total_size for raw in profile.raws for _, stats in raw.contexts())
        all_stats = list(profile.chains.values())
        account = Account(total)
        if profile.cut_stacks():
            account.withheld[heap_codes.STACKS_CUT.name] += profile.bytes_without_frames
        else:
            account.outside += profile.bytes_without_frames
    else:
        all_stats = [context.stats for context in profile.contexts.values()]
        account = Account(sum(stats.total_size for stats in all_stats))
    has_fields = profile.fields >= VERDICT_FIELDS
    for stats in all_stats:
        if not (has_fields and stats.alloc_count):
            account.withheld[heap_codes.MISSING_FIELDS.name] += stats.total_size
    return account


def bytes_by_site(contexts: Iterable[Context], account: Account) -> Counter[CallSite]:
    """By allocation site in the workspace. The bytes of contexts without one go into `account`."""
    by_site: Counter[CallSite] = Counter()
    for context in contexts:
        size = context.stats.total_size
        failures = []
        for frame in context.stack:
            if frame.location and frame.location.in_workspace:
                if frame.site:
                    by_site[frame.site] += size
                else:
                    account.withheld[codes.NO_LINE.name] += size
                break
            # A library's frames fail in other ways, and its callers then show its allocations.
            if frame.failure in (codes.OUT_OF_DATE.name, codes.AMBIGUOUS.name):
                account.withheld[frame.failure] += size
                if frame.failure == codes.OUT_OF_DATE.name:
                    account.lost[display_name(frame.symbol)] += size
                break
            if frame.failure:
                failures.append(frame.failure)
        else:
            if failures:
                account.withheld[failures[0]] += size
            else:
                account.outside += size
    return by_site
