"""One raw heap profile as a table, for a merge. It equals `SymbolizedProfile`'s contexts."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Sequence

import numpy as np

from profcore.heap.model import Stack
from profcore.heap.raw import RawHeapProfile
from profcore.heap.table import HeapTable
from profcore.symbolize.modules import Module
from profcore.wire.arrays import Ragged


def table_of(
    raw: RawHeapProfile,
    modules: Sequence[Module],
    frames_at: Callable[[Module, Sequence[int]], list[Stack]],
) -> HeapTable | None:
    """None if a table cannot hold the run. `frames_at` takes sorted addresses in one module."""
    if not (arrays := raw.arrays()):
        return None
    stacks, stats = arrays
    distinct, numbers = np.unique(stacks.flat, return_inverse=True)
    addresses = distinct.tolist()
    calls: list[Stack] = [()] * len(addresses)
    for module in modules:
        first, end = (bisect_right(addresses, bound) for bound in (module.start, module.end))
        calls[first:end] = frames_at(module, addresses[first:end])

    # Leave out the addresses that have no frames, and then the stacks that have no address left.
    has_frames = np.array(list(map(bool, calls)), bool)
    is_kept = has_frames[numbers]
    sizes = Ragged(is_kept, stacks.sizes).sums()
    if not sizes.any():
        return None
    chains = Ragged((np.cumsum(has_frames) - 1)[numbers[is_kept]], sizes[sizes > 0])
    return HeapTable.of_run(list(filter(None, calls)), chains, stats[sizes > 0])
