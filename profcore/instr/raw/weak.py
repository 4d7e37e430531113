"""Weak functions that several units define.

The linker keeps one definition, but every unit's data record, and points them all at the counters
of the one that it kept. llvm-profdata adds them all up. So does the runtime when it merges a run
into a `%m` file: see `__llvm_profile_merge_from_buffer` in InstrProfilingMerge.c.
"""

from __future__ import annotations

import numpy as np

from profcore.instr.raw.records import Columns
from profcore.wire.arrays import Array, group_rows, run_starts


def kept_definitions(columns: Columns, section_size: int, counter_size: int) -> Array:
    """For each record, the row of the definition that the linker kept: usually its own."""
    starts, rows = columns.counters_at, np.arange(len(columns.guids))
    if (starts[1:] > starts[:-1]).all():
        return rows
    groups, members = group_rows(starts, columns.guids, columns.names_at)
    if len(members) == len(rows):
        return rows
    # Records are in the order of linking, and the first definition wins. Link-time optimisation
    # can reorder them, so pass over any record that would reach into the next counters.
    bounds = np.unique(np.append(starts, np.uint64(section_size)))
    following = bounds[np.minimum(bounds.searchsorted(starts, "right"), len(bounds) - 1)]
    too_long = columns.counters_sizes * counter_size > following - starts
    order = np.lexsort((too_long, groups))
    kept: Array = order[run_starts(groups[order])][groups]
    return kept
