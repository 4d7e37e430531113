"""Add stacks up by line and by function. A stack counts once for each, however deep a recursion."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Stacks = Mapping[tuple[int, ...], Sequence[int]]

_ADDRESSES_PER_BATCH = 1 << 16  # Bounds the arrays, which have a row for each frame of each stack.


@dataclass(slots=True)
class Weight:
    samples: int = 0
    period: float = 0


def _weights() -> defaultdict[int, Weight]:
    return defaultdict(Weight)


@dataclass(slots=True)
class Totals:
    """Of one line or one function."""

    own: Weight = field(default_factory=Weight)
    inclusive: Weight = field(default_factory=Weight)  # With inlined callees.
    total: Weight = field(default_factory=Weight)  # With all callees.
    callers: defaultdict[int, Weight] = field(default_factory=_weights)  # By function.
    callees: defaultdict[int, Weight] = field(default_factory=_weights)


class StackTotals:
    """Lines and functions go by number."""

    def __init__(self) -> None:
        self.lines: defaultdict[int, Totals] = defaultdict(Totals)
        self.functions: defaultdict[int, Totals] = defaultdict(Totals)

    def add(self, frames_at: Sequence[Sequence[tuple[int, int]]], stacks: Stacks) -> None:
        """`stacks` has the samples and period of each tuple of indexes into `frames_at`.

        That has the line and function of each frame at an address. Both are innermost first.
        """
        depths = np.array([len(frames) for frames in frames_at], np.int64)
        frames = np.array([*chain.from_iterable(frames_at)], np.int64).reshape(-1, 2)
        for batch in _batches(stacks):
            rows = _Rows(batch, depths)
            lines, functions = frames[rows.frame].T
            rows.add_to(self.lines, lines, functions)
            rows.add_to(self.functions, functions, functions)


def _batches(stacks: Stacks) -> Iterator[Stacks]:
    batch, size = {}, 0
    for stack, weight in stacks.items():
        batch[stack] = weight
        if (size := size + len(stack)) >= _ADDRESSES_PER_BATCH:
            yield batch
            batch, size = {}, 0
    if batch:
        yield batch


class _Rows:
    """A row for each frame, inlined or not, of each stack of a batch."""

    def __init__(self, stacks: Stacks, depths: Array) -> None:
        self._weights = np.array([*stacks.values()], np.float64)
        lengths = np.fromiter(map(len, stacks), np.int64)
        addresses = np.fromiter(chain.from_iterable(stacks), np.int64)
        counts = depths[addresses]
        self.frame = np.repeat(_starts(depths)[addresses], counts) + _positions(counts)
        self._stack = np.repeat(np.repeat(np.arange(len(stacks)), lengths), counts)
        self._at_sampled_address = np.repeat(_positions(lengths) == 0, counts)
        self._is_leaf = self._at_sampled_address & (_positions(counts) == 0)

    def add_to(self, totals: defaultdict[int, Totals], keys: Array, functions: Array) -> None:
        """`keys` says which of `totals` each row belongs to."""
        everything = np.ones(len(keys), bool)
        for part, rows in (
            ("own", self._is_leaf),
            ("inclusive", self._at_sampled_address),
            ("total", everything),
        ):
            for key, samples, period in self._sums(keys[rows], self._stack[rows]):
                weight = getattr(totals[key], part)
                weight.samples += samples
                weight.period += period
        # Any row but a leaf calls the row before it.
        callers = np.flatnonzero(~self._is_leaf)
        size = int(functions.max()) + 1
        for part, rows, others in (
            ("callees", callers, callers - 1),
            ("callers", callers - 1, callers),
        ):
            pairs = keys[rows] * size + functions[others]
            for pair, samples, period in self._sums(pairs, self._stack[rows]):
                weight = getattr(totals[pair // size], part)[pair % size]
                weight.samples += samples
                weight.period += period

    def _sums(self, keys: Array, stacks: Array) -> zip[tuple[int, int, float]]:
        """The samples and period of each key, over the distinct stacks that have it."""
        count = len(self._weights)
        pairs = np.sort(keys * count + stacks)
        keys, stacks = np.divmod(pairs[np.diff(pairs, prepend=-1) != 0], count)
        starts = np.flatnonzero(np.diff(keys, prepend=-1))
        samples, periods = np.add.reduceat(self._weights[stacks], starts).T
        return zip(
            keys[starts].tolist(), samples.astype(np.int64).tolist(), periods.tolist(), strict=True
        )


def _starts(lengths: Array) -> Array:
    """Where each of several lists starts, if they are laid end to end."""
    starts: Array = np.cumsum(lengths) - lengths
    return starts


def _positions(lengths: Array) -> Array:
    """For lists laid end to end, the index of each item in its own list."""
    positions: Array = np.arange(lengths.sum()) - np.repeat(_starts(lengths), lengths)
    return positions
