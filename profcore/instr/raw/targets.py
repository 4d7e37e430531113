"""One run's value profile, with the addresses of that run turned into GUIDs.

Mirrors `RawInstrProfReader::readValueProfilingData` in InstrProfReader.cpp.
"""

from __future__ import annotations

import numpy as np

from profcore.errors import MalformedFile
from profcore.instr.cursors import Cursors
from profcore.instr.model import ValueKind
from profcore.instr.raw.layout import Layout, Sections
from profcore.instr.raw.records import AddressMap, check_value_blocks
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
        same_addresses = run.records == layout.description.records
        functions = (
            layout.functions if same_addresses else AddressMap.of_functions(raw, run.records)
        )
        found.values[calls] = functions.guids_at(found.values[calls])
    if (loads := kinds == ValueKind.VTABLE).any():
        found.values[loads] = AddressMap.of_vtables(raw, run.vtables).guids_at(found.values[loads])
    return found
