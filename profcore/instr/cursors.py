"""Many checked cursors that advance in step, to decode every record of a file at once."""

from __future__ import annotations

import numpy as np

from profcore.errors import TruncatedFile
from profcore.wire.arrays import Array, Ragged, integers_at, rows_of_integers_at, spread
from profcore.wire.cursor import ByteOrder


class Cursors:
    def __init__(
        self, data: bytes, offsets: Array, ends: Array, order: ByteOrder = "little"
    ) -> None:
        self.data = data
        self.offsets = offsets
        self.ends = ends
        self.order: ByteOrder = order

    def __len__(self) -> int:
        return len(self.offsets)

    @property
    def left(self) -> Array:
        left: Array = self.ends - self.offsets
        return left

    def where(self, chosen: Array) -> Cursors:
        return Cursors(self.data, self.offsets[chosen], self.ends[chosen], self.order)

    def skip(self, counts: Array | int, what: str, size: int = 1) -> Array:
        """Step over `counts` items of `size` bytes, and return where they start."""
        starts = self.offsets
        if isinstance(counts, int):
            ends = starts + counts * size
        else:  # A count past the size of the data is too large anyway, and must not overflow.
            limited = np.minimum(counts.astype(np.uint64, copy=False), len(self.data) + 1)
            ends = starts + limited.view(np.int64) * size
        if (short := ends > self.ends).any():
            raise TruncatedFile(f"truncated: no room for {what} at byte {starts[short][0]:,}")
        self.offsets = ends
        return starts

    def split(self, sizes: Array, what: str) -> Cursors:
        return Cursors(self.data, self.skip(sizes, what), self.offsets, self.order)

    def uint(self, size: int, what: str) -> Array:
        return integers_at(self.data, self.skip(size, what), size, self.order)

    def uints(self, count: int, size: int, what: str) -> Array:
        """An array for each of `count` integers in a row."""
        return rows_of_integers_at(
            self.data, self.skip(count * size, what), count, size, self.order
        ).T.copy()

    def rows(self, counts: Array, size: int, what: str) -> Ragged:
        """`counts` integers of `size` bytes from each cursor."""
        starts = self.skip(counts, what, size)
        counts = counts.astype(np.int64)
        return Ragged(
            integers_at(self.data, spread(starts, counts, size), size, self.order), counts
        )

    def pairs(self, counts: Array, what: str) -> Array:
        """`counts` pairs of u64s from each cursor, with a row for each pair."""
        positions = spread(self.skip(counts, what, 16), counts, 16)
        return rows_of_integers_at(self.data, positions, 2, 8, self.order)
