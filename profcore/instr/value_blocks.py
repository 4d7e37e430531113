"""The block that holds one record's value profile in raw and indexed files: `ValueProfData`.

A block is its u32 size and a u32 count of kinds. Each kind is its u32 number, a u32 count of
sites, a u8 count of values for each site, padding to 8, and then (u64 value, u64 count) pairs.
"""

from __future__ import annotations

import numpy as np

from profcore.errors import MalformedFile
from profcore.instr.cursors import Cursors
from profcore.instr.values import KINDS, Values
from profcore.wire.arrays import Array, Ragged, offsets_of, spread
from profcore.wire.cursor import ByteOrder


def find_blocks(data: bytes, order: ByteOrder) -> Array:
    """The offset of each block at the start of `data`, and then of their end, maybe past it.

    Each block's size leads to the next. Rather than take those steps one by one, we take every
    word that looks like the start of a block, and strike out the few that lie within another.
    """
    halves = np.frombuffer(data, "<u4" if order == "little" else ">u4", len(data) // 8 * 2)
    sizes, kinds = halves[::2], halves[1::2]
    starts = np.flatnonzero((kinds - 1 < KINDS) & (sizes != 0))
    starts = starts[sizes[starts] & 7 == 0]
    if not len(starts) or starts[0]:
        return np.zeros(1, np.int64)
    ends = starts + sizes[starts] // 8
    real, resume = np.ones(len(starts), bool), 0
    for last in np.flatnonzero(ends != np.append(starts[1:], 0)).tolist():
        if last >= resume:
            resume = int(starts.searchsorted(ends[last]))
            if resume == len(starts) or starts[resume] != ends[last]:
                resume = len(starts)
            real[last + 1 : resume] = False
    return np.append(0, 8 * ends[real])


def read_blocks(cursors: Cursors) -> tuple[Array, Values]:
    """Read one block at each cursor. Returns their site counts by kind, and their values."""
    sizes = cursors.uint(4, "the size of a value block").astype(np.int64)
    if (sizes & 7).any():
        raise MalformedFile("the size of a value block is not a multiple of 8")
    blocks = cursors.split(sizes - 4, "a value block")
    kinds_left = blocks.uint(4, "the number of value kinds")
    site_counts = np.zeros(len(blocks) * KINDS, np.int64)
    rows, next_kinds = np.arange(len(blocks)), np.zeros(len(blocks), np.int64)
    found = []
    while (more := kinds_left > 0).any():
        blocks, rows, kinds_left = blocks.where(more), rows[more], kinds_left[more] - 1
        kinds = blocks.uint(4, "a value kind")
        if ((kinds < next_kinds[more]) | (kinds >= KINDS)).any():
            raise MalformedFile("a value kind is unknown or out of order")
        next_kinds = kinds + 1
        sites = blocks.rows(blocks.uint(4, "the number of value sites"), 1, "value sites")
        blocks.skip(-sites.sizes & 7, "padding")
        cells = rows * KINDS + kinds
        site_counts[cells] = sites.sizes
        found.append((cells, sites, blocks.pairs(sites.sums(), "values")))
    first_sites = offsets_of(site_counts)
    parts = [
        Values(spread(first_sites[cells], sites.sizes).repeat(sites.flat), *pairs.T)
        for cells, sites, pairs in found
    ]
    values = Values.concatenate([Values.none(), *parts])
    return site_counts.reshape(-1, KINDS), values.by_site() if len(parts) > 1 else values


def write_blocks(site_counts: Array, values: Values) -> Ragged:
    """Each record's block, as words. No site may have over MAX_SITE_VALUES values."""
    cells = np.flatnonzero(site_counts)
    site_sizes = np.bincount(values.sites, minlength=site_counts.sum()).astype(np.uint8)
    sites = Ragged(site_sizes, site_counts.ravel()[cells])
    kinds_each = np.count_nonzero(site_counts, axis=1)
    kinds = Ragged.zip(
        Ragged.words(cells % KINDS | sites.sizes << 32),
        sites.as_words(),
        Ragged.words(values.values, values.counts).join(sites.sums()),
    ).join(kinds_each)
    return Ragged.zip(Ragged.words(8 + 8 * kinds.sizes | kinds_each << 32), kinds)
