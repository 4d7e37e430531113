"""Building the array of stacks that stack_array.py describes.

It serves the purpose of `CallStackRadixTreeBuilder` in MemProfRadixTree.cpp, in an order that only
the stacks' content decides.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from profcore.heap.model import Frame, Stack
from profcore.wire.arrays import Array, Ragged, group_rows, offsets_of, spread

_FRAME = np.dtype(
    [("function", "<u8"), ("line_offset", "<u4"), ("column", "<u4"), ("inlined", "?")]
)


class EncodedStacks(NamedTuple):
    frames: bytes
    elements: bytes
    order: list[int]  # The stacks' numbers, sorted by their frames from the outermost in.
    starts: list[int]  # In that order.


def encode(stacks: Sequence[Stack]) -> EncodedStacks:
    frames, indexes = _number_frames(list(chain.from_iterable(stacks)))
    sizes = np.fromiter(map(len, stacks), np.int64, len(stacks))
    # A path is a stack from the outermost frame in. Reversing all of them reverses their order too.
    paths = Ragged(indexes[::-1].astype(">u4"), sizes[::-1])
    data = paths.flat.tobytes()  # Big-endian bytes sort as their numbers do, and far sooner.
    keys = [data[start:end] for start, end in pairwise((4 * paths.offsets).tolist())][::-1]
    order = sorted(range(len(keys)), key=keys.__getitem__)
    backwards, ends = _build_backwards(paths.take(len(order) - 1 - np.array(order, np.int64)))
    starts = (len(backwards) - ends).tolist()
    return EncodedStacks(frames.tobytes(), backwards[::-1].tobytes(), order, starts)


def _number_frames(every: list[Frame]) -> tuple[Array, Array]:
    """The distinct frames in sorted order, and the index of each of `every` among them."""
    # Stacks share the objects of their frames, and telling objects apart takes no hashing.
    objects, examples = group_rows(np.fromiter(map(id, every), np.int64, len(every)))
    values = chain.from_iterable(map(every.__getitem__, examples.tolist()))
    columns = np.fromiter(values, np.uint64).reshape(-1, len(Frame._fields)).T
    indexes, firsts = group_rows(*columns)
    frames = np.empty(len(firsts), _FRAME)
    for name, column in zip(Frame._fields, columns, strict=True):
        frames[name] = column[firsts]
    return frames, indexes[objects]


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
    previous_sizes = np.append(0, paths.sizes)[:-1]
    shared = np.minimum(paths.sizes, previous_sizes)
    positions = spread(paths.offsets[:-1], shared)
    owners = np.arange(len(shared)).repeat(shared)
    differ = np.flatnonzero(paths.flat[positions] != paths.flat[positions - previous_sizes[owners]])
    np.minimum.at(shared, owners[differ], positions[differ] - paths.offsets[owners[differ]])
    return np.asarray(shared)
