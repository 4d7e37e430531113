"""A heap profile as columns, so that converting a large one builds no object for each context."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from profcore.heap.model import Calls, Context, Frame, Stack
from profcore.heap.stats import FIELD_LIMITS, Stats, add
from profcore.wire.arrays import Array, Ragged, group_rows

_FRAME = np.dtype(list(zip(Frame._fields, ("<u8", "<u4", "<u4", "?"), strict=True)))


class Listed(NamedTuple):
    """Which functions' records list which stacks."""

    stacks: Array
    functions: Array


@dataclass(eq=False, repr=False)
class HeapTable:
    """`stacks` are those of the contexts, and then those of the call sites."""

    frames: Array  # Distinct and sorted, as a file stores them.
    stacks: Ragged  # Indexes of frames.
    stats: Array  # A row for each context, and a column for each field.
    allocations: Listed
    sites: Listed
    callees: Sequence[tuple[int, ...]] | None = None  # For each of `sites`, if any has some.

    @classmethod
    def of(
        cls, contexts: Mapping[Stack, Context], calls: Calls, fields: Collection[int]
    ) -> HeapTable:
        """Only `fields` are filled in. They must fit in 64 bits."""
        stats = np.zeros((len(contexts), len(FIELD_LIMITS)), np.uint64)
        every = [context.stats for context in contexts.values()]
        for field in fields:
            stats[:, field] = np.fromiter(map(itemgetter(field), every), np.uint64, len(every))
        holders = Ragged.of([context.holders for context in contexts.values()], np.uint64)
        listers = Ragged.of([tuple(each) for each in calls.values()], np.uint64)
        callees = [each for listers in calls.values() for each in listers.values()]
        return cls(
            *_number_frames([*contexts, *calls]),
            stats,
            Listed(holders.rows_of_items(), holders.flat),
            Listed(listers.rows_of_items() + len(contexts), listers.flat),
            callees,
        )

    @classmethod
    def of_run(cls, calls: Sequence[Stack], chains: Ragged, stats: Array) -> HeapTable | None:
        """Each context is a chain of indexes of `calls`, which are call instructions' frames.

        None if equal contexts add up to more than a field holds. Mirrors
        `RawMemProfReader::mapRawProfileToRecords` in MemProfReader.cpp.
        """
        frames, by_call = _number_frames(calls)
        stacks = by_call.take(chains.flat).join(chains.sizes)
        if (distinct := _add_equal_contexts(stacks, stats)) is None:
            return None
        rows, stats = distinct
        # An allocation belongs to its own function, and to each one that it was inlined into.
        holders = by_call.take(chains.firsts()[rows])
        # Every frame makes a call site, but that of the allocation itself.
        is_site = np.ones(len(by_call.flat), bool)
        is_site[by_call.offsets[:-1]] = False
        is_site[by_call.offsets[np.delete(chains.flat, chains.offsets[:-1])]] = True
        sites, site_rows = np.unique(by_call.rows_of_items()[is_site], return_inverse=True)
        return cls(
            frames,
            Ragged.concatenate([stacks.take(rows), by_call.take(sites)]),
            stats,
            Listed(holders.rows_of_items(), frames["function"][holders.flat]),
            Listed(site_rows + len(rows), frames["function"][by_call.flat[is_site]]),
        )

    def contexts(self) -> dict[Stack, Context]:
        sizes = np.bincount(self.allocations.stacks, minlength=len(self.stats))
        holders = Ragged(self.allocations.functions, sizes).lists()
        rows = zip(self._stacks, self.stats.tolist(), holders, strict=False)
        return {stack: Context(Stats(*row), tuple(sorted(each))) for stack, row, each in rows}

    def calls(self) -> Calls:
        calls: dict[Stack, dict[int, tuple[int, ...]]] = {}
        callees = self.callees or [()] * len(self.sites.stacks)
        for row, function, each in zip(*(c.tolist() for c in self.sites), callees, strict=True):
            calls.setdefault(self._stacks[row], {})[function] = each
        return calls

    @cached_property
    def _stacks(self) -> list[Stack]:
        frames = list(map(Frame._make, self.frames.tolist()))
        return [tuple(map(frames.__getitem__, indexes)) for indexes in self.stacks.lists()]


def _number_frames(stacks: Sequence[Stack]) -> tuple[Array, Ragged]:
    """The distinct frames in sorted order, and the stacks as indexes of them."""
    every = list(chain.from_iterable(stacks))
    # Stacks share the objects of their frames, and telling objects apart takes no hashing.
    objects, examples = group_rows(np.fromiter(map(id, every), np.int64, len(every)))
    values = chain.from_iterable(map(every.__getitem__, examples.tolist()))
    columns = np.fromiter(values, np.uint64).reshape(-1, len(Frame._fields)).T
    indexes, firsts = group_rows(*columns)
    frames = np.empty(len(firsts), _FRAME)
    for name, column in zip(Frame._fields, columns, strict=True):
        frames[name] = column[firsts]
    return frames, Ragged(indexes[objects], np.fromiter(map(len, stacks), np.int64, len(stacks)))


def _add_equal_contexts(stacks: Ragged, stats: Array) -> tuple[Array, Array] | None:
    """The first row of each distinct stack, and the sums of their statistics."""
    firsts: dict[bytes, int] = {}
    groups = np.array(list(map(firsts.setdefault, stacks.keys(), range(len(stats)))), np.int64)
    repeated = np.flatnonzero(groups != np.arange(len(groups)))
    for row, first in zip(repeated.tolist(), groups[repeated].tolist(), strict=True):
        total = add(Stats(*stats[first].tolist()), Stats(*stats[row].tolist())).values
        if any(value > limit for value, limit in zip(total, FIELD_LIMITS, strict=True)):
            return None
        stats[first] = total
    rows = np.array(list(firsts.values()), np.int64)
    return rows, stats[rows]
