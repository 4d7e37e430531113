"""Rows of different lengths in flat arrays, and sums that stop at a ceiling."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import cached_property, reduce
from itertools import chain, pairwise
from typing import Any, Literal

import numpy as np

Array = np.ndarray[Any, np.dtype[Any]]


def offsets_of(sizes: Array) -> Array:
    """Where each row starts, and then where the last one ends."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def spread(starts: Array, sizes: Array, step: int = 1) -> Array:
    """Every position of the ranges that begin at `starts`, one range after another."""
    offsets = offsets_of(sizes) * step
    positions: Array = np.repeat(starts - offsets[:-1], sizes)
    positions += np.arange(0, offsets[-1], step)
    return positions


def stable_order(numbers: Array) -> Array:
    """None may be negative. numpy sorts 16-bit numbers by radix, which is far faster."""
    narrow = numbers.astype(np.uint16) if peak(numbers) < 1 << 16 else numbers
    return np.argsort(narrow, kind="stable")


def copy_rows(target: Array, places: Array, source: Array, starts: Array, sizes: Array) -> None:
    """Copy `sizes` items from each of `starts` to each of `places`, all rows of a size at once."""

    def windows(items: Array, size: int) -> Array:
        step = items.itemsize
        return np.ndarray(len(items) - size + 1, f"V{size * step}", items, strides=(step,))

    order = stable_order(sizes)
    places, starts, sizes = places[order], starts[order], sizes[order]
    for first, end in pairwise([*run_starts(sizes).tolist(), len(sizes)]):
        if size := sizes.item(first):
            windows(target, size)[places[first:end]] = windows(source, size)[starts[first:end]]


class Ragged:
    def __init__(self, flat: Array, sizes: Array) -> None:
        self.flat = flat
        self.sizes = sizes

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]], dtype: type[np.generic]) -> Ragged:
        sizes = np.fromiter(map(len, rows), np.int64, len(rows))
        return cls(np.fromiter(chain.from_iterable(rows), dtype), sizes)

    @classmethod
    def of_bytes(cls, rows: Sequence[bytes]) -> Ragged:
        sizes = np.fromiter(map(len, rows), np.int64, len(rows))
        return cls(np.frombuffer(b"".join(rows), np.uint8), sizes)

    @classmethod
    def gather(cls, items: Array, starts: Array, sizes: Array) -> Ragged:
        """The rows that lie at `starts` among `items`."""
        rows = cls(np.empty(sizes.sum(), items.dtype), sizes)
        if len(rows.flat):
            copy_rows(rows.flat, rows.offsets[:-1], items, starts, sizes)
        return rows

    @classmethod
    def empty(cls, rows: int, dtype: type[np.generic]) -> Ragged:
        return cls(np.zeros(0, dtype), np.zeros(rows, np.int64))

    @classmethod
    def words(cls, *columns: Array) -> Ragged:
        """One u64 from each column in every row."""
        flat = np.stack(columns, axis=1, dtype=np.uint64, casting="unsafe").ravel()
        return cls(flat, np.full(len(columns[0]), len(columns)))

    @classmethod
    def concatenate(cls, parts: Sequence[Ragged]) -> Ragged:
        sizes = np.concatenate([part.sizes for part in parts])
        scattered = [part for part in parts if isinstance(part, Scattered)]
        if len(scattered) == len(parts) and len({id(part.items) for part in scattered}) == 1:
            starts = np.concatenate([part.starts for part in scattered])
            return Scattered(scattered[0].items, starts, sizes)
        return cls(np.concatenate([part.flat for part in parts]), sizes)

    @classmethod
    def zip(cls, *columns: Ragged) -> Ragged:
        """Join row i of every column into one row."""
        sizes = reduce(np.add, (column.sizes for column in columns))
        rows = cls(np.empty(sizes.sum(), columns[0].flat.dtype), sizes)
        places = rows.offsets[:-1].copy()
        for column in columns:
            if len(column.flat):
                rows.flat[spread(places, column.sizes)] = column.flat
                places += column.sizes
        return rows

    @cached_property
    def offsets(self) -> Array:
        return offsets_of(self.sizes)

    def __getitem__(self, row: int) -> Array:
        return self.flat[self.offsets[row] : self.offsets[row + 1]]

    def positions(self, rows: Array) -> Array:
        return spread(self.offsets[rows], self.sizes[rows])

    def take(self, rows: Array) -> Ragged:
        if not len(self.flat):
            return Ragged.empty(len(rows), self.flat.dtype.type)
        return Ragged.gather(*self.spans(rows))

    def spans(self, rows: Array) -> tuple[Array, Array, Array]:
        """An array that holds these rows, and their starts and sizes in it."""
        return self.flat, self.offsets[rows], self.sizes[rows]

    def packed(self) -> Ragged:
        """The same rows, holding on to nothing else."""
        return Ragged(self.flat, self.sizes)

    def rows_of_items(self) -> Array:
        return np.arange(len(self.sizes)).repeat(self.sizes)

    def lists(self) -> list[list[Any]]:
        items = self.flat.tolist()
        return [items[start:end] for start, end in pairwise(self.offsets.tolist())]

    def keys(self) -> list[bytes]:
        """Each row of 32-bit numbers as bytes, which hash and sort as it would, but far sooner."""
        data = self.flat.astype(">u4").tobytes()
        return [data[start:end] for start, end in pairwise((4 * self.offsets).tolist())]

    def firsts(self) -> Array:
        """The first item of each row. No row may be empty."""
        firsts: Array = self.flat[self.offsets[:-1]]
        return firsts

    def sums(self) -> Array:
        return np.diff(offsets_of(self.flat)[self.offsets])

    def any(self) -> Array:
        found: Array = Ragged(self.flat != 0, self.sizes).sums() > 0
        return found

    def join(self, rows_each: Array) -> Ragged:
        """Join each run of `rows_each` consecutive rows into one row."""
        return Ragged(self.flat, np.diff(self.offsets[offsets_of(rows_each)]))

    def as_bytes(self) -> Ragged:
        """Rows of u64s as little-endian bytes."""
        return Ragged(self.flat.astype("<u8", copy=False).view(np.uint8), self.sizes * 8)

    def as_words(self) -> Ragged:
        """Rows of bytes as little-endian u64s, each row padded with zeros."""
        if not len(self.flat):
            return Ragged.empty(len(self.sizes), np.uint64)
        missing = -self.sizes % 8
        padded = Ragged.zip(self, Ragged(np.zeros(missing.sum(), np.uint8), missing))
        return Ragged(padded.flat.view("<u8"), padded.sizes // 8)


class Scattered(Ragged):
    """Rows that stay where they lie, however often they are reordered, until `flat` is needed."""

    def __init__(self, items: Array, starts: Array, sizes: Array) -> None:
        self.items, self.starts, self.sizes = items, starts, sizes

    @cached_property
    def flat(self) -> Array:  # type: ignore[override]
        return Ragged.gather(self.items, self.starts, self.sizes).flat

    def __getitem__(self, row: int) -> Array:
        start = self.starts[row]
        return self.items[start : start + self.sizes[row]]

    def take(self, rows: Array) -> Ragged:
        return Scattered(*self.spans(rows))

    def spans(self, rows: Array) -> tuple[Array, Array, Array]:
        return self.items, self.starts[rows], self.sizes[rows]


def group_rows(first: Array, *others: Array) -> tuple[Array, Array]:
    """Number the distinct rows of these columns in sorted order.

    Returns each row's group, and one row of each group.
    """
    groups, members = _rank(first)
    for column in others:
        # Most columns split no group, and seeing that is far cheaper than sorting.
        if len(members) < len(groups) and not np.array_equal(column[members][groups], column):
            ranks, examples = _rank(column)
            groups, members = _rank(groups * len(examples) + ranks)
    return groups, members


def _rank(column: Array) -> tuple[Array, Array]:
    order = np.argsort(column)
    is_new = _differs_from_last(column[order])
    ranks = np.empty(len(column), np.int64)
    ranks[order] = np.cumsum(is_new) - 1
    return ranks, order[is_new]


def _differs_from_last(items: Array) -> Array:
    differs = np.ones(len(items), bool)
    differs[1:] = items[1:] != items[:-1]
    return differs


def run_starts(items: Array) -> Array:
    """Where each run of equal items starts."""
    return np.flatnonzero(_differs_from_last(items))


def distinct(*columns: Array) -> Array:
    """Their items in order, each once. A plain `np.unique` would import numpy.ma, which is slow."""
    items = np.sort(np.concatenate(columns))
    found: Array = items[_differs_from_last(items)]
    return found


def find_all(words: Array, wanted: Collection[int]) -> Array:
    """Where any of some random 64-bit numbers stand. A sieve on their low bits makes it quick."""
    numbers = np.fromiter(wanted, np.uint64, len(wanted))
    sieve = np.zeros(1 << 20, bool)
    sieve[numbers & 0xF_FFFF] = True
    pieces = np.array_split(words, 1 + (len(words) >> 15))  # Their temporaries stay in the cache.
    places = np.flatnonzero(np.concatenate([sieve[piece & 0xF_FFFF] for piece in pieces]))
    found: Array = places[np.array([word in wanted for word in words[places].tolist()], bool)]
    return found


def places_in_runs(ordered: Array) -> Array:
    """For each item of a sorted array, how many equal items come before it."""
    places: Array = np.arange(len(ordered)) - np.searchsorted(ordered, ordered)
    return places


def positions_in(ordered: Array, wanted: Array, side: Literal["left", "right"] = "left") -> Array:
    """`np.searchsorted`, which is several times faster for what is wanted in rising order."""
    rising = np.argsort(wanted)
    positions = np.empty(len(wanted), np.int64)
    positions[rising] = np.searchsorted(ordered, wanted[rising], side)
    return positions


def peak(counts: Array) -> int:
    return int(counts.max(initial=0))


def scale(counts: Array, weight: int, ceiling: int) -> Array:
    if peak(counts) * weight <= ceiling and weight <= ceiling:
        return counts if weight == 1 else counts * np.uint64(weight)
    product = counts * np.uint64(min(weight, ceiling))
    return np.where(counts > ceiling // weight, np.uint64(ceiling), product)


def add(left: Array, right: Array, ceiling: int) -> Array:
    """Neither side may be over the ceiling already."""
    total: Array = left + np.minimum(right, np.uint64(ceiling) - left)
    return total


def add_at(places: Array, counts: Array, size: int, ceiling: int) -> Array:
    """Add each count to its place in a new array."""

    def sums(items: Array) -> Array:
        totals = np.zeros(size, np.uint64)
        np.add.at(totals, places, items)
        return totals

    if peak(counts) * len(counts) <= ceiling:
        return sums(counts)
    high, low = sums(counts >> 32), sums(counts & 0xFFFF_FFFF)
    return add(scale(high, 1 << 32, ceiling), low, ceiling)


def words_of(data: bytes | memoryview, order: Literal["little", "big"]) -> Array:
    """A view of `data` as 64-bit words, without any odd bytes at its end."""
    return np.frombuffer(data, "<u8" if order == "little" else ">u8", len(data) // 8)


def integers_at(data: bytes, positions: Array, size: int, order: Literal["little", "big"]) -> Array:
    """The unsigned integers at these byte positions, which need not be aligned."""
    return rows_of_integers_at(data, positions, 1, size, order).ravel()


def rows_of_integers_at(
    data: bytes, positions: Array, count: int, size: int, order: Literal["little", "big"]
) -> Array:
    """`count` integers from each position. Fetching several costs no more than fetching one."""
    width, stored = count * size, f"{'<' if order == 'little' else '>'}u{size}"
    windows: Array = np.ndarray(max(len(data) - width + 1, 0), f"V{width}", data, strides=(1,))
    rows: Array = windows[positions].view(stored).astype(f"u{size}", copy=False).reshape(-1, count)
    return rows


def ulebs_at(data: Array, positions: Array) -> tuple[Array, Array]:
    """The unsigned LEB128 numbers that start at these positions, as int64, and where they end."""
    byte, ends = data.take(positions), positions + 1
    values = (byte & 0x7F).astype(np.int64)
    longer = np.flatnonzero(byte > 0x7F)
    for shift in range(7, 64, 7):
        if not len(longer):
            break
        byte = data[ends[longer]]
        values[longer] |= (byte & 0x7F).astype(np.int64) << shift
        ends[longer] += 1
        longer = longer[byte > 0x7F]
    return values, ends
