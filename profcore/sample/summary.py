"""Figures over a whole profile."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from profcore.sample.combine import add
from profcore.sample.model import (
    COPIED_TO_BASE,
    MAX_COUNT,
    Function,
    Functions,
    Summary,
    base_context,
    with_inlinees,
)
from profcore.wire.cutoffs import compute_cutoffs


def summarize(functions: Functions, *, context_sensitive: bool) -> Summary:
    """Mirrors `SampleProfileSummaryBuilder::computeSummaryForProfiles`.

    Contexts are added up first, or every count would look colder than its code is.
    """
    tops = (by_function(functions) if context_sensitive else functions).values()
    counts: list[int] = []
    for top in tops:
        for record in _counted_once(top):
            counts += record.lines.values()
    return summary_of(Counter(counts), [top.head for top in tops])


def summary_of(frequencies: Mapping[int, int], heads: Sequence[int]) -> Summary:
    """From how many lines have each count, and the top-level records' head counts."""
    total = sum(count * times for count, times in frequencies.items())
    cutoffs = compute_cutoffs(frequencies, total)
    return Summary(
        min(total, MAX_COUNT),
        min(max(frequencies, default=0), MAX_COUNT),
        min(max(heads, default=0), MAX_COUNT),
        sum(frequencies.values()),
        len(heads),
        tuple(c._replace(min_count=min(c.min_count, MAX_COUNT)) for c in cutoffs),
    )


def by_function(functions: Functions) -> Functions:
    """A copy with the contexts of each function added up, and their attributes dropped."""
    result: Functions = {}
    for context, function in functions.items():
        add(result, base_context(context[-1][0]), function)
    for function in result.values():
        for variant in (function, *function.rivals):
            variant.attributes = 0
    return result


def _counted_once(top: Function) -> list[Function]:
    """Every record but the inlinees that repeat a top-level one."""
    records = [top]
    for record in records:
        if record.rivals:
            records += record.rivals
        if record.inlinees:
            for inlinee in record.inlinees.values():
                if not inlinee.attributes & COPIED_TO_BASE:
                    records.append(inlinee)
    return records


def largest_count(function: Function) -> int:
    return max(max(record.lines.values(), default=0) for record in with_inlinees([function]))


def estimate_head(function: Function, *, context_sensitive: bool = False) -> int:
    """The count at a function's first location, as in `getHeadSamplesEstimate` in SampleProf.h."""
    if context_sensitive and function.head:
        return function.head
    first_line = min(function.lines, default=None)
    first_call = min((place for place, _ in function.inlinees), default=None)
    if first_line is not None and (first_call is None or first_line < first_call):
        count = function.lines[first_line]
    else:
        callees = (f for (place, _), f in function.inlinees.items() if place == first_call)
        count = sum(map(estimate_head, callees))
    return count or min(function.total, 1)
