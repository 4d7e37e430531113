"""The frames, stacks and records of MemProf versions 3 and 4, from a table.

stack_array.py describes the array of stacks. LLVM builds it in `CallStackRadixTreeBuilder`; our
order is another, which only the stacks' content decides.
"""

from __future__ import annotations

import struct
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from profcore.heap.stats import codes_of
from profcore.heap.table import HeapTable, Listed
from profcore.wire.arrays import Array, Ragged, group_rows, offsets_of, spread


def encode(
    table: HeapTable, schema: Sequence[int], *, callees: bool
) -> tuple[bytes, dict[int, bytes]]:
    """The array of stacks, and each function's record."""
    elements, starts = _encode_stacks(table.stacks)
    # Paths were laid out from the end, so their sorted order is that of falling starts.
    rows = np.lexsort((-starts[table.allocations.stacks], table.allocations.functions))
    contexts, holders = (column[rows] for column in table.allocations)
    entries = np.zeros(len(rows), [("", code) for code in ("<u4", *codes_of(schema))])
    columns = starts[contexts], *(table.stats[contexts, field] for field in schema)
    for name, column in zip(entries.dtype.names or (), columns, strict=True):
        entries[name] = column
    allocations = _by_function(holders, entries.tobytes(), np.full(len(rows), entries.itemsize))

    _, rows = group_rows(table.sites.functions, -starts[table.sites.stacks])
    listed = Listed(*(column[rows] for column in table.sites))
    if callees:
        each = (table.callees[row] if table.callees else () for row in rows.tolist())
        pairs = zip(starts[listed.stacks].tolist(), each, strict=True)
        packed = Ragged.of_bytes([struct.pack(f"<IQ{len(c)}Q", at, len(c), *c) for at, c in pairs])
        sites = _by_function(listed.functions, packed.flat.tobytes(), packed.sizes)
    else:
        data = starts[listed.stacks].astype("<u4").tobytes()
        sites = _by_function(listed.functions, data, np.full(len(rows), 4))
    none = bytes(8)
    return elements, {
        guid: allocations.get(guid, none) + sites.get(guid, none) for guid in {*allocations, *sites}
    }


def _by_function(functions: Array, data: bytes, sizes: Array) -> dict[int, bytes]:
    """Each function's entries, after their count. The entries are sorted by function."""
    guids, counts = np.unique(functions, return_counts=True)
    bounds = pairwise(offsets_of(sizes)[offsets_of(counts)].tolist())
    return {
        guid: count.to_bytes(8, "little") + data[start:end]
        for guid, count, (start, end) in zip(guids.tolist(), counts.tolist(), bounds, strict=True)
    }


def _encode_stacks(stacks: Ragged) -> tuple[bytes, Array]:
    """The array, and where each stack starts in it."""
    # A path is a stack from the outermost frame in. Reversing all of them reverses their order too.
    paths = Ragged(stacks.flat[::-1].copy(), stacks.sizes[::-1])
    keys = paths.keys()
    order = np.array(sorted(range(len(keys)), key=keys.__getitem__), np.int64)
    backwards, ends = _build_backwards(paths.take(order))
    starts = np.empty(len(order), np.int64)
    starts[order] = len(backwards) - ends
    return backwards[::-1].tobytes(), starts[::-1]


def _build_backwards(paths: Ragged) -> tuple[Array, Array]:
    """The array from its end, and where each of the sorted paths ends in it.

    A path is a jump to the frames that it shares with the one before, its other frames, and its
    depth. One that equals the path before takes no room.
    """
    shared = _shared_with_previous(paths)
    own = paths.sizes - shared
    is_new, jumps = own > 0, shared > 0
    bounds = offsets_of(is_new * (jumps + own + 1))
    elements = np.empty(bounds[-1], "<i4")
    positions = spread(bounds[:-1] + jumps, own)
    elements[positions] = paths.flat[spread(paths.offsets[:-1] + shared, own)]
    elements[bounds[1:][is_new] - 1] = paths.sizes[is_new]

    # A jump leads to the last shared frame: the latest that was written at that depth.
    count = len(shared)
    written = spread(shared, own) * count + np.arange(count).repeat(own)
    order = np.argsort(written)
    rows = np.flatnonzero(is_new & jumps)
    targets = order[written[order].searchsorted((shared[rows] - 1) * count + rows) - 1]
    elements[bounds[rows]] = positions[targets] - bounds[rows]
    return elements, bounds[1:]


def _shared_with_previous(paths: Ragged) -> Array:
    """How many frames each path has in common with the one before, from the outermost."""
    previous_sizes = np.append(np.int64(0), paths.sizes)[:-1]
    shared = np.minimum(paths.sizes, previous_sizes)
    positions = spread(paths.offsets[:-1], shared)
    owners = np.arange(len(shared)).repeat(shared)
    differ = np.flatnonzero(paths.flat[positions] != paths.flat[positions - previous_sizes[owners]])
    np.minimum.at(shared, owners[differ], positions[differ] - paths.offsets[owners[differ]])
    return np.asarray(shared)
