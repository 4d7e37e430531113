"""Fitting added-up statistics into the fields of a file, and saying what does not fit."""

from __future__ import annotations

from dataclasses import replace
from operator import itemgetter

from profcore.heap import codes
from profcore.heap.merge import MergedProfile, TableProfile, merged
from profcore.heap.model import HeapProfile
from profcore.heap.stats import (
    FIELD_LIMITS,
    HISTOGRAM_FIELDS,
    SUMMED,
    Stats,
    field_list,
    stats_of,
    weighted,
)
from profcore.problems import Problem
from profcore.wire.limits import MAX_U64


def storable(profile: HeapProfile, wanted: frozenset[int]) -> tuple[MergedProfile, list[Problem]]:
    """The profile with those of the `wanted` fields that are known, each within its width."""
    profile = merged(profile)
    problems = []
    fields = wanted & (profile.fields | HISTOGRAM_FIELDS)
    if wanted - fields:
        message = f"not every input records {field_list(wanted - fields)}, so they are left out"
        problems.append(codes.MISSING_FIELDS.problem(None, message))

    if isinstance(profile, TableProfile):  # Its run's fields hold every value.
        return TableProfile(profile.table(), fields), problems

    every = [context.stats for context in profile.contexts.values()]
    if any(stats.histogram for stats in every):
        message = "access histograms are left out: only raw files can hold them"
        problems.append(codes.DATA_LOST.problem(None, message, remedy="Keep the raw files."))

    largest = {field: max(map(itemgetter(field), every), default=0) for field in fields}
    too_large = {field for field, value in largest.items() if value > FIELD_LIMITS[field]}
    if too_large:
        message = (
            f"{field_list(too_large)} overflowed; those contexts were scaled down, "
            "which keeps their averages"
        )
        problems.append(codes.OVERFLOW.problem(None, message))

    accesses = profile.data_accesses
    if any(access.total > MAX_U64 for access in accesses.sampled.values()):
        problems.append(codes.OVERFLOW.problem(None, "data access counts overflowed and were cut"))
        cut = {k: a._replace(total=min(a.total, MAX_U64)) for k, a in accesses.sampled.items()}
        accesses = replace(accesses, sampled=cut)

    contexts = profile.contexts
    if too_large or any(largest.get(field) for field in HISTOGRAM_FIELDS):
        contexts = {s: c._replace(stats=_fitted(c.stats, fields)) for s, c in contexts.items()}
    return MergedProfile(contexts, profile.calls, fields, accesses), problems


def _fitted(stats: Stats, fields: frozenset[int]) -> Stats:
    """A histogram's size and pointer are cleared, because LLVM 19 would follow the pointer."""
    for field in fields.intersection(SUMMED):
        if stats.values[field] > FIELD_LIMITS[field]:
            stats = weighted(stats, FIELD_LIMITS[field], over=stats.values[field])
    values = stats.values
    return stats_of((field, values[field]) for field in fields - HISTOGRAM_FIELDS)
