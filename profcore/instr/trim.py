"""What is left out of a merge when it is written."""

from __future__ import annotations

from dataclasses import dataclass, replace

from profcore.instr.model import Trace
from profcore.instr.profile import InstrProfile
from profcore.instr.traces import MAX_TRACE_LENGTH, MAX_TRACES


@dataclass(frozen=True)
class InstrOptions:
    """How counts are written."""

    sparse: bool = False
    keep_vtable_symbols: bool = False
    max_traces: int = MAX_TRACES
    max_trace_length: int = MAX_TRACE_LENGTH


def trim(
    profile: InstrProfile, options: InstrOptions, only: str | None = None, skip: str | None = None
) -> InstrProfile:
    """`only` and `skip` are patterns of function names."""
    import numpy as np

    from profcore.instr.merge import as_merged
    from profcore.wire.patterns import function_filter

    merged, _ = as_merged(profile)
    table = merged.table()
    if only or skip:
        keeps = function_filter(only, skip)
        table = table.take(np.flatnonzero([keeps(table.name(row)) for row in range(len(table))]))
    if options.sparse:
        ran = table.guids[table.counts.any() | table.bitmaps.any()]
        table = table.take(np.flatnonzero(np.isin(table.guids, ran)))
    traces = (Trace(weight, guids[: options.max_trace_length]) for weight, guids in merged.traces)
    return replace(
        merged,
        rows=table,
        vtable_names=merged.vtable_names if options.keep_vtable_symbols else {},
        traces=tuple(trace for trace in traces if trace.functions)[: options.max_traces],
    )
