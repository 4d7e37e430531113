"""The totals and cutoffs by which a compiler tells hot code from cold.

Mirrors `InstrProfSummaryBuilder::addRecord` and `computeDetailedSummary` in
ProfileSummaryBuilder.cpp.
"""

from collections.abc import Sequence

import numpy as np

from profcore.instr.model import CONTEXT_HASH_BIT, Flags, Summary
from profcore.instr.table import Table
from profcore.wire.arrays import peak
from profcore.wire.cutoffs import SCALE, Cutoff
from profcore.wire.limits import MAX_U64


def summarize(
    table: Table, flags: Flags, context_sensitive: bool, shares: Sequence[int]
) -> Summary:
    chosen = ~table.is_pseudo()
    if Flags.IR in flags:  # A front-end hash can have the bit by chance.
        chosen &= (table.hashes & CONTEXT_HASH_BIT != 0) == context_sensitive
    counts = table.counts if chosen.all() else table.counts.take(np.flatnonzero(chosen))
    distinct, times = np.unique(counts.flat, return_counts=True)
    # Descending, and in Python's integers if 64 bits may not hold the total.
    distinct, times = distinct[::-1], times[::-1]
    exact = np.uint64 if peak(distinct) * len(counts.flat) <= MAX_U64 else object
    reached, taken = np.cumsum(distinct.astype(exact) * times.astype(exact)), np.cumsum(times)
    total = peak(reached)

    def cutoff(share: int) -> Cutoff:
        if not (wanted := total * share // SCALE):
            return Cutoff(share, 0, 0)
        last = reached.searchsorted(np.array(wanted, exact))
        return Cutoff(share, int(distinct[last]), int(taken[last]))

    return Summary(
        functions=len(counts.sizes),
        counters=len(counts.flat),
        max_function_count=peak(counts.firsts()),
        max_count=peak(distinct),
        max_internal_count=peak(np.delete(counts.flat, counts.offsets[:-1])),
        total=total,
        cutoffs=tuple(map(cutoff, sorted(shares))),
    )
