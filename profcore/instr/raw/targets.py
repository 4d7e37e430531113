"""One run's value profile, with the addresses of that run turned into GUIDs."""

from __future__ import annotations

import numpy as np

from profcore.errors import MalformedFile
from profcore.instr.arrays import Array, positions_in
from profcore.instr.cursors import Cursors
from profcore.instr.model import ValueKind
from profcore.instr.raw.layout import Layout, Sections
from profcore.instr.raw.records import Structures, check_value_blocks
from profcore.instr.value_blocks import find_blocks, read_blocks
from profcore.instr.values import Values, check_operation_sizes


def read_values(run: Sections, layout: Layout) -> Values:
    part, raw = run.part, run.part.format
    check_value_blocks(part, len(layout.block_site_counts))
    data = run.values
    offsets = find_blocks(data, raw.order)
    site_counts, found = read_blocks(Cursors(data, offsets[:-1], offsets[1:], raw.order))
    if not np.array_equal(site_counts, layout.block_site_counts):
        raise MalformedFile("the value data has other sites than the records announce")
    check_operation_sizes(found, layout.site_kinds)

    kinds = layout.site_kinds[found.sites]
    if (calls := kinds == ValueKind.CALL_TARGET).any():
        records = Structures.of(run.records, raw.record, raw)
        starts = records["function"]
        found.values[calls] = _owners(found.values[calls], starts, starts + 1, layout.guids)
    if (loads := kinds == ValueKind.VTABLE).any():
        vtables = Structures.of(run.vtables, raw.vtable, raw)
        starts, ends = vtables["start"], vtables["start"] + vtables["size"]
        found.values[loads] = _owners(found.values[loads], starts, ends, vtables["guid"])
    return found


def _owners(addresses: Array, starts: Array, ends: Array, guids: Array) -> Array:
    """The GUID whose range holds each address, or 0."""
    known = np.flatnonzero(starts != 0)
    if not len(known):
        return np.zeros_like(addresses)
    # Of several functions that were folded to one address, the first record counts.
    order = known[::-1][np.argsort(starts[known[::-1]], kind="stable")]
    rows = order[positions_in(starts[order], addresses, "right") - 1]
    return np.where((starts[rows] <= addresses) & (addresses < ends[rows]), guids[rows], 0)
