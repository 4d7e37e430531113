"""The totals and cutoffs by which a compiler tells hot code from cold."""

from collections.abc import Sequence

import numpy as np

from profcore.instr.arrays import peak
from profcore.instr.model import CONTEXT_HASH_BIT, Flags, Summary
from profcore.instr.table import Table
from profcore.wire.cutoffs import compute_cutoffs


def summarize(
    table: Table, flags: Flags, context_sensitive: bool, shares: Sequence[int]
) -> Summary:
    chosen = ~table.is_pseudo()
    if Flags.IR in flags:  # A front-end hash can have the bit by chance.
        chosen &= (table.hashes & CONTEXT_HASH_BIT != 0) == context_sensitive
    counts = table.counts if chosen.all() else table.counts.take(np.flatnonzero(chosen))
    distinct, times = np.unique(counts.flat, return_counts=True)
    frequencies = dict(zip(distinct.tolist(), times.tolist(), strict=True))
    total = sum(count * times for count, times in frequencies.items())
    return Summary(
        functions=len(counts.sizes),
        counters=len(counts.flat),
        max_function_count=peak(counts.firsts()),
        max_count=peak(distinct),
        max_internal_count=peak(np.delete(counts.flat, counts.offsets[:-1])),
        total=total,
        cutoffs=compute_cutoffs(frequencies, total, shares),
    )
